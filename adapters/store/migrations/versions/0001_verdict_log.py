"""Create the verdict log."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_VERDICTS = """
CREATE VIEW verdicts AS
SELECT
    i.id, i.decided_at, i.cell, i.mode, i.part_id,
    CASE WHEN w.id IS NULL THEN i.decision ELSE 'fault' END AS verdict,
    COALESCE(w.detail, r.message) AS reason,
    CASE
        WHEN i.plc_trigger IS NULL THEN NULL
        WHEN EXISTS (
            SELECT 1 FROM events e WHERE e.inspection_id = i.id AND e.kind = 'acknowledged'
        ) THEN 'acknowledged'
        ELSE 'unconfirmed'
    END AS delivery,
    i.latency_ms, i.fingerprint
FROM inspections i
LEFT JOIN events w ON w.inspection_id = i.id AND w.kind = 'withdrawn'
LEFT JOIN reasons r ON r.inspection_id = i.id AND r.number = 1
"""


def upgrade() -> None:
    """Create the tables, and the view that people query."""
    op.create_table(
        "fingerprints", sa.Column("id", sa.Text, primary_key=True), *_required(sa.Text, "setup")
    )
    op.create_table(
        "inspections",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("decided_at", sa.DateTime(timezone=True), nullable=False, index=True),
        *_required(sa.Text, "cell", "mode"),
        sa.Column("part_id", sa.Text, index=True),
        *_required(sa.Text, "decision"),
        sa.Column("plc_trigger", sa.Integer),
        sa.Column("latency_ms", sa.Double),
        sa.Column("fingerprint", sa.Text, sa.ForeignKey("fingerprints.id"), nullable=False),
    )
    details = {
        "frames": [
            *_required(sa.Text, "view"),
            *_required(sa.BigInteger, "sequence"),
            *_optional(sa.Text, "origin"),
            *_optional(sa.Integer, "width", "height"),
            *_optional(sa.Double, "queue_ms", "inference_ms"),
        ],
        "indications": [
            *_required(sa.Text, "view", "class"),
            *_required(sa.Double, "score", "x1", "y1", "x2", "y2"),
        ],
        "reasons": [
            *_required(sa.Text, "outcome", "cause", "message"),
            *_optional(sa.Text, "rule"),
            *_optional(sa.Double, "measured", "allowed"),
        ],
    }
    for table, columns in details.items():
        op.create_table(
            table,
            sa.Column("inspection_id", sa.Text, sa.ForeignKey("inspections.id"), primary_key=True),
            sa.Column("number", sa.Integer, primary_key=True),
            *columns,
        )
    op.create_table(
        "events",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("inspection_id", sa.Text, sa.ForeignKey("inspections.id"), index=True),
        *_required(sa.Text, "kind"),
        *_optional(sa.Text, "detail"),
    )
    op.execute(_VERDICTS)


def _required(kind: type[sa.types.TypeEngine[Any]], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: type[sa.types.TypeEngine[Any]], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]

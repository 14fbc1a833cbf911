"""Add the hash chain, evidence and approvals. A verdict of shadow mode has no delivery."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_VERDICTS = """
CREATE VIEW verdicts AS
SELECT
    i.id, i.decided_at, i.cell, i.mode, i.part_id,
    CASE WHEN w.id IS NULL THEN i.decision ELSE 'fault' END AS verdict,
    COALESCE(w.detail, r.message) AS reason,
    CASE
        WHEN i.plc_trigger IS NULL OR i.mode = 'shadow' THEN NULL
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
    """Create the tables, and the view anew."""
    op.create_table(
        "chain",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("number", sa.BigInteger, nullable=False, index=True),
        *_texts("kind"),
        sa.Column("entry_id", sa.Text, nullable=False, index=True),
    )
    op.create_table(
        "evidence",
        *_stamp(),
        sa.Column(
            "inspection_id", sa.Text, sa.ForeignKey("inspections.id"), nullable=False, index=True
        ),
        *_texts("view", "polarity", "path", "sha256"),
        sa.Column("page", sa.Integer, nullable=False),
        sa.Column("pixel_mm", sa.Double),
        sa.Column("bytes", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "approvals",
        *_stamp(),
        sa.Column("fingerprint", sa.Text, sa.ForeignKey("fingerprints.id"), nullable=False),
        *_texts("cell", "approver", "report", "sha256", "known_bad"),
        sa.Column("demonstrated", sa.Boolean, nullable=False),
        sa.Column("waiver", sa.Text),
    )
    op.execute("DROP VIEW verdicts")
    op.execute(_VERDICTS)


def _stamp() -> list[sa.Column[Any]]:
    at = sa.Column("at", sa.DateTime(timezone=True), nullable=False)
    return [sa.Column("id", sa.Text, primary_key=True), at]


def _texts(*names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, sa.Text, nullable=False) for name in names]

"""Add people's decisions, and where on the part each indication lies."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    """Create the table and the columns."""
    texts = "author", "disposition", "comment", "marks"
    op.create_table(
        "decisions",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column(
            "inspection_id", sa.Text, sa.ForeignKey("inspections.id"), nullable=False, index=True
        ),
        *(sa.Column(name, sa.Text, nullable=False) for name in texts),
    )
    for name in ("part_x", "part_y"):
        op.add_column("indications", sa.Column(name, sa.Double))

"""Let a view have several frames, and remember which watched files were judged."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    """Add the columns. They are empty in earlier rows."""
    for table in ("frames", "indications"):
        op.add_column(table, sa.Column("page", sa.Integer))
    op.add_column("frames", sa.Column("stamp", sa.Text))
    op.create_index("ix_frames_stamp", "frames", ["stamp"])

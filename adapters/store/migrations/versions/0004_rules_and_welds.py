"""Keep a breach's clause and indications, and places along a weld."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    """Add the columns. They are empty in earlier rows."""
    for name in ("section_start", "section_end"):
        op.add_column("inspections", sa.Column(name, sa.Double))
    for name in ("position_px", "pixel_mm"):
        op.add_column("indications", sa.Column(name, sa.Double))
    op.add_column("indications", sa.Column("zones", sa.Text))
    for name in ("clause", "unit", "indications", "region"):
        op.add_column("reasons", sa.Column(name, sa.Text))

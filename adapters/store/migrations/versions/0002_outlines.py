"""Give each indication its outline and measures."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    """Add the columns. They are empty in earlier rows."""
    for name in ("length_px", "width_px", "area_px2", "angle_deg"):
        op.add_column("indications", sa.Column(name, sa.Double))
    op.add_column("indications", sa.Column("outline", sa.Text))

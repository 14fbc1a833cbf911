"""Key the chain by number first, so that a commit costs the same in a long log."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    """Replace the key, which also serves as the index of numbers."""
    op.drop_index("ix_chain_number")
    name = sa.inspect(op.get_bind()).get_pk_constraint("chain")["name"] or "chain_pkey"
    with op.batch_alter_table("chain", naming_convention={"pk": name}) as chain:
        chain.drop_constraint(name, "primary")
        chain.create_primary_key(name, ["number", "digest"])

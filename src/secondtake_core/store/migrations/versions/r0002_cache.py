"""The answer cache."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("answers", sa.Column("source", sa.Text))
    op.add_column("answers", sa.Column("cache_key", sa.Text))
    op.create_table(
        "cache",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("task", sa.Text, nullable=False),
        sa.Column("user_hash", sa.Text),
        sa.Column("family", sa.Text),
        sa.Index("ix_cache_family", "family", "wording"),
        sa.Column("wording", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("vector", sa.LargeBinary),
        sa.Column("vector_model", sa.Text),
        sa.Column("created", sa.Double, nullable=False, index=True),
        sa.Column("keep_until", sa.Double, nullable=False, index=True),
        sa.Column("take", sa.LargeBinary, nullable=False),
    )

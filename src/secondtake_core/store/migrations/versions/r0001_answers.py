"""Answers, task versions and rubrics."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "versions",
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("task", sa.Text, nullable=False),
        sa.Column("definition", sa.Text, nullable=False),
    )
    op.create_table(
        "rubrics",
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("criterion", sa.Text, nullable=False),
        sa.Column("description", sa.Text, nullable=False),
        sa.Column("steps", sa.JSON, nullable=False),
    )
    op.create_table(
        "answers",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("request_id", sa.Text, nullable=False),
        sa.Column("caller", sa.Text, nullable=False),
        sa.Column("standing", sa.SmallInteger),
        sa.Column("ending", sa.Text, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("purpose", sa.Text, nullable=False),
        sa.Column("task", sa.Text, nullable=False),
        sa.Column("version", sa.Text, sa.ForeignKey("versions.hash"), nullable=False),
        sa.Column("session_id", sa.Text),
        sa.Column("user_hash", sa.Text),
        sa.Column("start_time", sa.Double, nullable=False),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.Column("verdict", sa.Text, nullable=False),
        sa.Column("model", sa.Text),
        sa.Column("input_tokens", sa.BigInteger, nullable=False),
        sa.Column("output_tokens", sa.BigInteger, nullable=False),
        sa.Column("cost_usd", sa.Double),
        sa.Column("request", sa.LargeBinary, nullable=False),
        sa.Column("image_hashes", sa.Text),
        sa.Column("response", sa.LargeBinary, nullable=False),
        sa.UniqueConstraint("request_id", "caller", "standing", name="answers_one_of_each_standing"),
        sa.UniqueConstraint("start_time", "request_id", name="answers_one_of_each_run"),
        sqlite_autoincrement=True,
    )

"""Traces, feedback, and what the figures are worked out from."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _answer() -> sa.ForeignKey:
    return sa.ForeignKey("answers.id", ondelete="CASCADE")


def upgrade() -> None:
    op.add_column("answers", sa.Column("notes", sa.LargeBinary))
    op.create_index("ix_answers_user_hash", "answers", ["user_hash"])
    op.add_column("cache", sa.Column("retrieved", sa.LargeBinary))
    op.create_table(
        "indexes", sa.Column("search", sa.Text, primary_key=True), sa.Column("version", sa.Text, nullable=False)
    )
    op.create_table(
        "feedback",
        sa.Column("answer_id", _ID, _answer(), primary_key=True),
        sa.Column("slot", sa.Text, primary_key=True),
        sa.Column("feedback", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "uncounted",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("answer_id", _ID, _answer(), nullable=False, index=True),
    )
    op.execute("INSERT INTO uncounted (answer_id) SELECT id FROM answers ORDER BY id")
    op.create_table(
        "turns",
        sa.Column("id", _ID, _answer(), primary_key=True, autoincrement=False),
        sa.Column("hour", sa.BigInteger, nullable=False, index=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("task", "version", "marks", "question")),
        sa.Column("relevance", sa.Double),
        sa.Column("faithfulness", sa.Double),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.Column("cost_usd", sa.Double),
        sa.Column("start_time", sa.Double, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("request_id", "query", "setting", "caller")),
        sa.Column("session_id", sa.Text),
        sa.Column("user_hash", sa.Text),
        sa.Column("session", sa.BigInteger, index=True),
        sa.Column("place", sa.Integer),
        sa.Column("idle_at", sa.Double, index=True),
    )
    op.create_index("ix_turns_session_id", "turns", ["session_id", "id"])
    op.create_index("ix_turns_user_hash", "turns", ["user_hash", "id"])
    op.create_table(
        "totals",
        sa.Column("hour", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("task", sa.Text, primary_key=True),
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("sums", sa.Text, nullable=False),
    )

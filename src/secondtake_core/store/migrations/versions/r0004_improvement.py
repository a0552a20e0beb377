"""Failures and their groups, golden sets and their runs, and rollouts."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _texts(*names: str, primary_key: bool = False) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False, primary_key=primary_key) for name in names]


def _content() -> sa.Column[bytes]:
    return sa.Column("content", sa.LargeBinary, nullable=False)


def upgrade() -> None:
    op.create_table(
        "failure_groups",
        sa.Column("id", sa.Integer, primary_key=True),
        *_texts("task"),
        sa.Column("state", sa.SmallInteger, nullable=False),
        sa.Column("fixed_time", sa.Double),
        sa.Column("cause", sa.SmallInteger),
        sa.Column("judged_cause", sa.SmallInteger),
        sa.Column("judged_version", sa.Text),
        sa.Column("judged_time", sa.Double),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "failures",
        sa.Column("id", _ID, sa.ForeignKey("answers.id", ondelete="CASCADE"), primary_key=True, autoincrement=False),
        sa.Column("hour", sa.BigInteger, nullable=False),
        *_texts("task", "version", "asker"),
        sa.Column("group_id", sa.Integer, sa.ForeignKey("failure_groups.id")),
        sa.Column("cause", sa.SmallInteger),
        sa.Column("decided_by", sa.Text, nullable=False, index=True),
        sa.Index("ix_failures_group_id", "group_id", "id"),
    )
    op.create_table(
        "question_keys",
        sa.Column("key", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column(
            "group_id", sa.Integer, sa.ForeignKey("failure_groups.id", ondelete="CASCADE"), nullable=False, index=True
        ),
    )
    op.create_table(
        "classifying",
        *_texts("day", primary_key=True),
        sa.Column("calls", sa.Integer, nullable=False),
        sa.Column("cost_usd", sa.Double, nullable=False),
    )
    op.create_table(
        "golden_cases", *_texts("task", "id", primary_key=True), sa.Column("user_hash", sa.Text), _content()
    )
    op.create_table(
        "golden_images",
        *_texts("task", "name", primary_key=True),
        *_texts("sha256"),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "golden_runs",
        sa.Column("id", sa.Integer, primary_key=True),
        *_texts("task"),
        sa.Column("subject", sa.Text, nullable=False, index=True),
        *_texts("worker"),
        sa.Column("beat_time", sa.Double, nullable=False),
        _content(),
    )
    op.create_table(
        "golden_results",
        sa.Column("run_id", sa.Integer, sa.ForeignKey("golden_runs.id"), primary_key=True, autoincrement=False),
        *_texts("case_id", primary_key=True),
        sa.Column("user_hash", sa.Text, index=True),
        _content(),
    )
    op.create_table("rollouts", sa.Column("id", sa.Integer, primary_key=True), *_texts("task"), _content())

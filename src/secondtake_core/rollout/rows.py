"""Rollouts in the database."""

import sqlalchemy as sa

from secondtake.v1.rollout_pb2 import RolloutRecord
from secondtake_core.store.tables import rollouts

# Taken before a rollout is read in order to change it.
ROLLOUT_LOCK = 0x5EC0_17A50

_LATEST = sa.select(rollouts).where(rollouts.c.id.in_(sa.select(sa.func.max(rollouts.c.id)).group_by(rollouts.c.task)))


def latest_rollouts(connection: sa.Connection) -> dict[str, RolloutRecord]:
    """By task."""
    return {row.task: RolloutRecord.FromString(row.content) for row in connection.execute(_LATEST)}


def save_rollout(connection: sa.Connection, record: RolloutRecord) -> None:
    rollout = record.rollout
    if not rollout.id:
        new = sa.insert(rollouts).values(task=rollout.task, content=b"").returning(rollouts.c.id)
        rollout.id = connection.execute(new).scalar_one()
    connection.execute(sa.update(rollouts).filter_by(id=rollout.id).values(content=record.SerializeToString()))

"""Erasing one user."""

import time

import sqlalchemy as sa

from secondtake import InvalidRequest
from secondtake.v1.console_pb2 import ForgetResponse
from secondtake_core.store.engine import insert_or_replace, take_turn
from secondtake_core.store.tables import EVERY_CALLER, answers, cache, cases, erasures, results
from secondtake_core.tally.counting import COUNTING_LOCK

_BATCH = 200


def note_erasure(connection: sa.Connection, user_hash: str, caller: str | None) -> str:
    """Whose user is meant. Two callers' users of one id may be two people."""
    take_turn(connection, COUNTING_LOCK)
    if caller is None:
        live = sa.select(answers.c.caller).filter_by(user_hash=user_hash, purpose="live").distinct()
        if len(callers := sorted(connection.scalars(live))) > 1:
            problem = f"the callers {', '.join(map(repr, callers))} each have a user of this id; name one, or * for all"
            raise InvalidRequest("caller", problem, "SEVERAL_CALLERS")
    row = {"user_hash": user_hash, "caller": EVERY_CALLER if caller is None else caller, "time": time.time()}
    connection.execute(insert_or_replace(connection, erasures), row)
    return str(row["caller"])


def forget_some(connection: sa.Connection, user_hash: str, caller: str) -> ForgetResponse:
    """A few at a time, so that answers can be stored in between. Their turns, failures and feedback go with them."""
    take_turn(connection, COUNTING_LOCK)
    own = sa.select(answers.c.id).filter_by(user_hash=user_hash).limit(_BATCH)
    if caller != EVERY_CALLER:
        own = own.where((answers.c.caller == caller) | (answers.c.purpose == "golden"))
    if ids := connection.scalars(own).all():
        return ForgetResponse(answers=connection.execute(sa.delete(answers).where(answers.c.id.in_(ids))).rowcount)
    entries, own_cases, _ = (
        connection.execute(sa.delete(table).filter_by(user_hash=user_hash)).rowcount
        for table in (cache, cases, results)
    )
    return ForgetResponse(cache_entries=entries, cases=own_cases)

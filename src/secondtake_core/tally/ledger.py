"""The turns that one transaction works on, and the totals and failures that change with them."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

import msgspec
import sqlalchemy as sa

from secondtake_core.store.engine import insert_or_replace
from secondtake_core.store.tables import failures, totals, turns
from secondtake_core.tally.turn import Turn, reasons_in

_TURNS_LOOKED_BACK_ON = 10

_Key = tuple[int, str, str]


_OF_A_TASK = sa.select(turns).where(turns.c.task == sa.bindparam("task"), turns.c.session.is_not(None))
_NEWEST = _OF_A_TASK.order_by(turns.c.id.desc()).limit(_TURNS_LOOKED_BACK_ON)
_LATEST = {name: _NEWEST.where(turns.c[name] == sa.bindparam(name)) for name in ("session_id", "user_hash")}
_UPDATE = sa.update(turns).where(turns.c.id == sa.bindparam("turn"))


class Ledger:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
        self.turns: dict[int, Turn] = {}
        self._as_stored: dict[int, tuple[set[str], float | None]] = {}
        self._latest: dict[tuple[str, str, str], list[Turn]] = {}
        self._sums: defaultdict[_Key, Counter[str]] = defaultdict(Counter)

    def load(self, column: str, values: Collection[int]) -> list[Turn]:
        return self._read(sa.select(turns).where(turns.c[column].in_(values))) if values else []

    def add(self, turn: Turn, amounts: dict[str, float]) -> list[Turn]:
        """Returns the same person's latest turns at this task, newest first."""
        self.turns[turn.id] = turn
        self._sums[turn.hour, turn.task, turn.version].update(amounts)
        earlier: dict[int, Turn] = {}
        for column, query in _LATEST.items() if "turn" in turn.marks else ():
            if value := getattr(turn, column):
                key = (column, value, turn.task)
                if key not in self._latest:
                    self._latest[key] = self._read(query, {column: value, "task": turn.task})
                earlier |= {
                    one.id: one
                    for one in self._latest[key]
                    if (one.caller, one.user_hash) == (turn.caller, turn.user_hash)
                }
                self._latest[key] = [turn, *self._latest[key]][:_TURNS_LOOKED_BACK_ON]
        return sorted(earlier.values(), key=lambda one: -one.id)

    def changed(self) -> list[Turn]:
        return [turn for turn in self.turns.values() if self._as_stored.get(turn.id) != (turn.marks, turn.idle_at)]

    def save(self) -> None:
        new, changed = [], []
        for turn in self.changed():
            before = self._as_stored.get(turn.id)
            sums, marks = self._sums[turn.hour, turn.task, turn.version], f" {' '.join(sorted(turn.marks))} "
            sums.update(turn.marks)
            if before:
                sums.subtract(before[0])
                changed.append({"turn": turn.id, "marks": marks, "idle_at": turn.idle_at})
            else:
                new.append(vars(turn) | {"marks": marks})
        for statement, rows in ((sa.insert(turns), new), (_UPDATE, changed)):
            if rows:
                self._connection.execute(statement, rows)
        self._queue_failures()
        if self._sums:
            self._add_to_totals()

    def _queue_failures(self) -> None:
        new, changed, gone = [], list[int](), list[int]()
        for turn in self.changed():
            before, now = reasons_in(self._as_stored.get(turn.id, (set(), None))[0]), reasons_in(turn.marks)
            if now and not before:
                row = {name: getattr(turn, name) for name in ("id", "hour", "task", "version")}
                new.append(row | {"asker": turn.user_hash or turn.session_id or turn.request_id, "decided_by": "new"})
            elif now != before:
                (changed if now else gone).append(turn.id)
        if new:
            self._connection.execute(sa.insert(failures), new)
        if changed:
            undecided = sa.update(failures).where(failures.c.id.in_(changed), failures.c.decided_by != "operator")
            self._connection.execute(undecided.values(decided_by="new"))
        if gone:
            self._connection.execute(sa.delete(failures).where(failures.c.id.in_(gone)))

    def _add_to_totals(self) -> None:
        for row in self._connection.execute(sa.select(totals).where(totals.c.hour.in_({key[0] for key in self._sums}))):
            if (key := (row.hour, row.task, row.version)) in self._sums:
                self._sums[key].update(msgspec.json.decode(row.sums))
        rows = [
            {"hour": hour, "task": task, "version": version, "sums": _encoded(sums)}
            for (hour, task, version), sums in self._sums.items()
        ]
        self._connection.execute(insert_or_replace(self._connection, totals), rows)

    def _read(self, query: sa.Select[Any], values: dict[str, str] | None = None) -> list[Turn]:
        rows = self._connection.execute(query, values).all()
        for row in rows:
            if row.id not in self.turns:
                turn = self.turns[row.id] = Turn(**row._asdict())
                turn.marks = set(row.marks.split())
                self._as_stored[row.id] = (set(turn.marks), turn.idle_at)
        return [self.turns[row.id] for row in rows]


def _encoded(sums: Counter[str]) -> str:
    return msgspec.json.encode({name: value for name, value in sums.items() if value}).decode()

"""Which traffic an operator means: days in the configured time zone, a task, a version."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from secondtake import InvalidRequest
from secondtake.v1.console_pb2 import Scope
from secondtake_core.inputs import check_id

_USUAL_DAYS = 7
_MOST_DAYS = 366


@dataclass(frozen=True)
class Window:
    first: date
    last: date
    task: str
    version: str
    zone: ZoneInfo

    @classmethod
    def of(cls, scope: Scope, zone: ZoneInfo) -> Window:
        last = _day("last_day", scope.last_day) if scope.last_day else datetime.now(zone).date()
        first = _day("first_day", scope.first_day) if scope.first_day else last - timedelta(_USUAL_DAYS - 1)
        if not 0 <= (last - first).days < _MOST_DAYS:
            raise InvalidRequest("first_day", f"must be the last day, {last}, or up to {_MOST_DAYS - 1} days before it")
        check_id("task", scope.task)
        check_id("version", scope.version)
        return cls(first, last, scope.task, scope.version, zone)

    def days(self) -> Iterator[date]:
        return (self.first + timedelta(number) for number in range((self.last - self.first).days + 1))

    def day_of(self, moment: float) -> date:
        return datetime.fromtimestamp(moment, self.zone).date()

    def scope(self) -> Scope:
        return Scope(first_day=str(self.first), last_day=str(self.last), task=self.task, version=self.version)

    def hours(self) -> tuple[int, int]:
        """The first moment, and the one after the last."""
        begin, end = (datetime.combine(day, time(), self.zone) for day in (self.first, self.last + timedelta(1)))
        return int(begin.timestamp()), int(end.timestamp())

    def within(self, table: sa.Table, hour: sa.ColumnElement[int] | None = None) -> list[sa.ColumnElement[bool]]:
        """The conditions on a table with an hour, a task and a version."""
        (begin, end), hour = self.hours(), table.c.hour if hour is None else hour
        named = {"task": self.task, "version": self.version}
        return [hour >= begin, hour < end, *(table.c[name] == value for name, value in named.items() if value)]


def _day(field: str, text: str) -> date:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        day = date.min
    if not 2000 <= day.year < 3000:
        raise InvalidRequest(field, "must be a date such as 2027-01-05")
    return day

"""Groups as CSV."""

from collections.abc import Iterable

from secondtake.v1.failures_pb2 import Group
from secondtake_core.spreadsheet import BOM, csv_text
from secondtake_core.wording import CAUSES

MOST_GROUPS = 10_000


def groups_as_csv(groups: Iterable[Group]) -> str:
    rows = [[one.question, one.failures, one.askers, one.task, CAUSES[one.cause], one.id] for one in groups]
    return BOM + csv_text([["question", "failures", "askers", "task", "cause", "group"], *rows])

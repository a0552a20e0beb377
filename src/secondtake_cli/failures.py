"""`secondtake failures`."""

from pathlib import Path

from rich.console import Console

from secondtake.v1 import failures_pb2 as pb
from secondtake.v1.console_pb2 import Scope
from secondtake_cli.operating import Target
from secondtake_cli.show import plain, table_of, write_file
from secondtake_console.failures.export import MOST_GROUPS, groups_as_csv
from secondtake_core import names
from secondtake_core.wording import CAUSES, change_of, in_unit, signs_of


class Failures(Target):
    def top(self, task: str, first_day: str, last_day: str, state: str, cause: str, limit: int) -> None:
        found = self._groups(
            Scope(task=task, first_day=first_day, last_day=last_day), "" if state == "all" else state, cause, limit
        )

        def in_words(console: Console) -> None:
            days = f"{found.scope.first_day} to {found.scope.last_day}"
            console.print(plain(f"{len(found.groups)} of {found.total} groups ({state}), {days}", "bold"))
            rows = [
                (
                    one.id,
                    one.failures,
                    one.askers,
                    one.task,
                    _question(one),
                    CAUSES[one.cause],
                    ", ".join(signs_of(one.reasons)),
                )
                for one in found.groups
            ]
            if rows:
                console.print(table_of(("Group", "Failed", "Askers", "Task", "Question", "Cause", "Signs"), rows))

        self.print(found, in_words)

    def show(self, group: int) -> None:
        found = self.call(lambda console: console.failures.GetGroup(pb.GetGroupRequest(id=group)))

        def in_words(console: Console) -> None:
            console.print(plain(_question(found.group), "bold"), plain(f"\n{_standing(found.group)}"))
            console.print(plain(", ".join(signs_of(found.group.reasons))), end="\n\n")
            rows = [
                (
                    one.answer.request_id,
                    one.answer.question,
                    f"{CAUSES.get(one.cause, '')} ({one.decided_by})",
                    "\n".join(one.comments),
                )
                for one in found.failures
            ]
            table = table_of(("Request, for `secondtake trace`", "Question", "Cause", "Comments"), rows)
            table.columns[0].no_wrap = True
            console.print(table)

        self.print(found, in_words)

    def mark(self, group: int, state: str, cause: str) -> None:
        request = pb.UpdateGroupRequest(
            id=group,
            state=names.number_of("state", state, names.GROUP_STATES),
            cause=names.number_of("cause", cause, names.CAUSES),
        )
        updated = self.call(lambda console: console.failures.UpdateGroup(request))
        self.print(updated, _standing(updated.group))

    def causes(self, task: str, first_day: str, last_day: str) -> None:
        request = pb.GetCausesRequest(scope=Scope(task=task, first_day=first_day, last_day=last_day))
        found = self.call(lambda console: console.failures.GetCauses(request))

        def in_words(console: Console) -> None:
            console.print(plain(f"{found.scope.first_day} to {found.scope.last_day}", "bold"))
            rows = [
                (
                    CAUSES[one.cause],
                    one.failures,
                    in_unit(one.share if one.HasField("share") else None, "share"),
                    one.failures_before,
                    change_of(one),
                )
                for one in found.causes
            ]
            console.print(table_of(("Cause", "Failures", "Share", "Failures before", "Change"), rows))
            spent = f"{found.calls_today} of {found.daily_budget} calls, {in_unit(found.cost_usd_today, 'usd')}"
            console.print(plain(f"\nWaiting for the judge: {found.waiting}. Spent today: {spent}."))

        self.print(found, in_words)

    def classify(self) -> None:
        done = self.call(
            lambda console: console.failures.ClassifyFailures(pb.ClassifyFailuresRequest()), calls_models=True
        )
        self.print(done, f"Classified: {done.classified}.{f' The rest wait: {done.problem}.' if done.problem else ''}")

    def export(self, file: Path, task: str, first_day: str, last_day: str, cause: str) -> None:
        found = self._groups(Scope(task=task, first_day=first_day, last_day=last_day), "open", cause, MOST_GROUPS)
        if not (self.as_json and str(file) == "-"):
            write_file(file, groups_as_csv(found.groups))
        if self.as_json or str(file) != "-":
            self.print(found, f"Wrote {len(found.groups)} of {found.total} questions to {file}.")

    def _groups(self, scope: Scope, state: str, cause: str, limit: int) -> pb.ListGroupsResponse:
        request = pb.ListGroupsRequest(
            scope=scope,
            state=names.number_of("state", state, names.GROUP_STATES),
            cause=names.number_of("cause", cause, names.CAUSES),
            limit=limit,
        )
        return self.call(lambda console: console.failures.ListGroups(request))


def _question(group: pb.Group) -> str:
    state = (
        "reopened" if group.reopened else "" if group.state == pb.GROUP_STATE_OPEN else names.GROUP_STATES[group.state]
    )
    return (group.question or "(no question)") + (f" ({state})" if state else "")


def _standing(group: pb.Group) -> str:
    counts = f"Failures: {group.failures}. Askers: {group.askers}."
    return (
        f"Group {group.id} of {group.task} is {names.GROUP_STATES[group.state]}. Cause: {CAUSES[group.cause]}. {counts}"
    )

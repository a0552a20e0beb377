"""Cases and their images in the database."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from secondtake import InvalidRequest, NotFound
from secondtake.v1 import golden_pb2 as pb
from secondtake_core.store.engine import insert_or_replace, take_turn
from secondtake_core.store.tables import cases, images
from secondtake_core.tally.counting import COUNTING_LOCK

MOST_CASES = 10_000


@dataclass(frozen=True)
class StoredCase:
    case: pb.Case
    user_hash: str | None


def cases_of(connection: sa.Connection, task: str) -> list[StoredCase]:
    rows = sorted(connection.execute(sa.select(cases).filter_by(task=task)), key=lambda row: row.id)
    return [StoredCase(pb.Case.FromString(row.content), row.user_hash) for row in rows]


def subject_of(connection: sa.Connection, task: str, version: str, base: str) -> str:
    """A hash of all that a run is about. Two runs with the same one can stand for each other."""
    named = connection.execute(sa.select(images.c.name, images.c.sha256).filter_by(task=task))
    pictures = {row.name: row.sha256 for row in named}
    digest = hashlib.sha256(f"{version} {base}".encode())
    for stored in cases_of(connection, task):
        digest.update(stored.case.SerializeToString(deterministic=True) + pictures.get(stored.case.image, "").encode())
    return digest.hexdigest()


def put_cases(
    connection: sa.Connection, task: str, given: Sequence[pb.Case], replace: bool, user_hash: str | None = None
) -> pb.PutCasesResponse:
    take_turn(connection, COUNTING_LOCK)
    before = {stored.case.id: stored for stored in cases_of(connection, task)}
    known_images = set(connection.scalars(sa.select(images.c.name).filter_by(task=task)))
    for case in given:
        if case.image and case.image not in known_images:
            raise InvalidRequest(f"case {case.id}", f"names the image {case.image}, which was not sent with it")
    ids = {case.id for case in given}
    removed = before.keys() - ids if replace else set()
    if (total := len((before.keys() | ids) - removed)) > MOST_CASES:
        raise InvalidRequest("cases", f"a set holds up to {MOST_CASES:,}, and this would have {total:,}", "TOO_LONG")
    new = [case for case in given if case.id not in before or before[case.id].case != case]
    users = {key: one.user_hash for one in before.values() if one.user_hash for key in (one.case.id, _asked(one.case))}
    rows = [
        # A case that was edited or renamed in a file is still that user's question.
        {"task": task, "id": case.id, "content": case.SerializeToString()}
        | {"user_hash": user_hash or users.get(case.id) or users.get(_asked(case))}
        for case in new
    ]
    if rows:
        connection.execute(insert_or_replace(connection, cases), rows)
    _remove(connection, task, removed)
    added = len(ids - before.keys())
    return pb.PutCasesResponse(added=added, changed=len(new) - added, removed=len(removed), total=total)


def remove_case(connection: sa.Connection, task: str, case_id: str) -> None:
    if not _remove(connection, task, {case_id}):
        raise NotFound("id", f"{task} has no case named {case_id!r}", "UNKNOWN_CASE")


def put_image(connection: sa.Connection, request: pb.PutImageRequest) -> None:
    row = {"task": request.task, "name": request.name, "data": request.data}
    connection.execute(
        insert_or_replace(connection, images), row | {"sha256": hashlib.sha256(request.data).hexdigest()}
    )


def image_of(connection: sa.Connection, task: str, name: str) -> bytes:
    return connection.scalar(sa.select(images.c.data).filter_by(task=task, name=name)) or b""


def _asked(case: pb.Case) -> str:
    return f"\0{case.question}\0{case.variables_json}"


def _remove(connection: sa.Connection, task: str, ids: set[str]) -> int:
    """With the images that no case names any more."""
    if not ids:
        return 0
    count = connection.execute(sa.delete(cases).where(cases.c.task == task, cases.c.id.in_(ids))).rowcount
    named = {stored.case.image for stored in cases_of(connection, task)}
    connection.execute(sa.delete(images).where(images.c.task == task, images.c.name.not_in(named)))
    return count

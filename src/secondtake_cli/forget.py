"""`secondtake forget`."""

from secondtake.v1.console_pb2 import ForgetRequest
from secondtake_cli.operating import Target
from secondtake_cli.show import message_as_json


def run_forget(target: Target, user_id: str, caller: str | None, as_json: bool) -> None:
    erased = target.call(lambda console: console.monitoring.Forget(ForgetRequest(user_id=user_id, caller=caller)))
    if as_json:
        print(message_as_json(erased))
    elif erased.answers or erased.cache_entries or erased.cases:
        print(
            f"Erased. Answers: {erased.answers}. Cache entries: {erased.cache_entries}. Golden cases: {erased.cases}."
        )
    else:
        print("Nothing is stored under this user id. It must be spelt as it was sent, and the hash key be the same.")

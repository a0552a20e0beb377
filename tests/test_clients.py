"""The clients, and the contract as a caller without them sees it."""

import asyncio
import subprocess
import sys

import grpc
import pytest
from google.rpc.error_details_pb2 import ErrorInfo
from grpc_status import rpc_status

from harness import free_port, image_bytes, writes
from secondtake import AsyncClient, Client, InvalidRequest, NotFound, Unavailable
from secondtake.v1.router_pb2 import AnswerRequest, AnswerResponse
from secondtake.v1.router_pb2_grpc import RouterServiceServicer, RouterServiceStub, add_RouterServiceServicer_to_server


async def test_the_blocking_client_takes_plain_values(start, sim, tmp_path):
    (tmp_path / "hours.md").write_text("\ufeff도서관은 9시에 닫습니다.")
    (tmp_path / "door.jpg").write_bytes(image_bytes())
    sim.script(*writes("9시입니다 [1]."))
    services = await start()

    def call():
        with Client(services.addresses.router) as client:
            answer = client.answer(
                "qa",
                "언제 닫아요?",
                documents=[tmp_path / "hours.md", "Plain text.", {"text": "A dict.", "score": 0.5, "url": None}],
                images=[str(tmp_path / "door.jpg"), image_bytes()],
                user_id=7,
            )
            with pytest.raises(NotFound):
                client.answer("other", "?")
            return answer, client.get_answer(answer.request_id)

    answer, stored = await asyncio.to_thread(call)
    assert answer == stored
    assert (answer.sources[0].id, answer.sources[0].cited) == ("hours.md", True)
    assert "hours\n도서관은" in sim.received[0].text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"documents": "one string"}, "documents: expected a list"),
        ({"documents": [{"content": "x"}]}, "documents[0]: unknown key 'content'"),
        ({"history": ["hello"]}, "history[0]: expected names with values"),
        ({"images": ["/no/such.jpg"]}, "images[0]: cannot read /no/such.jpg"),
        ({"variables": {"a": float("nan")}}, "variables: Out of range float"),
        ({"variables": {"a": {1}}}, "variables: Object of type set"),
        ({"document": ["x"]}, "document: unknown field"),
        ({"question": "\ud800"}, "question: "),
    ],
)
def test_a_wrong_value_is_named_before_anything_is_sent(options, message):
    with Client(f"127.0.0.1:{free_port()}") as client, pytest.raises(InvalidRequest) as raised:
        client.answer("qa", **options)
    assert str(raised.value).startswith(message)


def test_a_router_that_is_down_is_unavailable():
    with Client(f"127.0.0.1:{free_port()}") as client, pytest.raises(Unavailable, match="is unavailable"):
        client.answer("qa", "Why?")


@pytest.mark.parametrize("variables", ['{"age": 25,}', "[1]", '{"a": NaN}', "[" * 100_000], ids=lambda text: text[:12])
async def test_broken_json_is_an_invalid_argument_with_error_info(start, sim, variables):
    async with grpc.aio.insecure_channel((await start()).addresses.router) as channel:
        with pytest.raises(grpc.aio.AioRpcError) as raised:
            await RouterServiceStub(channel).Answer(AnswerRequest(task="qa", question="?", variables_json=variables))
    info = ErrorInfo()
    rpc_status.from_call(raised.value).details[0].Unpack(info)
    assert raised.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert (info.reason, info.metadata["field"]) == (
        "TOO_DEEP" if "[[" in variables else "INVALID_JSON",
        "variables_json",
    )
    assert not sim.received


def test_importing_the_client_loads_no_server_library():
    code = "import secondtake, sys; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "grpc" in loaded
    assert not {"pydantic", "openai", "anthropic", "sqlalchemy", "secondtake_core"} & set(loaded)


async def test_a_call_that_a_stopping_router_cancels_is_sent_again(exits):
    calls = []

    class Stopping(RouterServiceServicer):
        async def Answer(self, request, context):
            calls.append(request.question)
            if len(calls) == 1:
                await context.abort(grpc.StatusCode.CANCELLED, "")
            return AnswerResponse(text="At nine.")

    server = grpc.aio.server()
    add_RouterServiceServicer_to_server(Stopping(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    exits.push_async_callback(server.stop, 0)
    async with AsyncClient(f"127.0.0.1:{port}") as client:
        assert ((await client.answer("qa", "When?")).text, calls) == ("At nine.", ["When?"] * 2)

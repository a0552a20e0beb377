"""The console's gRPC services."""

from collections.abc import Awaitable, Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

from google.protobuf.descriptor import FileDescriptor
from google.protobuf.message import Message

from secondtake.v1 import console_pb2, failures_pb2, golden_pb2, rollout_pb2
from secondtake.v1.console_pb2_grpc import add_ConsoleServiceServicer_to_server
from secondtake.v1.failures_pb2_grpc import add_FailureServiceServicer_to_server
from secondtake.v1.golden_pb2_grpc import add_GoldenServiceServicer_to_server
from secondtake.v1.rollout_pb2_grpc import add_RolloutServiceServicer_to_server
from secondtake_console.console import Console
from secondtake_core.rpc.calls import Context, handling
from secondtake_core.rpc.server import Service
from secondtake_core.security import Role


def console_services(console: Console) -> list[Service]:
    return [
        _service(console.monitoring, console_pb2.DESCRIPTOR, add_ConsoleServiceServicer_to_server),
        _service(console.failures, failures_pb2.DESCRIPTOR, add_FailureServiceServicer_to_server),
        _service(console.golden, golden_pb2.DESCRIPTOR, add_GoldenServiceServicer_to_server),
        _service(console.rollouts, rollout_pb2.DESCRIPTOR, add_RolloutServiceServicer_to_server),
    ]


def _service(part: object, contract: FileDescriptor, add: Callable[..., None]) -> Service:
    def handler(name: str) -> Callable[[Message, Context], Awaitable[Any]]:
        async def handle(request: Message, context: Context) -> Any:
            with handling(context, "console", ""):
                return await getattr(part, name)(request)

        return handle

    [service] = contract.services_by_name.values()
    servicer = SimpleNamespace(**{method.name: handler(method.name) for method in service.methods})
    return Service(contract, partial(add, servicer), [Role.operator])

"""ConsoleService."""

from collections.abc import Awaitable, Callable
from types import SimpleNamespace
from typing import Any, cast

from google.protobuf.message import Message

from secondtake.v1 import console_pb2, console_pb2_grpc
from secondtake_console.console import Console
from secondtake_core.rpc.calls import Context, handling
from secondtake_core.rpc.server import Service


def console_service(console: Console) -> Service:
    def handler(name: str) -> Callable[[Message, Context], Awaitable[Any]]:
        async def handle(request: Message, context: Context) -> Any:
            async with handling(context, "console", ""):
                return await getattr(console, name)(request)

        return handle

    methods = console_pb2.DESCRIPTOR.services_by_name["ConsoleService"].methods
    servicer = cast(Any, SimpleNamespace(**{method.name: handler(method.name) for method in methods}))
    return Service(
        console_pb2.DESCRIPTOR, lambda server: console_pb2_grpc.add_ConsoleServiceServicer_to_server(servicer, server)
    )

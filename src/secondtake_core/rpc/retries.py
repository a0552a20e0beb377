"""Calling a peer again."""

import asyncio
from collections.abc import Awaitable, Callable

import grpc

# gRPC's own retries skip large requests and begun streams. These reach another replica, or outlast a reconnect.
_WAITS_BEFORE_RETRIES = (0.0, 0.15)
# A connection that is being closed for its age can cancel a call that had just begun.
_WORTH_RETRYING = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED, grpc.StatusCode.RESOURCE_EXHAUSTED)


async def retried[Reply](call: Callable[[], Awaitable[Reply]]) -> Reply:
    for wait in _WAITS_BEFORE_RETRIES:
        try:
            return await call()
        except grpc.aio.AioRpcError as error:
            if error.code() not in _WORTH_RETRYING:
                raise
        await asyncio.sleep(wait)
    return await call()

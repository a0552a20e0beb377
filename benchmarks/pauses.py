"""The longest that the services keep a health check waiting, which bounds how long their event loops are held.

The checks come from a process of their own, which runs this file until its input ends.
"""

import select
import sys
import time
from collections.abc import Awaitable

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from rig import Rig


async def longest_pause(bench: Rig, work: Awaitable[object]) -> float:
    """Milliseconds."""
    process = bench.spawn(sys.executable, __file__, *bench.addresses.values())
    bench.reply_of(process)
    await work
    process.stdin.close()
    return bench.reply_of(process)


def watch(addresses: list[str]) -> None:
    stubs = [health_pb2_grpc.HealthStub(grpc.insecure_channel(address)) for address in addresses]

    def check(stub: health_pb2_grpc.HealthStub) -> float:
        began = time.perf_counter()
        stub.Check(health_pb2.HealthCheckRequest())
        return 1000 * (time.perf_counter() - began)

    print(max(map(check, stubs)), flush=True)
    longest = 0.0
    while not select.select([sys.stdin], [], [], 0.003)[0]:
        longest = max(longest, *map(check, stubs))
    print(longest, flush=True)


if __name__ == "__main__":
    watch(sys.argv[1:])

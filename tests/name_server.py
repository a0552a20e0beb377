"""A name server for replicas on loopback."""

import asyncio
import socket
import struct
from contextlib import asynccontextmanager


class Dns(asyncio.DatagramProtocol):
    """Answers as Docker's resolver does: one A record for each replica of a service."""

    def __init__(self, hosts):
        self.hosts = hosts

    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, query, sender):
        end = query.index(0, 12) + 5
        name, wants_a = query[13 : 13 + query[12]].decode(), query[end - 4 : end - 2] == b"\0\1"
        hosts = self.hosts.get(name, []) if wants_a else []
        records = [struct.pack("!HHHIH", 0xC00C, 1, 1, 1, 4) + socket.inet_aton(host) for host in hosts]
        header = query[:2] + struct.pack("!HHHHH", 0x8180, 1, len(records), 0, 0)
        self.transport.sendto(header + query[12:end] + b"".join(records), sender)


@asynccontextmanager
async def resolving(hosts):
    """Yields what goes before a name in a gRPC address. `hosts` may change meanwhile."""
    dns, _ = await asyncio.get_running_loop().create_datagram_endpoint(lambda: Dns(hosts), local_addr=("127.0.0.1", 0))
    try:
        yield f"dns://127.0.0.1:{dns.get_extra_info('sockname')[1]}/"
    finally:
        dns.close()

"""A RetrieverService such as a user would write."""

import asyncio
from contextlib import asynccontextmanager

import grpc

from secondtake.v1 import retriever_pb2_grpc
from secondtake.v1.retriever_pb2 import SearchResponse


class Retriever(retriever_pb2_grpc.RetrieverServiceServicer):
    def __init__(self, *documents):
        self.documents, self.version, self.delay = documents, "v1", 0
        self.requests, self.metadata = [], []

    async def Search(self, request, context):
        self.requests.append(request)
        self.metadata.append(dict(context.invocation_metadata()))
        await asyncio.sleep(self.delay)
        return SearchResponse(documents=self.documents, index_version=self.version)

    @asynccontextmanager
    async def serving(self):
        self.server = grpc.aio.server()
        retriever_pb2_grpc.add_RetrieverServiceServicer_to_server(self, self.server)
        self.address = f"127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"
        await self.server.start()
        try:
            yield self
        finally:
            await self.server.stop(0)

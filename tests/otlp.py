"""An OTLP receiver, over HTTP and over gRPC."""

from contextlib import asynccontextmanager

import grpc
from aiohttp import test_utils, web
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as pb
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc


class Receiver(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self):
        self.requests = []

    async def Export(self, request, context):
        self.requests.append(request)
        return pb.ExportTraceServiceResponse()

    def spans(self):
        """Each with the name of its service."""
        resources = [one for request in self.requests for one in request.resource_spans]
        return [
            (attributes(one.resource)["service.name"], span)
            for one in resources
            for scope in one.scope_spans
            for span in scope.spans
        ]

    @asynccontextmanager
    async def serving(self):
        async def over_http(request):
            self.requests.append(pb.ExportTraceServiceRequest.FromString(await request.read()))
            return web.Response()

        app, server = web.Application(), grpc.aio.server()
        app.router.add_post("/v1/traces", over_http)
        trace_service_pb2_grpc.add_TraceServiceServicer_to_server(self, server)
        port = server.add_insecure_port("127.0.0.1:0")
        await server.start()
        async with test_utils.TestServer(app) as http:
            self.endpoints = {"http/protobuf": str(http.make_url("")), "grpc": f"http://127.0.0.1:{port}"}
            yield self
        await server.stop(0)


def attributes(holder):
    return {one.key: getattr(one.value, one.value.WhichOneof("value")) for one in holder.attributes}

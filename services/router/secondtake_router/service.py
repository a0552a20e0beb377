"""RouterService."""

from functools import partial

from secondtake.v1 import router_pb2 as pb
from secondtake.v1 import router_pb2_grpc
from secondtake_core.rpc.calls import Context, handling
from secondtake_core.rpc.server import Service
from secondtake_core.rpc.streams import relay
from secondtake_core.security import Identity, Role, Security, bearer
from secondtake_router.audience import Audience
from secondtake_router.desk import Desk

_MAY_DROP = (Role.caller, Role.operator)


class Router(router_pb2_grpc.RouterServiceServicer):
    def __init__(self, desk: Desk, security: Security) -> None:
        self._desk = desk
        self._security = security

    async def Answer(self, request: pb.AnswerRequest, context: Context) -> pb.AnswerResponse:
        with handling(context, "router", request.request_id):
            return await self._answer(request, context, Audience())

    # The stubs know only handlers that yield, which gRPC does not close when their caller leaves.
    async def AnswerStream(self, request: pb.AnswerStreamRequest, context: Context) -> None:  # type: ignore[override]
        with handling(context, "router", request.request.request_id):
            audience = Audience(is_watching=True)
            answer = await relay(
                self._answer(request.request, context, audience), audience.changed, audience.news, context
            )
            for event in audience.news(answer):
                await context.write(event)

    async def SubmitFeedback(self, request: pb.SubmitFeedbackRequest, context: Context) -> pb.SubmitFeedbackResponse:
        with handling(context, "router", request.request_id):
            await self._desk.submit_feedback(request, self._who(context))
            return pb.SubmitFeedbackResponse()

    async def DropCache(self, request: pb.DropCacheRequest, context: Context) -> pb.DropCacheResponse:
        with handling(context, "router", request.request_id):
            return pb.DropCacheResponse(dropped=await self._desk.drop_cache(request, self._who(context)))

    async def GetAnswer(self, request: pb.GetAnswerRequest, context: Context) -> pb.GetAnswerResponse:
        with handling(context, "router", request.request_id):
            return pb.GetAnswerResponse(answer=await self._desk.stored(request.request_id, self._who(context)))

    async def _answer(self, request: pb.AnswerRequest, context: Context, audience: Audience) -> pb.AnswerResponse:
        return await self._desk.answer(
            request, self._who(context), _metadata(context), context.time_remaining(), audience
        )

    def _who(self, context: Context) -> Identity:
        """The server has already refused any role that the method does not take."""
        return self._security.identify(bearer(_metadata(context).get("authorization")), _MAY_DROP)


def router_service(desk: Desk, security: Security) -> Service:
    add = partial(router_pb2_grpc.add_RouterServiceServicer_to_server, Router(desk, security))
    return Service(pb.DESCRIPTOR, add, [Role.caller], {"DropCache": _MAY_DROP})


def _metadata(context: Context) -> dict[str, object]:
    return dict(context.invocation_metadata() or ())

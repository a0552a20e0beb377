"""The front's routes."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from secondtake import Answer, InvalidRequest, NotFound, SecondtakeError
from secondtake.channel import MAX_MESSAGE_BYTES
from secondtake.v1.router_pb2 import AnswerRequest
from secondtake_core.message_json import answer_as_dict
from secondtake_core.rpc.calls import observed
from secondtake_core.rpc.server import DRAIN_SECONDS
from secondtake_core.security import Role, Security
from secondtake_core.threads import off_the_loop_if_large
from secondtake_core.web import IDENTITY, serving_http
from secondtake_router.audience import Audience
from secondtake_router.desk import Desk
from secondtake_router.front import chat_reply, plain
from secondtake_router.front.chat_request import PARAMS, Chat, read_chat

_DESK = web.AppKey("desk", Desk)
# Until the first, an error can still have its own status.
_SECONDS_BETWEEN_KEEP_ALIVES = 2

routes = web.RouteTableDef()


def serve_front(desk: Desk, host: str, port: int, security: Security) -> AbstractAsyncContextManager[str]:
    app = web.Application(middlewares=[_errors_as_json], client_max_size=MAX_MESSAGE_BYTES)
    app[_DESK] = desk
    app.add_routes(routes)
    return serving_http(app, host, port, security, [Role.caller], _error_response, DRAIN_SECONDS)


@routes.get("/v1/models")
async def models(request: web.Request) -> web.Response:
    return _json({"object": "list", "data": list(map(_model, request.app[_DESK].tasks(request[IDENTITY])))})


@routes.get("/v1/models/{name:.+}")
async def model(request: web.Request) -> web.Response:
    try:
        return _json(_model(request.app[_DESK].task(request.match_info["name"], request[IDENTITY]).name))
    except InvalidRequest as error:
        raise _in_chat_terms(error) from None


@routes.post("/v1/chat/completions")
async def chat(request: web.Request) -> web.StreamResponse:
    asked = await _read(request, read_chat)
    if asked.stream:
        return await _streamed(request, _completed(request, asked), asked.with_usage)
    answer, completion = await _completed(request, asked)
    return _json(completion, headers=chat_reply.headers_of(answer))


@routes.post("/v1/answer")
async def answer(request: web.Request) -> web.Response:
    given = await _answer(request, await _read(request, plain.answer_request))
    return _json(answer_as_dict(given), headers=chat_reply.headers_of(given))


@routes.post("/v1/feedback")
async def feedback(request: web.Request) -> web.Response:
    given = await _read(request, plain.feedback_request)
    with observed("router", given.request_id):
        await request.app[_DESK].submit_feedback(given, request[IDENTITY])
    return _json({})


async def _answer(request: web.Request, asked: AnswerRequest) -> Answer:
    asked.request_id = asked.request_id or request.headers.get("Idempotency-Key", "").encode(errors="replace").decode()
    with observed("router", asked.request_id):
        return Answer(await request.app[_DESK].answer(asked, request[IDENTITY], request.headers, None, Audience()))


async def _completed(request: web.Request, asked: Chat) -> tuple[Answer, dict[str, Any]]:
    try:
        task = request.app[_DESK].task(asked.request.task, request[IDENTITY])
        given = await _answer(request, asked.request)
    except InvalidRequest as error:
        raise _in_chat_terms(error) from None
    return given, chat_reply.completion(
        given, task.name, bool(asked.request.overrides.schema_json or task.steps[-1].schema_json)
    )


async def _streamed(
    request: web.Request, work: Coroutine[Any, Any, tuple[Answer, dict[str, Any]]], with_usage: bool
) -> web.StreamResponse:
    """This format cannot take text back, so none is sent until it has been judged."""
    task = asyncio.create_task(work)
    # The second asks proxies to pass the keep-alives on.
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
    try:
        with suppress(ConnectionError):
            while not (await asyncio.wait([task], timeout=_SECONDS_BETWEEN_KEEP_ALIVES))[0]:
                await response.prepare(request)
                await response.write(b": keep-alive\n\n")
            try:
                events = [*map(msgspec.json.encode, chat_reply.chunks(task.result()[1], with_usage)), b"[DONE]"]
            except SecondtakeError as error:
                if not response.prepared:
                    raise
                events = [msgspec.json.encode(chat_reply.error_of(error)[1])]
            await response.prepare(request)
            await response.write_eof(b"".join(b"data: %s\n\n" % event for event in events))
    finally:
        task.cancel()
    return response


async def _read[Asked](request: web.Request, read: Callable[[dict[str, Any]], Asked]) -> Asked:
    body = await _body(request)
    return await off_the_loop_if_large(body, lambda: read(plain.body_in(body)))


async def _body(request: web.Request) -> bytes:
    try:
        if (request.content_length or 0) <= MAX_MESSAGE_BYTES:
            return await request.read()
    except web.HTTPRequestEntityTooLarge:
        pass
    except web.RequestPayloadError:
        raise InvalidRequest("body", "is not in the encoding that its headers name") from None
    raise InvalidRequest("body", f"is larger than the limit of {MAX_MESSAGE_BYTES // 2**20} MB", "TOO_LARGE")


def _model(name: str) -> dict[str, object]:
    return {"id": name, "object": "model", "created": 0, "owned_by": "secondtake"}


def _in_chat_terms(error: InvalidRequest) -> InvalidRequest:
    if not (param := PARAMS.get(error.field.partition("[")[0])):
        return error
    return type(error)(param, str(error) if param == "messages" else error.problem, error.reason)


def _json(body: object, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), status=status, headers=headers, content_type="application/json")


def _error_response(error: SecondtakeError) -> web.Response:
    status, body = chat_reply.error_of(error)
    return _json(body, status, {"Retry-After": "1"} if status in (429, 503) else None)


@web.middleware
async def _errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except SecondtakeError as error:
        return _error_response(error)
    except web.HTTPNotFound, web.HTTPMethodNotAllowed:
        known = ", ".join(
            f"{route.method} {route.path}"
            for route in routes
            if isinstance(route, web.RouteDef) and "{" not in route.path
        )
        return _error_response(NotFound("url", f"there is no such route; there are {known}", "UNKNOWN_URL"))

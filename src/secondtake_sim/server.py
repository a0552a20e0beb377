"""The simulator's HTTP server."""

import asyncio
import random
import re
import zlib
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

import msgspec
from aiohttp import web
from pydantic import ValidationError

from secondtake_sim.replies import content_for
from secondtake_sim.request import Received
from secondtake_sim.script import Provider, Rule, Script
from secondtake_sim.wire import AnthropicWire, Events, OpenAIWire, Wire

# Secondtake puts "simulated/" before the model's name when it sees this.
_MARK = {"x-secondtake-simulated": "true"}
_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 404: "not_found_error", 429: "rate_limit_error"}
_NO_RULE = Rule()


class Simulator:
    """`received` holds the latest `keep` requests, and `in_flight` counts those not yet answered or given up."""

    def __init__(self, script: Script | None = None, keep: int = 1000) -> None:
        self.received: deque[Received] = deque(maxlen=keep)
        self.in_flight = 0
        self.load(script or Script())

    def load(self, script: Script) -> None:
        self._rules = script.rules
        self._used: Counter[int] = Counter()
        self._random = random.Random(script.seed)

    @asynccontextmanager
    async def serving(self, port: int = 0) -> AsyncIterator[str]:
        """Listens on loopback, and yields the base URL, which suits both providers in a config."""
        app = web.Application(client_max_size=64 * 1024 * 1024)
        app.router.add_post("/v1/chat/completions", partial(self._handle, "openai", OpenAIWire()))
        app.router.add_post("/v1/messages", partial(self._handle, "anthropic", AnthropicWire()))
        app.router.add_post("/v1/embeddings", _embed)
        app.router.add_put("/script", self._replace_script)
        runner = web.AppRunner(app, handler_cancellation=True, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", port, backlog=2048).start()
            yield f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
        finally:
            await runner.cleanup()

    async def _replace_script(self, http: web.Request) -> web.Response:
        # PUT, because a web page cannot send one to another origin unasked.
        try:
            self.load(Script.model_validate_json(await http.read()))
        except ValidationError as error:
            return web.Response(status=400, text=f"{error}\n")
        return web.Response(status=204)

    async def _handle(self, provider: Provider, wire: Wire, http: web.Request) -> web.StreamResponse:
        try:
            request = Received(provider, msgspec.json.decode(await http.read()), dict(http.headers))
            objection = next(request.objections(), None) if request.body["model"] else "model: Field required"
        except msgspec.DecodeError, LookupError, TypeError, AttributeError:
            return _error(wire, Rule(status=400, error={"message": "The body must be JSON with model and messages."}))
        self.received.append(request)
        rule = Rule(status=400, error={"message": objection}) if objection else self._rule_for(request)
        self.in_flight += 1
        try:
            return await _respond(http, wire, request, rule)
        finally:
            self.in_flight -= 1

    def _rule_for(self, request: Received) -> Rule:
        for index, rule in enumerate(self._rules):
            used_up = rule.times is not None and self._used[index] >= rule.times
            if not used_up and request.matches(rule) and self._random.random() < rule.share:
                self._used[index] += 1
                return rule
        return _NO_RULE


async def _embed(http: web.Request) -> web.Response:
    """Counts of the text's words, whatever the script says: texts that share their words are close."""
    vector = [0.0] * 64
    for word in re.findall(r"\w+", str((await http.json())["input"]).lower()):
        vector[zlib.crc32(word.encode()) % len(vector)] += 1
    return web.json_response({"object": "list", "data": [{"index": 0, "embedding": vector}]}, headers=_MARK)


async def _respond(http: web.Request, wire: Wire, request: Received, rule: Rule) -> web.StreamResponse:
    if rule.delay:
        await asyncio.sleep(rule.delay)
    if rule.status:
        return _error(wire, rule)
    streamed = request.body.get("stream")
    if rule.fault == "hang" or (not streamed and rule.fault in ("stall", "keep_alive")):
        await asyncio.Future()
    if rule.fault == "reset" or (not streamed and rule.fault in ("cut", "close")):
        return _drop(http, web.Response())
    if rule.fault == "html":
        return web.Response(text="<html><h1>Scripted gateway page</h1></html>", content_type="text/html", headers=_MARK)
    if rule.fault == "empty_object":
        return web.json_response({}, headers=_MARK)
    content = content_for(request, rule)
    if not streamed:
        if rule.fault == "error_event":
            return _error(wire, rule)
        body = msgspec.json.encode(wire.whole(content))
        body = body[: len(body) // 2] if rule.fault == "broken_json" else body
        return web.Response(body=body, content_type="application/json", headers=_MARK | rule.headers)
    response = web.StreamResponse(headers={"content-type": "text/event-stream"} | _MARK | rule.headers)
    with suppress(ConnectionError):
        await response.prepare(http)
        await _stream(http, response, wire, wire.events(content, request.body), rule)
    return response


async def _stream(http: web.Request, response: web.StreamResponse, wire: Wire, events: Events, rule: Rule) -> None:
    interrupted = rule.fault in ("error_event", "cut", "close", "stall", "keep_alive", "broken_json")
    await response.write(b"".join(events.opening))
    for piece in events.pieces[: rule.after if interrupted else None]:
        await response.write(piece)
        if rule.chunk_delay:
            await asyncio.sleep(rule.chunk_delay)
    if rule.fault == "error_event":
        await response.write(wire.event(wire.error({"type": "overloaded_error", "message": "Scripted."} | rule.error)))
    elif rule.fault == "broken_json":
        await response.write(
            b'data: {"broken\n\n' + b"".join(events.pieces[rule.after :] + events.stop + events.closing)
        )
    elif rule.fault == "cut":
        _drop(http, response)
    elif not interrupted:
        await response.write(b"".join(events.stop if rule.fault == "no_end" else events.stop + events.closing))
    while rule.fault == "keep_alive":
        await response.write(events.idle)
        await asyncio.sleep(0.2)
    if rule.fault in ("stall", "no_end"):
        await asyncio.Future()


def _error(wire: Wire, rule: Rule) -> web.Response:
    status = rule.status or 500
    kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
    body = wire.error({"type": kind, "message": "A scripted error."} | rule.error)
    return web.json_response(body, status=status, headers=_MARK | rule.headers)


def _drop(http: web.Request, response: web.StreamResponse) -> web.StreamResponse:
    if http.transport:
        http.transport.close()
    return response

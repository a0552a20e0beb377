"""The blocking and the asyncio client of the router."""

from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import contextmanager
from typing import Self, Unpack

import grpc

from secondtake.answer import Answer
from secondtake.channel import (
    ROUTER_ADDRESS,
    TOKEN_VARIABLE,
    Tls,
    async_channel,
    blocking_channel,
    token_in,
    token_metadata,
)
from secondtake.errors import InvalidRequest, from_rpc_error
from secondtake.request import FeedbackWord, RequestOptions, build_feedback, build_request
from secondtake.v1.router_pb2 import (
    AnswerStreamRequest,
    AnswerStreamResponse,
    DropCacheRequest,
    GetAnswerRequest,
    Progress,
    Sources,
)
from secondtake.v1.router_pb2_grpc import RouterServiceStub
from secondtake.v1.stream_pb2 import Delta, Restart

Event = Sources | Progress | Delta | Restart | Answer


def _event(message: AnswerStreamResponse) -> Event | None:
    name = message.WhichOneof("event")
    return Answer(message.answer) if name == "answer" else getattr(message, name) if name else None


def _chosen(tls: Tls | bool | None) -> Tls | None:
    return Tls.from_environment() if tls is None else Tls() if tls is True else tls or None


class _Connection:
    def __init__(self, address: str, token: str | None) -> None:
        self._address = address
        self._metadata = token_metadata(token_in(TOKEN_VARIABLE) if token is None else token)

    def _traced(self, traceparent: str) -> tuple[tuple[str, str], ...]:
        if not (traceparent.isascii() and traceparent.isprintable()):
            raise InvalidRequest("traceparent", "must be printable ASCII, since it travels in a header")
        return (*self._metadata, ("traceparent", traceparent)) if traceparent else self._metadata

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            raise from_rpc_error(error, self._address) from None


class Client(_Connection):
    """Calls the router at `address`. Make one and share it between threads.

    `token` defaults to the environment's SECONDTAKE_TOKEN, and `tls` to its SECONDTAKE_TLS_* variables.
    """

    def __init__(
        self, address: str = ROUTER_ADDRESS, *, token: str | None = None, tls: Tls | bool | None = None
    ) -> None:
        super().__init__(address, token)
        self._channel = blocking_channel(address, _chosen(tls))
        self._router = RouterServiceStub(self._channel)

    def answer(
        self,
        task: str,
        question: str = "",
        *,
        timeout: float | None = None,
        traceparent: str = "",
        **options: Unpack[RequestOptions],
    ) -> Answer:
        """Run `task`. `timeout` is in seconds; with none, the task's `deadline` holds."""
        request = build_request(task, question, options)
        with self._named_errors():
            return Answer(self._router.Answer(request, timeout=timeout, metadata=self._traced(traceparent)))

    def stream(
        self,
        task: str,
        question: str = "",
        *,
        timeout: float | None = None,
        traceparent: str = "",
        **options: Unpack[RequestOptions],
    ) -> Generator[Event]:
        """`answer`, as events that end with the `Answer`. Closing the iterator early cancels the request."""
        request = AnswerStreamRequest(request=build_request(task, question, options))
        call = self._router.AnswerStream(request, timeout=timeout, metadata=self._traced(traceparent))
        try:
            with self._named_errors():
                yield from filter(None, map(_event, call))
        finally:
            call.cancel()

    def submit_feedback(
        self,
        request_id: str,
        kind: FeedbackWord,
        *,
        comment: str = "",
        source_number: int = 0,
        timeout: float | None = 30,
    ) -> None:
        """Records what the user did about an answer."""
        request = build_feedback(request_id, kind, comment, source_number)
        with self._named_errors():
            self._router.SubmitFeedback(request, timeout=timeout, metadata=self._metadata)

    def drop_cache(self, *, task: str = "", request_id: str = "") -> int:
        """Stops a task's answers, or one answer, from being reused. Returns how many entries went."""
        with self._named_errors():
            request = DropCacheRequest(task=task, request_id=request_id)
            return self._router.DropCache(request, timeout=30, metadata=self._metadata).dropped

    def get_answer(self, request_id: str, *, timeout: float | None = 30) -> Answer:
        """The stored answer to an earlier request."""
        request = GetAnswerRequest(request_id=request_id)
        with self._named_errors():
            return Answer(self._router.GetAnswer(request, timeout=timeout, metadata=self._metadata).answer)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Connection):
    """`Client` for asyncio. Make it inside the event loop that will use it."""

    def __init__(
        self, address: str = ROUTER_ADDRESS, *, token: str | None = None, tls: Tls | bool | None = None
    ) -> None:
        super().__init__(address, token)
        self._channel = async_channel(address, _chosen(tls))
        self._router = RouterServiceStub(self._channel)

    async def answer(
        self,
        task: str,
        question: str = "",
        *,
        timeout: float | None = None,
        traceparent: str = "",
        **options: Unpack[RequestOptions],
    ) -> Answer:
        """Run `task`. `timeout` is in seconds; with none, the task's `deadline` holds."""
        request = build_request(task, question, options)
        with self._named_errors():
            return Answer(await self._router.Answer(request, timeout=timeout, metadata=self._traced(traceparent)))

    async def stream(
        self,
        task: str,
        question: str = "",
        *,
        timeout: float | None = None,
        traceparent: str = "",
        **options: Unpack[RequestOptions],
    ) -> AsyncGenerator[Event]:
        """`answer`, as events that end with the `Answer`. Closing the iterator early cancels the request."""
        request = AnswerStreamRequest(request=build_request(task, question, options))
        call = self._router.AnswerStream(request, timeout=timeout, metadata=self._traced(traceparent))
        try:
            with self._named_errors():
                async for message in call:
                    if event := _event(message):
                        yield event
        finally:
            call.cancel()

    async def submit_feedback(
        self,
        request_id: str,
        kind: FeedbackWord,
        *,
        comment: str = "",
        source_number: int = 0,
        timeout: float | None = 30,
    ) -> None:
        """Records what the user did about an answer."""
        request = build_feedback(request_id, kind, comment, source_number)
        with self._named_errors():
            await self._router.SubmitFeedback(request, timeout=timeout, metadata=self._metadata)

    async def drop_cache(self, *, task: str = "", request_id: str = "") -> int:
        """Stops a task's answers, or one answer, from being reused. Returns how many entries went."""
        with self._named_errors():
            request = DropCacheRequest(task=task, request_id=request_id)
            return (await self._router.DropCache(request, timeout=30, metadata=self._metadata)).dropped

    async def get_answer(self, request_id: str, *, timeout: float | None = 30) -> Answer:
        """The stored answer to an earlier request."""
        request = GetAnswerRequest(request_id=request_id)
        with self._named_errors():
            return Answer((await self._router.GetAnswer(request, timeout=timeout, metadata=self._metadata)).answer)

    async def close(self) -> None:
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

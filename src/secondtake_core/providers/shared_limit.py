"""Holding a model's `rpm` and `tpm` across replicas, in Redis. While that is slow or gone, no call waits for it."""

import asyncio
import time
from contextlib import suppress
from typing import Any

import structlog
from prometheus_client import Gauge
from redis import RedisError
from redis.asyncio import Redis

from secondtake_core.errors import SetupError
from secondtake_core.providers.limiter import LONGEST_QUEUE, Limiter, Slot

log = structlog.get_logger()

_PATIENCE = 0.25
_SECONDS_BETWEEN_ASKS = 0.25
_SECONDS_BETWEEN_PROBES = 2
_IS_DOWN = Gauge("secondtake_redis_down", "1 while this replica keeps its own count of rate limits.", ["model"])

# Calls and tokens are counted by the second, on Redis's clock. It returns 0 and the second that it counted the call
# in, or else the seconds until the call would fit. The second key is set while a live call waits on any replica.
_TAKE = """
local rpm, tpm, wanted, background = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4] == '1'
local now, fields, counts = tonumber(redis.call('TIME')[1]), redis.call('HGETALL', KEYS[1]), {}
for at = 1, #fields, 2 do
  if tonumber(string.sub(fields[at], 2)) < now - 60 then redis.call('HDEL', KEYS[1], fields[at])
  else counts[fields[at]] = tonumber(fields[at + 1]) end
end
local calls, tokens = 1, wanted
for second = now, now - 60, -1 do
  calls, tokens = calls + (counts['c' .. second] or 0), tokens + (counts['t' .. second] or 0)
  if (rpm > 0 and calls > rpm) or (tpm > 0 and tokens > tpm) then
    if not background then redis.call('SET', KEYS[2], 1, 'PX', 600) end
    return {second + 61 - now, 0}
  end
end
if background and redis.call('EXISTS', KEYS[2]) == 1 then return {1, 0} end
redis.call('HINCRBY', KEYS[1], 'c' .. now, 1)
redis.call('HINCRBY', KEYS[1], 't' .. now, wanted)
redis.call('EXPIRE', KEYS[1], 120)
return {0, now}
"""


class SharedLimiter(Limiter):
    """It keeps the replica's own count too, which is all that holds while Redis does not answer."""

    def __init__(self, rpm: int | None, tpm: int | None, url: str, name: str) -> None:
        super().__init__(rpm, tpm)
        self._limits = (rpm or 0, tpm or 0)
        self._name = name
        self._keys = [f"secondtake:{{{name}}}:{part}" for part in ("used", "live")]
        try:
            self._redis = Redis.from_url(url)
        except ValueError:
            raise SetupError("redis: must be a URL such as redis://host:6379") from None
        self._take = self._redis.register_script(_TAKE)
        self._seconds: dict[Slot, int] = {}
        # For live and for background calls: only the first in line asks again and again.
        self._lines = (asyncio.Lock(), asyncio.Lock())
        self._in_line = 0
        self._probe: asyncio.Task[None] | None = None
        self._refunds: set[asyncio.Task[Any]] = set()

    async def take(self, tokens: int, background: bool, patience: float, hopeful: bool) -> Slot | None:
        tokens, until = min(tokens, self._limits[1] or tokens), time.monotonic() + patience
        line = self._lines[background]
        wait, second = (_SECONDS_BETWEEN_ASKS, 0) if line.locked() else await self._ask(tokens, background)
        if wait:
            # Tokens that others hold may come back at any moment. Calls do not.
            if self._in_line >= LONGEST_QUEUE or (wait > patience and not (hopeful and self._limits[1])):
                return None
            self._in_line += 1
            try:
                async with asyncio.timeout(until - time.monotonic()), line:
                    while (granted := await self._ask(tokens, background))[0]:
                        await asyncio.sleep(_SECONDS_BETWEEN_ASKS)
                second = granted[1]
            except TimeoutError:
                return None
            finally:
                self._in_line -= 1
        slot = await super().take(tokens, background, max(0, until - time.monotonic()), hopeful)
        if slot and second:
            self._seconds[slot] = second
        return slot

    def give_back(self, slot: Slot, used: int) -> None:
        if (second := self._seconds.pop(slot, 0)) and self._limits[1] and not self._is_down:
            self._refunds.add(refund := asyncio.create_task(self._refund(second, used - slot.tokens)))
            refund.add_done_callback(self._refunds.discard)
        super().give_back(slot, used)

    async def aclose(self) -> None:
        if self._probe:
            self._probe.cancel()
        await asyncio.gather(*self._refunds)
        with suppress(RedisError, OSError):
            await self._redis.aclose()

    @property
    def _is_down(self) -> bool:
        return self._probe is not None and not self._probe.done()

    async def _ask(self, tokens: int, background: bool) -> tuple[float, int]:
        """The seconds to wait; or 0, and the second that the call is counted in, if Redis answered."""
        if not self._is_down:
            try:
                async with asyncio.timeout(_PATIENCE):
                    wait, second = await self._take(self._keys, [*self._limits, tokens, int(background)])
                    return wait, second
            except (RedisError, OSError) as error:
                if not self._is_down:
                    log.warning("Redis does not answer; this replica keeps its own count", error=type(error).__name__)
                    self._probe = asyncio.create_task(self._until_it_answers())
        return 0, 0

    async def _refund(self, second: int, change: int) -> None:
        with suppress(RedisError, OSError):
            async with asyncio.timeout(_PATIENCE):
                await self._redis.hincrby(self._keys[0], f"t{second}", change)

    async def _until_it_answers(self) -> None:
        _IS_DOWN.labels(self._name).set(1)
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_PROBES)
            with suppress(RedisError, OSError):
                async with asyncio.timeout(_PATIENCE):
                    await self._redis.ping()
                _IS_DOWN.labels(self._name).set(0)
                return

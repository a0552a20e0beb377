"""The stated limits. `benchmarks/limits.py` times the same refusals under a memory cap."""

import pytest

import oversized
from secondtake import InvalidRequest


async def test_input_past_each_limit_is_refused_with_the_limit_and_reaches_no_model(start, sim):
    services = await start()
    for name, options, limit in oversized.requests():
        with pytest.raises(InvalidRequest) as raised:
            await services.ask(**options)
        assert limit in str(raised.value), name
    for _, body, status, limit in oversized.bodies():
        refused = await services.front("/v1/chat/completions", body)
        assert (refused.status, limit in refused.body["error"]["message"]) == (status, True)
    assert not sim.received


async def test_input_at_the_limits_is_answered(start):
    turns = [{"role": "user", "text": "a"}] * 10_000
    assert (await (await start()).ask(documents=["a"] * 1000, history=turns, variables=oversized.nested(63))).passed

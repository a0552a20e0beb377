"""The breaker, the hedge and the limiter, on a fake clock."""

import math

from hypothesis import given
from hypothesis import strategies as st

from secondtake_core.providers.breaker import Breaker, Entry
from secondtake_core.providers.hedge import Hedges
from secondtake_core.providers.limiter import Slot, Window

GAPS = st.sampled_from([0, 0.1, 0.7, 3, 31, 61])


@given(
    st.lists(st.tuples(GAPS, st.sampled_from(["enter", "enter last", "fail", "fail", "answer", "cancel"])), max_size=80)
)
def test_the_breaker_opens_only_as_promised_and_lets_few_calls_through(events):
    breaker, now, inside, in_a_row, opened = Breaker(), 0.0, [], 0, -math.inf
    for gap, event in events:
        now += gap
        was_open = breaker.is_open
        if event.startswith("enter"):
            entry = breaker.enter(now, is_last=event == "enter last")
            assert (entry is Entry.USUAL) == (not was_open)
            if was_open and Entry.PROBE not in inside:
                assert (entry is Entry.PROBE) == (now >= opened + 30)
            inside += [entry] * bool(entry)
        elif inside:
            entry = inside.pop(0)
            if event == "fail":
                in_a_row += 1
                breaker.failed(now, entry)
                assert breaker.is_open == (was_open or (in_a_row >= 5 and now - breaker.last_token >= 2))
                if breaker.is_open and (not was_open or (entry is Entry.PROBE and now >= opened + 30)):
                    opened = now
            elif event == "answer":
                in_a_row = 0
                breaker.spoke(now)
                breaker.succeeded()
                assert not breaker.is_open
            breaker.leave(entry)
        assert inside.count(Entry.PROBE) <= 1
        assert inside.count(Entry.LAST_RESORT) <= 2


@given(st.lists(st.tuples(GAPS, st.floats(0, 200))))
def test_a_pause_is_only_ever_extended(pauses):
    breaker, now, latest = Breaker(), 0.0, -math.inf
    for gap, seconds in pauses:
        now += gap
        breaker.pause(now, seconds)
        latest = max(latest, now + seconds)
        assert breaker.paused_until == latest


def test_after_two_pauses_in_a_row_new_calls_skip_the_model():
    breaker = Breaker()
    breaker.pause(0, 1)
    breaker.pause(0.1, 1)
    assert breaker.enter(0.5, is_last=False) is Entry.USUAL
    breaker.pause(1.2, 1)
    assert [breaker.enter(1.5, False), breaker.enter(1.5, True), breaker.enter(2.3, False)] == [
        None,
        *[Entry.USUAL] * 2,
    ]


@given(st.lists(st.floats(0, 9), max_size=300))
def test_the_hedge_waits_out_all_but_the_slowest_hundredth(times):
    hedges = Hedges()
    for seconds in times:
        hedges.learn("step", seconds)
    delay, recent = hedges.delay("step", waited=1), times[-200:]
    assert hedges.delay("other step", waited=1) == 3
    if len(times) < 20:
        assert delay == 3
    else:
        assert 1 <= delay <= max(1, 1.05 * max(recent))
        assert sum(seconds > delay for seconds in recent) <= len(recent) / 100


@given(st.lists(st.tuples(st.booleans(), st.floats(0, 3)), max_size=300))
def test_a_tenth_of_calls_hedge_while_the_model_is_alive_and_all_when_it_is_not(calls):
    hedges, hedged = Hedges(), 0
    for number, (late, silence) in enumerate(calls, 1):
        hedges.called()
        now = 10.0 * number
        if late:
            wait = hedges.wait_for_allowance(now, began=now - 2, last_token=now - silence)
            if silence >= 1:
                assert wait == 0
            elif wait:
                assert hedges.wait_for_allowance(now + wait + 1e-9, now - 2, now - silence) == 0
            elif now - (now - silence) < 1:
                hedged += 1
        assert hedged <= 1 + number / 10 + 1e-9


@given(st.lists(st.tuples(GAPS, st.integers(1, 150), st.booleans(), st.booleans()), max_size=60))
def test_no_minute_goes_past_its_limits_and_live_calls_go_first(events):
    window, now, granted, held = Window(rpm=4, tpm=100), 0.0, [], []

    def grant(slot):
        assert not (slot.background and any(not one.background and one.at is None for one in held))
        granted.append(slot)
        minute = [one for one in granted if one.at + 60 > now]
        assert len(minute) <= 4
        assert sum(one.tokens for one in minute) <= 100

    for gap, tokens, background, ends_one in events:
        now += gap
        window.advance(now)
        if ends_one and held:
            slot = held.pop(tokens % len(held))
            window.give_back(now, slot, slot.tokens // 2)
            continue
        slot = Slot(tokens, None, background)
        slot.granted = lambda slot=slot: grant(slot)
        patience = math.inf if tokens % 3 else 0
        if window.ask(now, slot, patience):
            held.append(slot)
            assert patience or slot.at == now
    for _ in held:
        now += window.advance(now) or 0
        now += 1e-6
        window.advance(now)
    while window.advance(now):
        now += 60
    assert window.waiting == 0
    assert all(slot.at is not None for slot in held)

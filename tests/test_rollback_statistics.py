"""The test that rolls a canary back, on simulated traffic."""

import pytest

from canaries import Quality, canary


def test_an_equal_candidate_is_seldom_rolled_back_even_through_outages():
    def outage(number):
        return 0.8 * (number // 50 % 4 == 1)

    assert sum(bool(canary(seed, Quality(), 0.5, 200, outage)) for seed in range(1000)) <= 50


@pytest.mark.parametrize(("share", "seeds"), [(0.5, 1000), (0.05, 100)])
def test_a_fall_from_90_to_70_percent_is_found_within_200_requests(share, seeds):
    assert sum(bool(canary(seed, Quality(pass_rate=0.7), share, 200)) for seed in range(seeds)) >= 0.95 * seeds


def test_slowness_and_a_late_decline_are_found():
    assert canary(0, Quality(seconds=6), 0.25, 200)[1] == ["latency"]
    assert canary(0, Quality(pass_rate=0.5), 0.25, 2200, sound_for=2000)[0] > 2000

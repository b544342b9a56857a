"""The small-integer arithmetic that places a burst, against Python's own whole numbers."""

import numpy as np
import pytest

from cablewatch_firmware.board import TICKS_MASK, WORDS_MASK
from cablewatch_firmware.profiles import Profile, current
from cablewatch_firmware.timing import FRACTION, BurstClock, MainsPhase
from cablewatch_wire.messages import UNKNOWN_PHASE

BOOTED_US = TICKS_MASK - 5


def test_a_burst_is_placed_exactly_after_a_day_armed():
    scan_cycles, channels = 29_298, 3
    clock = BurstClock(BOOTED_US, scan_cycles, channels)
    random = np.random.default_rng(0)
    now_us = 0
    while now_us < 86_400e6:
        clock.keep_up((BOOTED_US + now_us) & TICKS_MASK)
        # It may have fired just before the last look, or at any time in a stall of the loop.
        trigger = max(600, 10 * now_us + int(random.integers(-3000, 80_000_000)))
        clock.place(trigger % 2**30, 512)
        assert int.from_bytes(clock.index, "little") == trigger - 512
        assert clock.trigger_us == (BOOTED_US + trigger // 10) & TICKS_MASK
        scans, cycles = divmod(12 * trigger, scan_cycles)
        assert clock.position == channels * scans & WORDS_MASK
        assert clock.fraction == FRACTION * cycles // scan_cycles
        assert min(scans, 4095) <= clock.scans_before <= scans
        now_us = trigger // 10 + 300


def phase_at(bench, trigger_s, line_hz=50.0, rate_hz=10_000, peak=5000, late_scans=5):
    """Of a noisy voltage on the second channel, with a third harmonic that moves no zero."""
    radians = 2 * np.pi * line_hz * np.arange(int(trigger_s * rate_hz) + late_scans) / rate_hz
    volts = peak * (np.sin(radians) + 0.05 * np.sin(3 * radians))
    volts += np.random.default_rng(0).normal(0, 3, len(volts))
    bench.sampler.start(rate_hz)
    bench.sampler.convert(np.rint([-volts, volts, 0 * volts]))
    clock = BurstClock(0, 120_000_000 // rate_hz, 3)
    clock.place(round(1e7 * trigger_s), 0)
    return MainsPhase(bench.sampler, 1, rate_hz).at(clock)


@pytest.mark.parametrize("rate_hz", [1000, 10_000, 20_000])
@pytest.mark.parametrize("line_hz", [43, 50.2, 60, 67])
def test_the_mains_phase_is_right_all_round_the_cycle(bench, rate_hz, line_hz):
    for trigger_s in 0.1 + np.arange(37) / 37 / line_hz:
        error_deg = phase_at(bench, trigger_s, line_hz, rate_hz) / 100 - 360 * line_hz * trigger_s
        assert abs((error_deg + 180) % 360 - 180) < (0.6 if rate_hz == 1000 else 0.25)


@pytest.mark.parametrize(
    "case",
    [{"peak": 0}, {"line_hz": 150}, {"line_hz": 25}, {"trigger_s": 0.03}, {"late_scans": 5400}],
    ids=str,
)
def test_the_mains_phase_is_unknown_rather_than_wrong(bench, case):
    assert phase_at(bench, 0.5) != UNKNOWN_PHASE  # and leaves its samples in the ring
    assert phase_at(bench, **{"trigger_s": 0.1} | case) == UNKNOWN_PHASE


@pytest.mark.parametrize(("sampler", "channels"), [("ad7607", 7), ("rp2040", 3), ("ad7606", 8)])
def test_a_profile_that_cannot_be_wired_is_refused(sampler, channels):
    with pytest.raises(ValueError, match="cannot"):
        Profile("mine", sampler, [current("I")] * channels, bursts=True)

"""Windows that stay open while an event lingers, beside those that do not."""

import numpy as np
import pytest

from cablewatch.core.signals import Block, Channel, Stream
from cablewatch.core.site import Site
from cablewatch.onsets.watcher import BayWatcher
from cablewatch.power.bays import Bay, Signal

RATE_HZ = 1000.0
SIGNALS = tuple(Signal(str(k), ((k, 1.0),)) for k in range(6))
STREAM = Stream(0, "continuous", RATE_HZ, tuple(Channel(signal.name) for signal in SIGNALS))


def signal(*surges):
    values = np.sin(2 * np.pi * (np.arange(4000) / 20 - np.arange(6)[:, None] / 3))
    for start, stop in surges:
        values[0, start:stop] *= 8
    return values


def windows(values, block, *follows):
    first, *others = (
        BayWatcher(str(follow), STREAM, Bay("", SIGNALS[:3], SIGNALS[3:]), Site(), follow=follow)
        for follow in follows
    )
    assert all(map(first.absorb, others))
    found = []
    for start in range(0, values.shape[1], block):
        part = values[:, start : start + block]
        found += first.feed(Block(STREAM, start, part), part)
    found += first.interrupt("the end")
    for window in found:
        end = window.first + window.values.shape[1]
        assert np.array_equal(window.values, values[:, window.first : end])
    return [
        (w.diagnosis, w.first + w.onset, w.first + w.values.shape[1], w.cut_short) for w in found
    ]


@pytest.mark.parametrize(("stop", "seen"), [(560, 200), (680, 300), (1010, 600), (3000, 1000)])
def test_a_window_lasts_until_three_cycles_after_the_event_or_for_a_second(stop, seen):
    _, onset, end, _ = windows(signal((500, stop)), 4000, True)[0]
    assert (onset, end - onset) == (501, seen)


def test_neither_blocks_nor_a_follower_change_the_windows():
    values = signal((500, 1210), (1400, 1450), (3700, 4000))
    together = windows(values, 4000, False, True)
    assert all(windows(values, block, False, True) == together for block in (7, 333))
    assert [w for w in together if w[0] == "False"] == windows(values, 100, False)
    assert together[-1][::3] == ("True", "the end")


def test_an_uneven_opening_gets_a_window_for_followers_only():
    values = signal()
    values[4] *= 0.3
    assert [w[0] for w in windows(values, 50, False, True)] == ["True"]

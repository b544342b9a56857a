import struct
import time

import numpy as np
import pytest

from cablewatch.device.clock import steady_s
from cablewatch.device.decoder import Frame
from cablewatch.device.handshake import Agreement
from cablewatch.device.replies import ChannelFacts, Converter, Description, Started, StreamFacts
from cablewatch.device.run import Run
from cablewatch_wire import frames


def make_run(bits=14, coding="signed"):
    channel = ChannelFacts("I\x1ba", "A", "current", "A", scale=-0.5, offset=10.0)
    sampler = Converter((channel,), bits, coding, 1000)
    burst = Converter((channel,), 14, "offset", 1e7, over_range_bit=14, samples=2)
    streams = {"continuous": StreamFacts(1000), "burst": StreamFacts(1e7)}
    description = Description("test", "1", 50, sampler, burst)
    return Run(Agreement(7, description, Started("start", 0, streams), steady_s(), ()))


def accept(run, words, first=0, sequence=0, kind=frames.CONTINUOUS, number=7):
    payload = memoryview(struct.pack(f"<{len(words)}H", *words))
    return list(run.accept(Frame(kind, 0, number, sequence, first, payload), steady_s()))


@pytest.mark.parametrize(
    ("bits", "coding", "words", "counts"),
    [
        (14, "signed", [0x1FFF, 0, 0x3FFF, 0xFFFF, 0x2000], [8191, 0, -1, -1, -8192]),
        (12, "offset", [0, 0x800, 0x8FFF], [-2048, 0, 2047]),
        (16, "signed", [0x8000, 0x7FFF], [-32768, 32767]),
    ],
)
def test_each_converters_codes_become_counts(bits, coding, words, counts):
    (block,) = accept(make_run(bits, coding), words)
    assert block.samples.tolist() == [counts]
    assert block.over_range
    (channel,) = block.stream.channels
    assert channel.clip_limits == (block.values().min(), block.values().max())
    assert channel.name == r"I\x1ba"


def test_stale_repeated_and_misshapen_frames_give_nothing():
    run = make_run()
    assert accept(run, [1, 2], number=6) == []
    assert len(accept(run, [1, 2])) == 1
    assert accept(run, [1, 2]) == []
    assert accept(run, [], first=2) == []
    assert accept(run, [0, 0, 1], kind=frames.BURST) == []
    assert accept(run, [1], kind=0x7F) == []
    assert run.frames_lost == 0


def test_lost_bursts_are_counted_once_even_if_no_other_follows():
    run = make_run()
    gap, burst = accept(run, [1, 0xFFFF, 0x2001, 0x6005], 5000, sequence=2, kind=frames.BURST)
    assert (gap.count, gap.cause) == (4, "2 bursts lost on the link")
    assert burst.samples.tolist() == [[1, 5]]
    assert (burst.trigger_index, burst.mains_phase_deg, burst.over_range) == (5001, None, True)
    assert [gap.count for gap in run.bursts_lost_before(4)] == [2]
    assert list(run.bursts_lost_before(4)) == []


def test_a_step_of_the_wall_clock_moves_the_times_by_that_step_and_no_more(monkeypatch):
    run = make_run()
    real_time = time.time
    time.sleep(0.05)
    times_s = []
    for sequence, step_s in enumerate([0, 0, -3600, -3600]):
        monkeypatch.setattr(time, "time", lambda step_s=step_s: real_time() + step_s)
        times_s.append(accept(run, [1] * 10, 10 * sequence, sequence)[0].unix_s)
    np.testing.assert_allclose(np.diff(times_s), [0.01, -3599.99, 0.01], atol=0.1)

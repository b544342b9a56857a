"""The host against the firmware, through pyserial, with faults on the cable between them."""

import random
import threading
import time
from collections import defaultdict

import numpy as np
import pytest

from cablewatch.core.signals import Block, Gap, Health, Notice
from cablewatch.device import DeviceSource
from cablewatch_wire import frames, messages

SINE = np.array([round(6000 * np.sin(np.pi * i / 100)) for i in range(200)])


def pattern(block):
    """What pattern_board.py puts at the block's indices."""
    index = np.arange(block.first, block.end)
    ramp = index % 8191 - 4000
    if block.stream.kind == "burst":
        return [ramp]
    return [SINE[index % 200], SINE[(index - 50) % 200] // 2, ramp]


class Host:
    """Takes items, checking each sample, and that blocks and gaps tile each stream from index 0."""

    def __init__(self, port):
        self.items = []
        self._stop = threading.Event()
        self._source = DeviceSource(port).items(self._stop)
        self._next = defaultdict(int)

    def until(self, wanted):
        timer = threading.Timer(60, self._stop.set)
        timer.start()
        try:
            for item in self._source:
                self._check(item)
                self.items.append(item)
                if wanted(item):
                    return item
        finally:
            timer.cancel()
        pytest.fail(f"gave up waiting, after {self.of(Notice)}")

    def blocks(self, count):
        for _ in range(count):
            block = self.until(lambda i: isinstance(i, Block) and i.stream.kind == "continuous")
        return block

    def notice(self, text):
        return self.until(lambda item: isinstance(item, Notice) and text in item.text)

    def of(self, type_, kind=None):
        found = [item for item in self.items if isinstance(item, type_)]
        return [item for item in found if kind is None or item.stream.kind == kind]

    def close(self):
        self._source.close()

    def _check(self, item):
        if not isinstance(item, Block | Gap):
            return
        stream = item.stream
        if isinstance(item, Block) and stream.kind != "trend":
            assert item.samples.dtype == np.int16
            np.testing.assert_array_equal(item.samples, pattern(item))
        if stream.kind == "burst":
            assert item.first >= self._next[stream.id]
        else:
            assert item.first == self._next[stream.id]
        if isinstance(item, Block):
            self._next[stream.id] = item.end
        elif stream.kind != "burst":
            self._next[stream.id] += item.count


@pytest.fixture
def host(cable):
    host = Host(cable.port)
    yield host
    host.close()


def test_every_kind_of_frame_crosses_a_clean_link(host):
    last = host.blocks(70)  # past the end of the ring
    assert not host.of(Gap)
    assert not host.of(Notice)
    assert last.samples.shape == (3, 200)
    burst = host.of(Block, "burst")[0]
    assert (burst.trigger_index - burst.first, burst.mains_phase_deg) == (64, 90)
    trend = host.of(Block, "trend")[-1]
    np.testing.assert_allclose(trend.values()[:2, 0], np.array([3000, 1500]) / 2**0.5, rtol=1e-3)
    np.testing.assert_allclose(np.abs(trend.phasors[:2]), trend.samples[:2], rtol=1e-3)
    np.testing.assert_allclose(np.angle(trend.phasors[0] / trend.phasors[1], True), 90, atol=0.1)
    health = host.of(Health)[-1]
    assert (health.overruns, health.bad_frames) == (0, 0)


def flip_a_bit(data, rng):
    at = rng.randrange(len(data))
    return data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :]


def lose_bytes(data, rng):
    at = rng.randrange(len(data))
    return data[:at] + data[at + rng.choice([1, 2, 6, 500]) :]


def add_noise(data, rng):
    at = rng.randrange(len(data))
    return data[:at] + rng.choice([b"", frames.SYNC]) + rng.randbytes(40) + data[at:]


def test_damage_gives_exact_gaps_and_no_wrong_sample(cable, host):
    host.blocks(1)
    rng = random.Random(1)
    for fault in (flip_a_bit, lose_bytes, add_noise):
        cable.to_host = lambda data, fault=fault: fault(data, rng) if rng.random() < 0.3 else data
        for _ in range(3):
            host.until(lambda item: isinstance(item, Gap) and item.stream.kind == "continuous")
    cable.to_host = bytes
    host.blocks(10)
    health = host.until(lambda item: isinstance(item, Health))
    gaps = host.of(Gap, "continuous")
    assert {(gap.cause, gap.exact, gap.count % 200) for gap in gaps} == {
        ("lost on the link", True, 0)
    }
    frame_samples = {"continuous": 200, "burst": 256, "trend": 1}
    assert health.bad_frames == sum(g.count // frame_samples[g.stream.kind] for g in host.of(Gap))


def test_a_loss_at_the_very_start_is_counted(cable, host):
    started = frames.SYNC + bytes([frames.STARTED])

    def lose_the_first_answer(data):
        if started in data:
            cable.to_host = bytes
        return data.replace(started, b"")

    cable.to_host = lose_the_first_answer
    block = host.blocks(1)
    (gap,) = host.of(Gap, "continuous")
    assert (gap.first, gap.count, gap.exact) == (0, block.first, True)


def test_a_damaged_start_command_is_not_taken_for_ours(cable, host):
    def damage_once(data):
        if b"continuous," in data:
            cable.to_device = bytes
        return data.replace(b"continuous,", b"")

    cable.to_device = damage_once
    assert host.blocks(3).end >= 600


def test_junk_is_ignored_by_the_device_and_shown_harmless_by_the_host(cable, host):
    host.blocks(1)
    cable.to_device = lambda data: b"AT+GCAP\x00\xff" + data
    junk = [b'\x00\xff  File "main.py", \x1b[2Jline 3\r\n']
    cable.to_host = lambda data: data[:9] + (junk.pop() if junk else b"") + data[9:]
    assert host.notice("main.py").text == r'The device says:   File "main.py", \x1b[2Jline 3'
    host.blocks(5)
    host.until(lambda item: isinstance(item, Health))


def test_a_stalled_link_overruns_the_ring_and_gives_an_exact_gap(cable, host):
    host.blocks(5)
    cable.stalled = True
    time.sleep(1.8)  # the ring holds 1.1 s
    cable.stalled = False
    gap = host.until(lambda item: isinstance(item, Gap) and item.stream.kind == "continuous")
    assert (gap.cause, gap.exact) == ("the device's buffer overran", True)
    assert host.blocks(10).stream is gap.stream
    assert host.until(lambda item: isinstance(item, Health)).overruns >= 1


def check_restart(host, old, cause):
    gap = host.until(lambda item: isinstance(item, Gap) and not item.exact and item.cause == cause)
    new = host.blocks(20)
    assert gap.stream is old.stream
    assert new.stream.id not in {
        item.stream.id for item in host.of(Block) if item.stream.start_s == 0
    }
    assert old.stream.time_s(gap.first + gap.count) == pytest.approx(new.stream.start_s, abs=1e-4)
    # The two time axes agree with the wall clock, but for what a busy machine adds.
    elapsed_s = new.stream.time_s(new.first) - old.stream.time_s(old.first)
    assert elapsed_s == pytest.approx(new.unix_s - old.unix_s, abs=0.5)
    assert not host.of(Notice)[-1].problem


def test_a_reboot_begins_new_streams_after_a_gap(cable, host):
    old = host.blocks(5)
    rebooting = threading.Thread(target=cable.reboot)
    rebooting.start()
    host.notice("restarted")
    rebooting.join()
    check_restart(host, old, "the device restarted")


def test_an_unplugged_bridge_comes_back_with_an_exact_gap(cable, host):
    old = host.blocks(5)
    cable.unplug()
    host.notice("disconnected")
    host.notice("There is no port")
    cable.plug()
    assert not host.notice("is back").problem
    assert host.blocks(5).stream is old.stream
    assert [gap.exact for gap in host.of(Gap, "continuous")] == [True]


@pytest.mark.parametrize("cable", ["micropython"], indirect=True)
def test_a_silent_device_is_reported_and_stops_itself_when_the_host_is_quiet(cable, host):
    old = host.blocks(5)
    heard = []
    cable.to_host = lambda data: heard.append(time.monotonic()) or b""
    cable.to_device = lambda data: b""
    cut_s = time.monotonic()
    host.notice("silent")
    while time.monotonic() - heard[-1] < 1:
        assert time.monotonic() - cut_s < 60
        time.sleep(0.1)
    assert heard[-1] - cut_s > messages.QUIET_MS / 1000 - 1
    cable.to_host = cable.to_device = bytes
    check_restart(host, old, "the device stopped, having heard nothing from this computer")

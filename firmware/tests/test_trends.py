import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cablewatch.core.signals import Stream
from cablewatch.device.payloads import READERS
from cablewatch.device.replies import ChannelFacts, Converter
from cablewatch_firmware.board import JOB_CHANNELS
from cablewatch_firmware.trends import angle

ROOT = Path(__file__).parents[2]
PEAKS = np.array([[0.0], [300], [7000]])
ANGLES = np.radians([[0], [-120], [35]])


def points(bench, rate_hz, line_hz, seconds=1.2, peaks=PEAKS, step=100):
    """Trend blocks of sines with a fifth harmonic of a tenth, on an offset of 200 counts."""
    bench.ask(f"start streams=trend rate={rate_hz}")
    radians = 2 * np.pi * line_hz * np.arange(seconds * rate_hz) / rate_hz + ANGLES
    counts = np.rint(200 + peaks * (np.cos(radians) + 0.1 * np.cos(5 * radians))).clip(-8192, 8191)
    converter = Converter((ChannelFacts("x"),) * 3, 14, "signed", rate_hz)
    stream = Stream(0, "trend", 5, ())
    found = []
    for first in range(0, counts.shape[1], step):
        bench.sampler.convert(counts[:, first : first + step])
        found += [READERS["trend"](frame, stream, converter) for frame in bench.settle()]
    return found


@given(st.integers(-(2**29), 2**29), st.integers(-(2**29), 2**29))
def test_the_integer_arctangent(x, y):
    error = (angle(x, y) * 360 / 65536 - math.degrees(math.atan2(y, x)) + 180) % 360 - 180
    assert abs(error) < 0.25


@pytest.mark.parametrize("rate_hz", [4096, 10_000, 20_000])
@pytest.mark.parametrize("line_hz", [45, 49.73, 50, 60, 64.2])
def test_rms_and_phasors_match_the_closed_form_at_any_mains_frequency(bench, rate_hz, line_hz):
    found = points(bench, rate_hz, line_hz)
    assert [block.first for block in found] == list(range(6))
    assert found[2].phasors is not None
    for block in found:  # a phasor is withheld or near, never far out
        if block.phasors is not None:
            np.testing.assert_allclose(np.abs(block.phasors[1:]), PEAKS[1:] / 2**0.5, rtol=0.01)
    last = found[-1]
    np.testing.assert_allclose(last.samples, PEAKS * (1.01 / 2) ** 0.5, rtol=1e-3)
    np.testing.assert_allclose(np.abs(last.phasors), PEAKS / 2**0.5, rtol=1e-3, atol=0.3)
    start_s = last.first * round(rate_hz / 5) / rate_hz
    turned = last.phasors[1:] * np.exp(-1j * (ANGLES[1:] + 2 * np.pi * line_hz * start_s))
    np.testing.assert_allclose(np.angle(turned, deg=True), 0, atol=0.5)
    assert abs(np.angle(turned[0] / turned[1], deg=True)) < 0.1
    assert not last.over_range


def test_a_point_is_not_sent_before_its_interval_has_ended(make_bench):
    assert not points(make_bench(), 10_000, 50, 0.1999)
    assert points(make_bench(), 10_000, 50, 0.2)


def test_clipping_is_flagged(bench):
    assert points(bench, 10_000, 50, 0.2, 1.2 * PEAKS)[0].over_range


def test_an_overrun_loses_whole_points_and_spoils_none(bench):
    found = points(bench, 10_000, 50, 1.7, step=7000)
    assert [block.first for block in found] == [6, 7]  # the first whole ones in the ring
    for block in found:
        np.testing.assert_allclose(block.samples, PEAKS * (1.01 / 2) ** 0.5, rtol=1e-3)


def test_no_variable_outgrows_a_small_integer(bench):
    """On a 32-bit chip that would allocate, which the 64-bit unix port cannot show."""
    largest = 0

    def trace(frame, event, result):
        nonlocal largest
        if "cablewatch_" not in Path(frame.f_code.co_filename).parent.name:
            return None
        fields = getattr(frame.f_locals.get("self"), "__dict__", {})
        values = [*frame.f_locals.values(), *fields.values(), result]
        largest = max([largest, *(abs(value) for value in values if isinstance(value, int))])
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        assert points(bench, 20_000, 64, 0.6, 5 * PEAKS, step=1000)
    finally:
        sys.settrace(previous)
    assert 2**24 < largest < 2**30


KERNEL_CHECK = """
import binascii, math, random, struct
from array import array
from cablewatch_firmware.boards.kernels import accumulate, crc32

random.seed(1)
ring = bytes(random.getrandbits(8) for _ in range(32768))
state = bytearray(4)
crc32(state, ring, 3, 1000)
crc32(state, ring, 1003, 77)
assert struct.unpack("<I", state)[0] == binascii.crc32(ring[3:1080])

words = struct.unpack("<16384H", ring)
for mask, flip in ((0x3FFF, 0x2000), (0xFFF, 0), (0xFFFF, 0x8000)):
    sums = bytearray(96)
    for _ in range(2):
        accumulate(sums, ring, array("i", [16000, 4096, 3, 5, 83886, 16383, mask, flip]))
    for channel in range(3):
        expected = [0, 0, 0, 0]
        for scan in range(4096):
            x = ((words[(16000 + 3 * scan + channel) % 16384] & mask) ^ flip) - (mask + 1) // 2
            radians = 2 * math.pi * (((5 + 83886 * scan) >> 14) + 0.5) / 1024
            terms = (1, x, round(16384 * math.cos(radians)), round(16384 * math.sin(radians)))
            expected = [total + 2 * x * term for total, term in zip(expected, terms)]
        assert list(struct.unpack_from("<4q", sums, 32 * channel)) == expected

for word, at_rail in ((0x2000, 1), (0x1FFF, 1), (0x1FFE, 0), (0x3FFF, 0)):
    job = array("i", [0, 1, 1, 0, 0, 0, 0x3FFF, 0x2000])
    assert accumulate(bytearray(32), struct.pack("<H", word), job) == at_rail

first, both = bytearray(32), bytearray(64)
for sums in (first, both):
    accumulate(sums, ring, array("i", [16000, 999, 2, 5, 83886, 16383, 0x3FFF, 0x2000]))
assert first == both[:32]
print("agreed")
"""


def test_the_viper_kernels_agree_with_plain_arithmetic(micropython):
    roots = os.pathsep.join(str(ROOT / root) for root in ("shared", "firmware"))
    result = subprocess.run(
        [micropython, "-c", KERNEL_CHECK],
        env=os.environ | {"MICROPYPATH": roots},
        capture_output=True,
        text=True,
    )
    assert result.stdout + result.stderr == "agreed\n"


def test_a_board_that_cannot_afford_every_scan_gives_the_same_points(bench):
    def first_channels(sums, ring, job):
        wide = sums + bytes(32 * job[JOB_CHANNELS] - len(sums))
        at_rail = accumulate(wide, ring, job)
        sums[:] = wide[: len(sums)]
        return at_rail

    accumulate, bench.accumulate = bench.accumulate, first_channels
    bench.trend_samples_per_s = 7500  # one scan in four
    found = points(bench, 10_000, 49.73)
    assert [block.first for block in found] == list(range(6))
    np.testing.assert_allclose(found[-1].samples, PEAKS * (1.01 / 2) ** 0.5, rtol=2e-3)
    np.testing.assert_allclose(np.abs(found[-1].phasors), PEAKS / 2**0.5, rtol=2e-3, atol=0.5)
    angle_deg = np.angle(found[-1].phasors[2] / found[-1].phasors[1], deg=True)
    np.testing.assert_allclose(angle_deg, 155, atol=0.2)

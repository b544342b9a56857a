"""Captures of the simulated device, recorded with `host-monitor demo:NAME --rate 2000`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import cablewatch
from cablewatch import formats
from cablewatch.core.errors import InputError
from cablewatch.core.findings import Finding
from cablewatch.core.signals import Block, Gap
from cablewatch.pipeline import run_offline
from cablewatch.pipeline.analysis import Analysis

CAPTURES = Path(__file__).parent / "captures"
JOINT = CAPTURES / "failing-joint.mcap"


def findings_of(items):
    reports = run_offline(items, Analysis("test", only=["incipient"]))
    return [report for report in reports if isinstance(report, Finding)]


@pytest.fixture(scope="module")
def whole():
    """The joint's waveform as one block."""
    items = formats.stream(JOINT)
    blocks = [b for b in items if isinstance(b, Block) and b.stream.kind == "continuous"]
    return replace(blocks[0], samples=np.hstack([block.samples for block in blocks]), unix_s=None)


def piece(block, start, stop):
    return replace(block, first=start, samples=block.samples[:, start:stop])


@pytest.mark.parametrize(
    ("name", "label", "phase"),
    [
        ("failing-joint", "sub_cycle", "B"),
        ("earth-fault", "sub_cycle", "C"),
        ("healthy", "disturbance", None),
    ],
)
def test_a_capture_gives_the_event_that_was_simulated(name, label, phase):
    (finding,) = cablewatch.analyze(CAPTURES / f"{name}.mcap", only="incipient")
    assert (finding.label, finding.alarm) == (label, phase is not None)
    assert phase in (None, finding.evidence["phase"])
    assert finding.start_s == pytest.approx(2.01, abs=0.015)


def test_a_path_and_its_recording_give_the_same_findings():
    (one,), (other,) = (
        cablewatch.analyze(source, only="incipient") for source in (JOINT, cablewatch.read(JOINT))
    )
    assert replace(one, unix_s=None) == replace(other, unix_s=None)
    assert one.unix_s == pytest.approx(other.unix_s, abs=0.05)  # a recording has one clock time


@pytest.mark.parametrize("size", [1, 7, 333])
def test_findings_do_not_depend_on_where_blocks_are_cut(whole, size):
    pieces = [piece(whole, start, start + size) for start in range(0, whole.end, size)]
    assert findings_of(pieces) == findings_of([whole])


def test_a_gap_is_not_an_event_and_is_not_passed_over_in_silence(whole):
    items = [piece(whole, 0, 1000), Gap(whole.stream, 1000, 17, "test"), piece(whole, 1017, 3000)]
    (finding,) = findings_of(items)
    assert (finding.label, finding.evidence["samples_lost"]) == ("none", 17)


def test_an_arc_whose_outcome_fell_in_a_gap_is_undetermined(whole):
    items = [piece(whole, 0, 4060), Gap(whole.stream, 4060, 300, "test"), piece(whole, 4360, None)]
    (finding,) = findings_of(items)
    assert finding.label == "undetermined"
    assert "samples are missing" in finding.evidence["reason"]


def test_a_source_with_no_samples_is_not_healthy():
    assert [finding.label for finding in findings_of([])] == ["undetermined"]


def test_an_unknown_diagnosis_is_named():
    with pytest.raises(InputError, match=r"'incipent'.*incipient"):
        cablewatch.analyze(JOINT, only="incipent")

"""A user's labelled recordings, as bursts."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from cablewatch import formats
from cablewatch.core.errors import InputError
from cablewatch.core.recording import Recording
from cablewatch.diagnoses.burst import LABELS, LOWEST_RATE_HZ, RATE_HZ, SAMPLES
from cablewatch.diagnoses.burst.cleaning import padded
from cablewatch.diagnoses.burst.judge import unusable
from cablewatch.diagnoses.burst.pulses import bursts_in
from cablewatch.simulation.bursts import recorder
from cablewatch_training.burst.simulated import Burst
from cablewatch_training.labels import LabelRow, read_labels

_MOST_FROM_A_FILE = 200
_MOST_SHIFT = 60


def load(folder: Path, say: Callable[[str], None]) -> list[Burst]:
    bursts: list[Burst] = []
    for row in read_labels(folder, LABELS):
        found = _of_file(folder, row)
        if not found:
            say(f"left out {row.file}: it holds no pulse that can be judged")
        bursts += found[:: -(-len(found) // _MOST_FROM_A_FILE) or 1]
    if len({burst.group for burst in bursts}) < 2:
        raise InputError(f"{folder} needs bursts from at least two groups, to test on one of them")
    return bursts


def _read(path: Path) -> Recording:
    """A bare list of 2048 samples is a burst, so it needs no time base."""
    try:
        return formats.read(path)
    except InputError:
        recording = formats.read(path, rate_hz=RATE_HZ)
    if {waveform.values.shape[1] for waveform in recording.waveforms} != {SAMPLES}:
        raise InputError(f"{path} has no time base, and is not one burst of {SAMPLES} samples")
    return recording


def _of_file(folder: Path, row: LabelRow) -> list[Burst]:
    fast = [w for w in _read(folder / row.file).waveforms if w.rate_hz >= LOWEST_RATE_HZ]
    if not fast:
        raise InputError(
            f"{folder / row.file} holds neither bursts nor a waveform of 2 MS/s or more"
        )
    by_channel: dict[str, list[Burst]] = {}
    for window in (window for waveform in fast for window in bursts_in(waveform)):
        if not unusable(window.values[0], window.clipped_share, window.onset):
            burst = Burst(padded(window.values[0]), row.label, row.group)
            by_channel.setdefault(window.bay, []).append(burst)
    # Another channel may be a mains reference, which the label is not about.
    return max(by_channel.values(), key=_peakedness, default=[])


def _peakedness(bursts: list[Burst]) -> float:
    slopes = np.abs(np.diff([burst.values for burst in bursts]))
    return float(np.median(slopes.max(axis=1) / slopes.mean(axis=1)))


def copies(bursts: list[Burst], count: int, seed: int) -> Iterator[Burst]:
    """Each is made from one burst, so holding out a group holds out its copies.

    The labels get equal shares, and so do the groups within a label.
    """
    random = np.random.default_rng(seed)
    tree: dict[str, dict[str, list[Burst]]] = {}
    for burst in bursts:
        tree.setdefault(burst.label, {}).setdefault(burst.group, []).append(burst)
    turns = [list(groups.values()) for groups in tree.values()]
    for number in range(count):
        groups = turns[number % len(turns)]
        members = groups[number // len(turns) % len(groups)]
        burst = members[random.integers(len(members))]
        values = np.pad(burst.values, _MOST_SHIFT, "reflect")[random.integers(2 * _MOST_SHIFT) :]
        noise = recorder.in_band(random) if random.random() < 0.2 else recorder.white(random)
        noisy = recorder.with_noise(values[: len(noise)], noise, random.uniform(10, 60))
        yield replace(burst, values=noisy)

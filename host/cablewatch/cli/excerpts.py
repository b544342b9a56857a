"""One channel of a recording, or windows of it, for `decompose` and `tune`."""

import math
from dataclasses import replace

import numpy as np

from cablewatch.core.errors import InputError
from cablewatch.core.recording import Recording, Waveform
from cablewatch.core.signals import Floats
from cablewatch.diagnoses.burst import LOWEST_RATE_HZ, SAMPLES
from cablewatch.diagnoses.burst.cleaning import prepared
from cablewatch.diagnoses.burst.judge import unusable
from cablewatch.diagnoses.burst.pulses import bursts_in


def stretches(recording: Recording, wanted: str | None) -> list[Waveform]:
    """Of the channel with this name or number, or else of the first among the fastest."""
    found = recording.stretches
    if not found:
        raise InputError(f"{recording.source} holds no waveform")
    names = list(dict.fromkeys(c.name for stretch in found for c in stretch.channels))
    name = _named(names, wanted) if wanted else max(found, key=lambda s: s.rate_hz).channels[0].name
    if name is None:
        raise InputError(f"{recording.source} has no channel {wanted!r}: it has {', '.join(names)}")
    own = [
        replace(stretch, channels=(channel,), values=stretch.values[row : row + 1])
        for stretch in found
        for row, channel in enumerate(stretch.channels)
        if channel.name == name
    ]
    fastest_hz = max(stretch.rate_hz for stretch in own)  # a capture holds its trend as well
    return [stretch for stretch in own if stretch.rate_hz > fastest_hz / 100]


def _named(names: list[str], wanted: str) -> str | None:
    if wanted in names:
        return wanted
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    return (numbered | {name.lower(): name for name in names}).get(wanted.strip().lower())


def excerpt(found: list[Waveform], start_s: float, end_s: float) -> tuple[Waveform, int]:
    """The first unbroken stretch in this time, and how many more there are."""
    cuts = []
    for stretch in found:
        places = (np.array([start_s, end_s]) - stretch.start_s) * stretch.rate_hz
        first, end = (math.ceil(at - 1e-3) for at in places.clip(0, stretch.values.shape[1]))
        if first < end:
            begins_s = stretch.start_s + first / stretch.rate_hz
            cuts.append(replace(stretch, values=stretch.values[:, first:end], start_s=begins_s))
    if not cuts:
        last_s = found[-1].start_s + found[-1].values.shape[1] / found[-1].rate_hz
        raise InputError(
            f"no samples fall in that time: they span {found[0].start_s:g} to {last_s:g} s"
        )
    return cuts[0], len(cuts) - 1


def windows(found: list[Waveform]) -> list[Floats]:
    """Bursts as their diagnosis decomposes them; of a slower stretch, its sharpest change."""
    cut = []
    for stretch in found:
        if stretch.rate_hz >= LOWEST_RATE_HZ:
            bursts = ((w.values[0], w.clipped_share) for w in bursts_in(stretch))
            cut += [prepared(values) for values, clipped in bursts if not unusable(values, clipped)]
        elif stretch.values.shape[1] >= 64 and np.ptp(values := stretch.values[0]):
            sharpest = int(np.abs(np.diff(values, 2)).argmax())
            start = max(min(sharpest - SAMPLES // 4, len(values) - SAMPLES), 0)
            cut.append(values[start : start + SAMPLES])
    return cut

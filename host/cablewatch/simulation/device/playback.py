"""A recording as the simulated board's input, between a lead-in and an endless lead-out."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import PurePath

import numpy as np

from cablewatch.core.errors import InputError
from cablewatch.core.recording import Recording, Waveform
from cablewatch.core.signals import Floats
from cablewatch.simulation.device.board import MAX_SAMPLES_PER_S
from cablewatch.simulation.device.continuation import continue_ends
from cablewatch.simulation.device.feed import Feed
from cablewatch.simulation.sensors import Sensor

LEAD_IN_S = 0.3
_RATE_LIMITS_HZ = (400.0, 250_000.0)
_MOST_CHANNELS = 256
_SHORTEST_S = 0.04
_HEADROOM = 1.25
_NOISE_COUNTS = 0.5
_CHUNK_S = 0.1


@dataclass(frozen=True, slots=True)
class Playback:
    feed: Feed
    start_s: float
    """When the record's first sample is played, in stream time."""
    end_s: float
    notes: tuple[str, ...]
    """What is left out, in words."""

    @classmethod
    def of(cls, recording: Recording) -> Playback:
        """Raises InputError for a recording that cannot be played."""
        waveform = _choose(recording)
        values, rate_hz = waveform.values, waveform.rate_hz
        before, after = continue_ends(values, rate_hz, recording.line_hz)
        lead = round(LEAD_IN_S * rate_hz)
        size = round(_CHUNK_S * rate_hz)

        def signal(_rate_hz: float, seed: int) -> Iterator[Floats]:
            random = np.random.default_rng([seed, 1])  # apart from the converter's own noise
            yield before.values(0, lead, random)[:, ::-1]
            for first in range(0, values.shape[1], size):
                yield values[:, first : first + size]
            for first in count(0, size):
                yield after.values(first, size, random)

        peaks = np.max([values.max(axis=1), -values.min(axis=1), before.peaks, after.peaks], axis=0)
        full_scales = np.where(peaks > 0, _HEADROOM * peaks, 1.0).tolist()
        feed = Feed(
            name=PurePath(recording.source).name,
            channels=waveform.channels,
            sensors=tuple(Sensor(scale, _NOISE_COUNTS * scale / 8192) for scale in full_scales),
            line_hz=recording.line_hz,
            signal=signal,
            rate_hz=rate_hz,
            rate_limits_hz=(rate_hz, rate_hz),
            has_bursts=False,  # the record has none, and invented ones would pass for measured
        )
        end_s = (lead + values.shape[1]) / rate_hz
        return cls(feed, lead / rate_hz, end_s, _notes(recording, waveform))


def _choose(recording: Recording) -> Waveform:
    """The fastest playable stretch, since recorders keep their high rate for the event."""
    if not recording.waveforms:
        raise InputError(f"{recording.source} holds no waveform to play.")
    ranked = sorted(recording.waveforms, key=lambda w: (w.rate_hz, w.values.size), reverse=True)
    for waveform in ranked:
        if not _obstacle(waveform):
            return waveform
    raise InputError(f"{recording.source} cannot be played: {_obstacle(ranked[0])}.")


def _obstacle(waveform: Waveform) -> str | None:
    channels, samples = waveform.values.shape
    lowest_hz, highest_hz = _RATE_LIMITS_HZ
    if not 0 < channels <= _MOST_CHANNELS:
        return f"it has {channels} channels, and the simulated device takes 1 to {_MOST_CHANNELS}"
    highest_hz = min(highest_hz, MAX_SAMPLES_PER_S // channels)
    if not lowest_hz <= waveform.rate_hz <= highest_hz:
        return f"its rate is {waveform.rate_hz:g} S/s, outside {lowest_hz:g} to {highest_hz:g}"
    if samples < _SHORTEST_S * waveform.rate_hz:
        return f"it lasts less than {1000 * _SHORTEST_S:g} ms, too little to lead into"
    if not np.isfinite(waveform.values).all():
        return "some of its samples are missing"
    return None


def _notes(recording: Recording, played: Waveform) -> tuple[str, ...]:
    if len(recording.waveforms) == 1:
        return ()
    end_s = played.start_s + played.values.shape[1] / played.rate_hz
    return (
        f"The file has {len(recording.waveforms)} stretches; only the one at "
        f"{played.rate_hz:g} S/s, from {played.start_s:.3f} to {end_s:.3f} s, is played.",
    )

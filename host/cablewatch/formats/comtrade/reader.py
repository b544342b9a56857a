"""Reading a COMTRADE record."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.errors import InputError
from cablewatch.core.recording import Status
from cablewatch.core.signals import Channel, Floats, Item, Notice
from cablewatch.formats.assembler import Assembler
from cablewatch.formats.comtrade.config import Config, Segment, parse_config
from cablewatch.formats.comtrade.data import Rows, blank_missing, data_rows
from cablewatch.formats.comtrade.files import locate
from cablewatch.formats.comtrade.timing import Timing
from cablewatch.formats.parts import About, Options, Part
from cablewatch.formats.text import encoding_of


def parts(path: Path, options: Options) -> Iterator[Part]:
    files = locate(path)
    encoding = encoding_of(files.config, options.encoding)
    config = parse_config(files.config.decode(encoding, "replace"))
    batches = data_rows(files, config)
    first = next(batches, None)
    if first is None:
        raise InputError(f"{files.data_path.name} holds no samples")
    if not config.segments and not (np.diff(first.stamps) > 0).any():
        config = replace(config, segments=(Segment(options.needed_rate_hz(), config.length),))
    channels = _with_clip_limits(config, blank_missing(first.analog, config))
    if options.channels and len(options.channels) != len(channels):
        yield Notice(f"--channels was not used: the record names its own {len(channels)}.")
    elif options.channels:
        channels = options.named([replace(c, phase=None, bay=None) for c in channels])
    assembler = Assembler(channels, line_hz=config.line_hz, origin_unix_s=config.start_unix_s)
    timing, switching = Timing(config, first), _Switching(config.status_names)
    for rows in _without_stray_last_row(chain([first], batches), config):
        rows = timing.sound(rows)
        if len(rows) == 0:
            continue
        times_s, runs = timing.advance(rows)
        samples = blank_missing(rows.analog, config)
        if not runs:
            yield from assembler.add_timed(samples, times_s)
            switching.add(rows.status, assembler.time_s(0.0) + times_s)
        for run in runs:
            yield from assembler.add(samples[:, run.rows], run.start_s, run.rate_hz)
            switching.add(rows.status[run.rows], assembler.time_s(0.0) + times_s[run.rows])
    yield from _account(config, timing, assembler)
    yield About(
        f"COMTRADE {config.revision} {config.data_format}",
        channels,
        config.station,
        config.device,
        config.trigger_s,
        switching.status(),
    )


def _without_stray_last_row(batches: Iterator[Rows], config: Config) -> Iterator[Rows]:
    """Many recorders write one row past the declared end. More than one is data."""
    rows, count = next(batches), 0
    for following in batches:
        yield rows
        rows, count = following, count + len(rows)
    stray = config.length > 0 and count + len(rows) == config.length + 1
    yield rows.take(slice(-1)) if stray else rows


def _account(config: Config, timing: Timing, assembler: Assembler) -> Iterator[Item]:
    if timing.dropped:
        yield Notice(f"Rows of the data left out for being out of sequence: {timing.dropped}.")
    if timing.stamped_hz:
        yield Notice(
            f"The timestamps suggest {timing.stamped_hz:.5g} samples a second; "
            f"the declared {config.segments[0].rate_hz:g} was used."
        )
    if timing.passed < config.length:
        yield from assembler.lose(config.length - timing.passed, "the file is truncated")
        yield Notice(
            f"The data is truncated: it ends after {timing.passed} of the {config.length} "
            "samples that the configuration declares."
        )
    elif timing.passed > config.length > 0:
        yield Notice(
            f"The data runs to {timing.passed} samples, past the {config.length} that the "
            "configuration declares; all were read."
        )


def _with_clip_limits(config: Config, samples: NDArray[Any]) -> tuple[Channel, ...]:
    """The declared range is a converter's only if the data does not merely touch it, or pass it."""
    channels = []
    for channel, (low, high), values in zip(config.channels, config.ranges, samples, strict=True):
        least, most = np.fmin.reduce(values), np.fmax.reduce(values)
        credible = low - 1 <= least and most <= high + 1 and low < high and channel.scale != 0
        if credible and (least <= low or most >= high):
            at_limit = (values <= low) | (values >= high)
            credible = (at_limit[1:] & at_limit[:-1]).any()
        if credible:
            limits = sorted(count * channel.scale + channel.offset for count in (low, high))
            channel = replace(channel, clip_limits=(limits[0], limits[1]))
        channels.append(channel)
    return tuple(channels)


class _Switching:
    """Keeps only the changes of the status channels."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names
        self._initial = np.zeros(len(names), np.uint8)
        self._last: NDArray[np.uint8] | None = None
        self._changes_s: list[list[float]] = [[] for _ in names]

    def add(self, packed: NDArray[np.uint8], times_s: Floats) -> None:
        if not self._names:
            return
        if self._last is None:
            self._last = packed[:1]
            self._initial = self._bits(packed[:1])[0]
        flips = packed ^ np.concatenate([self._last, packed[:-1]])
        self._last = packed[-1:]
        if flips.any():
            rows = np.flatnonzero(flips.any(axis=1))
            flipped = self._bits(flips[rows])
            for channel in np.flatnonzero(flipped.any(axis=0)):
                self._changes_s[channel] += times_s[rows[flipped[:, channel] > 0]].tolist()

    def status(self) -> tuple[Status, ...]:
        return tuple(
            Status(name, bool(state), tuple(changes_s))
            for name, state, changes_s in zip(
                self._names, self._initial, self._changes_s, strict=True
            )
        )

    def _bits(self, packed: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return np.unpackbits(packed, axis=1, count=len(self._names), bitorder="little")

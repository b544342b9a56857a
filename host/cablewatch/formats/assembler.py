"""From rows of a file to streams, blocks and gaps. Every reader but the capture's ends here."""

import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from itertools import count, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.errors import InputError
from cablewatch.core.signals import Block, Channel, Floats, Gap, Item, Notice, Stream, StreamKind
from cablewatch.formats.parts import BLOCK_SAMPLES
from cablewatch.formats.timebase import Run, even_runs

SAME_RATE = 0.01
"""Rates this close continue one stream, as those of a relay that follows the mains frequency."""
_DRIFT_S = 0.02
"""How far a stream's steady clock may part from the file's before a new stream begins."""
_LONG_ROWS = 32
_RATE_LIMITS_HZ = (1e-8, 1e13)
_Mask = NDArray[np.bool_]


class Assembler:
    """Takes samples in file order, with times counted from any origin."""

    def __init__(
        self,
        channels: Sequence[Channel],
        *,
        line_hz: float | None = None,
        origin_unix_s: float | None = None,
        ids: Iterator[int] | None = None,
    ) -> None:
        self._channels = tuple(channels)
        self._line_hz = line_hz
        self._origin_unix_s = origin_unix_s
        self._ids = ids or count()
        self._stream: Stream | None = None
        self._live = np.zeros(len(channels), bool)
        self._reported = np.zeros(len(channels), bool)
        self._index = 0
        self._zero_s = self._setback_s = 0.0
        self._next_s = self._end_s = 0.0
        """Where the samples so far end, by the file's clock and by the stream's."""
        self._last_run: Run | None = None

    def time_s(self, file_time_s: float) -> float:
        """A time in the file, counted instead from the start of the source."""
        return file_time_s - self._zero_s + self._setback_s

    def add_timed(self, samples: NDArray[Any], times_s: Floats) -> Iterator[Item]:
        """Add samples that each have a time. Those that have none are left out."""
        known = np.isfinite(times_s)
        if not known.all():
            samples, times_s = samples[:, known], times_s[known]
        if len(times_s):
            for run in even_runs(times_s, self._last_run):
                yield from self.add(samples[:, run.rows], run.start_s, run.rate_hz, run.slack_s)
                self._last_run = run
                if not run.slack_s:  # Follow the file's clock, where it wanders from the fit.
                    self._next_s = float(times_s[run.rows][-1]) + 1 / run.rate_hz

    def add(
        self, samples: NDArray[Any], start_s: float | None, rate_hz: float, slack_s: float = 0.0
    ) -> Iterator[Item]:
        """Add evenly spaced samples, NaN where missing. With no `start_s` they follow the last."""
        if not _RATE_LIMITS_HZ[0] <= rate_hz <= _RATE_LIMITS_HZ[1]:
            raise InputError(f"{rate_hz:g} samples a second is not a possible rate")
        start_s = self._next_s if start_s is None else start_s
        if not self._channels:
            return
        for offset in range(0, samples.shape[1], BLOCK_SAMPLES):
            piece = samples[:, offset : offset + BLOCK_SAMPLES]
            yield from self._add_piece(piece, start_s + offset / rate_hz, rate_hz, slack_s)

    def lose(self, rows: int, cause: str) -> Iterator[Gap]:
        """End with rows that should follow and do not."""
        if self._stream:
            yield Gap(self._stream, self._index, rows, cause)

    def _add_piece(
        self, samples: NDArray[Any], start_s: float, rate_hz: float, slack_s: float
    ) -> Iterator[Item]:
        present = np.isfinite(samples) if samples.dtype.kind == "f" else None
        if present is not None and present.all():
            present = None
        live = np.ones_like(self._live) if present is None else self._live | _usable(present)
        if not live.any():
            live = ~live
        yield from self._report_unused(live)
        follows = yield from self._reach(start_s, rate_hz, slack_s)
        if self._stream is None or not follows or (live != self._live).any():
            self._setback_s += max(0.0, self._end_s - self.time_s(start_s))  # Never overlap.
            self._stream = Stream(
                next(self._ids),
                self._kind(samples, rate_hz),
                float(rate_hz),
                tuple(c for c, used in zip(self._channels, live, strict=True) if used),
                self.time_s(start_s),
                self._line_hz,
            )
            self._live, self._index = live, 0
        if present is None:
            yield self._block(self._stream, self._index, samples)
        else:
            yield from self._around_holes(self._stream, samples[live], present[live])
        self._index += samples.shape[1]
        self._end_s = self._stream.time_s(self._index)
        self._next_s = start_s + samples.shape[1] / rate_hz

    def _reach(self, start_s: float, rate_hz: float, slack_s: float) -> Generator[Item, None, bool]:
        """Account for the time up to `start_s`, and say whether the stream can carry on there."""
        stream = self._stream
        if stream is None:
            self._zero_s = start_s
            return False
        same_rate = math.isclose(rate_hz, stream.rate_hz, rel_tol=SAME_RATE)
        jump_s = start_s - self._next_s
        period_s = 1 / stream.rate_hz
        # At a change of rate, files put the step of either rate between the two.
        if abs(jump_s) <= slack_s + (
            0.5 * period_s if same_rate else 1 / min(rate_hz, 1 / period_s)
        ):
            drift_s = abs(self.time_s(start_s) - self._end_s)
            return same_rate and drift_s <= max(_DRIFT_S, 2 * period_s) + slack_s
        if -0.9 * period_s < jump_s < 0:  # An early sample, as when a clock is corrected.
            return False
        if jump_s < 0:
            yield Notice(
                f"The times step back by {max(0.0, -jump_s - period_s):.6g} s at "
                f"{self.time_s(self._next_s):.6g} s; what follows is kept as a separate stretch."
            )
            return False
        rows = jump_s / period_s
        on_grid = same_rate and abs(rows - round(rows)) * period_s <= 0.25 * period_s + slack_s
        yield Gap(stream, self._index, round(rows), "the file skips this time", exact=on_grid)
        self._index += round(rows)
        return on_grid

    def _around_holes(
        self, stream: Stream, samples: NDArray[Any], present: _Mask
    ) -> Iterator[Item]:
        whole = np.asarray(present.all(axis=0))
        for start, stop in _constant_spans(whole[np.newaxis]):
            if whole[start]:
                yield self._block(stream, self._index + start, samples[:, start:stop])
                continue
            lacking = np.flatnonzero(~present[:, start:stop].all(axis=1))
            names = ", ".join(stream.channels[row].name for row in lacking[:8])
            yield Gap(stream, self._index + start, stop - start, f"no values for {names}")
            if stop - start >= _LONG_ROWS:
                rows = slice(start, stop)
                yield from self._survivors(stream, start, samples[:, rows], present[:, rows])

    def _survivors(
        self, stream: Stream, offset: int, samples: NDArray[Any], present: _Mask
    ) -> Iterator[Block]:
        """While some channels are missing for long, the others go on as a stream of their own."""
        for start, stop in _constant_spans(present):
            rows = np.flatnonzero(present[:, start])
            if len(rows) and stop - start >= _LONG_ROWS:
                rest = replace(
                    stream,
                    id=next(self._ids),
                    channels=tuple(stream.channels[row] for row in rows),
                    start_s=stream.time_s(self._index + offset + start),
                )
                yield self._block(rest, 0, samples[rows, start:stop])

    def _block(self, stream: Stream, first: int, samples: NDArray[Any]) -> Block:
        unix_s = None
        if self._origin_unix_s is not None:
            unix_s = self._origin_unix_s + self._zero_s - self._setback_s + stream.time_s(first)
        return Block(stream, first, np.ascontiguousarray(samples), unix_s)

    def _report_unused(self, live: _Mask) -> Iterator[Notice]:
        unused = np.flatnonzero(~live & ~self._reported)
        if len(unused):
            self._reported[unused] = True
            names = ", ".join(self._channels[row].name for row in unused)
            yield Notice(f"Left out for having few or no values: {names}.")

    def _kind(self, samples: NDArray[Any], rate_hz: float) -> StreamKind:
        per_cycle = rate_hz / (self._line_hz or 60.0)
        if per_cycle <= 2 or all("rms" in (c.name + c.unit).lower() for c in self._channels):
            return "trend"
        # At a few samples a cycle, some recorders store waveforms and others magnitudes.
        if self._line_hz and per_cycle < 8 and samples.shape[1] >= per_cycle:
            scales, offsets = np.array([(c.scale, c.offset) for c in self._channels]).T[..., None]
            values = np.nan_to_num(samples * scales + offsets)
            swing = np.minimum(values.max(axis=1), -values.min(axis=1))
            if swing.sum() < 0.05 * np.abs(values).max(axis=1).sum():
                return "trend"
        return "continuous"


def _usable(present: _Mask) -> _Mask:
    """The channels that have values, other than a few scattered ones beside fuller channels."""
    totals = present.sum(axis=1)
    stretches = present[:, 0] + (present[:, 1:] & ~present[:, :-1]).sum(axis=1)
    scattered = (totals <= totals.max() / 2) & (totals < _LONG_ROWS * stretches)
    usable: _Mask = (totals > 0) & ~scattered
    return usable


def _constant_spans(mask: _Mask) -> Iterator[tuple[int, int]]:
    changes = np.flatnonzero((mask[:, 1:] != mask[:, :-1]).any(axis=0)) + 1
    return pairwise([0, *changes.tolist(), mask.shape[1]])

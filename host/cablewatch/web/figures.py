"""The geometry of the small figures, which templates/figures.html draws as SVG."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cablewatch.history.counters import Strike
from cablewatch.history.evidence import number
from cablewatch.history.times import local
from cablewatch.history.traces import Trace
from cablewatch.power.phasors import fit_phasors
from cablewatch.web.charts import colour

LEFT, RIGHT, TOP, BOTTOM = 46, 342, 10, 136  # in a box of 360 by 160
_RADIUS = {"V": 80, "A": 56}
_MOST_PHASORS = 8
type Ticks = list[tuple[float, str]]


@dataclass(frozen=True, slots=True)
class Plot:
    """What follows the ticks are SVG paths."""

    across: Ticks
    up: Ticks
    bars: str = ""
    dots: str = ""
    chosen: str = ""
    faults: str = ""
    guide: str = ""


@dataclass(frozen=True, slots=True)
class Arrow:
    name: str
    colour: str
    unit: str
    size: str
    angle_deg: float
    length: float


def counts(series: Sequence[int], first_s: float, last_s: float) -> Plot:
    top, width = _top(max(2, *series)), (RIGHT - LEFT) / len(series)
    bars = "".join(
        f"M{LEFT + (k + 0.1) * width:.1f} {BOTTOM}V{min(_y(count / top), BOTTOM - 1.5):.1f}"
        f"h{0.8 * width:.1f}V{BOTTOM}z"
        for k, count in enumerate(series)
        if count
    )
    return Plot(_time_ticks(first_s, last_s), _up_ticks(top), bars=bars)


def peaks(strikes: Sequence[Strike], first_s: float, last_s: float) -> Plot | None:
    points = [
        (min((s.unix_s - first_s) / (last_s - first_s), 1), s.peak) for s in strikes if s.peak
    ]
    if not points:
        return None
    top = _top(max(abs(peak) for _, peak in points))
    return Plot(_time_ticks(first_s, last_s), _up_ticks(top), dots=_dots(points, top))


def pattern(strikes: Sequence[Strike], event: int | None = None) -> Plot | None:
    """The phase-resolved pattern: each event's peak against where on the mains wave it struck."""
    points = [
        (s.angle_deg % 360 / 360, s.peak, s.event)
        for s in strikes
        if s.peak and s.angle_deg is not None
    ]
    if not points:
        return None
    top = _top(max(abs(point[1]) for point in points))
    return Plot(
        _angle_ticks(),
        _up_ticks(top),
        dots=_dots((point[:2] for point in points), top),
        chosen=_dots((point[:2] for point in points if point[2] == event), top),
        guide=_mains_wave(),
    )


def burst_pattern(histogram: dict[str, Any]) -> Plot:
    """The same from the `burst` diagnosis's histogram. A disc's area follows its cell's count."""
    cells = {label: histogram.get(label, ()) for label in ("benign", "incipient")}
    most = max((cell[2] for listed in cells.values() for cell in listed), default=1)

    def disc(phase_bin: int, level_bin: int, count: int) -> str:
        x = _x((phase_bin + 0.5) / histogram["phase_bins"])
        y = _y((level_bin + 0.5) / histogram["level_bins"])
        r = round(max(5 * math.sqrt(count / most), 1.4), 1)
        return f"M{x - r:.1f} {y}a{r} {r} 0 1 0 {2 * r} 0a{r} {r} 0 1 0 {-2 * r} 0"

    benign, incipient = ("".join(disc(*cell) for cell in listed) for listed in cells.values())
    guide = _mains_wave() if histogram["reference"] == "mains" else ""
    ticks = _angle_ticks(), _up_ticks(histogram["full_scale"])
    return Plot(*ticks, bars=benign, faults=incipient, guide=guide)


def _angle_ticks() -> Ticks:
    return [(_x(k / 4), f"{90 * k}°") for k in range(5)]


def _mains_wave() -> str:
    shares = ((k / 48, 0.5 + 0.45 * math.sin(2 * math.pi * k / 48)) for k in range(49))
    return "M" + " ".join(f"{_x(x)} {_y(y)}" for x, y in shares)


def phasors(trace: Trace) -> dict[str, list[Arrow]]:
    """RMS phasors at three moments, against the first voltage as it was before the event."""
    header, values = trace.header, trace.values
    rows = [*trace.rows("V")[:4], *trace.rows("A")][:_MOST_PHASORS]
    if not (period := header.period) or not rows:
        return {}
    length = round(period)
    starts = {
        "Before": max(header.onset - length - length // 8, 0),
        "First cycle": header.onset,
        "At the end": values.shape[1] - length,
    }
    fits = {
        title: fit_phasors(values[rows, start : start + length], period)
        * np.exp(-2j * np.pi * start / period)
        for title, start in starts.items()
        if title == "Before" or header.onset + length <= values.shape[1]
    }
    turn = np.exp(-1j * np.angle(fits["Before"][0]))
    return {title: _arrows(trace, rows, fit * turn) for title, fit in fits.items()}


def _arrows(trace: Trace, rows: list[int], fit: Iterable[complex]) -> list[Arrow]:
    named = [(row, trace.header.channels[row], z) for row, z in zip(rows, fit, strict=True)]
    largest = {
        unit: max((abs(z) for _, c, z in named if c.unit == unit), default=0) for unit in "VA"
    }
    return [
        Arrow(
            channel.name,
            colour(channel, row),
            channel.unit,
            number(float(f"{abs(z):.3g}")),
            round(float(np.angle(z, deg=True))),
            round(_RADIUS[channel.unit] * abs(z) / (largest[channel.unit] or 1), 1),
        )
        for row, channel, z in named
    ]


def _x(share: float) -> float:
    return round(LEFT + share * (RIGHT - LEFT), 1)


def _y(share: float) -> float:
    return round(BOTTOM - share * (BOTTOM - TOP), 1)


def _dots(points: Iterable[tuple[float, float]], top: float) -> str:
    """A line of no length, drawn with round ends, is a dot."""
    return "".join({f"M{_x(x):.0f} {_y(abs(peak) / top):.0f}h0": None for x, peak in points})


def _top(largest: float) -> float:
    decade = 10.0 ** math.floor(math.log10(largest))
    return next(decade * k for k in (1, 2, 4, 6, 8, 10) if decade * k >= largest)


def _up_ticks(top: float) -> Ticks:
    return [(_y(share), number(share * top)) for share in (0, 0.5, 1)]


def _time_ticks(first_s: float, last_s: float) -> Ticks:
    pattern = "%H:%M" if last_s - first_s < 2 * 86400 else "%d %b"
    return [(_x(k / 4), local(first_s + (last_s - first_s) * k / 4, pattern)) for k in range(5)]

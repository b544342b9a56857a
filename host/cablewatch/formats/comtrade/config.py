"""The configuration file, read as recorders write it rather than as the standard demands."""

import math
import re
from collections import deque
from dataclasses import dataclass
from itertools import accumulate, islice

import numpy as np

from cablewatch.core.errors import InputError
from cablewatch.core.signals import Channel
from cablewatch.formats.clock import DAY_S, day_number, split_stamp
from cablewatch.formats.parts import check_channel_count

SAMPLE_TYPES = {"BINARY": "<i2", "BINARY32": "<i4", "FLOAT32": "<f4"}
MAX_STATUS_CHANNELS = 16384
_ANALOG_FIELDS = 13


@dataclass(frozen=True, slots=True)
class Segment:
    rate_hz: float
    end: int
    """The number of samples in this segment and those before it."""


@dataclass(frozen=True, slots=True)
class Config:
    station: str
    device: str
    revision: str
    channels: tuple[Channel, ...]
    ranges: tuple[tuple[float, float], ...]
    """The lowest and highest stored number that each channel declares."""
    status_names: tuple[str, ...]
    line_hz: float | None
    segments: tuple[Segment, ...]
    """Empty when the time must come from the timestamps."""
    length: int
    start_unix_s: float | None
    trigger_s: float | None
    data_format: str
    tick_s: float


def row_type(data_format: str, analog_count: int, status_count: int) -> np.dtype[np.void]:
    """One row of a binary data file."""
    return np.dtype(
        [
            ("number", "<u4"),
            ("stamp", "<u4"),
            ("analog", SAMPLE_TYPES[data_format], (analog_count,)),
            ("status", "u1", (2 * math.ceil(status_count / 16),)),
        ]
    )


class _Lines:
    """The lines that are not blank, split into fields."""

    def __init__(self, text: str) -> None:
        lines = enumerate(re.split(r"\r*\n|\r", text.replace("\x1a", "").replace("\0", "")), 1)
        self._lines = deque(entry for entry in lines if entry[1].strip())
        self._number, self._line, self._meaning = 0, "", ""

    def take(self, meaning: str, *, optional: bool = False) -> list[str]:
        self._meaning = meaning
        self._number, self._line = self._lines.popleft() if self._lines else (0, "")
        if not self._number and not optional:
            raise InputError(f"the configuration ends before {meaning}")
        return [field.strip() for field in self._line.split(",")]

    def rates_follow(self) -> bool:
        """Whether, after a blank line, the next two are the number of rates and the first rate."""
        ahead = "\n".join(line.replace(" ", "") for _, line in islice(self._lines, 2))
        rates = re.fullmatch(r"\d+\n[\d.]+,\d+", ahead)
        return bool(rates) and self._lines[0][0] > self._number + 1

    def error(self) -> InputError:
        return InputError(
            f"line {self._number} of the configuration should be {self._meaning}, "
            f"but is {self._line.strip()[:80]!r}"
        )


def parse_config(text: str) -> Config:
    lines = _Lines(text)
    try:
        return _parse(lines)
    except InputError:
        raise
    except ValueError, IndexError:
        raise lines.error() from None


def _parse(lines: _Lines) -> Config:
    station, *identity = lines.take("the station's name")
    while identity and not identity[-1]:
        identity.pop()
    has_year = len(identity) > 1 and re.fullmatch(r"\d{4}", identity[-1])
    revision = identity.pop() if has_year else "1991"
    analog_count, status_count = _counts(lines.take("the channel counts, such as 12,8A,4D"))
    analogs = [
        _analog(lines.take(f"analog channel {number} of {analog_count}"))
        for number in range(1, analog_count + 1)
    ]
    status_names = [
        lines.take(f"status channel {number} of {status_count}")[1] or f"D{number}"
        for number in range(1, status_count + 1)
    ]
    line_hz, rates = _frequency_and_rates(lines)
    start = lines.take("the time of the first sample")
    if not rates and not re.search("[:/]", "".join(start)):
        rates, start = [_segment(start)], lines.take("the time of the first sample")
    trigger = lines.take("the time of the trigger")
    data_format = lines.take("ASCII, BINARY, BINARY32 or FLOAT32")[0].upper().replace("16", "")
    if data_format not in ("ASCII", *SAMPLE_TYPES):
        raise lines.error()
    multiplier = _optional(lines.take("the time multiplier", optional=True)[0])
    zone = lines.take("the time zone", optional=True)[0]
    (start_day, start_s), (trigger_day, trigger_s) = (
        _moment(fields, day_first=revision != "1991") for fields in (start, trigger)
    )
    start_unix_s = start_day * DAY_S + start_s - _zone_s(zone)
    trigger_s += (trigger_day - start_day) * DAY_S - start_s
    # The timestamps count nanoseconds if the dates are given to the nanosecond.
    unit_s = 1e-9 if re.search(r"\.\d{7}", ",".join(start)) else 1e-6
    segments = _cumulative(rates)
    return Config(
        station,
        ",".join(identity).strip(","),
        revision,
        tuple(channel for channel, _ in analogs),
        tuple(limits for _, limits in analogs),
        tuple(status_names),
        line_hz if 0 < line_hz < 1e4 else None,
        segments if all(segment.rate_hz > 0 for segment in segments) else (),
        segments[-1].end if segments else 0,
        None if math.isnan(start_unix_s) else start_unix_s,
        round(trigger_s, 9) if 0 <= trigger_s < DAY_S else None,
        data_format,
        unit_s * (multiplier if 1e-9 < multiplier < 1e12 else 1.0),
    )


def _counts(fields: list[str]) -> tuple[int, int]:
    counts = {field[-1].upper(): int(field[:-1]) for field in fields[1:3] if field}
    if not counts or not set(counts) <= {"A", "D"} or min(counts.values()) < 0:
        raise ValueError
    check_channel_count(counts.get("A", 0))
    if counts.get("D", 0) > MAX_STATUS_CHANNELS:
        raise InputError(
            f"it has {counts['D']} status channels; the limit is {MAX_STATUS_CHANNELS}"
        )
    return counts.get("A", 0), counts.get("D", 0)


def _analog(fields: list[str]) -> tuple[Channel, tuple[float, float]]:
    while len(fields) > _ANALOG_FIELDS and not fields[-1]:
        fields.pop()
    if (extra := len(fields) - _ANALOG_FIELDS) > 0:
        if not math.isnan(_optional(fields[4 + extra])):  # Decimal commas, rather than…
            raise ValueError
        fields[1 : 2 + extra] = [",".join(fields[1 : 2 + extra])]  # …commas in the name.
    number, name, phase, circuit, unit, scale, offset, *rest = fields
    _skew, low, high, primary, secondary, side, *_ = *rest, *[""] * 6
    ratio = _optional(primary) / (_optional(secondary) or math.nan)
    channel = Channel(
        name or f"CH{number}",
        unit,
        phase=phase or None,
        bay=circuit or None,
        scale=_finite(scale),
        offset=_finite(offset or "0"),
        primary_ratio=ratio if side.upper() == "S" and 0 < ratio < math.inf else 1.0,
    )
    return channel, (_optional(low), _optional(high))


def _frequency_and_rates(lines: _Lines) -> tuple[float, list[Segment]]:
    frequency_hz = 0.0
    if not lines.rates_follow():  # The standard lets the frequency's line be empty.
        (line_hz,) = filter(None, lines.take("the line frequency"))
        frequency_hz = float(line_hz.lower().removesuffix("hz"))
    rate_count = int(lines.take("the number of sampling rates")[0])
    meaning = "a sampling rate and its last sample"
    return frequency_hz, [_segment(lines.take(meaning)) for _ in range(rate_count)]


def _segment(fields: list[str]) -> Segment:
    rate_hz, end = _finite(fields[0] or "0"), int(_finite(fields[1]))
    if rate_hz < 0 or end < 0 or any(fields[2:]):
        raise ValueError
    return Segment(rate_hz, end)


def _cumulative(rates: list[Segment]) -> tuple[Segment, ...]:
    """The segments that hold samples. Some recorders give each one's length, not its end."""
    rates = [segment for segment in rates if segment.end] or rates[:1]
    ends = [segment.end for segment in rates]
    if ends != sorted(ends):
        ends = list(accumulate(ends))
    return tuple(
        Segment(segment.rate_hz, end)
        for segment, end, before in zip(rates, ends, [-1, *ends], strict=False)
        if end > before
    )


def _moment(fields: list[str], *, day_first: bool) -> tuple[float, float]:
    """Days since 1970 and seconds since midnight; NaN where the date is bad."""
    day = day_number(fields[0], day_first)
    time = next(filter(None, reversed(fields)), "")
    if math.isnan(day):
        day = day_number(fields[0], not day_first)
    return day, split_stamp(time.replace(" ", "0"))[1]


def _zone_s(code: str) -> int:
    match = re.fullmatch(r"([-+]?)(\d\d?)(?:h(\d\d))?", code)
    if not match:
        return 0
    return (3600 * int(match[2]) + 60 * int(match[3] or 0)) * (-1 if match[1] == "-" else 1)


def _finite(field: str) -> float:
    if not abs(value := float(field)) < 1e100:
        raise ValueError
    return value


def _optional(field: str) -> float:
    try:
        return _finite(field)
    except ValueError:
        return math.nan

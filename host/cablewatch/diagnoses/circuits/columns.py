"""Which of a stream's channels are sheath currents, their angles, and angle references."""

import math
import re
from dataclasses import dataclass, replace
from functools import lru_cache

from cablewatch.core.signals import Channel
from cablewatch.power.names import Clue, label_channels
from cablewatch.power.units import parse_unit

_ANGLE_WORDS = r"deg(?:rees?)?|rad(?:ians?)?|°|ang(?:le)?|phi|arg"
_ANGLE = re.compile(
    rf"(?:^|[ _.(\[-]+)(?:(?:phase|ang(?:le)?)[ _(\[]+)?(?:{_ANGLE_WORDS})[)\]]?$"
    rf"|^(?:{_ANGLE_WORDS})[ _.-]+|(?<=\d)(?:deg|°)$",
    re.IGNORECASE,
)
_ANGLE_UNIT = re.compile(_ANGLE_WORDS, re.IGNORECASE)
_RADIANS = re.compile(r"(?<![a-z])rad(?:ians?)?\W*$", re.IGNORECASE)
_PHASE = re.compile(r"[ _.-]+ph(?:ase)?$", re.IGNORECASE)
_MAGNITUDE = re.compile(r"[ _.-]+(?:rms|mag(?:nitude)?|amp(?:s|litude)?|current)$", re.IGNORECASE)
_AMPERES = re.compile(r"[ _]a$| ?[(\[]a[)\]]$")  # which a reader may have taken for phase A
_REFERENCE = re.compile(r"(?<![a-z])[iuv]?ref(?:erence)?(?![a-z])", re.IGNORECASE)
_VOLTAGE = re.compile(r"(?:^|[ _])[uv]_?(?:l[123]|[abc]{1,2}n?|[n0])$|volt", re.IGNORECASE)
_OTHER = re.compile(
    r"(?<![a-z])(?:temp|humid|freq|batt|press)|^(?:sample|index|row|id|unnamed: 0)$", re.IGNORECASE
)
_PHASE_CURRENT = re.compile(r"^3?i_?(?:l[123]|[abcen0])$")
_SHEATH = re.compile(r"sheath|screen|shield|bond|link", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Angle:
    row: int
    radians: float
    """In one unit of that row."""


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    row: int
    amperes: float
    """Primary amperes in one unit of that row."""
    angle: Angle | None
    """None also when a device gives the angle with the magnitude."""
    reference: Angle | None = None
    """The angle that this one counts from, when a file joins several instruments."""


@lru_cache(maxsize=16)
def find_columns(channels: tuple[Channel, ...]) -> tuple[Column, ...]:
    angles = _angles(channels)
    references = [angle for row, angle in angles.items() if _is_reference(channels[row])]
    rows = [row for row, c in enumerate(channels) if row not in angles and _may_be_sheath(c)]
    if any(_SHEATH.search(channels[row].name) for row in rows):  # a board may also watch a feeder
        rows = [row for row in rows if not _PHASE_CURRENT.search(_stem(channels[row].name))]
    columns = [
        replace(_column(channels, row, angles), reference=_reference_for(row, rows, references))
        for row in rows
    ]
    if len({column.name for column in columns}) < len(columns):
        columns = [replace(column, name=f"{column.name} {column.row + 1}") for column in columns]
    return tuple(columns)


def find_reference(channels: tuple[Channel, ...], name: str | None) -> Column | None:
    """The channel of this name or, with none, the one whose name says that it is the reference."""
    angles = _angles(channels)
    for row, channel in enumerate(channels):
        if _stem(channel.name) == _stem(name) if name else _is_reference(channel):
            return _column(channels, row, angles)
    return None


def is_feeder(channels: tuple[Channel, ...]) -> bool:
    """Whether the currents are declared as phases, or named as a feeder's or a bus's are."""
    currents = tuple(channels[column.row] for column in find_columns(channels))
    if any(_SHEATH.search(channel.name) for channel in currents):
        return False
    if sum(bool(channel.phase) for channel in currents) >= 3:
        return True
    labels = label_channels(tuple(Channel(_stem(c.name), c.unit) for c in currents))
    phases = sum(any(r.clue <= Clue.WORD for r in label.readings) for label in labels)
    voltages = sum(_is_voltage(channel) for channel in channels)
    residuals = sum(label.residual for label in labels)
    if voltages and 2 * residuals > len(labels):  # a bus, with one for each feeder
        return True
    return phases >= 3 and (voltages >= 2 or residuals > 0)


def is_plainly_currents(channels: tuple[Channel, ...]) -> bool:
    """Whether rows with no steady rate are a survey, and not a table of unlike indicators."""
    columns = find_columns(channels)
    if 2 * sum(column.angle is not None for column in columns) > len(columns):
        return True
    if len(columns) < len(channels) - 3:
        return False
    kinds = {re.sub(r"\d+|(?<![a-z])[a-z](?![a-z])|[\W_]", "", c.name.lower()) for c in columns}
    in_amperes = all(parse_unit(channels[c.row].unit)[0] == "current" for c in columns)
    return in_amperes or len(kinds) <= 2 or all(_SHEATH.search(c.name) for c in columns)


def _column(channels: tuple[Channel, ...], row: int, angles: dict[int, Angle]) -> Column:
    channel = channels[row]
    name, stem = channel.name, _stem(channel.name)
    angle = next((a for other, a in angles.items() if _stem(channels[other].name) == stem), None)
    if angle is None:
        name, angle = _by_place(channels, row, angles)
    return Column(name, row, parse_unit(channel.unit)[1] * channel.primary_ratio, angle)


def _angles(channels: tuple[Channel, ...]) -> dict[int, Angle]:
    return {
        row: Angle(row, 1.0 if _RADIANS.search(channel.unit or channel.name) else math.pi / 180)
        for row, channel in enumerate(channels)
        if _is_angle(channel, channels)
    }


def _is_reference(channel: Channel) -> bool:
    return bool(_REFERENCE.search(channel.name))


def _is_angle(channel: Channel, channels: tuple[Channel, ...]) -> bool:
    if _ANGLE_UNIT.fullmatch(channel.unit) or _ANGLE.search(channel.name):
        return True
    if channel.unit or not _PHASE.search(channel.name):
        return False
    # "North phase" is an angle only beside a "North".
    return sum(_stem(other.name) == _stem(channel.name) for other in channels) > 1


@lru_cache(maxsize=1024)
def _stem(name: str) -> str:
    """The name without what says that it is a magnitude or an angle."""
    stem = _MAGNITUDE.sub("", _PHASE.sub("", _ANGLE.sub("", name))).strip().casefold()
    return f"ch{stem}" if stem.isdigit() else stem  # as a reader renames a bare number


def _by_place(
    channels: tuple[Channel, ...], row: int, angles: dict[int, Angle]
) -> tuple[str, Angle | None]:
    """The name and angle of a column whose angle, if it has one, is not under the same stem."""
    name = channels[row].name
    # A reader tells "North (A)" from "North (deg)" by adding each column's number to the name.
    shared = name.removesuffix(f" {row + 1}")
    for other, angle in angles.items():
        if _stem(channels[other].name.removesuffix(f" {other + 1}")) == _stem(shared):
            return shared, angle
    bare = _AMPERES.sub("", _stem(name))
    for other, angle in angles.items():
        stem = _stem(channels[other].name.removesuffix(f" {other + 1}"))
        if stem == bare or (not stem and other == row + 1):
            return name, angle
    return name, None


def _is_voltage(channel: Channel) -> bool:
    stated = channel.quantity or parse_unit(channel.unit)[0]
    return stated == "voltage" if stated else bool(_VOLTAGE.search(_stem(channel.name)))


def _may_be_sheath(channel: Channel) -> bool:
    if _is_reference(channel) or channel.categories:
        return False
    if stated := channel.quantity or parse_unit(channel.unit)[0]:
        return stated == "current"
    return channel.unit in ("", "pu", "p.u.") and not (
        _is_voltage(channel) or _OTHER.search(channel.name)
    )


def _reference_for(row: int, rows: list[int], references: list[Angle]) -> Angle | None:
    """Each reference stands before its instrument's columns, or each stands after them."""
    if len(references) < 2:
        return None
    if references[0].row < rows[0]:
        return [angle for angle in references if angle.row < row][-1]
    return next((angle for angle in references if angle.row > row), references[-1])

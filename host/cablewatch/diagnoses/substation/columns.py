"""A model's indicators, and finding them in a table by name and unit."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from cablewatch.core.signals import Channel, Floats

UNKNOWN = -1.0
"""In place of a word that the model has never seen."""
_PREFIXES = {"": 1.0, "p": 1e-12, "n": 1e-9, "u": 1e-6, "μ": 1e-6, "m": 1e-3, "k": 1e3, "K": 1e3}
_PREFIXES |= {"M": 1e6, "G": 1e9}
_BASES = {"ohm": "ω", "ohms": "ω", "amp": "a", "amps": "a", "volt": "v", "volts": "v"}
_BASES |= {base: base for base in ("a", "v", "w", "va", "var", "ω", "hz", "c", "l", "pa", "bar")}
# What each measures, and the factor and offset that take it to that quantity's usual unit.
_WHOLE_UNITS = {
    **dict.fromkeys(("°c", "°", "c", "degc"), ("temperature", 1.0, 0.0)),
    **dict.fromkeys(("°f", "f", "degf"), ("temperature", 5 / 9, -160 / 9)),
    "k": ("temperature", 1.0, -273.15),
    **dict.fromkeys(("%", "%rh", "rh", "rh%"), ("share", 1e-2, 0.0)),
    **dict.fromkeys(("ppm", "μl/l", "ul/l"), ("share", 1e-6, 0.0)),
    "ppb": ("share", 1e-9, 0.0),
}
_FLAGS = dict.fromkeys(("true", "yes", "on"), "1") | dict.fromkeys(("false", "no", "off"), "0")


class Column(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    unit: str = ""
    categories: tuple[str, ...] = ()
    """If it has these, its values are places among them and what follows is unused."""
    low: float = 0.0
    high: float = 0.0
    """Like `low`, among the training rows."""
    knee: float = 0.0
    """If positive, values above it are taken on a logarithmic scale."""
    centre: float = 0.0
    spread: float = 1.0
    """Like `centre`, on that scale."""
    step: float = 0.0
    """The smallest difference between two of its values."""
    rests: tuple[float, ...] = ()
    """Values that it often has, such as zero."""
    steady: bool = False
    """Whether it keeps any value for long without being stuck."""

    def scaled(self, values: Floats) -> Floats:
        bent = np.arcsinh(values / self.knee) if self.knee else values
        return (bent - self.centre) / self.spread

    def unscaled(self, scaled: Floats) -> Floats:
        bent = scaled * self.spread + self.centre
        return self.knee * np.sinh(bent) if self.knee else bent


@dataclass(frozen=True, slots=True)
class _Link:
    position: int
    factor: float = 1.0
    offset: float = 0.0
    codes: Floats | None = None
    """What each of the table's categories is to the model."""


class Matching:
    """Where a table keeps each of a model's indicators."""

    def __init__(self, columns: Sequence[Column], channels: Sequence[Channel]) -> None:
        self._columns = columns
        self._links: dict[int, _Link] = {}
        self.problems: list[str] = []
        """Why a column of the right name cannot be used."""
        places: dict[str, list[int]] = {}
        for position, channel in enumerate(channels):
            for key in _keys(channel.name, channel.unit):
                places.setdefault(key, []).append(position)
        for index, column in enumerate(columns):
            found = sorted({p for k in _keys(column.name, column.unit) for p in places.get(k, ())})
            found = [p for p in found if channels[p].name == column.name] or found
            if len(found) > 1:
                self.problems.append(f"{len(found)} columns are named {column.name}")
            elif found and (link := _link(column, channels[found[0]], found[0])):
                self._links[index] = link
            elif found:
                unit = channels[found[0]].unit
                self.problems.append(f"{column.name} is in {unit}, not in {column.unit}")

    @property
    def count(self) -> int:
        return len(self._links)

    @property
    def enough(self) -> bool:
        return 2 * self.count >= len(self._columns)

    def rows(self, values: Floats) -> Floats:
        """From (the table's channels, rows) to (rows, the model's columns), NaN where missing."""
        rows = np.full((values.shape[1], len(self._columns)), np.nan)
        for index, link in self._links.items():
            known = np.isfinite(values[link.position])
            given = values[link.position, known]
            if link.codes is not None:
                given = link.codes[given.astype(np.intp)]
            elif categories := self._columns[index].categories:
                numbers, places = np.unique(given, return_inverse=True)
                given = _codes([f"{number:.12g}" for number in numbers], categories)[places]
            rows[known, index] = given * link.factor + link.offset
        return rows


def name_key(name: str) -> str:
    """The same for `Box temperature`, `box_temperature` and `BoxTemperature`."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\W_]+", "", folded) or folded


def word_key(word: str) -> str:
    """The same for `Dry type` and `dry_type`, and for `Yes` and `1`, but not for `A+` and `A-`."""
    folded = unicodedata.normalize("NFKC", word).casefold().strip()
    folded = re.sub(r"(?<=\w)[\s_-]+(?=\w)", " ", folded)
    return _FLAGS.get(folded, folded)


def conversion(given: str, wanted: str) -> tuple[float, float] | None:
    """The factor and offset between two units. A column that names none is taken on trust."""
    if not given or not wanted or given == wanted:
        return 1.0, 0.0
    (kind, factor, offset), (other, to_factor, to_offset) = _measure(given), _measure(wanted)
    return (factor / to_factor, (offset - to_offset) / to_factor) if kind == other else None


def _measure(unit: str) -> tuple[str, float, float]:
    unit = unicodedata.normalize("NFKC", unit).replace(" ", "")
    if unit.lower() in _WHOLE_UNITS:
        return _WHOLE_UNITS[unit.lower()]
    for cut in (0, 1):
        if unit[:cut] in _PREFIXES and unit[cut:].lower() in _BASES:
            return _BASES[unit[cut:].lower()], _PREFIXES[unit[:cut]], 0.0
    return unit.lower(), 1.0, 0.0


def _keys(name: str, unit: str) -> set[str]:
    """`oil_temp_C` is the same column as `Oil temp (°C)`."""
    return {name_key(name), name_key(name + unit)}


def _link(column: Column, channel: Channel, position: int) -> _Link | None:
    if channel.categories and column.categories:
        return _Link(position, codes=_codes(channel.categories, column.categories))
    if channel.categories:  # such as Yes and No for 1 and 0
        keys = map(word_key, channel.categories)
        numbers = [float(k) if re.fullmatch(r"-?\d+\.?\d*", k, re.ASCII) else np.nan for k in keys]
        return _Link(position, codes=np.array(numbers))
    units = (1.0, 0.0) if column.categories else conversion(channel.unit, column.unit)
    return _Link(position, *units) if units else None


def _codes(words: Sequence[str], categories: Sequence[str]) -> Floats:
    places = {word_key(category): float(place) for place, category in enumerate(categories)}
    return np.array([places.get(word_key(word), UNKNOWN) for word in words])

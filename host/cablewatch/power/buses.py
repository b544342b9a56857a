"""Which of a file's voltages belongs with which of its currents."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from cablewatch.power.names import words
from cablewatch.power.phasors import Phasors
from cablewatch.power.sets import ChannelSet

_BUS = words(r"bus(?:bar)?|bb|barra|sammelschiene", r"母线|母線|[ⅠI]母|сш|шин|секц")
_LEVEL = re.compile(r"(\d+(?:[.,]\d+)?) ?(?:kv|кв)", re.IGNORECASE)
_SIDES = (words("hv|вн", "高压侧"), words("mv|сн", "中压侧"), words("lv|нн", "低压侧"))
_SAME_NODE = 0.03  # two VTs of class 1 on one busbar differ by less


class _Level(NamedTuple):
    """What a name says of its voltage level."""

    kilovolts: str | None
    side: int | None
    """Which winding of a transformer."""


def pair_voltages(
    currents: list[ChannelSet], voltages: list[ChannelSet], primary: Phasors
) -> list[tuple[ChannelSet | None, tuple[str, ...]]]:
    """For each current, its voltage if that is clear, and notes. `primary` is for each channel."""
    sided = len({_level(current).side for current in currents} - {None}) > 1
    levels = [_level(voltage) for voltage in voltages]
    possible = [
        [v for v, level in zip(voltages, levels, strict=True) if _same_level(own, level, sided)]
        for own in map(_level, currents)
    ]
    uses = Counter(token for current in currents for token in _tokens(current))
    common = {token for token, count in uses.items() if count > 1}
    named = [_by_name(c, choice, common) for c, choice in zip(currents, possible, strict=True)]
    claimed = set(named) if len(voltages) > 1 else set()
    in_turn = _in_turn(currents, voltages) if not any(named) else {}
    pairs: list[tuple[ChannelSet | None, tuple[str, ...]]] = []
    for current, choice, own in zip(currents, possible, named, strict=True):
        if voltage := own or in_turn.get(current):
            pairs.append((voltage, ()))
        else:
            # A voltage named after another bay may be on the far side of that bay's breaker.
            shared = [v for v in choice if _is_bus(v) or v not in claimed]
            pairs.append(_shared_bus(shared, primary, bool(voltages)))
    return pairs


def _text(found: ChannelSet) -> str:
    return f"{found.circuit} {found.declared_bay}"


def _is_bus(voltage: ChannelSet) -> bool:
    return bool(_BUS.search(_text(voltage)))


def _level(found: ChannelSet) -> _Level:
    rating = _LEVEL.search(_text(found))
    sides = (side for side, word in enumerate(_SIDES) if word.search(_text(found)))
    return _Level(rating[1] if rating else None, next(sides, None))


def _same_level(current: _Level, voltage: _Level, sided: bool) -> bool:
    """`sided` says that the file has currents from several sides of a transformer."""
    if current.kilovolts and voltage.kilovolts:
        return current.kilovolts == voltage.kilovolts
    return current.side in (None, voltage.side) or (voltage.side is None and not sided)


def _tokens(found: ChannelSet) -> set[str]:
    """The words of a name. A number alone says little: feeder 1 need not be on bus 1."""
    text = _LEVEL.sub(" ", _text(found)).casefold()
    tokens = re.findall(r"[^\W_]+(?: (?:\d|i{1,3})\b)?", text.replace("_", " "))
    return {token for token in tokens if not re.fullmatch(r"\d", token)}


def _by_name(
    current: ChannelSet, voltages: list[ChannelSet], common: set[str]
) -> ChannelSet | None:
    """`common` words stand in several currents' names, so they can only point to a busbar."""
    for field in ("declared_bay", "circuit"):
        same = [v for v in voltages if getattr(v, field) == getattr(current, field) != ""]
        if len(same) == 1:
            return same[0]
    tokens = [_tokens(v) if _is_bus(v) else _tokens(v) - common for v in voltages]
    uses = Counter(token for each in tokens for token in each)
    telling = {token for token in _tokens(current) if uses[token] == 1}
    matches = [v for v, each in zip(voltages, tokens, strict=True) if each & telling]
    return matches[0] if len(matches) == 1 else None


def _in_turn(
    currents: list[ChannelSet], voltages: list[ChannelSet]
) -> dict[ChannelSet, ChannelSet]:
    """Pairs by position, in a file that lists a voltage and a current for each bay in turn."""
    order = [found.quantity for found in sorted(currents + voltages, key=lambda s: s.first)]
    if len(currents) == len(voltages) > 1 and order == order[:2] * len(currents):
        return dict(zip(currents, voltages, strict=True))
    return {}


def _shared_bus(
    voltages: list[ChannelSet], primary: Phasors, any_voltage: bool
) -> tuple[ChannelSet | None, tuple[str, ...]]:
    sizes = [np.abs(primary[voltage.measured]).max(initial=0) for voltage in voltages]
    live = [v for v, size in zip(voltages, sizes, strict=True) if size >= 0.01 * max(sizes)]
    choice = [voltage for voltage in live if _is_bus(voltage)] or live
    if len(choice) == 1:
        return choice[0], ()
    if choice and all(_same_node(choice[0], other, primary) for other in choice[1:]):
        return choice[0], ("Several voltages are equal, as on coupled busbars; the first is used.",)
    note = "Names do not show which voltages belong to this bay: give them in a site file."
    return None, (note,) if any_voltage else ()


def _same_node(one: ChannelSet, other: ChannelSet, primary: Phasors) -> bool:
    ours, theirs = primary[one.measured], primary[other.measured]
    if len(ours) != len(theirs) or not ours.any():
        return False
    return bool(np.abs(ours - theirs).max() < _SAME_NODE * np.abs(ours).max())

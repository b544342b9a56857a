"""Gather channels into three-phase sets: names propose, and physics checks the doubtful ones."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from cablewatch.core.signals import Floats, Quantity
from cablewatch.power.names import ALPHABETS, Clue, Label, Reading, tidy, words
from cablewatch.power.opening import Survey, in_line, rotation

# Below this, an unnamed channel in volts is more likely a current clamp's output than a voltage.
_LEAST_UNNAMED_V = 20.0
_SPARE = words(r"spare|unused|reserved?|not used", r"备用|未用|резерв|^电[流压]\s*\d+\s*[IU3]")


@dataclass(frozen=True, slots=True)
class ChannelSet:
    """The channels of one three-phase current or voltage, by position in their stream."""

    quantity: Quantity
    circuit: str
    declared_bay: str
    phases: tuple[int | None, ...] = ()
    """A, B and C, or AB, BC and CA, with None for one not measured; or empty."""
    signs: tuple[int, ...] = (1, 1, 1)
    between_lines: bool = False
    clue: Clue = Clue.SYMBOL
    residual: int | None = None
    notes: tuple[str, ...] = ()

    @property
    def measured(self) -> list[int]:
        return [position for position in self.phases if position is not None]

    @property
    def first(self) -> int:
        return min(self.measured, default=self.residual or 0)


type _Member = tuple[int, Reading]
type _Likeness = Callable[[Label, Reading], object]


def find_sets(labels: list[Label], seen: Survey, to_base: Floats) -> list[ChannelSet]:
    """The sets, in file order. `to_base` turns each channel's unit into amperes or volts."""
    sets: list[ChannelSet] = []
    free = set(range(len(labels)))
    for found in _proposals(labels, free):
        if free.issuperset(found.measured) and _believable(found, seen, to_base):
            sets.append(_with_note(found, labels))
            free.difference_update(found.measured)
    return sorted(sets, key=lambda found: found.first)


def without_numbers(circuit: str) -> str:
    return tidy(re.sub(r"\d+", "", circuit)).casefold()


def _proposals(labels: list[Label], free: set[int]) -> Iterator[ChannelSet]:
    """Possible sets, the best first, among the channels that are still `free` at each step."""
    kinds: dict[tuple[Clue, int, bool, str], list[_Member]] = defaultdict(list)
    for position, label in enumerate(labels):
        for r in label.readings:
            kind = (r.clue, ALPHABETS.index(r.alphabet), r.between_lines, r.quantity)
            kinds[kind].append((position, r))
    ranked = [members for _, members in sorted(kinds.items())]
    for members in ranked:
        yield from (_as_set(run, labels) for run in _threes(members, labels, free))
    yield from _neighbours(labels)
    for members in ranked:
        for group in _groups(members, labels, free, _same_name):
            if len({reading.phase for _, reading in group}) == 2:
                yield from (_as_set(run, labels) for run in _runs(group) if len(run) == 2)


def _same_name(_label: Label, reading: Reading) -> object:
    return reading.circuit.casefold()


def _same_bay_and_name(label: Label, reading: Reading) -> object:
    return label.declared_bay, reading.circuit.casefold()


def _same_but_numbers(_label: Label, reading: Reading) -> object:
    return without_numbers(reading.circuit)  # F1-IA, F2-IB, F3-IC


def _same_bay(label: Label, _reading: Reading) -> object:
    return label.declared_bay


def _threes(members: list[_Member], labels: list[Label], free: set[int]) -> Iterator[list[_Member]]:
    """Channels with one name may stand anywhere; others must be close, as in Ua, Ia, Ub, Ib."""
    reach: dict[_Likeness, int] = dict.fromkeys((_same_bay_and_name, _same_name), len(labels))
    reach[_same_but_numbers] = 4
    if members[0][1].clue == Clue.DECLARED:
        reach[_same_bay] = 4
    for alike, span in reach.items():
        for group in _groups(members, labels, free, alike):
            yield from (r for r in _runs(group) if len(r) == 3 and r[2][0] - r[0][0] <= span)


def _groups(
    members: list[_Member], labels: list[Label], free: set[int], alike: _Likeness
) -> list[list[_Member]]:
    groups: dict[object, dict[int, Reading]] = defaultdict(dict)
    for position, reading in members:
        if position in free:
            groups[alike(labels[position], reading)].setdefault(position, reading)
    return [list(group.items()) for group in groups.values()]


def _neighbours(labels: list[Label]) -> Iterator[ChannelSet]:
    """Any three channels of one quantity in a row, for their waveforms to vouch for."""
    for first in range(len(labels) - 2):
        three = labels[first : first + 3]
        quantity = three[0].quantity
        alike = len({(label.quantity, label.declared_bay) for label in three}) == 1
        if alike and quantity and quantity != "other" and not any(c.residual for c in three):
            readings = [Reading(Clue.DOUBTFUL, "", quantity, phase, "") for phase in range(3)]
            yield _as_set(list(enumerate(readings, first)), labels)


def _runs(members: list[_Member]) -> list[list[_Member]]:
    """Split where a phase comes round again, as when several bays use the same names."""
    runs: list[list[_Member]] = [[]]
    for position, reading in members:
        if any(reading.phase == other.phase for _, other in runs[-1]):
            runs.append([])
        runs[-1].append((position, reading))
    return runs


def _shared(texts: list[str]) -> str:
    """What the texts have in common: all, or all but their numbers, or nothing."""
    if len({text.casefold() for text in texts}) == 1:
        return texts[0]
    stems = {tidy(re.sub(r"^[A-Za-z]{0,3}\d+|[A-Za-z]{0,3}\d+$", "", text)) for text in texts}
    return stems.pop() if len(stems) == 1 else ""


def _as_set(run: list[_Member], labels: list[Label]) -> ChannelSet:
    positions = {reading.phase: position for position, reading in run}
    signs = {reading.phase: reading.sign for _, reading in run}
    first = run[0][1]
    return ChannelSet(
        first.quantity,
        _shared([reading.circuit for _, reading in run]),
        _shared([labels[position].declared_bay for position, _ in run]),
        tuple(positions.get(phase) for phase in range(3)),
        tuple(signs.get(phase, 1) for phase in range(3)),
        first.between_lines,
        first.clue,
    )


def _believable(found: ChannelSet, seen: Survey, to_base: Floats) -> bool:
    signs = [sign for sign, at in zip(found.signs, found.phases, strict=True) if at is not None]
    phasors = seen.phasors[found.measured] * to_base[found.measured] * signs
    if found.clue == Clue.DOUBTFUL:
        large = found.quantity == "current" or abs(phasors).min() > _LEAST_UNNAMED_V
        return bool(len(phasors) == 3 and large and rotation(phasors))
    if len(phasors) == 3:
        return found.clue < Clue.NUMBER or found.quantity == "voltage" or not in_line(phasors)
    if found.between_lines:
        return found.clue < Clue.NUMBER or not in_line(phasors)
    # Two CTs are by custom in phases A and C; any other pair must show that it is one.
    customary = found.phases[1] is None and found.clue < Clue.NUMBER
    return found.quantity == "current" and (customary or bool(rotation(phasors)))


def _with_note(found: ChannelSet, labels: list[Label]) -> ChannelSet:
    """Say so when only the waveforms show that three channels are phases."""
    if found.clue != Clue.DOUBTFUL:
        return found
    names = ", ".join(labels[position].name for position in found.measured)
    note = f"{names} are alike and 120° apart, so they are taken as phases A, B and C."
    return replace(found, circuit="", notes=(note,))


def worth_keeping(sets: list[ChannelSet], labels: list[Label], seen: Survey) -> list[ChannelSet]:
    """All but spare inputs, steady levels, and other views of a better set."""
    return [
        found
        for found in sets
        if not _superfluous(
            found,
            [s for s in sets if s.quantity == found.quantity and s.phases and s is not found],
            labels[found.first].name,
            seen,
        )
    ]


def _superfluous(found: ChannelSet, peers: list[ChannelSet], name: str, seen: Survey) -> bool:
    if not peers:
        return False
    if _SPARE.search(name):
        return not (found.phases and rotation(seen.phasors[found.measured], size_ratio=3))
    largest = np.abs(seen.phasors[[at for peer in peers for at in peer.measured]]).max()
    if found.phases and seen.direct[found.measured].min() > 0.1 * largest > 0:
        return True
    if found.between_lines:
        return any(peer.circuit == found.circuit and not peer.between_lines for peer in peers)
    # A relay that calls its inputs IA, IB and IC keeps IAX, IDL1 and the like for what it derives.
    named = [peer for peer in peers if peer.clue <= Clue.WORD]
    if found.clue == Clue.GLUED:
        return len(found.circuit) == 1 and any(not peer.circuit for peer in named)
    return found.clue == Clue.DOUBTFUL and bool(named)

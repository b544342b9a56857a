"""Gather channels into three-phase sets: names propose, and physics checks the doubtful ones."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from cablewatch.core.signals import Floats, Quantity
from cablewatch.power.names import ALPHABETS, Clue, Label, Reading, tidy, words
from cablewatch.power.opening import Survey, in_line, rotation

# Below this, an unnamed channel in volts is more likely a current clamp's output than a voltage.
_LEAST_UNNAMED_V = 20.0
_SPARE = words(r"spare|unused|reserved?|not used", r"备用|未用|резерв|^电[流压]\s*\d+\s*[IU3]")
_NOT_A_FEEDER = words(r"nct|ref|ner|ngr|coil|petersen|star ?point", r"中性点|间隙|阻尼|消弧|дгр")
_FEEDER = words(r"feeder|fdr|line|cable|bay|f(?=\d)", r"线|фидер")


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


_Member: TypeAlias = tuple[int, Reading]
_Likeness: TypeAlias = Callable[[Label, Reading], object]


def find_sets(labels: list[Label], seen: Survey, to_base: Floats) -> list[ChannelSet]:
    """Every set, in file order. `to_base` turns each channel's unit into amperes or volts."""
    sets: list[ChannelSet] = []
    free = set(range(len(labels)))
    for found in _proposals(labels, free):
        if free.issuperset(found.measured) and _believable(found, seen, to_base):
            sets.append(_in_order_seen(found, labels, seen))
            free.difference_update(found.measured)
    sets.sort(key=lambda found: found.first)
    sets = _with_residuals(sets, labels, sorted(p for p in free if labels[p].residual))
    return [found for found in sets if not _superfluous(found, sets, labels, seen)]


def _without_numbers(circuit: str) -> str:
    return tidy(re.sub(r"\d+", "", circuit)).casefold()


def _proposals(labels: list[Label], free: set[int]) -> Iterator[ChannelSet]:
    """Possible sets, the best first, among the channels that are still `free` at each step."""
    kinds: dict[tuple[Clue, int, bool, str], list[_Member]] = defaultdict(list)
    for position, label in enumerate(labels):
        for r in label.readings:
            kind = (r.clue, ALPHABETS.index(r.alphabet), r.between_lines, r.quantity)
            kinds[kind].append((position, r))
    same_name: list[_Likeness] = [
        lambda label, reading: (label.declared_bay, reading.circuit.casefold()),
        lambda _, reading: reading.circuit.casefold(),
    ]
    # Neighbours may also differ in their input numbers (F1-IA, F2-IB) or, if declared, in anything.
    neighbours: list[_Likeness] = [
        lambda _, reading: _without_numbers(reading.circuit),
        lambda label, _: label.declared_bay,
    ]
    for size in (3, 2):
        for kind, members in sorted(kinds.items()):
            for alike in same_name + neighbours[: 2 if kind[0] == Clue.DECLARED else 1]:
                groups: dict[object, list[_Member]] = defaultdict(list)
                for position, reading in members:
                    if position in free:
                        groups[alike(labels[position], reading)].append((position, reading))
                for run in (run for group in groups.values() for run in _runs(group)):
                    adjacent = run[-1][0] - run[0][0] <= 2 * (size - 1)
                    if len(run) == size and (alike in same_name or (adjacent and size == 3)):
                        yield _as_set(run, labels)
    for first in range(len(labels) - 2):
        three = labels[first : first + 3]
        if three[0].quantity in ("current", "voltage") and not any(c.residual for c in three):
            readings = [Reading(Clue.DOUBTFUL, "", three[0].quantity, k, "") for k in range(3)]
            if len({(label.quantity, label.declared_bay) for label in three}) == 1:
                yield _as_set(list(enumerate(readings, first)), labels)


def _runs(members: list[_Member]) -> list[list[_Member]]:
    """Split where a phase comes round again, as when several bays use the same names."""
    runs: list[list[_Member]] = [[]]
    for position, reading in members:
        if any(reading.phase == other.phase or position == at for at, other in runs[-1]):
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
        return len(phasors) == 3 and large and bool(rotation(phasors))
    if len(phasors) == 3:
        return found.clue < Clue.NUMBER or found.quantity == "voltage" or not in_line(phasors)
    if found.between_lines:
        return found.clue < Clue.NUMBER or not in_line(phasors)
    # Two CTs are by custom in phases A and C; any other pair must show that it is one.
    customary = found.phases[1] is None and found.clue < Clue.NUMBER
    return found.quantity == "current" and (customary or bool(rotation(phasors)))


def _in_order_seen(found: ChannelSet, labels: list[Label], seen: Survey) -> ChannelSet:
    """Say so when only the waveforms show that three channels are phases."""
    if found.clue != Clue.DOUBTFUL:
        return found
    names = ", ".join(labels[position].name for position in found.measured)
    note = f"{names} are alike and 120° apart, so they are taken as phases A, B and C."
    return replace(found, circuit="", notes=(note,))


def _with_residuals(
    sets: list[ChannelSet], labels: list[Label], residuals: list[int]
) -> list[ChannelSet]:
    """Give each set its residual channel. Those left over stand for a feeder or a bus."""
    sets = list(sets)
    for belongs in (_follows, _named_alike, _only_candidate):
        for index, found in enumerate(sets):
            peers = [other for other in sets if other.quantity == found.quantity]
            for position in residuals if found.residual is None else ():
                label = labels[position]
                if label.quantity == found.quantity and belongs(position, found, peers, labels):
                    sets[index] = replace(found, residual=position)
                    residuals.remove(position)
                    break
    for quantity in ("current", "voltage"):
        peers = [found for found in sets if found.quantity == quantity]
        alone = [p for p in residuals if labels[p].quantity == quantity]
        if peers:
            alone = _other_feeders(alone, peers, labels) if quantity == "current" else []
        sets += [
            ChannelSet(quantity, labels[p].circuit, labels[p].declared_bay, residual=p)
            for p in alone
            if quantity == "voltage" or not _NOT_A_FEEDER.search(labels[p].name)
        ]
    return sorted(sets, key=lambda found: found.first)


def _follows(position: int, found: ChannelSet, _: list[ChannelSet], labels: list[Label]) -> bool:
    label = labels[position]
    if position != max(found.measured) + 1 or label.declared_bay not in ("", found.declared_bay):
        return False
    numbered_inputs = len({labels[member].circuit for member in found.measured}) > 1
    same_bay = label.declared_bay and labels[position + 1 :][:1] != [label]
    return bool(same_bay or numbered_inputs or label.circuit in ("", found.circuit))


def _named_alike(
    position: int, found: ChannelSet, peers: list[ChannelSet], labels: list[Label]
) -> bool:
    label = labels[position]
    same_bay = [p for p in peers if label.declared_bay and p.declared_bay == label.declared_bay]
    return (label.circuit.casefold(), label.declared_bay) == (
        found.circuit.casefold(),
        found.declared_bay,
    ) or (same_bay == [found] and not _FEEDER.search(label.circuit))


def _only_candidate(
    position: int, found: ChannelSet, peers: list[ChannelSet], labels: list[Label]
) -> bool:
    rivals = [label for label in labels if label.residual and label.quantity == found.quantity]
    plain = found.quantity == "voltage" or not _without_numbers(labels[position].circuit)
    return len(peers) == len(rivals) == 1 and plain


def _other_feeders(positions: list[int], peers: list[ChannelSet], labels: list[Label]) -> list[int]:
    """Beside three-phase bays, one more residual input is usually a second CT on one of them."""
    taken = {(found.circuit, found.declared_bay) for found in peers} | {("", "")}
    named = [p for p in positions if (labels[p].circuit, labels[p].declared_bay) not in taken]
    named = [p for p in named if not _NOT_A_FEEDER.search(labels[p].name)]
    return [
        p
        for p in named
        if len(named) > 1 or labels[p].declared_bay or _FEEDER.search(labels[p].name)
    ]


def _superfluous(
    found: ChannelSet, sets: list[ChannelSet], labels: list[Label], seen: Survey
) -> bool:
    """Whether a set is a spare input, a steady level, or another view of a better set."""
    peers = [p for p in sets if p.quantity == found.quantity and p is not found and p.phases]
    if not peers:
        return False
    if _SPARE.search(labels[found.first].name):
        return not (found.phases and rotation(seen.phasors[found.measured], size_ratio=3))
    largest = max(np.abs(seen.phasors[peer.measured]).max() for peer in peers)
    if found.phases and seen.direct[found.measured].min() > 0.1 * largest > 0:
        return True
    if found.between_lines:
        return any(peer.circuit == found.circuit and not peer.between_lines for peer in peers)
    # A relay that calls its inputs IA, IB and IC keeps IAX, IAT and the like for what it derives.
    plain = any(not peer.circuit and peer.clue <= Clue.SYMBOL for peer in peers)
    return plain and found.clue == Clue.GLUED and len(found.circuit) == 1

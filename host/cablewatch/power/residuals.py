"""Residual channels: each belongs to a three-phase set, or stands alone for a feeder or a bus."""

from collections import Counter
from dataclasses import replace

from cablewatch.power.names import Label, words
from cablewatch.power.sets import ChannelSet, without_numbers

_FEEDER = words(r"feeder|fdr|line|cable|bay|[fl](?=\d)", r"线|фидер")
# The current through the network's earthing looks like a faulted feeder's in every earth fault.
_NOT_A_FEEDER = words(
    r"nct|ref|ner|ngr|asc|coil|petersen|resistor|star ?point", r"中性点|间隙|阻尼|消弧|母线零序|дгр"
)


def add_residuals(sets: list[ChannelSet], labels: list[Label]) -> list[ChannelSet]:
    used = {position for found in sets for position in found.measured}
    completed: list[ChannelSet] = []
    for quantity in ("current", "voltage"):
        peers = [found for found in sets if found.quantity == quantity]
        spare = {
            position: label
            for position, label in enumerate(labels)
            if label.residual and label.quantity == quantity and position not in used
        }
        peers = _attach(peers, spare, labels)
        if quantity == "current":
            spare = _feeders(spare, peers)
        elif peers:
            spare = {}
        completed += peers
        completed += [
            ChannelSet(quantity, label.circuit, label.declared_bay, residual=position)
            for position, label in spare.items()
        ]
    return sorted(completed, key=lambda found: found.first)


def _attach(
    sets: list[ChannelSet], spare: dict[int, Label], labels: list[Label]
) -> list[ChannelSet]:
    """Give each set its residual channel, which leaves `spare`."""
    sets = list(sets)
    bays = Counter(found.declared_bay for found in sets)
    lone = len(sets) == len(spare) == 1

    def follows(position: int, found: ChannelSet) -> bool:
        label = spare[position]
        if position != max(found.measured) + 1 or label.declared_bay not in (
            "",
            found.declared_bay,
        ):
            return False
        numbered_inputs = len({labels[member].circuit for member in found.measured}) > 1
        return label.circuit in ("", found.circuit) or (numbered_inputs and not _is_feeder(label))

    def named_alike(position: int, found: ChannelSet) -> bool:
        label = spare[position]
        same_name = label.circuit.casefold() == found.circuit.casefold()
        return same_name and label.declared_bay == found.declared_bay

    def all_that_fits(position: int, found: ChannelSet) -> bool:
        label = spare[position]
        if label.declared_bay == found.declared_bay != "" and bays[found.declared_bay] == 1:
            return not _is_feeder(label) or lone
        return lone and (found.quantity == "voltage" or not without_numbers(label.circuit))

    for belongs in (follows, named_alike, all_that_fits):
        for index, found in enumerate(sets):
            fitting = (position for position in spare if belongs(position, found))
            if found.residual is None and (position := next(fitting, None)) is not None:
                sets[index] = replace(found, residual=position)
                del spare[position]
    return sets


def _is_feeder(label: Label) -> bool:
    """Whether a name says so: the F4 of "F4-IG" is only a relay's input."""
    return bool(_FEEDER.search(label.circuit)) and not label.name.startswith(f"{label.circuit}-")


def _feeders(spare: dict[int, Label], sets: list[ChannelSet]) -> dict[int, Label]:
    """The residual currents that are feeders of their own."""
    taken = {(found.circuit, found.declared_bay) for found in sets} | (
        {("", "")} if sets else set()
    )
    named = {
        position: label
        for position, label in spare.items()
        if (label.circuit, label.declared_bay) not in taken and not _NOT_A_FEEDER.search(label.name)
    }
    # Beside three-phase bays, one more residual input is usually a second CT on one of them.
    return {
        position: label
        for position, label in named.items()
        if not sets or len(named) > 1 or label.declared_bay or _is_feeder(label)
    }

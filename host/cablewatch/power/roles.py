"""Map a stream's channels to bays: by the site file, else by what they declare, else by name."""

from collections import Counter
from dataclasses import replace
from itertools import count
from typing import Any

import msgspec
import numpy as np

from cablewatch.core.errors import InputError
from cablewatch.core.signals import Channel, Floats, Stream
from cablewatch.core.site import BaySettings, Site
from cablewatch.power.bays import Bay, build_bay, find_channel
from cablewatch.power.buses import pair_voltages
from cablewatch.power.names import Label, label_channels
from cablewatch.power.opening import Survey, survey
from cablewatch.power.quantities import label_by_name_or_unit, settle_quantities
from cablewatch.power.residuals import add_residuals
from cablewatch.power.sets import ChannelSet, find_sets, worth_keeping
from cablewatch.power.units import parse_unit
from cablewatch.power.wiring import check_wiring, opening_phasors

_CHANNEL_KEYS = ("currents", "voltages", "line_voltages", "residual_current", "residual_voltage")
type _Plan = tuple[BaySettings, tuple[str, ...]]
"""A bay as a site file would give it, with notes on how it was found."""


def map_bays(stream: Stream, opening: Floats, site: Site) -> tuple[Bay, ...]:
    """The bays of a continuous stream, given its first few cycles in each channel's unit."""
    if stream.kind != "continuous":
        return ()
    bays, seen = [], survey(opening, stream.rate_hz)
    for settings, notes in _plans(stream, seen, site):
        try:
            bay = build_bay(settings, stream.channels, notes)
        except InputError as error:
            raise InputError(f"site file, bay {settings.name!r}: {error}") from error
        wiring = check_wiring(bay, opening_phasors(bay, seen))
        bays.append(replace(bay, notes=bay.notes + wiring.notes))
    return tuple(bays)


def bay_settings(stream: Stream, opening: Floats, site: Site) -> tuple[BaySettings, ...]:
    """The bays of a site file that would give the same signals as `map_bays`."""
    if stream.kind != "continuous":
        return ()
    uses = Counter(channel.name for channel in stream.channels)

    def by_name(ref: Any) -> Any:
        """A channel's name if that can only mean this channel; otherwise its number."""
        if isinstance(ref, tuple):
            return tuple(map(by_name, ref))
        if not isinstance(ref, int):
            return ref
        position, sign = find_channel(ref, stream.channels)
        name = stream.channels[position].name
        clear = name.strip() and uses[name] == 1 and (sign > 0 or not uses[f"-{name}"])
        return ref if not clear else name if sign > 0 else f"-{name}"

    return tuple(
        msgspec.structs.replace(bay, **{key: by_name(getattr(bay, key)) for key in _CHANNEL_KEYS})
        for bay, _ in _plans(stream, survey(opening, stream.rate_hz), site)
    )


def _plans(stream: Stream, seen: Survey, site: Site) -> list[_Plan]:
    listed = [bool(settings.channels) for settings in site.bay]
    found = [] if listed and all(listed) else _discover(stream.channels, seen)
    plans: dict[str, _Plan] = {}
    for settings in site.bay:
        if settings.channels:
            plans[settings.name] = (_with_line_voltages(settings), ())
        else:
            proposed, notes = _namesake(settings, found, only=len(site.bay) == 1)
            plans[proposed.name] = (msgspec.structs.replace(proposed, **_given(settings)), notes)
    return list(plans.values()) if any(listed) else [plans.get(p[0].name, p) for p in found]


def _with_line_voltages(settings: BaySettings) -> BaySettings:
    """Uab, Ubc and Uca are line voltages under whichever key they are listed."""
    labels = label_channels(tuple(Channel(str(ref)) for ref in settings.voltages))
    if labels and all(
        any(r.between_lines and (r.phase, r.sign) == (phase, 1) for r in label.readings)
        for phase, label in enumerate(labels)
    ):
        return msgspec.structs.replace(settings, voltages=(), line_voltages=settings.voltages)
    return settings


def _given(settings: BaySettings) -> dict[str, Any]:
    return {key: value for key, value in msgspec.structs.asdict(settings).items() if value}


def _namesake(settings: BaySettings, found: list[_Plan], only: bool) -> _Plan:
    """The bay meant by settings that list no channels."""
    for plan in found:
        if plan[0].name == settings.name or (only and len(found) == 1):
            return plan
    names = ", ".join(repr(plan[0].name) for plan in found) or "none"
    raise InputError(
        f"site file, bay {settings.name!r}: list its channels, or name it as one of the bays "
        f"found ({names})"
    )


def _discover(channels: tuple[Channel, ...], seen: Survey) -> list[_Plan]:
    to_base = np.array([parse_unit(channel.unit)[1] for channel in channels])
    primary = seen.phasors * to_base * [channel.primary_ratio for channel in channels]
    labels = label_by_name_or_unit(channels)
    sets = worth_keeping(add_residuals(find_sets(labels, seen, to_base), labels), labels, seen)
    sets = settle_quantities(sets, channels, seen, to_base)
    currents = [found for found in sets if found.quantity == "current"]
    voltages = [found for found in sets if found.quantity == "voltage"]
    pairs = pair_voltages(currents, voltages, primary)
    bays: list[tuple[list[ChannelSet], tuple[str, ...]]] = [
        ([current, voltage] if voltage else [current], notes)
        for current, (voltage, notes) in zip(currents, pairs, strict=True)
    ]
    used = {voltage for voltage, _ in pairs}
    bays += [([voltage], ()) for voltage in voltages if voltage not in used]
    names = _bay_names([members[0] for members, _ in bays], labels)
    return [
        (_settings(name, members), (*(n for m in members for n in m.notes), *notes))
        for name, (members, notes) in zip(names, bays, strict=True)
    ]


def _bay_names(leaders: list[ChannelSet], labels: list[Label]) -> list[str]:
    """A different name for each bay, from the set that leads it."""
    declared = Counter(leader.declared_bay for leader in leaders)
    names = []
    for leader in leaders:
        own = leader.declared_bay if declared[leader.declared_bay] == 1 else ""
        named = leader.circuit if leader.phases else labels[leader.first].name.strip()
        if len(leaders) == 1 and parse_unit(named)[0]:  # as in Ia_A and VA(kV)
            named = ""
        kind = "bus" if leader.quantity == "voltage" and len(leaders) > 1 else "feeder"
        name = own or named or leader.declared_bay or kind
        names.append(f"{kind} {name}" if name.isdecimal() else name)
    repeated = {name for name, uses in Counter(names).items() if uses > 1}
    taken = set(names)
    for index, name in enumerate(names):
        if name in repeated:
            names[index] = next(n for k in count(1) if (n := f"{name} {k}") not in taken)
            taken.add(names[index])
    return names


def _settings(name: str, members: list[ChannelSet]) -> BaySettings:
    fields: dict[str, Any] = {}
    for found in members:
        key = "line_voltages" if found.between_lines else f"{found.quantity}s"
        fields[key] = tuple(
            "" if position is None else sign * (position + 1)
            for position, sign in zip(found.phases, found.signs, strict=False)
        )
        if found.residual is not None:
            fields[f"residual_{found.quantity}"] = found.residual + 1
    return BaySettings(name, **fields)

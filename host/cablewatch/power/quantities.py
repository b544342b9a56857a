"""Currents labelled as voltages, and voltages as currents."""

from dataclasses import replace

import numpy as np

from cablewatch.core.signals import Channel, Floats
from cablewatch.power.names import Label, label_channels
from cablewatch.power.opening import Survey, rotation
from cablewatch.power.sets import ChannelSet
from cablewatch.power.units import parse_unit

# Phase voltages of VT secondaries and of low-voltage networks.
_USUAL_V = np.array([57.7, 63.5, 69.3, 100, 110, 120, 127, 220, 230, 240, 277, 347, 400])
_LEAST_MEDIUM_V = 1900.0  # 3.3 kV between lines
_MOST_LOAD_A = 5000.0
_LEAST_BARE_V = 20.0  # a smaller number with no unit may be in kilovolts or per unit


def label_by_name_or_unit(channels: tuple[Channel, ...]) -> list[Label]:
    """One wrong unit is a slip, so the name decides. Wrong both ways, the names were swapped."""
    labels = label_channels(channels)
    claims = {
        (label.quantity, parse_unit(channel.unit)[0])
        for label, channel in zip(labels, channels, strict=True)
    }
    if claims >= {("current", "voltage"), ("voltage", "current")}:
        return label_channels(channels, trust_units=True)
    return labels


def settle_quantities(
    sets: list[ChannelSet], channels: tuple[Channel, ...], seen: Survey, to_base: Floats
) -> list[ChannelSet]:
    """Swap a lone current and voltage if their waveforms demand it, and note what was overruled."""
    three_phase = {found.quantity: found for found in sets if len(found.measured) == 3}
    if len(sets) == len(three_phase) == 2:
        current, voltage = three_phase["current"], three_phase["voltage"]
        has_unit = parse_unit(channels[voltage.first].unit)[0] is not None
        if _swapped(current, voltage, seen, to_base, has_unit):
            note = (
                f"{_listed(current, channels)} behave as voltages and {_listed(voltage, channels)} "
                "as currents, so their labels are taken as swapped."
            )
            return [
                replace(voltage, quantity="current", notes=(note,)),
                replace(current, quantity="voltage"),
            ]
    return [replace(found, notes=found.notes + _conflict(found, channels)) for found in sets]


def _listed(found: ChannelSet, channels: tuple[Channel, ...]) -> str:
    return ", ".join(channels[position].name for position in found.measured or [found.first])


def _conflict(found: ChannelSet, channels: tuple[Channel, ...]) -> tuple[str, ...]:
    (named,) = label_channels((channels[found.first],))
    unit, listed = channels[found.first].unit, _listed(found, channels)
    if named.quantity != found.quantity:
        return (
            f"{listed}: named as {named.quantity} but in {unit}, so taken as {found.quantity}.",
        )
    if parse_unit(unit)[0] not in (found.quantity, None):
        key = "ct_ratio" if found.quantity == "current" else "vt_ratio"
        return (f"{listed}: {found.quantity} in {unit}. If a sensor's output, give its {key}.",)
    return ()


def _swapped(
    current: ChannelSet, voltage: ChannelSet, seen: Survey, to_base: Floats, has_unit: bool
) -> bool:
    """Whether the "currents" are a stiff supply, and the "voltages" a load that lags it.

    A three-phase fault also has large balanced currents and small voltages, but its currents lag,
    or lead by over 90° if the fault is behind the CT. A capacitor's lead by 90°.
    """
    amps, volts = (seen.phasors[s.measured] * to_base[s.measured] for s in (current, voltage))
    if voltage.between_lines or rotation(amps, 3, 1.05) * rotation(volts, 25, 2) <= 0:
        return False
    size_a, size_v = abs(amps).mean(), abs(volts).mean()
    lead_deg = np.angle((amps / volts).sum(), deg=True)
    if not (3 < lead_deg < 75 and size_a > 3 * size_v and (has_unit or size_v > _LEAST_BARE_V)):
        return False
    rough_a, rough_v = (
        seen.distortion[found.measured].mean() + np.ptp(abs(phasors)) / abs(phasors).mean()
        for found, phasors in ((current, amps), (voltage, volts))
    )
    if _usual(float(size_v)) and size_a < _MOST_LOAD_A:
        return bool(size_a > _LEAST_MEDIUM_V and rough_v > max(3 * rough_a, 0.08))
    like_volts = size_a > _LEAST_MEDIUM_V or _usual(float(size_a))
    return bool(rough_v >= 0.9 * rough_a - 0.002 and like_volts)


def _usual(size_v: float) -> bool:
    return bool(np.isclose(size_v, _USUAL_V, rtol=0.06).any())

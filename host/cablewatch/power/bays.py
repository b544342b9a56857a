"""A bay: the three-phase currents and voltages of one feeder, picked out of a stream's channels."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from cablewatch.core.errors import InputError
from cablewatch.core.signals import Channel, Floats
from cablewatch.core.site import BaySettings, ChannelRef, Ratio, ratio_value
from cablewatch.power.units import parse_unit

NO_AMPERES = "amperes unknown without a ct_ratio"


@dataclass(frozen=True, slots=True)
class Signal:
    """A quantity in primary amperes or volts: one scaled channel, or a sum of several."""

    name: str
    terms: tuple[tuple[int, float], ...]
    """Pairs of a channel's position in its stream and the weight of its value."""
    clip_limits: tuple[float, float] | None = None
    bare_volts: bool = False
    """Whether it is measured in volts, with no ratio given."""


@dataclass(frozen=True, slots=True)
class Bay:
    name: str
    currents: tuple[Signal, ...] = ()
    """Phases A, B and C, or none."""
    voltages: tuple[Signal, ...] = ()
    """Phases A, B and C, or none."""
    to_earth: bool = True
    """False when the voltages come from line-to-line channels and so lack their zero sequence."""
    residual_current: Signal | None = None
    residual_voltage: Signal | None = None
    notes: tuple[str, ...] = ()
    """What was wrong with the channels' names or wiring, and what was done about it."""

    @property
    def in_amperes(self) -> bool:
        """False for a probe's or a burden's voltage, which gives the currents' shape alone."""
        return not any(s and s.bare_volts for s in (*self.currents, self.residual_current))


def combine(signals: tuple[Signal, ...], values: Floats) -> Floats:
    """Work out `signals` from the values of a stream's channels."""
    combined = np.zeros((len(signals), values.shape[1]))
    add_signals(combined, signals, values)
    return combined


def add_signals(rows: Iterable[Floats], signals: tuple[Signal, ...], values: Floats) -> None:
    """Like `combine`, but adds each signal to a row that the caller has."""
    for row, signal in zip(rows, signals, strict=True):
        for channel, weight in signal.terms:
            row += values[channel] if weight == 1 else weight * values[channel]


def find_channel(ref: ChannelRef, channels: tuple[Channel, ...]) -> tuple[int, int]:
    """The position of the channel that a site file means, and -1 if it is to be reversed."""
    if isinstance(ref, int) and 1 <= abs(ref) <= len(channels):
        return abs(ref) - 1, 1 if ref > 0 else -1
    for name, sign, found in _spellings(ref, channels) if isinstance(ref, str) else ():
        if len(found) == 1:
            return found[0], sign
        if found:
            numbers = " or ".join(str(position + 1) for position in found)
            raise InputError(f"several channels are named {name!r}: give its number, {numbers}")
    names = ", ".join(repr(channel.name) for channel in channels)
    raise InputError(f"there is no channel {ref!r}; the channels are {names}")


def _spellings(ref: str, channels: tuple[Channel, ...]) -> Iterator[tuple[str, int, list[int]]]:
    """The channels that match exactly; then in any case and spacing, with or without the unit."""
    signed = [(ref, 1), (ref[1:], -1)] if ref.startswith("-") else [(ref, 1)]
    for name, sign in signed:
        yield name, sign, [k for k, channel in enumerate(channels) if channel.name == name]
    loose = [(_loosely(c.name), _loosely(f"{c.name}({c.unit})")) for c in channels]
    for name, sign in signed:
        yield name, sign, [k for k, forms in enumerate(loose) if _loosely(name) in forms]


def _loosely(name: str) -> str:
    return "".join(name.split()).casefold().replace("[", "(").replace("]", ")")


def build_bay(settings: BaySettings, channels: tuple[Channel, ...], notes: tuple[str, ...]) -> Bay:
    """The signals that a bay's settings describe."""
    uses = Counter(find_channel(ref, channels)[0] for ref in settings.channels)
    for position, count in uses.items():
        if count > 1:
            raise InputError(f"channel {channels[position].name!r} is listed {count} times")
    volts = settings.voltages or settings.line_voltages
    currents = _three_phases(settings.currents, channels, settings.ct_ratio)
    voltages = _three_phases(volts, channels, settings.vt_ratio)
    if "" in settings.currents:
        phase = "ABC"[settings.currents.index("")]
        notes += (f"Phase {phase} has no CT: it is worked out as if no current returned by earth.",)
    if settings.line_voltages:
        notes += ("The voltages are line-to-line, so they do not show the neutral's displacement.",)
        voltages = tuple(
            _weighted_sum(f"V{phase}", (voltages[k], 1 / 3), (voltages[k - 1], -1 / 3))
            for k, phase in enumerate("abc")
        )

    return Bay(
        settings.name,
        currents,
        voltages,
        not settings.line_voltages,
        _residual(
            settings.residual_current,
            channels,
            settings.currents,
            settings.ct_ratio,
            settings.residual_ct_ratio,
        ),
        _residual(
            settings.residual_voltage,
            channels,
            volts,
            settings.vt_ratio,
            settings.residual_vt_ratio,
        ),
        notes,
    )


def _residual(
    ref: ChannelRef | None,
    channels: tuple[Channel, ...],
    phases: tuple[ChannelRef, ...],
    phase_ratio: Ratio | None,
    own_ratio: Ratio | None,
) -> Signal | None:
    if not ref:
        return None
    # A channel to which the file gives another ratio than the phases has its own transformer.
    stated = {channels[find_channel(r, channels)[0]].primary_ratio for r in (ref, *phases) if r}
    return _signal(ref, channels, own_ratio or (phase_ratio if len(stated) == 1 else None))


def _signal(ref: ChannelRef, channels: tuple[Channel, ...], ratio: Ratio | None) -> Signal:
    position, sign = find_channel(ref, channels)
    channel = channels[position]
    measures, factor = parse_unit(channel.unit)
    weight = sign * factor * (channel.primary_ratio if ratio is None else ratio_value(ratio))
    bare = measures == "voltage" and ratio is None and channel.primary_ratio == 1
    limits = None
    if channel.clip_limits:
        low, high = sorted(weight * limit for limit in channel.clip_limits)
        limits = low, high
    return Signal(channel.name or f"channel {position + 1}", ((position, weight),), limits, bare)


def _three_phases(
    refs: tuple[ChannelRef, ...], channels: tuple[Channel, ...], ratio: Ratio | None
) -> tuple[Signal, ...]:
    """One that is not measured follows from the three adding up to nothing."""
    signals = [_signal(ref, channels, ratio) for ref in refs if ref != ""]
    if "" in refs:
        name = f"-({signals[0].name} + {signals[1].name})"
        signals.insert(refs.index(""), _weighted_sum(name, *((signal, -1) for signal in signals)))
    return tuple(signals)


def _weighted_sum(name: str, *parts: tuple[Signal, float]) -> Signal:
    weights: dict[int, float] = defaultdict(float)
    for signal, factor in parts:
        for position, weight in signal.terms:
            weights[position] += factor * weight
    return Signal(name, tuple(sorted(weights.items())))

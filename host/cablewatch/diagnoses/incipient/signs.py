"""The marks that any fault must leave. A network is sure of itself on anything, even on noise.

Every figure is a ratio, so none depends on a transformer's ratio or a divider's calibration.
"""

from dataclasses import dataclass

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.onsets.event import Event
from cablewatch.power.phasors import Phasors, cycle_mean, fit_phasors

_OVERCURRENT = 1.3
_FAULT_LEVEL = 2.0  # times the load, sustained for a quarter of a cycle
_FAULT_LEVEL_WITH_DIP = 0.8  # enough if the voltage dips too, as on a heavily loaded feeder
DIP = 0.1
_NEUTRAL_SWING = 0.05
_ASKEW = 0.2
_EARTH_SHARE = 0.3
_UNBALANCED = 0.25
_LEAST_MAINS_SHARE = 0.3
_STANDS_OUT = 2.0
_TURN = np.exp(2j * np.pi / 3 * np.arange(3))


@dataclass(frozen=True, slots=True)
class Signs:
    loaded: bool
    """Whether load current flowed before the event."""
    current_flows: bool
    """Whether the currents show mains, or anything above their noise."""
    voltage_present: bool
    overcurrent: bool
    """However brief."""
    fault_level: bool
    earth: bool
    """Whether the neutral moved, or current returned through earth."""
    askew: bool
    """Whether the voltages' angles show a neutral that was displaced before the event."""
    balanced: bool
    """Whether the three phases changed alike, as with a motor, a load or a power swing."""
    dip: float
    """The share that the lowest line voltage lost in its worst cycle."""


def find_signs(event: Event) -> Signs:
    cycles = _cycles(event)
    added = event.superimposed
    after, earlier = slice(event.onset, None), event.span(-3, -1.25)
    noise_a = np.abs(added[:3, earlier]).max(initial=0)
    stands_out = bool(np.abs(added[:3, after]).max() > _STANDS_OUT * noise_a)
    loaded, mains_later = _holds_mains(event.values[:3], cycles, event.period)
    live = event.has_voltages and any(_holds_mains(event.values[3:], cycles, event.period))
    flows = loaded or (stands_out and live) or (mains_later and not event.has_voltages)
    dip = _dip(event, cycles) if live else 0.0
    neutral_seen = live and event.to_earth
    # One spike in one current may be interference. If it went to earth, the neutral would show it.
    earth = flows and stands_out and _earth_current(event, sustained=neutral_seen)
    telling = added[:3] if stands_out or not live else added[3:] / event.voltage_scales
    return Signs(
        loaded=loaded,
        current_flows=flows,
        voltage_present=live,
        overcurrent=bool(np.abs(event.values[:3, after]).max() > _OVERCURRENT * event.load_a),
        fault_level=flows and (loaded or mains_later) and stands_out and _fault_level(event, dip),
        earth=earth or (neutral_seen and _neutral_moves(event)),
        askew=bool(neutral_seen and abs(np.exp(1j * np.angle(event.before[3:])).mean()) > _ASKEW),
        balanced=_balanced(telling, cycles, event.period),
        dip=dip,
    )


def smooth(values: Floats, event: Event) -> Floats:
    """Average over a quarter cycle, which leaves mains-frequency current but not the spikes."""
    length = min(round(event.period / 4), values.shape[1])
    return np.asarray(cycle_mean(values, length), dtype=np.float64)


def line_part(phases: Floats) -> Floats:
    return np.asarray(phases - phases.mean(axis=0))


def _cycles(event: Event) -> list[slice]:
    """The cycle before the onset, and each whole one after it."""
    length = round(event.period)
    starts = range(event.onset, event.values.shape[1] - length + 1, length)
    return [slice(k, k + length) for k in (max(event.onset - length - 2, 0), *starts)]


def _phasors(values: Floats, cycles: list[slice], period: float) -> Phasors:
    """Shaped (cycles, phases), each referred to the start of its cycle."""
    return fit_phasors(np.vstack([values[:, c] for c in cycles]), period).reshape(len(cycles), -1)


def _holds_mains(values: Floats, cycles: list[slice], period: float) -> tuple[bool, bool]:
    """In the cycle before the onset, and in the strongest cycle of all."""
    mains = np.square(np.abs(_phasors(values, cycles, period))).sum(axis=1)
    total = np.array([np.square(values[:, cycle]).mean(axis=1).sum() for cycle in cycles])
    holds = mains > _LEAST_MAINS_SHARE * total
    return bool(holds[0]), bool(holds[total.argmax()])


def _dip(event: Event, cycles: list[slice]) -> float:
    phasors = _phasors(event.values[3:] / event.voltage_scales, cycles, event.period)
    lines = np.abs(phasors - np.roll(phasors, 1, axis=1))
    return float(1 - (lines / np.maximum(lines[0], 1e-30)).min()) if lines[0].min() > 0.3 else 0.0


def _fault_level(event: Event, dip: float) -> bool:
    after = slice(event.onset, None)
    # The line part of a single-phase current is two thirds of it.
    added_a = 1.5 * np.abs(line_part(smooth(event.superimposed[:3, after], event))).max()
    rose = np.abs(smooth(event.values[:3, after], event)).max() > _OVERCURRENT * event.load_a
    return bool(
        rose and added_a > event.load_a * (_FAULT_LEVEL_WITH_DIP if dip > DIP else _FAULT_LEVEL)
    )


def _earth_current(event: Event, *, sustained: bool) -> bool:
    """By the change over an eighth of a cycle, which is blind to a CT's slow tail."""
    lag = max(round(event.period / 8), 1)
    added = event.superimposed[:3, max(event.onset - lag, 0) :]
    added = smooth(added, event) if sustained else added
    change = added[:, lag:] - added[:, :-lag]
    residual = np.abs(change.sum(axis=0)).max()
    return bool(
        residual
        > max(_EARTH_SHARE * np.abs(change).max(), (0.2 if sustained else 0.1) * event.load_a)
    )


def _neutral_moves(event: Event) -> bool:
    neutral = (event.superimposed[3:] / event.voltage_scales).mean(axis=0, keepdims=True)
    return bool(np.abs(smooth(neutral, event)).max() > _NEUTRAL_SWING)


def _balanced(added: Floats, cycles: list[slice], period: float) -> bool:
    """Judged in the last strong cycle, where any offset has had time to die away."""
    phasors = _phasors(added, cycles, period)
    sizes = np.abs(phasors).max(axis=1)
    strong = phasors[np.flatnonzero(sizes >= 0.5 * sizes.max())[-1]]
    sequences = np.abs([strong.sum(), strong @ _TURN, strong @ _TURN.conj()])
    return bool(sequences.sum() - sequences[1:].max() < _UNBALANCED * sequences[1:].max())

"""What an engineer would read off the record: phase, direction, size, duration, what came after."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.incipient.signs import DIP, Signs, find_signs, line_part, smooth
from cablewatch.onsets.event import Event, repeat_cycle
from cablewatch.onsets.sensors import clipped
from cablewatch.onsets.trigger import DISPLACED, neutral_shift
from cablewatch.onsets.watcher import EventWindow
from cablewatch.power.direction import Direction, energy_direction, power_flows_back
from cablewatch.power.phasors import Phasors

_ACTIVE_SHARE = 0.15
_STRIKE = 4.0
_UNDISTURBED, _RECOVERY = 0.025, 0.1  # motors draw a little more after a dip
type Ending = Literal["self", "protection", "unknown"]


@dataclass(frozen=True, slots=True)
class Measures:
    phase: str
    direction: Direction
    direction_as_wired: Direction
    """If the current transformers face the feeder, which power flowing back puts in doubt."""
    peak_a: float
    superimposed_peak_a: float
    clipped: bool
    cycles: float
    """From the onset to the end of the last current transient."""
    observed_cycles: float
    point_on_wave_deg: float | None
    signs: Signs
    strikes: int
    """Separate bursts of transient current."""
    earth_current: bool
    """Whether much of the superimposed current returned through earth."""
    load_change: tuple[float, float] | None
    """The least and greatest certain change among the phases' loads; None with no clear load."""
    neutral_shift: float | None
    """How far the neutral ends from its usual place, as a share of phase voltage."""
    neutral_steady: bool
    """Whether that shift has stopped dying away."""
    neutral_fades: bool
    """Whether the neutral is still displaced, but less so with every cycle."""
    neutral_kept: float
    """The smallest shift in any cycle after the second, over the largest; 0 if it came back."""
    load_undisturbed: bool
    """Whether the currents end as they began."""


def measure(event: Event, window: EventWindow) -> Measures:
    added = event.superimposed[:, event.onset :]
    currents = smooth(added[:3], event)
    voltages = added[3:] / event.voltage_scales if event.has_voltages else None
    earth_fault = voltages is not None and event.to_earth and _neutral_dominates(voltages, event)
    signs = find_signs(event)
    # A transformer's earthed star feeds another line's fault with three equal currents.
    telling = np.abs(line_part(currents)).max() > 0.3 * np.abs(currents).max()

    if voltages is not None and earth_fault:
        phases = [_earthed_phase(event, voltages)]
    elif voltages is not None and not (signs.fault_level and telling):
        phases = _largest(smooth(voltages, event))
    else:
        phases = _largest(added[:3])
    shifts = _neutral_shifts(event, window.usual_neutral)
    shift, least = (abs(shifts[0]), min(map(abs, shifts))) if shifts else (None, 0.0)
    cycles, strikes = _duration(event)
    as_wired = _direction(event, signs, earth_fault=earth_fault)
    # Export, or current transformers that face the bus. But a load feeds no fault behind it.
    doubtful = event.has_voltages and power_flows_back(event.before[:3], event.before[3:])
    doubtful &= not (as_wired == "forward" and signs.fault_level)
    return Measures(
        phase="".join("ABC"[k] for k in phases),
        direction="unknown" if doubtful else as_wired,
        direction_as_wired=as_wired,
        peak_a=float(np.abs(event.values[phases, event.onset :]).max()),
        superimposed_peak_a=float(np.abs(added[phases]).max()),
        clipped=clipped(window),
        cycles=cycles,
        observed_cycles=event.observed_cycles,
        point_on_wave_deg=_point_on_wave_deg(event, phases),
        signs=signs,
        strikes=strikes,
        earth_current=bool(np.abs(added[:3].sum(axis=0)).max() > 0.5 * np.abs(added[:3]).max()),
        load_change=_load_change(event, shift),
        neutral_shift=shift,
        neutral_steady=bool(shifts) and _stays(shifts, window.usual_neutral or 0),
        neutral_fades=(shift or 0) > DISPLACED / 2 and _fades(shifts),
        neutral_kept=least / max(map(abs, shifts)) if least > DISPLACED / 2 else 0.0,
        load_undisturbed=signs.loaded and _load_undisturbed(event),
    )


def _neutral_dominates(voltages: Floats, event: Event) -> bool:
    """An earth fault that moves the neutral but leaves the line voltages standing."""
    slow = smooth(voltages[:, : round(1.5 * event.period)], event)
    return bool(np.abs(slow.mean(axis=0)).max() > max(1.5 * np.abs(line_part(slow)).max(), 0.03))


def _largest(phases: Floats) -> list[int]:
    # The fourth power lets a brief fault current outweigh a lasting change of load.
    sizes = (np.square(np.square(phases)).sum(axis=1)) ** 0.25
    largest = [k for k in range(3) if sizes[k] >= 0.55 * sizes.max()]
    return [2, 0] if largest == [0, 2] else largest


def _earthed_phase(event: Event, voltages: Floats) -> int:
    """The phase whose voltage drives the neutral's first swing: C dv0/dt = -v_phase / R."""
    neutral = voltages.mean(axis=0)[: round(event.period / 2)]
    size = np.abs(neutral)
    swing = np.diff(neutral[: int(np.argmax(size >= 0.8 * size.max())) + 1], prepend=0.0)
    steady = event.steady[3:, event.onset : event.onset + swing.size] / event.voltage_scales
    return int(np.argmin(steady @ swing))


def _direction(event: Event, signs: Signs, *, earth_fault: bool) -> Direction:
    if not (signs.voltage_present and signs.current_flows and event.wiring.paired):
        return "unknown"
    currents, voltages = event.superimposed[:3], event.superimposed[3:] / event.voltage_scales
    if earth_fault:
        currents, voltages = currents.sum(axis=0)[None], voltages.mean(axis=0)[None]
    # A fault may begin gently, so its first half cycle counts from when the current has grown.
    size = np.abs(currents[:, event.onset :]).max(axis=0)
    delay = np.argmax(size >= 0.2 * size.max()) / event.period * signs.fault_level
    first, earlier = event.span(0, delay + 0.5), currents[:, event.span(-3, -1.25)]
    if earlier.size and np.abs(currents[:, first]).max() < 2 * np.abs(earlier).max():
        # Too little current to stand out. A short circuit in front would have drawn plenty.
        behind = signs.dip > DIP and not (earth_fault or signs.fault_level)
        return "reverse" if behind else "unknown"
    return energy_direction(currents[:, first], voltages[:, first])


def _duration(event: Event) -> tuple[float, int]:
    """Cycles until the currents follow the steady state before or after, and strikes until then.

    It goes by the change over an eighth of a cycle, which a CT's slow tail does not show.
    """
    currents, lag = event.values[:3], max(round(event.period / 8), 1)
    after = repeat_cycle(currents, currents.shape[1] - 2 - event.period, event.period)
    added = event.superimposed[:3]
    before, late = (np.abs(x[:, lag:] - x[:, :-lag]).max(axis=0) for x in (added, currents - after))
    noise = before[: max(event.onset - 2 * lag, 1)].max()
    peak = np.abs(smooth(added, event)).max()
    threshold = max(_ACTIVE_SHARE * max(peak, np.abs(added).max() / 2), 2 * noise)
    active = np.flatnonzero(np.minimum(before, late) > threshold)
    end = active[-1] + 0.2 * lag + 1 if active.size else 0
    # A ringing neutral drives a steady current too, but only a strike stands out from the rest.
    change = np.minimum(before, late)
    sharp = active[change[active] > _STRIKE * np.median(change[event.onset :])]
    pauses = np.count_nonzero(np.diff(sharp) > event.period / 4)
    return float(max(end - event.onset, 1) / event.period), 1 + int(pauses)


def _point_on_wave_deg(event: Event, phases: list[int]) -> float | None:
    """The angle of the voltage across the fault: 0 at its rising zero, 90 at its positive peak."""
    if not event.has_voltages:
        return None
    unit = event.before[3:] / event.voltage_scales[:, 0]
    voltage = unit[phases[0]] - (unit[phases[1]] if len(phases) == 2 else 0)
    if abs(voltage) < 0.1:
        return None
    return float(
        (np.angle(voltage, deg=True) + 90 + 360 * (event.onset - 0.5) / event.period) % 360
    )


def _line_sizes(phasors: Phasors) -> Floats:
    """Without the zero sequence, which follows the neutral's ringing rather than the load."""
    return np.asarray(np.abs(phasors - phasors.mean()))


def _load_change(event: Event, shift: float | None) -> tuple[float, float] | None:
    reference = event.steady[:3, : round(event.period)]
    if np.square(np.abs(event.before[:3])).sum() <= 0.5 * reference.var(axis=1).sum():
        return None
    late = event.late_phasors()
    before, last, earlier = (
        _line_sizes(p[:3]) for p in (event.before, late, event.late_phasors(0.5))
    )
    change = (last - before) / before.max()
    doubt = 2 * np.abs(last - earlier) / before.max()
    pole_open = (abs(late[:3]) < 0.3 * abs(event.before[:3])).any() and change.max() < 0.2
    if event.has_voltages and not pole_open:
        # A fault that is still there changes the currents too: by its dip, and by its own current.
        scales = event.voltage_scales[:, 0] / np.sqrt(2)
        sag = _line_sizes(event.before[3:] / scales) - _line_sizes(late[3:] / scales)
        doubt += 1.5 * max(sag.max(), 0) * (change < 0)
        if (shift or 0) > DISPLACED / 2:
            doubt += abs(abs(late[:3].sum()) - abs(event.before[:3].sum())) / before.max()
    change = np.sign(change) * np.maximum(np.abs(change) - doubt, 0)
    return float(change.min()), float(change.max())


def _load_undisturbed(event: Event) -> bool:
    before, late = _line_sizes(event.before[:3]), _line_sizes(event.late_phasors()[:3])
    change = (late - before) / before.max()
    return bool(change.min() > -_UNDISTURBED and change.max() < _RECOVERY)


def _neutral_shifts(event: Event, usual: complex | None) -> list[complex]:
    """From the last cycle back to the third, or none if the voltages cannot show them."""
    if not event.to_earth or usual is None or event.observed_cycles < 5:
        return []
    # The trigger's usual neutral is of the channels as wired, so these must be too.
    signs = np.array(event.wiring.signs[3:])
    cycles_back = range(max(int(event.observed_cycles) - 2, 4))
    voltages = [event.late_phasors(cycles)[3:] * signs for cycles in cycles_back]
    if abs(voltages[0][0] - voltages[0][1]) < 0.5 * abs(event.before[3] - event.before[4]):
        return []
    return [neutral_shift(*phases) - usual for phases in voltages]


def _fades(shifts: list[complex]) -> bool:
    sizes = np.abs(shifts[:5])
    return bool((sizes[:-1] < 0.98 * sizes[1:]).all())


def _stays(shifts: list[complex], usual: complex) -> bool:
    return abs(shifts[0]) > 0.95 * abs(shifts[3]) and abs(shifts[0] + usual) > abs(usual)

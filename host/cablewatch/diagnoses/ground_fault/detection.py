"""Whether an event is a ground fault: the neutral moves, and the line voltages stay."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.ground_fault.buses import sequences
from cablewatch.diagnoses.ground_fault.event import CYCLE, LEAD, Event, cycle_phasors
from cablewatch.diagnoses.ground_fault.trigger import DISPLACED, LIVE_V

_DOMINANT = 2.5  # zero over negative sequence; up to about 3 a network is effectively earthed
_LEAST_SHIFT = 1e-3
_CLEAR_OF_NOISE = 5.0
_RISE = 2.0
_POLE_SCATTER = 0.5  # the most that a breaker's poles, moving one by one, displace the neutral
_VOLTAGE_STEP, _LOAD_STEP = 0.003, 0.2
_SAGGED = 0.9  # a fault on one phase that draws a heavy current takes no other this low
_STRIKE_SHARE = 0.3
_LEAST_JOLT = 0.1  # of the neutral's peak: a coil that rings at 35 Hz makes 0.08


class Kind(Enum):
    NOTHING = auto()
    FAULT = auto()
    FAINT = auto()
    """Too small a shift to prove a fault by itself."""
    SHORT_CIRCUIT = auto()
    """Or a failed voltage transformer: the line voltages moved as much as the neutral."""
    UNREFERENCED = auto()
    """A large U0 from the start, with no sound phase voltages to measure it by."""


@dataclass(frozen=True, slots=True)
class Shift:
    """How the neutral moved. Sizes are the peak of a sine with the same RMS over a cycle."""

    added_v: Floats
    """In each cycle."""
    before_v: float
    highest_v: float
    last_v: float
    strikes: Floats
    """When it was jolted, in cycles from the onset."""

    @property
    def steady(self) -> bool:
        """Whether what the event added has stopped dying away."""
        return bool(self.added_v[-1] > max(0.97 * self.added_v[-3:][0], 0.5 * self.added_v.max()))

    @property
    def level(self) -> bool:
        """Whether it was one unchanging wave throughout."""
        return bool(self.added_v.min() > 0.85 * self.added_v.max()) and not self.strikes.size

    @property
    def restruck(self) -> bool:
        """Again and again, and later than a breaker's last pole could have moved."""
        return len(self.strikes) > 2 and bool(self.strikes[-1] > 1.25)


def measure_shift(event: Event) -> Shift:
    total = _sizes(event.neutral + event.standing)
    added = np.sqrt(np.maximum(_sizes(event.neutral) ** 2 - 2 * event.noise[0] ** 2, 0))
    before_v = _sizes(event.standing)[0] if event.fresh else total[0]
    return Shift(added, float(before_v), float(total.max()), float(total[-1]), _strikes(event))


def classify(event: Event, shift: Shift) -> Kind:
    phasor_noise_v = event.noise[0] * np.sqrt(4 / CYCLE)
    phasor_v = np.abs(cycle_phasors(event.neutral)).max()
    visible = event.fresh and phasor_v > _CLEAR_OF_NOISE * phasor_noise_v
    if event.lines is None:
        if not event.fresh:
            return Kind.UNREFERENCED if shift.highest_v > LIVE_V else Kind.NOTHING
        # A converter's offset hides a small rise in the RMS, but not in the phasor.
        standing_v = abs(cycle_phasors(event.standing)[0])
        rose = shift.highest_v > _RISE * shift.before_v or phasor_v > _RISE * standing_v > 0
        return Kind.FAULT if visible and rose else Kind.NOTHING
    kind = _by_line_voltages(event, shift, phasor_noise_v)
    if kind == Kind.FAULT and event.uneven_dividers and not event.fresh and shift.level:
        return Kind.UNREFERENCED
    return Kind.NOTHING if kind == Kind.FAINT and not visible else kind


def _sizes(values: Floats) -> Floats:
    cycles = values[..., : values.shape[-1] // CYCLE * CYCLE].reshape(*values.shape[:-1], -1, CYCLE)
    return np.asarray(np.sqrt(2 * np.square(cycles).mean(axis=-1)))


def _strikes(event: Event) -> Floats:
    """A sine near the mains frequency follows from its own past. What does not is a jolt."""
    lag, neutral = LEAD // 2, event.neutral
    following = 2 * np.cos(2 * np.pi * lag / CYCLE) * neutral[lag:-lag] - neutral[: -2 * lag]
    jolts = np.abs(neutral[2 * lag :] - following)
    least = max(_STRIKE_SHARE * jolts.max(), _LEAST_JOLT * np.abs(neutral).max())
    jolted = np.flatnonzero(jolts > max(least, 12 * event.noise[0]))
    return np.asarray(jolted[np.diff(jolted, prepend=-CYCLE) > CYCLE // 4] / CYCLE)


def _by_line_voltages(event: Event, shift: Shift, noise_v: float) -> Kind:
    lines, peak_v, voltages = event.lines, event.phase_peak_v, event.phase_voltages
    assert lines is not None
    assert voltages is not None
    assert peak_v
    turning = sequences(cycle_phasors(lines))
    order = np.argsort(-np.abs(turning).sum(axis=1))
    positive, negative = np.abs(turning[order[0]]), turning[order[1]]
    supplied = (positive > np.maximum(0.5 * peak_v, 4 * np.abs(negative))).any()
    positive_before = positive[0]
    if event.fresh and event.lines_before is not None:
        before = sequences(event.lines_before)[order]
        positive_before = abs(before[0])
        supplied |= positive_before > max(0.5 * peak_v, 4 * abs(before[1]))
        negative = negative - before[1]
    if not supplied:
        return Kind.NOTHING  # noise, or pick-up on a dead conductor
    negative, step, sizes = np.abs(negative), np.abs(positive - positive_before), _sizes(voltages)
    one_phase = (np.sort(sizes, axis=0)[1] > _SAGGED * peak_v) | (negative < 0.08 * peak_v)
    displaced_v, added_v = DISPLACED * peak_v, shift.added_v

    was_displaced = event.fresh and shift.before_v > displaced_v and not event.uneven_dividers
    if was_displaced and shift.highest_v < 1.2 * shift.before_v:
        return Kind.NOTHING  # a fault's end
    left_v = max(displaced_v, _DOMINANT * negative[-1])
    if shift.steady and added_v[-1] > left_v and one_phase[-1] and positive[-1] > 0.75 * peak_v:
        return Kind.FAULT  # however it began
    # A fault may grow into a short circuit, or be tripped, so otherwise its beginning counts.
    begun_v = min(0.5 * added_v.max(), displaced_v) if event.fresh else added_v.max()
    cycle = int(np.argmax(added_v >= begun_v))
    following = min(cycle + 1, len(added_v) - 1)
    line_v = max(negative[cycle], step[cycle] / 2) - 2 * noise_v
    if added_v[cycle] < _DOMINANT * line_v or not one_phase[cycle]:
        live = event.fresh and min(positive_before, positive[following]) > 0.3 * peak_v
        collapsed = min(added_v.max(), negative[cycle]) > displaced_v / 3
        return Kind.SHORT_CIRCUIT if live and collapsed else Kind.NOTHING
    if positive[following] < 0.5 * peak_v and positive[-1] < 0.3 * peak_v:
        return Kind.NOTHING  # a breaker opened pole by pole: no earth-fault relay trips so soon
    stepped = step[following] > max(_VOLTAGE_STEP * peak_v, 3 * negative[following])
    switched = stepped or _load_stepped(event, following)
    if switched and added_v.max() < _POLE_SCATTER * peak_v and not shift.restruck:
        return Kind.NOTHING
    if added_v.max() > displaced_v or shift.highest_v > max(displaced_v, 1.5 * shift.before_v):
        return Kind.FAULT
    return Kind.FAINT if added_v.max() > _LEAST_SHIFT * peak_v else Kind.NOTHING


def _load_stepped(event: Event, cycle: int) -> bool:
    """A balanced change in a feeder's currents, which no fault on one phase makes."""
    for feeder, added in event.phase_currents.items():
        low, high = np.sort(np.abs(sequences(cycle_phasors(added)[:, cycle])))
        if high > max(4 * low, _LOAD_STEP * event.loads_a[feeder], event.noise[feeder + 1]):
            return True
    return False

"""A window's signals in one fixed form, beside the healthy state that they are compared with."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.onsets.event import Event, make_event
from cablewatch.onsets.watcher import EventWindow
from cablewatch.power.phasors import Phasors
from cablewatch.power.sequences import NEGATIVE, POSITIVE, balanced, to_sequences

CURRENTS, VOLTAGES = slice(0, 3), slice(3, 6)
_EARLY_CYCLES = 1.35  # an onset this soon may have been found late, for want of a cycle before it
_LEAST_CLEAN_CYCLES = 0.4
_UNBALANCED = 0.08  # negative over positive sequence, in the voltages before an event
_MAINS_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Scene:
    """Rows are Ia, Ib, Ic, Va, Vb and Vc in the order in which they turn; zero if not measured."""

    values: Floats
    steady: Floats
    """The healthy state, continued through the window."""
    before: Phasors
    """Its fundamentals, referred to the first sample."""
    onset: int
    period: float
    letters: str
    """The recorded phase of each row."""
    has_currents: bool
    has_voltages: bool
    """False too if they were not healthy before the event, and so cannot be compared."""
    to_earth: bool
    loaded: bool
    """Whether the currents before the event were more than noise."""
    noise_a: float
    gains: Floats
    """What evens out the voltage dividers, as a column."""
    swing: float
    """The share by which the voltages were already rising or falling before the onset."""
    began_earlier: bool = False
    """The window opens during a fault, so the healthy state is a guess."""
    dead_current: bool = False
    """One CT reads nothing throughout, and there are no voltages to go by instead."""
    notes: tuple[str, ...] = ()

    @cached_property
    def load_a(self) -> float:
        """RMS. Without a load, what stands well clear of the noise takes its place."""
        return max(float(np.abs(self.before[CURRENTS]).max()), 4 * self.noise_a, 1e-12)

    @cached_property
    def phase_v(self) -> float:
        """RMS, from the line voltages."""
        voltages = self.before[VOLTAGES] * self.gains[:, 0]
        return max(abs(complex(to_sequences(voltages)[POSITIVE])), 1e-12)


def make_scene(window: EventWindow) -> Scene:
    event = make_event(_with_a_clean_cycle(window))
    return scene_of(event, has_currents=bool(window.layout.currents))


def scene_of(event: Event, *, has_currents: bool) -> Scene:
    values, steady, before = (_six_rows(x) for x in (event.values, event.steady, event.before))
    cycle = steady[:, : round(event.period)]
    mains = np.square(np.abs(before)).reshape(2, 3).sum(axis=1)
    loaded, live = mains > _MAINS_SHARE * cycle.var(axis=1).reshape(2, 3).sum(axis=1)
    length = cycle.shape[1]
    first_v, steady_v, last_v = map(_line_size, (values[:, :length], cycle, values[:, -length:]))
    # A line that is being energised has only stray voltage before.
    live &= steady_v > 0.1 * np.sqrt(length) * np.abs(values[VOLTAGES]).max()
    revived = last_v > 1.25 * steady_v
    turning = np.abs(to_sequences(before[VOLTAGES if live and event.wiring.paired else CURRENTS]))
    backward = (live or loaded) and turning[NEGATIVE] > 1.5 * turning[POSITIVE]
    rows = [0, 2, 1, 3, 5, 4] if backward else slice(None)
    scene = Scene(
        values[rows],
        steady[rows],
        before[rows],
        event.onset,
        float(event.period),
        "ACB" if backward else "ABC",
        has_currents,
        has_voltages=bool(live) and event.wiring.paired,
        to_earth=event.to_earth,
        loaded=bool(loaded),
        noise_a=0.0 if loaded else float(cycle[CURRENTS].std(axis=1).max()),
        gains=_divider_gains(before[rows][VOLTAGES]) if live else np.ones((3, 1)),
        swing=abs(first_v / steady_v - 1) if live else 0.0,
        notes=event.wiring.notes,
    )
    scene = _if_uneven(scene) if scene.has_voltages else scene
    if revived and not scene.began_earlier:
        scene = replace(scene, has_voltages=False)
    sizes = values[CURRENTS].std(axis=1)
    if not (np.array(event.wiring.dead[CURRENTS]) & (sizes < 0.05 * scene.load_a)).any():
        return scene
    if not scene.has_voltages:
        return replace(scene, dead_current=True)
    kept = np.repeat([0.0, 1.0], 3)  # two currents mislead more than none
    values, steady = scene.values * kept[:, None], scene.steady * kept[:, None]
    before = scene.before * kept
    return replace(
        scene, values=values, steady=steady, before=before, has_currents=False, loaded=False
    )


def _six_rows(rows: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(rows if len(rows) == 6 else np.concatenate([rows, np.zeros_like(rows)]))


def _line_size(cycle: Floats) -> float:
    voltages = cycle[VOLTAGES]
    return float(np.linalg.norm(voltages - voltages.mean(axis=0)))


def _sinusoids(phasors: Phasors, period: float, samples: Floats) -> Floats:
    return np.asarray(np.sqrt(2) * np.outer(phasors, np.exp(2j * np.pi / period * samples)).real)


def _with_a_clean_cycle(window: EventWindow) -> EventWindow:
    """Where a record has under a cycle before its event, extend that stretch backwards."""
    period, values = window.period, window.values
    if window.onset > _EARLY_CYCLES * period + 3:
        return window
    clean = int(np.ceil(_LEAST_CLEAN_CYCLES * period))
    angle = 2 * np.pi / period * np.arange(min(round(1.5 * period), values.shape[1]))
    basis = np.stack([np.cos(angle), -np.sin(angle)])
    opening = values[:, : angle.size]
    fitted = np.linalg.lstsq(basis[:, :clean].T, opening[:, :clean].T)[0].T
    misses = np.abs(opening - fitted @ basis).reshape(-1, 3, angle.size).max(axis=1)
    sizes = np.hypot(*fitted.T).reshape(-1, 3).max(axis=1)
    limits = np.maximum(0.15 * sizes, 4 * misses[:, :clean].max(axis=1))
    departures = np.flatnonzero((misses > limits[:, None]).any(axis=0))
    if not departures.size or departures[0] >= window.onset:
        return window
    onset, added = int(departures[0]), round(2 * period)
    stop = max(onset - round(period / 12), clean)
    fitted = np.linalg.lstsq(basis[:, :stop].T, opening[:, :stop].T)[0].T
    earlier = _sinusoids(fitted @ [1, 1j] / np.sqrt(2), period, np.arange(-added, 0.0))
    return replace(window, values=np.hstack([earlier, values]), onset=onset + added)


def _divider_gains(voltages: Phasors) -> Floats:
    """Sizes that differ at even angles are the dividers' doing; a fault moves the angles too."""
    sizes = np.abs(voltages)
    errors = np.abs(np.angle(voltages * np.conj(balanced(to_sequences(voltages)[POSITIVE]))))
    even = errors.max() < np.radians(4.0) and sizes.min() > 0.75 * sizes.max()
    return np.asarray(sizes.mean() / sizes if even else np.ones(3))[:, None]


def _if_uneven(scene: Scene) -> Scene:
    """Uneven voltages before the onset mean a fault already there, an open pole, or a bad VT."""
    _, positive, negative = to_sequences(scene.before[VOLTAGES] * scene.gains[:, 0])
    if abs(negative) < _UNBALANCED * abs(positive):
        return scene
    currents = np.abs(scene.before[CURRENTS])
    lowest = np.abs(scene.before[VOLTAGES] - scene.before[VOLTAGES].mean()).argmin()
    if not (scene.loaded and currents[lowest] > max(2 * currents.min(), 0.6 * currents.max())):
        return replace(scene, has_voltages=False)
    # An unbalanced fault takes as much from the positive sequence as it gives to the negative.
    sound = int(currents.argmin())
    load = balanced(scene.before[sound] * np.conj(balanced(1.0)[sound]))
    before = np.concatenate([load, balanced(positive * (1 + abs(negative / positive)))])
    steady = _sinusoids(before, scene.period, np.arange(float(scene.values.shape[1])))
    return replace(scene, before=before, steady=steady, onset=0, began_earlier=True, notes=())

"""The network's input: how each feeder's current relates to the neutral and to the other feeders.

A healthy feeder is a capacitor: its residual current follows dU0/dt. The faulted one carries all
the others' current and the neutral's, the other way. Each of several views, a band of frequencies
over a span of time, measures that. Every feature is a ratio, so units and CT ratios do not count.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.ground_fault.event import CYCLE, LEAD, Event

CONTRACT = "ground-fault-1"
SLOTS = 12
"""The network compares this many feeders. On a larger bus, the least suspect are left out."""
_CYCLES = 6
_LENGTH = (_CYCLES + 2) * CYCLE
_TINY = 1e-30


@dataclass(frozen=True, slots=True)
class View:
    name: str
    harmonics: tuple[float, float]
    cycles: tuple[float, float] = (-1.0, _CYCLES)
    at_strike: bool = False
    """Whether `cycles` count from the strongest strike, and not from the onset."""


VIEWS = (
    View("first swing", (0, 32), (-1.0, 0.25)),
    View("transients", (2.5, 9)),
    View("first cycle", (0, 4), (-1.0, 1.0)),
    View("whole fault", (0, 4)),
    View("mains frequency", (0.7, 1.4), (1.0, _CYCLES)),
    View("slow decay", (0, 0.4)),
    View("strongest strike", (2, 14), (-0.125, 0.125), at_strike=True),
)
MEASURES = (
    "likeness to a capacitor's current",
    "active power taken from the bus",
    "likeness to the other feeders' current",
    "share of all feeders' current",
    "size against the other feeders together",
    "share of the current that no capacitor explains",
    "size above the noise",
)
_DRIVEN = (2, 3)
_OF_THE_BUS = (
    "number of feeders",
    "onset seen",
    "cycles observed",
    "samples in a cycle",
    "phase voltages measured",
    "steepness of the neutral's first swing",
)
NAMES = (
    *(f"{view.name}: {measure}" for view in VIEWS for measure in MEASURES),
    *(f"{VIEWS[k].name}: current driven by the faulted phase's voltage" for k in _DRIVEN),
    *_OF_THE_BUS,
    "feeder present",
)
OF_THE_FEEDER = len(NAMES) - len(_OF_THE_BUS) - 1


def feeder_features(event: Event, phase: int | None) -> Floats:
    """One row for each feeder, in the order of `NAMES`."""
    grams = _inner_products(event, phase)
    own = np.einsum("vkk->vk", grams)
    sizes = np.sqrt(own[:, 3:])
    slope, neutral, drive = (np.sqrt(own[:, k : k + 1]) for k in range(3))
    capacitive = grams[:, 0, 3:] / (slope * sizes + _TINY)

    # Each other feeder counts with the sign that makes it a capacitor, so a reversed CT adds up.
    signs = np.where(capacitive[:4].sum(axis=0) < 0, -1.0, 1.0)
    others = signs * (1 - np.eye(len(signs)))
    currents = grams[:, 3:, 3:]
    others_size = np.sqrt(np.abs(np.einsum("ki,vij,kj->vk", others, currents, others)))
    misfit = sizes * np.sqrt(np.maximum(1 - capacitive**2, 0))
    measures = (
        capacitive,
        _beyond_capacitance(grams, 1) / (neutral * sizes + _TINY),
        np.einsum("vkj,kj->vk", currents, others) / (sizes * others_size + _TINY),
        np.sqrt(sizes / (sizes.sum(axis=1, keepdims=True) + _TINY)),
        np.tanh(np.log((sizes + _TINY) / (others_size + _TINY))),
        misfit**2 / (np.square(misfit).sum(axis=1, keepdims=True) + _TINY),
        np.log10(np.clip(sizes / (event.noise[1:] * np.sqrt(CYCLE)), 0.03, 100)) / 2,
    )
    driven = _beyond_capacitance(grams, 2) / (drive * sizes + _TINY)
    by_view = np.stack(measures, axis=1).reshape(-1, len(signs))
    shared = np.repeat(_bus_features(event)[:, None], len(signs), axis=1)
    return np.vstack([by_view, driven[list(_DRIVEN)], shared]).T


def network_input(rows: Floats) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """The table of `SLOTS` rows, and the feeder in each of those that are in use."""
    shares = [k for k, name in enumerate(NAMES) if "share of" in name]
    chosen = np.sort(np.argsort(-rows[:, shares].max(axis=1))[:SLOTS])
    table = np.zeros((SLOTS, len(NAMES)), np.float32)
    table[: len(chosen)] = rows[chosen]
    return table, chosen


def _beyond_capacitance(grams: Floats, row: int) -> Floats:
    """The currents' products with the part of a voltage that is unlike the neutral's slope."""
    overlap = grams[:, row, :1] / (grams[:, 0, :1] + _TINY)
    return np.asarray(grams[:, row, 3:] - overlap * grams[:, 0, 3:])


def _inner_products(event: Event, phase: int | None) -> Floats:
    """For each view, of the neutral's slope, the neutral, the faulted phase, and the currents."""
    voltages = event.phase_voltages
    drive = 0 * event.neutral if phase is None or voltages is None else voltages[phase]
    drive = drive * (np.arange(len(drive)) >= LEAD)
    signals = np.vstack([event.slope, event.neutral, drive, event.currents])
    signals = signals[:, : LEAD + _CYCLES * CYCLE].copy()
    # The same fade on every row keeps them in proportion, and keeps the ends from ringing.
    fade = np.sin(np.linspace(0, np.pi / 2, CYCLE // 2)) ** 2
    signals[:, -len(fade) :] *= fade[::-1]
    if not event.fresh:
        signals[:, : len(fade)] *= fade
    filtered = np.fft.irfft(np.fft.rfft(signals, _LENGTH) * _passbands()[:, None], _LENGTH)
    strike = int(np.square(filtered[-1, 3:, : signals.shape[1]]).sum(axis=0).argmax())
    grams = []
    for view, rows in zip(VIEWS, filtered, strict=True):
        start, stop = (round(c * CYCLE) + (strike if view.at_strike else LEAD) for c in view.cycles)
        part = rows[:, max(start, 0) : stop]
        grams.append(part @ part.T)
    return np.array(grams)


@lru_cache
def _passbands() -> Floats:
    harmonics = np.fft.rfftfreq(_LENGTH, 1 / CYCLE) + 1e-6
    low, high = np.array([view.harmonics for view in VIEWS]).T[..., None]
    return np.asarray(1 / (1 + (low / harmonics) ** 6) / (1 + (harmonics / high) ** 6))


def _bus_features(event: Event) -> Floats:
    size = np.abs(event.neutral[: LEAD + _CYCLES * CYCLE])
    return np.array(
        [
            1 / len(event.currents),
            event.fresh,
            min(event.cycles / _CYCLES, 1),
            min(event.samples_per_cycle / CYCLE, 1),
            event.lines is not None,
            size[: 2 * LEAD].max() / (size.max() + _TINY),
            1,
        ]
    )

"""The network's input: how each feeder's current relates to the neutral and to the other feeders.

A healthy feeder is a capacitor: its residual current follows dU0/dt. The faulted one carries all
the others' current and the neutral's, the other way. Each view measures that. Every feature is a
ratio, so units and CT ratios do not count.
"""

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.ground_fault import fine
from cablewatch.diagnoses.ground_fault.event import CYCLE, LEAD, Event
from cablewatch.diagnoses.ground_fault.views import (
    CYCLES,
    DRIVE,
    FIRST,
    NEUTRAL,
    SLOPE,
    TINY,
    VIEWS,
    WHOLE,
    inner_products,
)

CONTRACT = "ground-fault-2"
SLOTS = 12
"""The network compares this many feeders. On a larger bus, the least suspect are left out."""
MEASURES = (
    "likeness to a capacitor's current",
    "active power taken from the bus",
    "likeness to the other feeders' current",
    "share of all feeders' current",
    "size against the other feeders together",
    "share of the current that no capacitor explains",
    "size above the noise",
)
_DRIVEN = [FIRST, WHOLE]
_OF_THE_BUS = (
    "number of feeders",
    "onset seen",
    "cycles observed",
    "samples in a cycle",
    "phase voltages measured",
    "steepness of the neutral's first swing",
)
_COARSE = (
    *(f"{view.name}: {measure}" for view in VIEWS for measure in MEASURES),
    *(f"{VIEWS[k].name}: current driven by the faulted phase's voltage" for k in _DRIVEN),
)
_PRESENT = "feeder present"
NAMES = (*_COARSE, *fine.NAMES, *fine.OF_THE_NEUTRAL, *_OF_THE_BUS, _PRESENT)
OF_THE_FEEDER = len(_COARSE) + len(fine.NAMES)
FIRST_CONTRACT, FIRST_NAMES = "ground-fault-1", (*_COARSE, *_OF_THE_BUS, _PRESENT)
"""What models from before the fine features take."""
_SHARES = [k for k, name in enumerate(_COARSE) if "share of" in name]


def feeder_features(event: Event, phase: int | None) -> Floats:
    """One row for each feeder, in the order of `NAMES`."""
    products = inner_products(event, phase)
    sizes, currents = products.sizes, products.currents
    voltage_sizes = products.voltage_sizes[..., None]
    capacitive = products.mixed[:, SLOPE] / (voltage_sizes[:, SLOPE] * sizes)

    # Each other feeder counts with the sign that makes it a capacitor, so a reversed CT adds up.
    signs = np.where(capacitive[:4].sum(axis=0) < 0, -1.0, 1.0)
    others = signs * (1 - np.eye(len(signs)))
    others_size = np.sqrt(np.abs(((others @ currents) * others).sum(axis=2))) + TINY
    alike = (currents * others).sum(axis=2) / (sizes * others_size)
    misfit = sizes * np.sqrt(np.maximum(1 - capacitive**2, 0))
    measures = (
        capacitive,
        products.beyond_capacitance(NEUTRAL) / (voltage_sizes[:, NEUTRAL] * sizes),
        alike,
        np.sqrt(sizes / sizes.sum(axis=1, keepdims=True)),
        np.tanh(np.log(sizes / others_size)),
        misfit**2 / (np.square(misfit).sum(axis=1, keepdims=True) + TINY),
        np.log10(np.clip(sizes / (event.noise[1:] * np.sqrt(CYCLE)), 0.03, 100)) / 2,
    )
    driven = products.beyond_capacitance(DRIVE) / (voltage_sizes[:, DRIVE] * sizes)
    shared = np.concatenate([fine.of_the_neutral(products), _bus_features(event)])
    return np.vstack(
        [
            np.stack(measures, axis=1).reshape(-1, len(signs)),
            driven[_DRIVEN],
            fine.of_the_feeders(products, others, others_size, alike, event.noise[1:]),
            np.repeat(shared[:, None], len(signs), axis=1),
        ]
    ).T


def network_input(rows: Floats) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """The table of `SLOTS` rows, and the feeder in each of those that are in use."""
    chosen = np.sort(np.argsort(-rows[:, _SHARES].max(axis=1))[:SLOTS])
    table = np.zeros((SLOTS, len(NAMES)), np.float32)
    table[: len(chosen)] = rows[chosen]
    return table, chosen


def _bus_features(event: Event) -> Floats:
    size = np.abs(event.neutral[: LEAD + CYCLES * CYCLE])
    return np.array(
        [
            1 / len(event.currents),
            event.fresh,
            min(event.cycles / CYCLES, 1),
            min(event.samples_per_cycle / CYCLE, 1),
            event.lines is not None,
            size[: 2 * LEAD].max() / (size.max() + TINY),
            1,
        ]
    )

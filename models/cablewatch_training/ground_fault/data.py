"""Simulated faults as training rows and as trials. No network is in both."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cablewatch.diagnoses.ground_fault import features
from cablewatch.diagnoses.ground_fault.event import Event
from cablewatch.diagnoses.ground_fault.phase import find_phase
from cablewatch.simulation import busbars, earth_faults
from cablewatch.simulation.busbars import EarthFault
from cablewatch_training.ground_fault import records
from cablewatch_training.ground_fault.records import ALONE, HARSH, STANDARD, STYLES, Record

_TRAINING_STYLES = (STANDARD, STANDARD, ALONE, ALONE, HARSH, HARSH)
_SEEDS_APART = 10_000_000


@dataclass(frozen=True, slots=True, eq=False)
class Trial:
    network: int
    style: str
    kind: str
    earthing: str
    fault: EarthFault
    record: Record
    event: Event | None
    """None if no ground fault was noticed."""


def trials(networks: range, seed: int, styles: tuple[str, ...] = STYLES) -> Iterator[Trial]:
    """Each network's fault is solved once, and recorded once in each of `styles`."""
    for index in networks:
        busbar, fault, kind = earth_faults.draw(seed * _SEEDS_APART + index)
        parts = busbars.fault_parts(fault)
        steps = busbars.solve(busbar, parts, 1 / records.SOLVER_HZ, records.DURATION_S)
        random = np.random.default_rng([seed, index])
        for style in styles:
            record = records.record(random, busbar, steps, fault.circuit, style)
            earthing = busbar.plant.neutral.earthing
            yield Trial(index, style, kind, earthing, fault, record, records.first_event(record))


def rows(networks: range, seed: int) -> list[tuple[NDArray[np.float32], int, str]]:
    made = []
    for trial in trials(networks, seed, _TRAINING_STYLES):
        if trial.event:
            phase, feeder = find_phase(trial.event).phase, trial.record.feeder
            table, _ = features.network_input(features.feeder_features(trial.event, phase))
            made.append((table, features.SLOTS if feeder is None else feeder, str(trial.network)))
    return made

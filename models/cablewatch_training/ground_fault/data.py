"""Simulated faults as training rows and as trials. No network is in both."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cablewatch.diagnoses.ground_fault import features
from cablewatch.diagnoses.ground_fault.event import Event
from cablewatch.diagnoses.ground_fault.phase import find_phase
from cablewatch.simulation import busbars, earth_faults
from cablewatch.simulation.busbars import Busbar, EarthFault
from cablewatch_training.ground_fault import records
from cablewatch_training.ground_fault.records import ALONE, HARSH, STANDARD, STYLES, Record

_TRAINING_STYLES = (STANDARD, STANDARD, ALONE, ALONE, HARSH, HARSH)
_WIRINGS = 8
_SEEDS_APART = 10_000_000


@dataclass(frozen=True, slots=True, eq=False)
class Trial:
    network: int
    style: str
    kind: str
    busbar: Busbar
    fault: EarthFault
    record: Record
    event: Event | None
    """None if no ground fault was noticed."""


class Rows(NamedTuple):
    tables: NDArray[np.float16]
    labels: NDArray[np.intp]
    networks: NDArray[np.intp]
    weights: NDArray[np.float64]

    def where(self, chosen: NDArray[np.bool_]) -> Rows:
        return Rows._make(column[chosen] for column in self)


def trials(
    networks: range, seed: int, styles: tuple[str, ...] = STYLES, *, training: bool = False
) -> Iterator[Trial]:
    """Each network's fault is solved once, and recorded once in each of `styles`."""
    for index in networks:
        busbar, fault, kind = earth_faults.draw(seed * _SEEDS_APART + index)
        parts = busbars.fault_parts(fault)
        steps = busbars.solve(busbar, parts, 1 / records.SOLVER_HZ, records.DURATION_S)
        random = np.random.default_rng([seed, index])
        for style in styles:
            complete = training and style == STANDARD
            record = records.record(random, busbar, steps, fault.circuit, style, complete=complete)
            yield Trial(index, style, kind, busbar, fault, record, records.first_event(record))


def rows(networks: range, seed: int) -> Rows:
    made = []
    random = np.random.default_rng([seed, networks.start, len(networks)])
    for trial in trials(networks, seed, _TRAINING_STYLES, training=True):
        if trial.event is None:
            continue
        phase, feeder = find_phase(trial.event).phase, trial.record.feeder
        variants = [(trial.event, feeder, 1.0)]
        if trial.style == STANDARD:
            variants = list(_rewired(random, trial.event, feeder))
        for event, faulted, weight in variants:
            table, _ = features.network_input(features.feeder_features(event, phase))
            label = features.SLOTS if faulted is None else faulted
            made.append((table.astype(np.float16), label, trial.network, weight))
    return Rows._make(map(np.array, zip(*made, strict=True)))


def _rewired(
    random: np.random.Generator, event: Event, feeder: int | None
) -> Iterator[tuple[Event, int | None, float]]:
    """Unmeasured feeders and reversed CTs make the hard cases, and need no new record."""
    drawn: Counter[tuple[tuple[int, float], ...]] = Counter()
    for _ in range(_WIRINGS):
        measured = records.draw_measured(random, len(event.currents), feeder, STANDARD)
        signs = records.draw_polarities(random, len(measured))
        drawn[tuple(sorted(zip(measured, signs.tolist(), strict=True)))] += 1
    for wiring, count in drawn.items():
        kept = [k for k, _ in wiring]
        phases = {n: wired for n, wired in enumerate(wiring) if wired[0] in event.phase_currents}
        variant = replace(
            event,
            currents=np.stack([sign * event.currents[k] for k, sign in wiring]),
            phase_currents={n: sign * event.phase_currents[k] for n, (k, sign) in phases.items()},
            loads_a={n: event.loads_a[k] for n, (k, _) in phases.items()},
            noise=event.noise[[0, *(k + 1 for k in kept)]],
        )
        yield variant, kept.index(feeder) if feeder in kept else None, count / _WIRINGS

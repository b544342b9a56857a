"""Surveys with no network behind them, so that the scorer does not lean on our one simulator.

In a sketch each channel follows its circuit's load and a little of the others', at any size and
angle. A decoy looks much the same and holds no circuits at all.
"""

import numpy as np
from numpy.random import Generator

from cablewatch.diagnoses.circuits.traces import Indices
from cablewatch.simulation.sheaths.loads import draw_drive
from cablewatch.simulation.sheaths.network import POSITIVE_SEQUENCE, Phasors
from cablewatch.simulation.sheaths.surveys import NO_CIRCUIT, Conditions, Survey, measure
from cablewatch.simulation.sheaths.tunnels import log_uniform


def sketch(random: Generator, conditions: Conditions) -> Survey:
    circuit_of = np.repeat(np.arange(conditions.layout.circuits), 3)
    return _survey(random, conditions, _followers(random, conditions, circuit_of), circuit_of)


def decoy(random: Generator, conditions: Conditions) -> Survey:
    """Channels that follow loads one by one, in twos, or all together."""
    count = 3 * conditions.layout.circuits
    load_of = random.permutation(count) // random.choice([1, 2, count, count])
    currents = _followers(random, conditions, load_of, alike=False)
    return _survey(random, conditions, currents, np.full(count, NO_CIRCUIT))


def _followers(
    random: Generator, conditions: Conditions, load_of: Indices, alike: bool = True
) -> Phasors:
    count, sources = len(load_of), int(load_of.max()) + 1
    cores_a, _ = draw_drive(
        random, conditions.loading, sources + 1, conditions.points, conditions.step_s
    )
    loads_a = cores_a[3::3]  # the first may be on standby
    shape = random.choice(
        ["star", "common", "any"], p=[0.45, 0.3, 0.25] if alike else [0.2, 0.2, 0.6]
    )
    angles = {
        "star": np.resize(POSITIVE_SEQUENCE, count),
        "common": np.ones(count),
        "any": np.exp(2j * np.pi * random.random(count)),
    }[str(shape)]
    scatter = log_uniform(random, (0.02, 0.5) if alike else (0.1, 0.7))
    gains = angles * np.exp(scatter * random.standard_normal(2 * count).view(complex))
    coupling = random.standard_normal((count, 2 * sources)).view(complex)
    coupling *= log_uniform(random, (0.003, 0.25)) / np.sqrt(sources) * (random.random() < 0.8)
    coupling[np.arange(count), load_of] = gains
    leakage_a = random.uniform(0, 3) * 1j * np.resize(POSITIVE_SEQUENCE, count)[:, None]
    return np.asarray(log_uniform(random, (0.01, 0.1)) * coupling @ loads_a + leakage_a)


def _survey(
    random: Generator, conditions: Conditions, currents: Phasors, circuit_of: Indices
) -> Survey:
    order = random.permutation(len(currents))
    readings = measure(random, currents[order], conditions.clamps, conditions.step_s)
    return Survey(readings, conditions.step_s, circuit_of[order], circuit_of[order] != NO_CIRCUIT)

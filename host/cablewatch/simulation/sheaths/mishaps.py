"""What goes wrong on site. Each function gives a survey with one more thing amiss."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from cablewatch.simulation.sheaths.loads import fluctuations
from cablewatch.simulation.sheaths.network import Phasors
from cablewatch.simulation.sheaths.surveys import NO_CIRCUIT, Survey
from cablewatch.simulation.sheaths.tunnels import log_uniform


def missing(random: Generator, survey: Survey) -> Survey:
    """One cable has no clamp."""
    kept = np.delete(np.arange(len(survey.phasors)), random.integers(len(survey.phasors)))
    return Survey(
        survey.phasors[kept], survey.step_s, survey.circuit_of[kept], survey.cross_bonded[kept]
    )


def dead(random: Generator, survey: Survey) -> Survey:
    """One clamp is open or unplugged, and reads noise or nothing."""
    noise = random.standard_normal(2 * survey.phasors.shape[1]).view(complex)
    size_a = log_uniform(random, (0.002, 0.1)) * (random.random() < 0.8)
    return _with_stranger(missing(random, survey), size_a * noise)


def unrelated(random: Generator, survey: Survey) -> Survey:
    """One more clamp is on something else: another supply, or a conductor beside the cables."""
    points = survey.phasors.shape[1]
    swing, turn, noise = (fluctuations(random, 1, points, memory)[0] for memory in (40, 40, 0.1))
    depth = log_uniform(random, (0.01, 0.1))
    shape = np.exp(depth * (swing + 0.2j * turn) + log_uniform(random, (3e-4, 1e-2)) * noise)
    if random.random() < 0.25:
        picked_up = random.standard_normal(2 * len(survey.phasors)).view(complex) @ survey.phasors
        shape = picked_up / np.abs(picked_up).mean() * (1 + 2e-3 * noise)
    level_a = np.abs(survey.phasors).mean() * log_uniform(random, (0.2, 2))
    return _with_stranger(survey, level_a * shape * np.exp(2j * np.pi * random.random()))


def moved(random: Generator, survey: Survey) -> Survey:
    """Partway through, two clamps change circuits, so that neither belongs to one."""
    first = random.integers(len(survey.phasors))
    others = np.flatnonzero(survey.circuit_of != survey.circuit_of[first])
    if not len(others):
        return survey
    pair = np.array([first, random.choice(others)])
    phasors, circuit_of = survey.phasors.copy(), survey.circuit_of.copy()
    when = round(random.uniform(0.05, 0.95) * phasors.shape[1])
    phasors[pair, when:] = phasors[pair[::-1], when:]
    circuit_of[pair] = NO_CIRCUIT
    return replace(survey, phasors=phasors, circuit_of=circuit_of)


def unreferenced(random: Generator, survey: Survey) -> Survey:
    """The channels are on two instruments, and each measures angles from a zero of its own."""
    second = random.random((len(survey.phasors), 1)) < 0.5
    return replace(survey, phasors=survey.phasors * np.exp(2j * np.pi * random.random() * second))


def _with_stranger(survey: Survey, row: Phasors) -> Survey:
    return Survey(
        np.vstack([survey.phasors, row]),
        survey.step_s,
        np.append(survey.circuit_of, NO_CIRCUIT),
        np.append(survey.cross_bonded, False),
    )

"""Random loads and voltages: what drives the sheath currents over time."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator

from cablewatch.core.signals import Floats
from cablewatch.simulation.sheaths.network import POSITIVE_SEQUENCE, Phasors
from cablewatch.simulation.sheaths.tunnels import Range, log_uniform

type Mode = Literal["different", "same", "standby"]


@dataclass(frozen=True, slots=True)
class Loading:
    """What loads are drawn from. The current is the paper's range; it gives none of the rest."""

    mode: Mode = "different"
    """The paper's operating modes. In standby, one circuit is live and carries no load."""
    current_a: Range = (100.0, 1000.0)
    fluctuation: Range = (0.02, 0.1)
    """The standard deviation of a load over its mean."""
    memory_s: Range = (10.0, 120.0)
    own_share: Range = (0.15, 0.45)
    """Under the same load, how much of a circuit's deviation is its own: correlations of 0.98
    to 0.8."""
    angle_wander_deg: Range = (0.05, 1.5)
    unbalance: Range = (0.001, 0.02)
    """Negative sequence over positive."""
    phase_scatter: Range = (1e-4, 2e-3)
    """How much each phase's current fluctuates by itself, which gives a residual current too."""
    voltage_fluctuation: Range = (3e-4, 2e-3)


def wander(random: Generator, count: int, points: int, memory: float) -> Floats:
    """Rows of a first-order autoregressive process of unit variance; `memory` is in points."""
    kept = np.exp(-1 / memory)
    rows = random.standard_normal((count, points))
    rows[:, 1:] *= np.sqrt(1 - kept**2)
    reach = 1
    while reach < points:  # the recursion, by doubling
        rows[:, reach:] += kept**reach * rows[:, :-reach]
        reach *= 2
    return rows


def fluctuations(random: Generator, count: int, points: int, memory: float) -> Floats:
    """Rows that wander, and sometimes also step as plant is switched, or swing slowly."""
    rows = wander(random, count, points, memory)
    kind = random.random()
    if kind < 0.25:
        switched = random.random((count, points)) < min(0.5, 1 / memory)
        steps = (switched * random.standard_normal((count, points))).cumsum(axis=1)
        return np.asarray(0.7 * rows + 0.7 * steps / np.sqrt(1 + points / memory / 4))
    if kind < 0.4:
        turns = np.arange(points) / (memory * random.uniform(2, 8, (count, 1)))
        return np.asarray(
            0.5 * rows + 1.2 * np.sin(2 * np.pi * (turns + random.random((count, 1))))
        )
    return rows


def draw_drive(
    random: Generator, loading: Loading, circuits: int, points: int, step_s: float
) -> tuple[Phasors, Phasors]:
    """Core currents in amperes and core voltages per unit, each shaped (cores, points)."""
    memory = log_uniform(random, loading.memory_s) / step_s
    swing = fluctuations(random, circuits + 1, points, memory)
    turn = wander(random, circuits + 1, points, memory)
    means_a = random.uniform(*loading.current_a, (circuits, 1))
    lags = np.arccos(random.uniform(0.85, 0.99, (circuits, 1)))
    depth = np.array([[log_uniform(random, loading.fluctuation)] for _ in range(circuits)])
    directions = random.choice([1, -1], (circuits, 1), p=[0.8, 0.2])
    if loading.mode == "same":
        own = random.uniform(*loading.own_share)
        swing, turn = (own * rows + np.sqrt(1 - own**2) * rows[-1] for rows in (swing, turn))
        lags, depth, directions = lags[:1], depth[:1], directions[:1]
    elif loading.mode == "standby":
        means_a[0] = 0
    angles = np.radians(log_uniform(random, loading.angle_wander_deg)) * turn[:-1] - lags
    positive = directions * means_a * np.exp(depth * swing[:-1] + 1j * angles)
    negative = np.exp(2j * np.pi * random.random((circuits, 1))) * positive
    negative *= log_uniform(random, loading.unbalance)
    sequence = POSITIVE_SEQUENCE[:, None]
    cores_a = np.vstack(positive[:, None] * sequence + negative[:, None] * sequence.conj())
    scatter = wander(random, 3 * circuits, points, memory * log_uniform(random, (0.02, 1)))
    cores_a *= 1 + log_uniform(random, loading.phase_scatter) * scatter
    voltage = 1 + log_uniform(random, loading.voltage_fluctuation) * wander(
        random, 1, points, memory
    )
    return cores_a, np.tile(sequence * voltage, (circuits, 1))

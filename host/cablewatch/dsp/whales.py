"""The whale optimisation algorithm (Mirjalili and Lewis, 2016), in a box."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cablewatch.core.signals import Floats


@dataclass(frozen=True, slots=True, eq=False)
class Hunt:
    best: Floats
    history: Floats
    """The best fitness after the first population, and after each iteration."""


def minimise(
    fitness: Callable[[Floats], float],
    lows: ArrayLike,
    highs: ArrayLike,
    population: int = 30,
    iterations: int = 100,
    seed: int = 0,
    spiral: float = 1.0,
) -> Hunt:
    random = np.random.default_rng(seed)
    low, high = np.asarray(lows, float), np.asarray(highs, float)
    whales = random.uniform(low, high, (population, len(low)))
    best, least, history = whales[0], np.inf, []
    for iteration in range(iterations + 1):
        if iteration:
            reach = 2 * (1 - (iteration - 1) / iterations)
            whales = _swim(whales, best, reach, spiral, random).clip(low, high)
        scores = [fitness(whale) for whale in whales]
        if min(scores) < least:
            best, least = whales[np.argmin(scores)], min(scores)
        history.append(least)
    return Hunt(best, np.array(history))


def _swim(
    whales: Floats, best: Floats, reach: float, spiral: float, random: np.random.Generator
) -> Floats:
    """Equations 1 to 3 of the cable paper. Half the whales encircle or search, and half spiral."""
    a, c, turn, choice = random.random((4, len(whales), 1))
    a, c, turn = reach * (2 * a - 1), 2 * c, 2 * turn - 1
    prey = np.where(np.abs(a) < 1, best, whales[random.integers(len(whales), size=len(whales))])
    encircling = prey - a * np.abs(c * prey - whales)
    spiralling = np.abs(best - whales) * np.exp(spiral * turn) * np.cos(2 * np.pi * turn) + best
    return np.asarray(np.where(choice < 0.5, encircling, spiralling))

"""What an oscilloscope sees on a test bench. None of it comes from a cable."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.interpolate import CubicSpline, PchipInterpolator

from cablewatch.core.signals import Floats
from cablewatch.simulation.bursts import grid
from cablewatch.simulation.bursts.grid import STEPS, TIME_S, between, filtered


def _cycles(random: Generator, low_hz: float, high_hz: float) -> Floats:
    return between(random, low_hz, high_hz) * TIME_S


def _through_a_probe(signal: Floats, random: Generator) -> Floats:
    """Edges are rounded or overshoot, and a badly trimmed probe bends what follows them."""
    edge = grid.resonance(between(random, 2e5, 8e6), between(random, 0.3, 3))
    trim = 1 + random.normal(0, 0.08) * grid.high_pass(between(random, 2e3, 2e5))
    slow = grid.lag(between(random, 1e-6, 4e-5)) if random.random() < 0.15 else 1
    return filtered(signal, edge * trim * slow)


def _square(random: Generator) -> Floats:
    duty = 0.5 if random.random() < 0.6 else random.uniform(0.1, 0.9)
    return _through_a_probe((_cycles(random, 500, 5e5) % 1 < duty).astype(float), random)


def _logic(random: Generator) -> Floats:
    levels = random.integers(2, size=500) if random.random() < 0.8 else np.arange(500) % 8
    symbols = np.floor(_cycles(random, 1e4, 1e6)).astype(np.intp)
    return _through_a_probe(levels[symbols] - levels[-1] + 0.5 * (symbols >= 0), random)


def _triangle(random: Generator) -> Floats:
    share, top = (_cycles(random, 500, 2e5) + random.random()) % 1, random.choice([0.5, 0.999])
    return np.asarray(np.minimum(share / top, (1 - share) / (1 - top)))


def _sine(random: Generator) -> Floats:
    wave = np.sin(2 * np.pi * (_cycles(random, 1e3, 5e4) + random.random()))
    return [wave, wave, np.abs(wave), wave.clip(-0.7, 0.7)][random.integers(4)]


def _drift(random: Generator) -> Floats:
    return filtered(random.normal(size=STEPS), grid.lag(between(random, 1e-5, 1e-3)))


def _arbitrary(random: Generator) -> Floats:
    """A smooth curve through random points, once or over and over, from a waveform generator."""
    points = int(random.integers(3, 40))
    heights = random.standard_t(2, points) * (random.random(points) < random.uniform(0.3, 1))
    heights[random.integers(points)] = 3 * random.choice([-1, 1])
    knots = np.cumsum(random.lognormal(0, random.uniform(0, 0.5), points + 2))
    place = knots[0] + TIME_S / between(random, 1.5e-6, 2e-5)
    if random.random() < 0.5:
        place = knots[0] + (place - knots[0]) % (np.ptp(knots) * random.uniform(1, 2))
    spline = CubicSpline if random.random() < 0.5 else PchipInterpolator
    return np.asarray(spline(knots, np.pad(heights, 1))(place.clip(knots[0], knots[-1])))


def _chirp(random: Generator) -> Floats:
    rates_hz = np.linspace(between(random, 1e4, 1e5), between(random, 2e6, 4e6), STEPS)
    return np.sin(2 * np.pi * np.cumsum(rates_hz[:: random.choice([-1, 1])]) * grid.STEP_S)


def _sinc(random: Generator) -> Floats:
    return np.sinc(_cycles(random, 3e4, 2e5))


def _heartbeat(random: Generator) -> Floats:
    """A function generator's cardiac wave."""
    share = _cycles(random, 8e3, 4e4) % 1
    bumps = ((0.2, 0.03, 0.15), (0.37, 0.01, -0.15), (0.4, 0.012, 1), (0.7, 0.05, 0.3))
    return np.asarray(sum(size * np.exp(-(((share - at) / wide) ** 2)) for at, wide, size in bumps))


Maker = Callable[[Generator], Floats]
SIGNALS: dict[str, Maker] = {
    "square": _square,
    "logic": _logic,
    "triangle": _triangle,
    "sine": _sine,
    "drift": _drift,
    "arbitrary": _arbitrary,
}
UNSEEN_SIGNALS: dict[str, Maker] = {"chirp": _chirp, "sinc": _sinc, "heartbeat": _heartbeat}
"""Kept out of training, to test what happens to a kind of signal that it has not seen."""

"""Arcs and switching on a cable, solved with travelling waves. Each gives amperes on the grid."""

from functools import partial

import numpy as np
from numpy.random import Generator

from cablewatch.core.signals import Floats
from cablewatch.simulation.bursts.feeders import SENSOR, Feeder, elements
from cablewatch.simulation.bursts.grid import ONSET, STEP_S, STEPS, between
from cablewatch.simulation.controls import close_at
from cablewatch.simulation.network import EARTH, Arc, Branch, Capacitor, Line, Switch
from cablewatch.simulation.solver import Part, Process, Solver, Wait

_LINE_HZ = 50.0


def arc(feeder: Feeder, ohms: float, random: Generator) -> Floats:
    """An intermittent arc from the joint to earth."""
    gap = Arc("arc", "joint", EARTH, between(random, 50, 800), ohms, between(random, 1e-7, 1.5e-6))
    kindling_s = between(random, 0.05, 20) / ohms  # the channel's conductance as it forms
    burn = partial(_flicker, times_s=strike_times(random), kindling_s=kindling_s)
    return _solve([*elements(feeder), gap, burn], ("near",), random)


def strike_times(random: Generator) -> Floats:
    """When the arc lights and goes out, in turn. One in five strikes once and burns on."""
    strikes = random.choice([1, 1, 2, 3, 5, 9])
    burn_s, gap_s = between(random, 0.4e-6, 60e-6), between(random, 5e-6, 70e-6)
    spans_s = np.tile([burn_s, gap_s], strikes) * random.lognormal(0, 0.5, 2 * strikes)
    times_s = np.concatenate([[0.0], np.cumsum(spans_s[:-1])])
    return times_s[:-1] if random.random() < (0.6 if strikes == 1 else 0.2) else times_s


def _flicker(solver: Solver, times_s: Floats, kindling_s: float) -> Process:
    for time_s in solver.time_s + times_s:
        yield Wait(time_s)
        solver.set("arc", not solver.conducts("arc"), kindling_s)


def energising(feeder: Feeder, random: Generator) -> Floats:
    """The feeder's breaker closes on the dead cable."""
    parts: list[Part] = [
        *(part for part in elements(feeder, "breaker") if part.name != "load"),
        Branch("load", ("end",), (EARTH,), between(random, 500.0, 1e4)),
        Switch("switch", "bus", "breaker"),
    ]
    return _solve([*parts, _close], (), random)


def capacitor(feeder: Feeder, random: Generator, node: str) -> Floats:
    """A capacitor bank is switched in, at the `bus` or at the cable's `end`."""
    henries, farads = between(random, 1e-5, 1e-3), between(random, 3e-7, 4e-5)
    parts: list[Part] = [
        *elements(feeder),
        Switch("switch", node, "reactor"),
        Branch("reactor", ("reactor",), ("bank",), between(random, 0.02, 1.0), henries),
        Capacitor("bank", ("bank",), (EARTH,), farads),
    ]
    return _solve([*parts, _close], ("near", "far") if node == "end" else (), random)


def machine(feeder: Feeder, random: Generator, node: str) -> Floats:
    """A motor or a transformer is switched in. At first it is the capacitance of its winding."""
    parts: list[Part] = [
        *elements(feeder),
        Switch("switch", node, "tail"),
        Branch(
            "tail", ("tail",), ("machine",), between(random, 0.3, 5), between(random, 3e-6, 5e-5)
        ),
        Capacitor("winding", ("machine",), (EARTH,), between(random, 5e-9, 5e-7)),
        Branch("core", ("machine",), (EARTH,), 1.0, between(random, 0.01, 1.0)),
    ]
    return _solve([*parts, _close], ("near", "far") if node == "end" else (), random)


def _close(solver: Solver) -> Process:
    return close_at(solver, "switch", solver.time_s)


def _solve(parts: list[Part], path: tuple[str, ...], random: Generator) -> Floats:
    """The event begins 15° to 165° into a half cycle, and reaches the sensor along `path`."""
    degrees = random.uniform(15, 165) + 180 * random.integers(2)
    solver = Solver(parts, [SENSOR], _LINE_HZ, STEP_S, start_s=degrees / 360 / _LINE_HZ)
    before_a = solver.read(SENSOR)
    travel_s = sum(p.delay_s for p in parts if isinstance(p, Line) and p.name in path)
    amperes = solver.run(round(travel_s / STEP_S) + STEPS - ONSET)[0] - before_a
    return np.concatenate([np.zeros(STEPS - len(amperes)), amperes])

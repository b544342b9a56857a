"""Bursts from closed forms, of any size: arcs by the lattice diagram, and interference."""

import numpy as np
from numpy.random import Generator

from cablewatch.core.signals import Floats
from cablewatch.simulation.bursts import grid
from cablewatch.simulation.bursts.events import strike_times
from cablewatch.simulation.bursts.feeders import Feeder
from cablewatch.simulation.bursts.grid import STEPS, TIME_S, between, filtered, steps_at
from cablewatch.simulation.lines import Complex, loss


def echoes(feeder: Feeder, at: float, random: Generator) -> Complex:
    """From a wave launched both ways at the share `at` of the length to the sensor's current."""
    line = feeder.cable.line("", "", "", feeder.km, between(random, 0.3, 4.0))

    def passage(share: float) -> Complex:
        return loss(grid.S, line.skin_db * share, line.cutoff_hz / max(share, 0.01) ** 0.75)

    near, far = (random.choice([-1, 1]) * random.uniform(0.25, 0.95) for _ in range(2))
    joint = -between(random, 0.02, 0.3)  # what the arc itself reflects
    to_head, to_end = passage(at), passage(1 - at)
    inner = to_head**2 * grid.delay(2 * at * line.delay_s)
    outer = far * to_end**2 * grid.delay(2 * (1 - at) * line.delay_s)
    beyond = joint + (1 + joint) ** 2 * outer / (1 - joint * outer)
    launched = 1 + (1 + joint) * outer / (1 - joint * outer)
    return np.asarray(to_head * launched / (1 - near * inner * beyond))


def discharges(feeder: Feeder, random: Generator) -> Floats:
    """Strikes of any strength and shape, each with its echoes."""
    times_s = strike_times(random)
    strengths = random.lognormal(0, random.uniform(0, 0.5), len(times_s))
    response = echoes(feeder, feeder.joint_at, random) * grid.lag(between(random, 3e-8, 6e-7))
    style = random.random()
    if style < 0.35:  # a current that flickers while the arc burns
        heights = np.repeat(strengths[::2], 2) * np.resize([1, -1], 2 * len(times_s[::2]))
        noise = filtered(random.normal(size=STEPS), grid.lag(between(random, 1e-7, 5e-6)))
        flicker = 1 + between(random, 0.01, 0.3) * noise / noise.std()
        return filtered(steps_at(times_s, heights[: len(times_s)]) * flicker, response)
    if style < 0.8:
        shape = grid.high_pass(1 / (2 * np.pi * between(random, 2e-7, 2e-5)))
    else:
        shape = grid.ringing(between(random, 2e5, 3e6), between(random, 0.7, 6), random)
    return filtered(steps_at(times_s[::2], strengths[::2]), response * shape)


def ring_down(random: Generator) -> Floats:
    """Switching nearby excites up to three resonances. The contacts may bounce."""
    response = np.zeros_like(grid.S)
    for order in range(random.choice([1, 1, 2, 3])):
        natural_hz = between(random, 8e3, 2.5e6)
        quality = max(np.pi * natural_hz * between(random, 2e-6, 1.5e-4), 1.5)
        size = random.uniform(0.1, 0.8) if order else 1.0
        response += size * grid.ringing(natural_hz, quality, random)
    bounces = random.choice([0, 0, 0, 1, 2])
    times_s = np.concatenate([[0.0], random.uniform(2e-5, 2e-4, bounces)])
    return filtered(steps_at(times_s, [1, *random.uniform(-1, 1, bounces)]), response)


def converter(random: Generator) -> Floats:
    """The edges of one to three legs of a pulse-width modulator, each of which rings."""
    period_s = 1 / between(random, 9e3, 250e3)
    starts_s = period_s * np.arange(-round(2e-4 / period_s) - 1, round(2.4e-4 / period_s) + 1)
    if random.random() < 0.3:  # it has only just been started
        starts_s = starts_s[starts_s >= 0]
    starts_s += random.uniform(0, 0.01) * period_s * random.normal(size=len(starts_s))
    falling = random.choice([-1, -random.uniform(0.3, 1), 0], p=[0.5, 0.3, 0.2])
    edges = np.zeros(STEPS)
    for leg in range(random.choice([1, 1, 1, 3])):
        duty = random.uniform(0.15, 0.85) + random.normal(0, 300) * starts_s
        rising_s = starts_s + (period_s * random.uniform(0, 0.3) if leg else 0)
        edges += steps_at(rising_s, 1.0) + steps_at(rising_s + duty * period_s, falling)
    if random.random() < 0.2:
        return filtered(edges, grid.high_pass(between(random, 1e5, 1.5e6)))
    natural_hz = between(random, max(1.5e5, 4 / period_s), 4e6)
    return filtered(edges, grid.ringing(natural_hz, between(random, 1, 25), random))


def radio(random: Generator) -> Floats:
    """Broadcast stations and power-line carriers, steady or keyed on."""
    total = np.zeros(STEPS)
    for station in range(random.choice([1, 1, 2, 3])):
        carrier_hz, style = between(random, 9e4, 4.5e6), random.random()
        tone = np.sin(2 * np.pi * (between(random, 500, 3e4) * TIME_S + random.random()))
        bits = random.choice([-1, 1], 200)[np.arange(STEPS) // round(between(random, 100, 2000))]
        shift = random.uniform(0.01, 0.1) * (np.cumsum(bits) * grid.STEP_S if style < 0.2 else 0)
        wave = np.sin(2 * np.pi * (carrier_hz * (TIME_S + shift) + random.random()))
        wave *= bits if style > 0.9 else 1 + random.uniform(0, 0.95) * tone
        total += wave * (random.uniform(0.1, 1) if station else 1)
    length_s, style = between(random, 2e-5, 3e-4), random.random()
    if style < 0.35:
        gate = steps_at([0, length_s], [1, -1])
        return total * filtered(gate, grid.lag(between(random, 2e-7, 1e-5)))
    if style < 0.55:
        return np.asarray(total * np.sin(np.pi * (TIME_S / length_s).clip(0, 1)) ** 2)
    return total


def impulses(random: Generator) -> Floats:
    """Spikes and surges that couple straight into the sensor, and so have no echoes."""
    more = random.choice([0, 0, 0, 1, 2, 4, 8])
    times_s = np.concatenate([[0.0], random.uniform(3e-6, 2e-4, more)])
    heights = np.concatenate([[1.0], random.choice([-1, 1], more) * random.uniform(0.2, 1.2, more)])
    fall_s = between(random, 4e-8, 3e-6 if more or random.random() < 0.7 else 6e-5)
    shape = grid.high_pass(1 / (2 * np.pi * fall_s)) * grid.lag(fall_s * between(random, 0.02, 0.5))
    return filtered(steps_at(times_s, heights), shape)

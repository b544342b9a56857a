"""The same event as other recorders, on other feeders, would have shown it."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
from numpy.random import Generator
from scipy.signal import resample_poly

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.incipient.verdict import LEAST_CYCLES
from cablewatch.onsets.event import repeat_cycle
from cablewatch.onsets.watcher import EventWindow
from cablewatch.power.frequency import measure_hz
from cablewatch.simulation.plants import log_uniform
from cablewatch.simulation.sensors import FADE_IN_S, FrontEnd, Sensor
from cablewatch_training.incipient.records import Record


def at_another_rate(record: Record, random: Generator) -> Record:
    rate_hz = float(random.choice([1000, 1000, 1200, 1600, 2400, 3200, 6400, 10_000]))
    ratio = Fraction(rate_hz / record.rate_hz).limit_denominator(64)
    edge = math.ceil(10 * max(float(ratio), 0.5))
    # The filter's ends are cut off, since they would look like events.
    values = resample_poly(record.values, ratio.numerator, ratio.denominator, axis=1)
    return replace(record, values=values[:, edge:-edge], rate_hz=record.rate_hz * float(ratio))


def with_another_load(record: Record, random: Generator) -> Record:
    """Scale what the event added against the load that flows throughout."""
    currents, period = record.values[:3], _period(record)
    cycle = round(period)
    first, last = currents[:, :cycle].std(), currents[:, -cycle:].std()
    if not 0.8 * first < last < 1.25 * first:
        return record
    # Everything but the load lies off the mains frequency or is brief, so a narrow band holds it.
    rotation = np.exp(2j * np.pi * np.arange(currents.shape[1]) / period)
    load = (2 * (currents / rotation).mean(axis=1, keepdims=True) * rotation).real
    load -= load.mean(axis=0)
    scaled = currents + (log_uniform(random, 0.6, 2.5) - 1) * load
    return replace(record, values=np.vstack([scaled, record.values[3:]]))


def through_sensors(record: Record, random: Generator) -> Record:
    """Current transformers, dividers and a converter, from good ones to poor ones."""
    values = record.values.copy()
    if len(values) == 6 and random.random() < 0.4:
        # Pole-mounted field sensors pick up the neighbouring phases and are not calibrated.
        coupling = np.eye(3) + random.uniform(-0.1, 0.3, (3, 3)) * (1 - np.eye(3))
        values[3:] = random.uniform(0.6, 1.6, (3, 1)) * coupling @ values[3:]
    sensors = _current_sensors(values[:3], random) + _voltage_sensors(values[3:], random)
    # The sensors settle on a second of the opening cycle first.
    lead, period = round(FADE_IN_S * record.rate_hz), _period(record)
    padded = np.pad(values, ((0, 0), (lead, 0)))
    padded[:, :lead] = repeat_cycle(padded, lead + 1, period)[:, :lead]
    front_end = FrontEnd(sensors, record.rate_hz, int(random.integers(2**31)))
    counts = front_end.convert(padded)[:, lead:]
    return replace(record, values=counts * np.array(front_end.scales)[:, None])


def with_fewer_voltages(record: Record, random: Generator) -> Record:
    chance = random.random()
    if chance < 0.14:
        return replace(record, values=record.values[:3])
    if chance < 0.18 and len(record.values) == 6:
        voltages = record.values[3:] - record.values[3:].mean(axis=0)
        return replace(record, values=np.vstack([record.values[:3], voltages]), to_earth=False)
    return record


def cut_short(window: EventWindow, random: Generator) -> EventWindow:
    """As a provisional verdict, or a record that ends early, would see it."""
    cycles = 3.0 if random.random() < 0.3 else random.uniform(LEAST_CYCLES, 10)
    return replace(window, values=window.values[:, : window.onset + round(cycles * window.period)])


def _period(record: Record) -> float:
    opening = record.values[:, : round(0.05 * record.rate_hz)]
    return record.rate_hz / (measure_hz(opening, record.rate_hz) or 50.0)


def _current_sensors(currents: Floats, random: Generator) -> list[Sensor]:
    peak = float(np.abs(currents).max()) or 1.0
    load = float(np.median(np.abs(currents))) or peak / 100
    clips, saturates = random.random(2) < 0.08
    full_scale = max(
        peak * (random.uniform(0.3, 0.9) if clips else random.uniform(1.3, 4)), 6 * load
    )
    knee = max(random.uniform(0.5, 2) * peak, 10 * load) / (2 * np.pi * 50) if saturates else None
    noise, high_pass_hz = load * log_uniform(random, 1e-3, 0.04), log_uniform(random, 0.05, 3.0)
    return [
        Sensor(
            full_scale,
            noise,
            high_pass_hz * random.uniform(0.8, 1.25),
            gain_error=random.normal(0, 0.015),
            offset=random.normal(0, 0.01 * load),
            knee_flux_a_s=knee,
        )
        for _ in currents
    ]


def _voltage_sensors(voltages: Floats, random: Generator) -> list[Sensor]:
    peak = float(np.abs(voltages).max(initial=0)) or 1.0
    noise = peak * log_uniform(random, 2e-4, 5e-3)
    high_pass_hz = log_uniform(random, 0.05, 8.0)
    return [
        Sensor(1.5 * peak, noise, high_pass_hz, gain_error=random.normal(0, 0.01)) for _ in voltages
    ]

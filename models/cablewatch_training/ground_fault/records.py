"""Simulated faults as a recorder would see them, and their way through the live trigger."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from cablewatch.core.findings import SIGNAL_ENDS
from cablewatch.core.signals import Block, Channel, Floats, Stream
from cablewatch.core.site import Site
from cablewatch.diagnoses.ground_fault.buses import find_buses
from cablewatch.diagnoses.ground_fault.detection import Kind, classify, measure_shift
from cablewatch.diagnoses.ground_fault.diagnosis import observed_cycles
from cablewatch.diagnoses.ground_fault.event import Event, make_event
from cablewatch.diagnoses.ground_fault.verdict import LEAST_CYCLES
from cablewatch.diagnoses.ground_fault.watcher import BusWatcher, BusWindow
from cablewatch.power.bays import Bay, Signal
from cablewatch.power.phasors import cycle_mean, fit_phasors
from cablewatch.simulation.busbars import Busbar
from cablewatch.simulation.plants import log_uniform, pick
from cablewatch.simulation.sampling import LEAD_SAMPLES, Sampler

SOLVER_HZ = 24_000.0
DURATION_S = 0.2
STANDARD, ALONE, HARSH = STYLES = ("standard", "one feeder", "harsh")
"""How a fault is recorded: see docs/ground-fault.md."""


@dataclass(frozen=True, slots=True, eq=False)
class Record:
    values: Floats
    rate_hz: float
    bays: tuple[Bay, ...]
    feeder: int | None
    """The faulted one among `bays`, or None if the fault is on none of them."""
    reversed_ct: bool
    above_noise: bool
    """Whether the fault's true residual current, over its strongest cycle, exceeds the sensor's
    noise: on the faulted feeder if that is measured, and otherwise on any."""


def first_event(record: Record) -> Event | None:
    """The first event that can be judged and has moved the neutral, as a live run would see it."""
    for window in windows(record):
        if not window.blind and observed_cycles(window) >= LEAST_CYCLES:
            event = make_event(window)
            if classify(event, measure_shift(event)) in (Kind.FAULT, Kind.FAINT):
                return event
    return None


def windows(record: Record) -> list[BusWindow]:
    channels = tuple(Channel(str(k)) for k in range(len(record.values)))
    stream = Stream(0, "continuous", record.rate_hz, channels)
    watcher = BusWatcher(stream, find_buses(record.bays)[0], Site())
    found = watcher.feed(Block(stream, 0, record.values), record.values)
    return [w for w in found + watcher.interrupt(SIGNAL_ENDS) if isinstance(w, BusWindow)]


def record(
    random: Generator,
    busbar: Busbar,
    steps: Floats,
    circuit: int | None,
    style: str,
    *,
    complete: bool = False,
) -> Record:
    """`steps` are the busbar's probes at `SOLVER_HZ`, with a fault on `circuit`.

    A `complete` record has every feeder, and no CT reversed.
    """
    harsh = style == HARSH or (style == ALONE and random.random() < 0.4)
    count = len(busbar.circuits)
    measured = list(range(count)) if complete else draw_measured(random, count, circuit, style)
    phases = steps[3:].reshape(-1, 3, steps.shape[1])[measured]
    voltages = _voltages(random, steps[:3], harsh)
    currents = _currents(random, phases, harsh)
    signs = np.ones(count) if complete else draw_polarities(random, len(measured))
    currents *= signs[:, None, None]
    if len(voltages) == 1 and len(measured) > 2 and harsh and random.random() < 0.3:
        voltages = -voltages
    values, rate_hz, first_s = _sample(random, np.vstack([voltages, *currents]), style)
    noise = _add_noise(random, busbar, values, len(voltages))[len(voltages) :]
    noise_a = np.linalg.norm(noise.reshape(len(measured), -1), axis=1)
    clear = _added_rms_a(phases.sum(axis=1), busbar.plant.actual_hz) > noise_a
    feeder = measured.index(circuit) if circuit in measured else None
    start, stop = _span_s(random, style)
    first = round(start * rate_hz)
    return Record(
        values[:, first : round((stop - first_s) * rate_hz)],
        rate_hz,
        _bays(len(voltages), len(measured), currents.shape[1]),
        feeder,
        bool(signs.min() < 0),
        bool(clear.any() if feeder is None else clear[feeder]),
    )


def draw_measured(random: Generator, count: int, circuit: int | None, style: str) -> list[int]:
    order: list[int] = random.permutation(count).tolist()
    if style == ALONE:
        return [circuit] if circuit is not None and random.random() < 0.5 else order[:1]
    return order[: random.integers(2, count + 1)] if random.random() < 0.25 else order


def draw_polarities(random: Generator, count: int) -> Floats:
    signs = np.ones(count)
    sign = -1 if count > 1 and random.random() < 0.15 else 1
    signs[random.integers(count)] = sign
    return signs


def _high_pass(values: Floats, corner_hz: float) -> Floats:
    keep = np.exp(-2 * np.pi * corner_hz / SOLVER_HZ)
    return np.asarray(lfilter([keep, -keep], [1, -keep], values))


def _voltages(random: Generator, phases: Floats, harsh: bool) -> Floats:
    """Three to earth, or U0 alone. A harsh recorder has field sensors: slow, and uncalibrated."""
    neutral = phases.mean(axis=0)
    seen = _high_pass(neutral, log_uniform(random, 0.01, 5.0 if harsh else 0.3))
    if harsh and random.random() < 0.5:
        seen = seen - _high_pass(seen - seen[0], log_uniform(random, 500.0, 3000.0))
    uneven = harsh and random.random() < 0.4
    gains = np.diag(np.exp(random.normal(0.0, 0.25 if uneven else 0.003, 3)))
    gains += random.uniform(0.0, 0.15, (3, 3)) * uneven  # each picks up the other phases
    voltages = seen[None] if random.random() < 0.15 else gains @ (phases - neutral + seen)
    skew = round(random.normal(0.0, 3.0 if harsh else 0.5))
    return voltages[:, np.clip(np.arange(len(neutral)) + skew, 0, len(neutral) - 1)]


def _currents(random: Generator, phases: Floats, harsh: bool) -> Floats:
    """For each feeder three phase CTs, their wired sum, or a core-balance CT."""
    count, most_hz = len(phases), 5.0 if harsh else 1.5
    residuals = phases.sum(axis=1, keepdims=True)
    seen = np.stack([_high_pass(r, log_uniform(random, 0.05, most_hz)) for r in residuals])
    kind = random.choice(["phases", "sum", "core balance"], p=(0.15, 0.15, 0.7))
    if kind != "core balance":
        seen = (phases + (seen - residuals) / 3) * random.normal(1.0, 0.005, (count, 3, 1))
        seen = seen.sum(axis=1, keepdims=True) if kind == "sum" else seen
    unknown_ratios = harsh and random.random() < 0.25
    gains = np.exp(random.normal(0.0, 0.5 if unknown_ratios else 0.015, count))
    return np.asarray(seen * gains[:, None, None])


def _sample(random: Generator, values: Floats, style: str) -> tuple[Floats, float, float]:
    """Simulators, and some recorders, have no anti-aliasing filter."""
    slow = style != STANDARD and random.random() < 0.25
    step = pick(random, (10, 12, 15, 20, 24) if slow else (2, 3, 4, 5, 6, 7, 8))
    rate_hz = SOLVER_HZ / step
    if step < 3 or random.random() < 0.25:
        return values[:, ::step].copy(), rate_hz, 0.0
    whole = values[:, : values.shape[1] // step * step]
    return Sampler(rate_hz, SOLVER_HZ - 1).sample(whole), rate_hz, LEAD_SAMPLES / rate_hz


def _add_noise(random: Generator, busbar: Busbar, values: Floats, voltages: int) -> Floats:
    """Returns its RMS. The current inputs clip at a few times what a solid fault draws."""
    plant = busbar.plant
    charging_a = plant.peak_v * plant.omega * sum(c.capacitance_f for c in busbar.circuits)
    resistor = plant.neutral.earthing == "resistor"
    span_a = charging_a * log_uniform(random, 4.0, 40.0)
    span_a += 1.5 * plant.peak_v / plant.neutral.resistance_ohm if resistor else 0.0
    span_a += 2.0 * np.abs(values[voltages:, :10]).max()
    noise = np.full(len(values), span_a * log_uniform(random, 3e-5, 3e-4))
    noise[:voltages] = plant.peak_v * log_uniform(random, 1e-4, 3e-3)
    if (style := random.random()) < 0.2:  # as papers add it: 25 to 50 dB below each channel
        noise[voltages:] = values[voltages:].std(axis=1) * log_uniform(random, 3e-3, 0.056)
    if style < 0.92:
        values += noise[:, None] * (random.normal(size=values.shape) + random.normal(0, 3, 1))
    values[voltages:] = values[voltages:].clip(-span_a, span_a)
    return noise if style < 0.92 else 0 * noise


def _added_rms_a(residuals: Floats, line_hz: float) -> Floats:
    """Over the strongest cycle, less the steady state of the first."""
    period = SOLVER_HZ / line_hz
    steady = np.sqrt(2) * fit_phasors(residuals[:, : round(period)], period)
    turning = np.exp(2j * np.pi / period * np.arange(residuals.shape[1]))
    squares = np.square(residuals - np.outer(steady, turning).real)
    return np.asarray(np.sqrt(cycle_mean(squares, round(period)).max(axis=1)))


def _span_s(random: Generator, style: str) -> tuple[float, float]:
    """Faults begin between 0.05 and 0.07 s. Some records open late, even after that."""
    stop = random.uniform(0.11, DURATION_S) if random.random() < 0.25 else DURATION_S
    if style != STANDARD and random.random() < 0.3:
        return random.uniform(0.02, 0.1), DURATION_S
    return 0.0, stop


def _bays(voltages: int, feeders: int, currents: int) -> tuple[Bay, ...]:
    signals = [Signal(str(k), ((k, 1.0),)) for k in range(voltages + feeders * currents)]
    bays = []
    for k in range(feeders):
        own = signals[voltages + k * currents :][:currents]
        bays.append(
            Bay(
                f"F{k}",
                tuple(own) if currents == 3 else (),
                tuple(signals[:3]) if voltages == 3 else (),
                residual_current=own[0] if currents == 1 else None,
                residual_voltage=signals[0] if voltages == 1 else None,
            )
        )
    return tuple(bays)

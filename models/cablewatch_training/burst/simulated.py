"""Simulated bursts: varied as widely as recorders vary for training, and under set conditions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.burst import BENIGN, INCIPIENT, RATE_HZ, SAMPLES, UNFAMILIAR
from cablewatch.diagnoses.burst.cleaning import padded
from cablewatch.simulation.bursts import bench, cases, recorder
from cablewatch.simulation.bursts.grid import between

_BENCH_SHARE, _NOISE_SHARE = 0.07, 0.01
_BENCH_KINDS = (0.3, 0.15, 0.08, 0.07, 0.05, 0.35)
KINDS = (*cases.KINDS, *bench.SIGNALS, "noise")
_TRAINING, _TEST, _BENCH = range(3)  # separate streams of random numbers


@dataclass(frozen=True, slots=True, eq=False)
class Burst:
    values: Floats
    label: str
    group: str
    kind: str = ""
    cable: str = ""


def label_of(kind: str) -> str:
    return INCIPIENT if kind in cases.FAULTS else UNFAMILIAR if kind in bench.SIGNALS else BENIGN


def _of(case: cases.Case, values: Floats, number: int) -> Burst:
    return Burst(values, label_of(case.kind), f"case {number}", case.kind, str(case.feeder.cable))


def for_training(numbers: range, seed: int, views: int = 1) -> Iterator[Burst]:
    """Each case is recorded `views` times, with another sensor, trigger and noise."""
    for number in numbers:
        random = np.random.default_rng([seed, _TRAINING, number])
        luck, group = random.random(), f"case {number}"
        case = cases.draw(random, for_test=False) if luck >= _BENCH_SHARE + _NOISE_SHARE else None
        for _ in range(views):
            if case:
                yield _of(case, varied(case.burst(random), random), number)
            elif luck < _BENCH_SHARE:
                kind = str(random.choice(list(bench.SIGNALS), p=_BENCH_KINDS))
                values = _as_recorded(_on_the_bench(bench.SIGNALS[kind], random), random)
                yield Burst(values, UNFAMILIAR, group, kind)
            else:
                yield Burst(varied(recorder.white(random), random), BENIGN, group, "noise")


def _on_the_bench(make: bench.Maker, random: Generator) -> Floats:
    values = recorder.sample(make(random), cases.any_trigger(random)) * random.choice([-1, 1])
    return recorder.with_noise(values, recorder.white(random), random.uniform(15, 60))


def varied(burst: Floats, random: Generator) -> Floats:
    """With more noise, and the faults of a recorder."""
    snr_db = random.uniform(2, 12) if random.random() < 0.25 else random.uniform(12, 50)
    if random.random() < 0.25:
        burst = recorder.with_noise(burst, recorder.in_band(random), snr_db)
        snr_db += random.uniform(0, 25)
    burst = recorder.with_noise(burst, recorder.white(random), snr_db)
    if random.random() < 0.15:  # a sensor that passes the mains sees a slope
        burst = recorder.with_hum(burst, between(random, 0.1, 6), random)
    burst = _as_recorded(burst, random)
    if random.random() < 0.1:
        share, height = between(random, 0.001, 0.025), between(random, 0.7, 6)
        burst = recorder.with_spikes(burst, share, height, random)
    return burst


def _as_recorded(burst: Floats, random: Generator) -> Floats:
    peak = np.abs(burst).max()
    if random.random() < 0.06:
        burst = burst.clip(*(peak * random.uniform(0.35, 0.95) * np.array([-1, 1])))
    if random.random() < 0.1:
        burst = np.rint(burst / peak * between(random, 15, 130))
    if random.random() < 0.07:  # by a slower oscilloscope
        kept = round(SAMPLES * random.uniform(2e6, 8e6) / RATE_HZ)
        burst = np.fft.irfft(np.fft.rfft(np.append(burst, burst[::-1]))[:kept], 2 * SAMPLES)
        burst = burst[:SAMPLES]
    if random.random() < 0.06:
        onset = int(np.argmax(np.abs(burst) > 0.5 * np.abs(burst).max()))
        burst = padded(burst[: onset + random.integers(400, 1600)])
    return burst


def for_test(numbers: range, seed: int, condition: str | None) -> Iterator[Burst]:
    """On cables and lengths that training does not use. Conditions differ only in their noise."""
    for number in numbers:
        random = np.random.default_rng([seed, _TEST, number])
        case = cases.draw(random, for_test=True)
        values = case.burst(random)
        yield _of(case, CONDITIONS[condition](values, random) if condition else values, number)


def bench_signals(count: int, seed: int) -> list[Burst]:
    """`count` of each kind, whether or not training uses it."""
    random = np.random.default_rng([seed, _BENCH])
    return [
        Burst(_on_the_bench(make, random), UNFAMILIAR, f"{kind} {number}", kind)
        for kind, make in (bench.SIGNALS | bench.UNSEEN_SIGNALS).items()
        for number in range(count)
    ]


def _usual(burst: Floats, random: Generator) -> Floats:
    return recorder.with_noise(burst, recorder.rough(random), random.uniform(15, 40))


def _gaussian(snr_db: float, burst: Floats, random: Generator) -> Floats:
    return recorder.with_noise(burst, recorder.white(random), snr_db)


def _in_band(snr_db: float, burst: Floats, random: Generator) -> Floats:
    return recorder.with_noise(_gaussian(30, burst, random), recorder.in_band(random), snr_db)


def _hum(height: float, burst: Floats, random: Generator) -> Floats:
    return recorder.with_hum(_gaussian(30, burst, random), height, random)


def _impulses(share: float, height: float, burst: Floats, random: Generator) -> Floats:
    return recorder.with_spikes(_gaussian(30, burst, random), share, height, random)


USUAL, FIVE_DB = "unseen noise, 15 to 40 dB", "Gaussian, 5 dB"
CONDITIONS: dict[str, Callable[[Floats, Generator], Floats]] = {
    USUAL: _usual,
    **{f"Gaussian, {db} dB": partial(_gaussian, db) for db in (20, 15, 10, 5)},
    **{f"in-band, {db} dB": partial(_in_band, db) for db in (15, 5)},
    "50 to 250 Hz, 15%": partial(_hum, 0.15),
    "impulses, 0.5% at 2×": partial(_impulses, 0.005, 2),
    "impulses, 1% at 3×": partial(_impulses, 0.01, 3),
    "impulses, 2% at 5×": partial(_impulses, 0.02, 5),
}

"""The sensor, the trigger and the noise: from a current on the grid to a burst's samples."""

import math

import numpy as np
from numpy.random import Generator

from cablewatch.core.signals import Floats
from cablewatch.simulation.bursts import grid
from cablewatch.simulation.bursts.grid import between
from cablewatch.simulation.lines import Complex

RATE_HZ = 10e6
SAMPLES = 2048
_STEPS_A_SAMPLE = round(1 / (RATE_HZ * grid.STEP_S))
ONSET = grid.ONSET // _STEPS_A_SAMPLE
_FREQUENCIES_HZ = np.fft.rfftfreq(SAMPLES, 1 / RATE_HZ)


def transformer(low_hz: float, high_hz: float, quality: float = 0.7) -> Complex:
    return grid.high_pass(low_hz) * grid.resonance(high_hz, quality)


def any_sensor(random: Generator) -> Complex:
    """From a current probe that passes DC to a narrow or resonant current transformer."""
    low_hz = 1.0 if random.random() < 0.1 else between(random, 2e3, 1e6)
    high_hz = between(random, max(8e5, 2.5 * low_hz), 8e6)
    quality = between(random, 1, 5) if random.random() < 0.2 else random.uniform(0.5, 0.9)
    response = transformer(low_hz, high_hz, quality)
    if random.random() < 0.35:  # the amplifier's own coupling
        response *= grid.high_pass(low_hz * random.uniform(0.3, 1))
    return response


def at_the_converters_rate(signal: Floats) -> Floats:
    return signal[::_STEPS_A_SAMPLE]


def sample(signal: Floats, pre_trigger: int) -> Floats:
    """The burst in which the event begins after `pre_trigger` samples."""
    return at_the_converters_rate(signal)[ONSET - pre_trigger :][:SAMPLES].copy()


def with_noise(burst: Floats, noise: Floats, snr_db: float) -> Floats:
    """The ratio is of the powers over the whole burst, as in the paper."""
    return np.asarray(burst + noise * burst.std() / noise.std() * 10 ** (-snr_db / 20))


def white(random: Generator) -> Floats:
    return random.normal(size=SAMPLES)


def _shaped(noise: Floats, gains: Floats) -> Floats:
    return np.fft.irfft(np.fft.rfft(noise) * gains)


def in_band(random: Generator) -> Floats:
    """Carriers, or a band of noise, among the burst's own frequencies."""
    if random.random() < 0.4:
        centre_hz, octaves = between(random, 1e5, 3e6), random.uniform(0.2, 1.5)
        distance = np.log2((_FREQUENCIES_HZ + 1) / centre_hz) / octaves
        return _shaped(white(random), np.exp(-(distance**2)))
    cycles = np.arange(SAMPLES) / RATE_HZ
    carriers = [
        random.uniform(0.3, 1) * np.sin(2 * np.pi * (between(random, 5e4, 3e6) * cycles + start))
        for start in random.random(random.integers(1, 4))
    ]
    return np.asarray(np.sum(carriers, axis=0))


def rough(random: Generator) -> Floats:
    """Heavy-tailed noise whose power falls with frequency, by up to 3 dB an octave."""
    gains = (_FREQUENCIES_HZ + 2e4) ** -random.uniform(0.1, 0.5)
    return _shaped(random.standard_t(5, SAMPLES), gains)


def with_spikes(burst: Floats, share: float, height: float, random: Generator) -> Floats:
    """The paper's impulse noise: a share of the samples jump by `height` times the peak."""
    signs = random.choice([0, -1, 1], SAMPLES, p=[1 - share, share / 2, share / 2])
    return np.asarray(burst + signs * height * np.abs(burst).max())


def with_hum(burst: Floats, height: float, random: Generator) -> Floats:
    """The paper's interference: 50, 150 or 250 Hz, at `height` times the peak."""
    cycles = random.choice([50, 150, 250]) * np.arange(SAMPLES) / RATE_HZ + random.random()
    return np.asarray(burst + height * np.abs(burst).max() * np.sin(2 * math.pi * cycles))

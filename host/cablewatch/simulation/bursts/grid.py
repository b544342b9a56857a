"""The time grid of a burst's current before it is sampled, and filters on it."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from cablewatch.core.signals import Floats
from cablewatch.simulation.lines import Complex

STEP_S = 50e-9
STEPS = 8192
ONSET = 3584
"""The step at which an event reaches the sensor."""
TIME_S = STEP_S * (np.arange(STEPS) - ONSET)

# Filtering is by Fourier transform. Fading the signal first keeps its end from wrapping round.
_FADE = 12 / STEPS
_FADING = np.exp(-_FADE * np.arange(STEPS))
_LOG_Z = _FADE + 2j * np.pi * np.fft.rfftfreq(STEPS)
S: Complex = np.asarray(2 / STEP_S * np.tanh(_LOG_Z / 2), np.complex128)
"""Laplace's variable at each frequency, by the bilinear transform."""


def filtered(signal: Floats, response: Complex) -> Floats:
    """`response` is a causal function of `S`. The signal has always had its first value."""
    spectrum = np.fft.rfft((signal - signal[0]) * _FADING) * response
    return np.asarray(np.fft.irfft(spectrum) / _FADING)


def delay(time_s: float) -> Complex:
    return np.asarray(np.exp(-round(time_s / STEP_S) * _LOG_Z))


def high_pass(corner_hz: float) -> Complex:
    return S / (S + 2 * math.pi * corner_hz)


def lag(time_constant_s: float) -> Complex:
    return 1 / (1 + S * time_constant_s)


def resonance(natural_hz: float, quality: float) -> Complex:
    """A second-order low-pass filter."""
    s = S / (2 * math.pi * natural_hz)
    return 1 / (1 + s / quality + s * s)


def ringing(natural_hz: float, quality: float, random: Generator) -> Complex:
    """From a step to a damped oscillation that starts at any phase."""
    s, angle = S / (2 * math.pi * natural_hz), random.uniform(0, math.pi / 2)
    return s * (math.cos(angle) + math.sin(angle) * s) * resonance(natural_hz, quality)


def steps_at(times_s: Any, heights: Any) -> Floats:
    """A staircase. Steps outside the grid are left out."""
    at = np.rint(np.asarray(times_s) / STEP_S).astype(np.intp) + ONSET
    inside = (at > 0) & (at < STEPS)
    return np.cumsum(np.bincount(at[inside], np.broadcast_to(heights, at.shape)[inside], STEPS))


def between(random: Generator, low: float, high: float) -> float:
    """Each factor of ten is as likely as any other."""
    return math.exp(random.uniform(math.log(low), math.log(high)))

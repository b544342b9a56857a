"""Travelling waves, for the solver's `Line` elements.

By Bergeron's method each end of a line is its surge conductance beside a history current. That
current is the wave that left the other end one travel time earlier, less what the line lost.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.dsp.compiling import step
from cablewatch.dsp.vectors import lanes, load, splat, store, total
from cablewatch.simulation.network import Line

type Complex = NDArray[np.complex128]
_SKIN_ONSET = 2 * math.pi * 5e3  # below this the current fills the conductor, and loses little
_POLES = 16  # a whole number of vectors
_SLOWEST_POLE_S = 1e-4


class Waves(NamedTuple):
    """A row for each end of each line. Rows 2k and 2k + 1 belong to one line."""

    slots: NDArray[np.int64]
    """Where each end's history current is among the solver's inputs."""
    delays: Floats
    """In steps."""
    departed: Floats
    """A ring of the waves that have left, with the latest at `clock[0]`."""
    clock: NDArray[np.int64]
    weights: Floats
    """The loss is this weighted sum of first-order lags."""
    decays: Floats
    lags: Floats
    arriving: Floats
    """The history currents for the next step."""


def loss(s: Complex, skin_db: float, cutoff_hz: float) -> Complex:
    """What a line leaves of a wave, besides delaying it, as a function of Laplace's variable."""

    def skin(s: Complex | complex) -> Complex:
        return np.asarray(np.sqrt(s + _SKIN_ONSET) - math.sqrt(_SKIN_ONSET))

    nepers = skin_db * math.log(10) / 20 / skin(2j * math.pi * 1e6).real
    return np.asarray(np.exp(-nepers * skin(s)) / (1 + s / (2 * math.pi * cutoff_hz)))


def at_rest(lines: Sequence[Line], first_slots: Sequence[int], step_s: float) -> Waves:
    for line in lines:
        if not line.delay_s >= step_s:
            raise ValueError(f"{line.name!r} is shorter than one step: use a pi section")
    decays, s, fit = _lag_basis(step_s)
    weights = np.zeros((len(lines), _POLES))
    for row, line in zip(weights, lines, strict=True):
        wanted = loss(s, line.skin_db, line.cutoff_hz)
        row[:] = fit @ np.concatenate([wanted.real, wanted.imag])
        row[-1] += 1 - row.sum()
    delays = np.repeat([line.delay_s / step_s for line in lines], 2).astype(np.float64)
    ring = 1 << math.ceil(math.log2(delays.max(initial=0) + 2))
    return Waves(
        np.array([[slot, slot + 1] for slot in first_slots], np.int64).reshape(-1),
        delays,
        np.zeros((len(delays), ring)),
        np.zeros(1, np.int64),
        np.repeat(weights, 2, axis=0),
        decays,
        np.zeros((len(delays), _POLES)),
        np.zeros(len(delays)),
    )


@functools.lru_cache(maxsize=8)
def _lag_basis(step_s: float) -> tuple[Floats, Complex, Floats]:
    """The lags' decay in a step, and the matrix that fits them to a response given at `s`."""
    time_constants = np.geomspace(0.3, max(_SLOWEST_POLE_S / step_s, 100), _POLES - 1)
    decays = np.concatenate([[0.0], np.exp(-1 / time_constants)])
    radians = np.geomspace(0.1 / time_constants[-1], math.pi, 80)
    basis = _lag_response(decays, np.exp(1j * radians)[:, None])
    # Near half the rate of stepping no sampled filter can follow the phase.
    trust = np.tile(1 / (1 + (2 * radians) ** 2), 2)
    fit = np.linalg.pinv(np.vstack([basis.real, basis.imag]) * trust[:, None], 1e-9) * trust
    return decays, np.asarray(1j * radians / step_s, complex), fit


def _lag_response(decays: Floats, z: Complex | complex) -> Complex:
    return np.asarray((1 - decays) / (1 - decays / z), np.complex128)


def _lag_phasors(waves: Waves, z: complex) -> Complex:
    """Each lag's value, for a wave of phasor 1 that left the other end."""
    whole, part = np.divmod(waves.delays, 1)
    delayed = (1 - part + part / z) * z ** (1 - whole)
    return np.asarray(delayed[:, None] * _lag_response(waves.decays, z))


def travel(waves: Waves, z: complex, rows: Complex) -> None:
    """Turn the rows of the waves that leave in a step into those that arrive in the next."""
    others = waves.slots[np.arange(len(waves.slots)) ^ 1]
    gains = -(waves.weights * _lag_phasors(waves, z)).sum(axis=1)
    rows[waves.slots] = gains[:, None] * rows[others]


def add_steady_state(waves: Waves, z: complex, departing: Complex) -> None:
    """Fill the lines with the past of one harmonic, from each state's present phasor."""
    phasors = departing[waves.slots][:, None]
    ages = -np.arange(waves.departed.shape[1]) % waves.departed.shape[1]
    waves.departed[:] += (phasors * np.exp(-ages * np.log(z))).real
    waves.lags[:] += (phasors[np.arange(len(phasors)) ^ 1] * _lag_phasors(waves, z)).real
    waves.arriving[:] = -(waves.weights * waves.lags).sum(axis=1)


@step
def arrive(waves: Waves, inputs: Floats) -> None:
    for end in range(len(waves.slots)):
        inputs[waves.slots[end]] = waves.arriving[end]


@step
def carry(waves: Waves, outputs: Floats) -> None:
    """Take in the waves that leave in this step, and work out those that arrive in the next."""
    departed, mask = waves.departed, waves.departed.shape[1] - 1
    waves.clock[0] = now = (waves.clock[0] + 1) & mask
    for end in range(len(waves.slots)):
        departed[end, now] = outputs[waves.slots[end]]
    for end in range(len(waves.slots)):
        whole = int(waves.delays[end])
        part = waves.delays[end] - whole
        wave = (1 - part) * departed[end ^ 1, (now + 1 - whole) & mask]
        wave += part * departed[end ^ 1, (now - whole) & mask]
        left = splat(outputs, 0.0)
        for k in range(0, _POLES, lanes(outputs)):
            at = end * _POLES + k
            lag = load(waves.decays, k) * (load(waves.lags, at) - wave) + wave
            store(waves.lags, at, lag)
            left = left + load(waves.weights, at) * lag
        waves.arriving[end] = -total(left)

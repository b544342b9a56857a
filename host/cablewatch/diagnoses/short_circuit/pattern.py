"""The type of a fault from the symmetrical components that it superimposes.

At the fault, I2 / I1 is 1 for one phase to earth, -1 between the other two, and -Z0 / (Z0 + Z2)
for those two to earth, each turned by 120° from phase to phase; three phases give no I2. Both
sequences spread through the network alike, so any bay's superimposed currents and voltages keep
that ratio. The zero sequence spreads differently, and only says whether earth takes part.
"""

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.short_circuit import TYPES
from cablewatch.diagnoses.short_circuit.frames import Frames, harmonic_share
from cablewatch.diagnoses.short_circuit.scene import CURRENTS, Scene
from cablewatch.power.phasors import Phasors

ONE_PHASE, TWO_PHASES, TWO_TO_EARTH, THREE_PHASES = slice(0, 3), slice(3, 6), slice(6, 9), 9
_TURNS = np.exp(-1j * np.radians([0, 120, 240, 60, 180, 300, 60, 180, 300]))[:, None]
"""For each unbalanced type, what turns its I2 / I1 onto the real axis."""
_EARTH_TURNS = _TURNS.conj() * np.repeat([1, -1, -1], 3)[:, None]
"""The same for I2 / I0."""
_ANGLE_SPREADS = np.radians(np.repeat([12.0, 12.0, 20.0], 3))[:, None]
_EARTH_IN_CURRENTS, _EARTH_IN_VOLTAGES = 0.05, 0.09
"""Zero over negative sequence. Below these lie untransposed lines and transformers' errors."""
_BALANCED = 0.22


def misfits(scene: Scene, frames: Frames) -> Floats:
    """How badly each of `TYPES` fits each frame, as a negative log-likelihood."""
    of_currents, of_voltages = _trust(scene, frames)
    costs = of_currents * _shape(frames.current_sequences)
    costs += of_voltages * _shape(frames.voltage_sequences)
    costs /= np.maximum(of_currents + of_voltages, 1e-9)
    earth = earth_evidence(scene, frames)
    shown, absent = np.square(np.clip([earth, -earth], 0, 1.5)) * 3
    costs[TWO_PHASES] += shown
    costs[TWO_TO_EARTH] += absent + 0.1
    costs[ONE_PHASE] += absent / 2
    # One phase's earth current is in step with I2; that of two phases leads it, by up to 90°.
    zero, _, negative = frames.current_sequences
    lag = np.angle(negative * np.conj(zero) * _EARTH_TURNS)
    weight = of_currents * (np.abs(zero) > 0.15 * np.abs(negative))
    costs[ONE_PHASE] += weight * _soft(lag[ONE_PHASE] / 0.5)
    costs[TWO_TO_EARTH] += weight * _soft((lag[TWO_TO_EARTH] + 0.5) / 0.9)
    return np.asarray(costs)


def likelihoods(costs: Floats) -> Floats:
    """Over `TYPES`, from the misfits of one stretch's frames."""
    odds = np.exp(-2 * (costs.mean(axis=1) - costs.mean(axis=1).min()))
    return np.asarray(odds / odds.sum())


def best_types(costs: Floats) -> list[str]:
    return [TYPES[k] for k in costs.argmin(axis=0)]


def earth_evidence(scene: Scene, frames: Frames) -> Floats:
    """The logarithm of the zero sequence over its threshold; 0 where nothing could show one."""
    evidence = np.full(len(frames), -np.inf)
    zero, positive, negative = np.abs(frames.current_sequences)
    if scene.has_currents:
        # A saturated CT makes a false residual, and even harmonics with it.
        false_a = 2 * np.abs(frames.harmonics[0, CURRENTS].sum(axis=0)) / 3
        floor_a = _EARTH_IN_CURRENTS * np.maximum(negative, positive) + 0.01 * scene.load_a
        evidence = np.log((zero + 1e-12) / (floor_a + false_a))
    if scene.has_voltages and scene.to_earth:
        zero, positive, negative = np.abs(frames.voltage_sequences)
        floor = _EARTH_IN_VOLTAGES * np.maximum(negative, positive) + 0.001
        evidence = np.maximum(evidence, np.log((zero + 1e-12) / floor))
    return np.where(np.isinf(evidence), 0.0, evidence)


def _trust(scene: Scene, frames: Frames) -> tuple[Floats, Floats]:
    """The weights of the currents and the voltages, from 0 to 1.

    A load, a converter or an earthing transformer answers a fault in its own way, so currents
    count fully only where they are far more than the dip would draw from a load.
    """
    dip = np.abs(frames.voltage_sequences[1:]).max(axis=0)
    zero, *lines = np.abs(frames.current_sequences)
    line_a = np.minimum(*lines) + np.maximum(*lines) * (np.minimum(*lines) < _BALANCED * lines[0])
    if not scene.has_voltages:
        return np.ones(len(frames)), np.zeros(len(frames))
    active = np.clip(line_a / (4 * scene.load_a * dip + zero / 2 + 1e-12), 0, 1)
    clean = 1 / (1 + np.square(harmonic_share(frames, CURRENTS) / 0.2))
    return np.square(active) * clean * scene.has_currents, np.square(np.clip(dip / 0.04, 0, 1))


def _shape(sequences: Phasors) -> Floats:
    """From the positive and negative sequences alone."""
    _, positive, negative = sequences
    sizes = np.abs(sequences[1:]) + 1e-12
    # A generator's Z1 outgrows its Z2, so the ratio may lie on either side of its ideal size.
    ratio = sizes.min(axis=0) / sizes.max(axis=0)
    costs = np.empty((len(TYPES), len(ratio)))
    costs[:9] = _soft(np.angle(negative * np.conj(positive) * _TURNS) / _ANGLE_SPREADS)
    costs[:6] += _soft(np.log(ratio) / 0.35)
    costs[TWO_TO_EARTH] += 0.3 + _soft(np.minimum(np.log(ratio / 0.35), 0) / 0.25)
    costs[THREE_PHASES] = _soft(ratio / (_BALANCED / 3))
    return costs


def _soft(deviations: Floats) -> Floats:
    """Student's t with five degrees of freedom: one odd measure cannot outvote all the others."""
    return np.asarray(3 * np.log1p(np.square(deviations) / 5))

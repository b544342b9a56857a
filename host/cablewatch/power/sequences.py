"""Symmetrical components, referred to phase A."""

import numpy as np

from cablewatch.power.phasors import Phasors

ZERO, POSITIVE, NEGATIVE = range(3)
_TO_PHASES = np.exp(-2j * np.pi / 3 * np.outer(np.arange(3), np.arange(3)))
_TO_SEQUENCES = _TO_PHASES.conj() / 3


def to_sequences(phases: Phasors) -> Phasors:
    """Phases A, B and C along the first axis become zero, positive and negative sequence."""
    return np.asarray(_TO_SEQUENCES @ phases)


def balanced(positive: complex) -> Phasors:
    """The three phases of a positive sequence."""
    return np.asarray(positive * _TO_PHASES[POSITIVE])


def between_lines(phases: Phasors) -> Phasors:
    """AB, BC and CA."""
    return np.asarray(phases - phases[[1, 2, 0]])

"""From a prepared burst to the network's input: its waves, a sequence of frames, and a summary.

The paper gives its network six modes at the full rate. Here only the slope and the level are at
that rate. A frame of 16 samples holds each mode's level and the burst's steepest edges.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.burst import CLASSES, SAMPLES, edges
from cablewatch.diagnoses.burst.edges import FRAMES
from cablewatch.diagnoses.burst.summary import MEASURES, summarise
from cablewatch.dsp import ceemdan
from cablewatch.inference.card import Contract

MODES = 6
CHANNELS = (*(f"mode {k}" for k in range(1, MODES + 1)), *edges.SERIES)
SEQUENCE = (FRAMES, len(CHANNELS))
WAVES = (SAMPLES, 2)
WAVES_AT = slice(0, math.prod(WAVES))
FRAMES_AT = slice(WAVES_AT.stop, WAVES_AT.stop + math.prod(SEQUENCE))
SUMMARY_AT = slice(FRAMES_AT.stop, FRAMES_AT.stop + MEASURES)
CONTRACT = Contract("burst-2", (SUMMARY_AT.stop,), ("slope", "level", *CHANNELS), CLASSES)
WITHOUT_WAVES = Contract("burst-1", (SUMMARY_AT.stop - WAVES_AT.stop,), CHANNELS, CLASSES)
"""That of models which users have stored. They take the end of the same input."""


@dataclass(frozen=True, slots=True)
class Decomposition:
    noise: float = 0.13
    ensemble: int = 6


PAPER = Decomposition(0.13, 126)


def modes(signal: Floats, decomposition: Decomposition) -> NDArray[np.float32]:
    return ceemdan(signal, decomposition.noise, decomposition.ensemble, MODES)[:MODES]


def network_input(signal: Floats, decomposition: Decomposition | None) -> NDArray[np.float32]:
    """With no decomposition, the modes' levels are zero."""
    found, inputs = edges.find(signal), np.zeros(CONTRACT.shape, np.float32)
    waves, series = found.waves_and_series()
    inputs[WAVES_AT], inputs[SUMMARY_AT] = waves.ravel(), summarise(signal, found, series)
    frames = inputs[FRAMES_AT].reshape(SEQUENCE)
    frames[:, MODES:] = series
    if decomposition:
        levels = np.sqrt((found.framed(modes(signal, decomposition)) ** 2).mean(axis=1))
        frames[:, :MODES] = edges.compressed(2 * abs(found.gain) * levels).T
    return inputs

"""From a prepared burst to the network's input: a sequence of frames, then a summary.

The paper gives its network six modes at the full rate. Here a frame of 16 samples holds each
mode's level and the burst's steepest edges, from which the same network learns far faster.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.burst import CLASSES, edges
from cablewatch.diagnoses.burst.edges import FRAMES
from cablewatch.diagnoses.burst.summary import MEASURES, summarise
from cablewatch.dsp import ceemdan
from cablewatch.inference.card import Contract

MODES = 6
CHANNELS = (*(f"mode {k}" for k in range(1, MODES + 1)), *edges.SERIES)
SEQUENCE = (FRAMES, len(CHANNELS))
CONTRACT = Contract("burst-1", (FRAMES * len(CHANNELS) + MEASURES,), CHANNELS, CLASSES)


@dataclass(frozen=True, slots=True)
class Decomposition:
    noise: float = 0.13
    ensemble: int = 6


PAPER = Decomposition(0.13, 126)


def modes(signal: Floats, decomposition: Decomposition) -> NDArray[np.float32]:
    return ceemdan(signal, decomposition.noise, decomposition.ensemble, MODES)[:MODES]


def summary_alone(signal: Floats) -> Floats:
    found = edges.find(signal)
    return summarise(signal, found, found.series())


def network_input(signal: Floats, decomposition: Decomposition | None) -> NDArray[np.float32]:
    """With no decomposition, the modes' levels are zero."""
    found, levels = edges.find(signal), np.zeros((MODES, FRAMES))
    series = found.series()
    if decomposition:
        levels = np.sqrt((found.framed(modes(signal, decomposition)) ** 2).mean(axis=1))
    frames = np.vstack([edges.compressed(2 * abs(found.gain) * levels), series]).T
    return np.concatenate([frames.ravel(), summarise(signal, found, series)], dtype=np.float32)

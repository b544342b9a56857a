"""Deep embedded clustering (the paper's section 4) and its stability rule (section 5.2)."""

from dataclasses import dataclass

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.circuits.paper.medoids import k_medoids
from cablewatch.diagnoses.circuits.paper.similarity import LENGTH, shapes
from cablewatch.diagnoses.circuits.traces import Indices, Traces
from cablewatch.diagnoses.circuits.verdict import LEAST_POINTS, LEAST_S
from cablewatch.dsp import dtw_matrix
from cablewatch.inference.card import Contract
from cablewatch.inference.model import Classifier

MODEL = "circuits/paper"
CODE_SHAPE = (LENGTH // 4, 2)
CONTRACT = Contract("sheath-shape-1", (LENGTH, 1), ("rms",), ("reconstruction", "code"))
# The paper names W, H and K and gives no values. With these, the rule can first hold at 3 minutes.
WINDOW_S, HOP_S, REPEATS = 150.0, 10.0, 3


@dataclass(frozen=True, slots=True, eq=False)
class Embedding:
    codes: Floats
    """(channels, *CODE_SHAPE)"""
    errors: Floats
    """Each channel's mean squared reconstruction error, as a share of its variance."""


def embed(inputs: Floats, autoencoder: Classifier) -> Embedding:
    """`inputs` are `shapes`."""
    rows = inputs.astype(np.float32)[..., None]
    outputs = np.array([autoencoder.probabilities(row) for row in rows], np.float64)
    rebuilt, codes = np.hsplit(outputs, [LENGTH])
    return Embedding(codes.reshape(-1, *CODE_SHAPE), ((rebuilt - inputs) ** 2).mean(axis=1))


def cluster(rms_a: Floats, circuits: int, autoencoder: Classifier) -> Indices:
    return k_medoids(dtw_matrix(embed(shapes(rms_a), autoencoder).codes), circuits)


def settle(traces: Traces, circuits: int, autoencoder: Classifier) -> tuple[Indices, float | None]:
    """The first clustering that repeats (Eq. 40), and when; or the whole record's, and None."""
    width = max(round(WINDOW_S / traces.step_s), LEAST_POINTS)
    labels, repeats = np.empty(0, np.intp), 0
    for stop in range(width, traces.points + 1, max(round(HOP_S / traces.step_s), 1)):
        before, labels = (
            labels,
            cluster(traces.rms_a[:, stop - width : stop], circuits, autoencoder),
        )
        repeats = repeats + 1 if np.array_equal(before, labels) else 0
        if repeats >= REPEATS and round(stop * traces.step_s) >= LEAST_S:
            return labels, stop * traces.step_s
    return cluster(traces.rms_a, circuits, autoencoder), None

"""Products that pass over zeros. In a large network, each node touches only a few others."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.dsp.compiling import kernel, step

_TERMS = 4  # taken at a time, so that the loop seldom has to branch


class Sums(NamedTuple):
    """A linear map as a list of short sums, each over inputs and the sums before it."""

    ends: NDArray[np.uint32]
    """Where each sum ends in the next two, counted in groups of `_TERMS`."""
    sources: NDArray[np.uint32]
    """Places in `values`."""
    weights: Floats
    values: Floats
    """The inputs, then each sum. The outputs are the last."""
    outputs: int


NO_SUMS = Sums(np.zeros(0, np.uint32), np.zeros(0, np.uint32), np.zeros(0), np.zeros(0), 0)


def factorised(matrix: Floats, injected: Floats, outputs: Floats) -> Sums:
    """`outputs` of the inputs u and then the unknowns x, where `matrix` x = `injected` u.

    The sums are those of substitution in sparse LU factors: forwards, then backwards.
    """
    # Imported here because most networks are too small to gain by it.
    from scipy.sparse import csc_array
    from scipy.sparse.linalg import splu

    size, inputs = injected.shape
    factors = splu(csc_array(matrix), permc_spec="MMD_AT_PLUS_A")
    lower, upper, pivots = factors.L.tocoo(), factors.U.tocoo(), factors.U.diagonal()
    forward, backward = inputs + np.arange(size), inputs + 2 * size - 1 - np.arange(size)
    below, above = lower.row > lower.col, upper.row < upper.col
    node, source = np.nonzero(injected)
    output, term = np.nonzero(outputs)
    places = np.concatenate([np.arange(inputs), backward[factors.perm_c]])
    terms = (
        (forward[factors.perm_r[node]], source, injected[node, source]),
        (forward[lower.row[below]], forward[lower.col[below]], -lower.data[below]),
        (backward, forward, 1.0 / pivots),
        (
            backward[upper.row[above]],
            backward[upper.col[above]],
            -(upper.data / pivots[upper.row])[above],
        ),
        (inputs + 2 * size + output, places[term], outputs[output, term]),
    )
    targets, sources, weights = map(np.concatenate, zip(*terms, strict=True))
    count = inputs + 2 * size + len(outputs)
    sizes = np.bincount(targets.astype(np.intp), minlength=count)[inputs:]
    ends = np.cumsum(-(-sizes // _TERMS))
    # Padding comes first in a sum and the latest value last, so that the rest need not wait for it.
    order = np.lexsort((sources, targets))
    slots = np.arange(len(order)) + np.repeat(_TERMS * ends - sizes.cumsum(), sizes)
    padded = _TERMS * ends[-1]
    sums = Sums(
        ends.astype(np.uint32),
        np.zeros(padded, np.uint32),
        np.zeros(padded),
        np.zeros(count),
        len(outputs),
    )
    sums.sources[slots], sums.weights[slots] = sources[order], weights[order]
    return sums


@step
def add_up(sums: Sums, inputs: Floats, outputs: Floats) -> None:
    ends, sources, weights, values, count = sums
    for k in range(len(inputs)):
        values[k] = inputs[k]
    first, results = 0, values[len(inputs) :]
    for k in range(len(ends)):
        value = 0.0
        while first < _TERMS * ends[k]:
            for term in range(_TERMS):
                at = np.uint64(first + term)
                value += weights[at] * values[sources[at]]
            first += _TERMS
        results[k] = value
    results = values[len(values) - count :]
    for k in range(count):
        outputs[k] = results[k]


def product(mostly_zero: Floats, other: Floats, add_to: Floats | None = None) -> Floats:
    result = np.zeros((len(mostly_zero), other.shape[1])) if add_to is None else add_to
    _add_product(np.ascontiguousarray(mostly_zero), np.ascontiguousarray(other), result)
    return result


@kernel
def _add_product(left: Floats, right: Floats, result: Floats) -> None:
    for row in range(left.shape[0]):
        for k in range(left.shape[1]):
            weight = left[row, k]
            if weight != 0.0:
                for column in range(right.shape[1]):
                    result[row, column] += weight * right[k, column]

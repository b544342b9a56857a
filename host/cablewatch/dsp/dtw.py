"""Dynamic time warping between every two of a set of series."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cablewatch.core.errors import InputError
from cablewatch.dsp.checks import precision, real_array, whole_number
from cablewatch.dsp.dtw_kernel import Series, warp_pairs, workspace
from cablewatch.dsp.extrema import Array
from cablewatch.dsp.vectors import MAX_LANES

MAX_SERIES = 8192
MAX_VALUES = 1 << 20  # in one series, over all its dimensions
MAX_CELLS = 1e13  # about half an hour on one core
_CELLS_WORTH_A_THREAD = 4e6
_CELLS_A_TASK = 2e9  # so that Ctrl-C is heard within a second or so


def dtw_matrix(
    series: Iterable[ArrayLike],
    band: int | None = None,
    dtype: DTypeLike = np.float64,
    *,
    threads: int | None = None,
) -> Array:
    """`(k, k)`: the summed squared differences along the cheapest warping path, over its length.

    Each of the `k` series is `(n,)` or `(n, dimensions)`, and `n` may differ between them. `band`
    is how many samples a path may stray from the diagonal, widened by any difference in length.
    Of equally cheap paths the shortest counts. The result has the same bits on any processor and
    any number of `threads` (by default, one for each processor). Bad arguments raise `ValueError`.
    """
    dtype = precision(dtype)
    if band is not None:
        band = min(whole_number("band", band, 0, 2**62), MAX_VALUES)
    threads = whole_number(
        "threads", (os.cpu_count() or 1) if threads is None else threads, 1, 1024
    )
    arrays = _checked_series(series)
    matrix = np.zeros((len(arrays), len(arrays)), dtype)
    if len(arrays) < 2:
        return matrix
    order = np.argsort([len(array) for array in arrays], kind="stable")
    packed, unit = _pack([arrays[k] for k in order], dtype)
    firsts, seconds = np.triu_indices(len(arrays), 1)
    distances = _warp(packed, firsts, seconds, MAX_VALUES if band is None else band, threads)
    with np.errstate(over="ignore"):
        matrix[order[firsts], order[seconds]] = distances * unit * unit
    if not np.isfinite(matrix).all():
        raise InputError(f"the squared differences are beyond what {dtype} holds: rescale series")
    return matrix + matrix.T


def _checked_series(series: Iterable[ArrayLike]) -> list[Array]:
    try:
        entries = list(series)
    except TypeError:
        raise InputError(f"series must be a list or array of series, not {series!r}") from None
    if len(entries) > MAX_SERIES:
        raise InputError(
            f"there may be at most {MAX_SERIES:,} series, not {len(entries):,}: "
            "an array is (series, samples)"
        )
    arrays = [real_array(f"series {k}", entry) for k, entry in enumerate(entries)]
    for k, array in enumerate(arrays):
        if array.ndim not in (1, 2):
            raise InputError(
                f"series {k} must have the shape (n,) or (n, dimensions), not {array.shape}"
            )
        if not 0 < array.size <= MAX_VALUES:
            raise InputError(f"series {k} must hold 1 to {MAX_VALUES:,} values, not {array.size:,}")
        arrays[k] = array.reshape(len(array), -1)
        if arrays[k].shape[1] != arrays[0].shape[1]:
            raise InputError(
                f"series {k} has {arrays[k].shape[1]} dimensions, "
                f"and series 0 has {arrays[0].shape[1]}"
            )
    return arrays


def _pack(arrays: list[Array], dtype: np.dtype[Any]) -> tuple[Series, float]:
    """The series in a unit, also returned, in which their squares neither overflow nor vanish."""
    values = np.concatenate(arrays, dtype=np.float64)
    if dtype == np.float32:  # a shared offset changes no distance, but would use up the digits
        values -= values.min(axis=0) / 2 + values.max(axis=0) / 2
    exponent = int(np.frexp(np.abs(values).max())[1]) - 1
    lengths = np.array([len(array) for array in arrays], np.int64)
    scaled = np.ldexp(values, -exponent).astype(dtype).ravel()
    return Series(scaled, lengths.cumsum() - lengths, lengths, values.shape[1]), 2.0**exponent


def _warp(series: Series, firsts: Array, seconds: Array, band: int, threads: int) -> Array:
    rows, columns = series.lengths[firsts], series.lengths[seconds]
    widths = np.minimum(columns, 2 * band + 1 + columns - rows)
    cells = np.cumsum(rows * widths * series.dimensions, dtype=np.float64)
    if cells[-1] > MAX_CELLS:
        raise InputError(
            f"that is {cells[-1]:.1e} comparisons, over the limit of {MAX_CELLS:.0e}: "
            "use a band, or fewer or shorter series"
        )
    threads = min(threads, 1 + int(cells[-1] / _CELLS_WORTH_A_THREAD))
    tasks = threads * (1 + int(cells[-1] / threads / _CELLS_A_TASK))
    cuts = np.searchsorted(cells, np.arange(tasks) * cells[-1] / tasks)
    edges = np.unique([*(cuts // MAX_LANES * MAX_LANES), len(cells)])
    out = np.empty(len(cells))

    def run(start: int, stop: int) -> None:
        pairs = slice(start, stop)
        warp_pairs(series, firsts[pairs], seconds[pairs], band, workspace(series), out[pairs])

    if threads == 1:
        list(map(run, edges[:-1], edges[1:], strict=True))
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(run, edges[:-1], edges[1:]))
    return out

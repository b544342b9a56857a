"""The DTW matrix against dtaidistance, and against the recursion written out in exact integers."""

import os
import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from dtaidistance import dtw, dtw_ndim

from cablewatch.dsp.dtw import dtw_matrix


def walks(lengths, dimensions=None, seed=0):
    random = np.random.default_rng(seed)
    return [random.normal(size=(n, dimensions) if dimensions else n).cumsum(0) for n in lengths]


def pairwise(distance, series):
    matrix = np.zeros((len(series), len(series)))
    for i, j in combinations(range(len(series)), 2):
        matrix[i, j] = matrix[j, i] = distance(series[i], series[j])
    return matrix


def peer(series, band):
    module = dtw if series[0].ndim == 1 else dtw_ndim

    def distance(x, y):
        root, paths = module.warping_paths(x, y, window=None if band is None else band + 1)
        return root**2 / len(dtw.best_path(paths))

    return pairwise(distance, series)


def shortest_of_the_cheapest(x, y):
    cells = {(-1, -1): (0, 0)}
    for i, j in np.ndindex(len(x), len(y)):
        before = (i - 1, j - 1), (i - 1, j), (i, j - 1)
        cost, length = min(cells[cell] for cell in before if cell in cells)
        cells[i, j] = cost + int(x[i] - y[j]) ** 2, length + 1
    cost, length = cells[len(x) - 1, len(y) - 1]
    return cost / length


@pytest.mark.parametrize("band", [None, 0, 1, 4, 1000])
@pytest.mark.parametrize("dimensions", [None, 3])
@pytest.mark.parametrize("lengths", [[20] * 7, [15] * 3, [17, 1, 9, 2, 24, 17, 16, 3]])
def test_agrees_with_dtaidistance(lengths, dimensions, band):
    series = walks(lengths, dimensions)
    expected = peer(series, band)
    np.testing.assert_allclose(dtw_matrix(series, band), expected, rtol=1e-9)
    single = dtw_matrix(series, band, np.float32)
    assert single.dtype == np.float32
    np.testing.assert_allclose(single, expected, rtol=1e-4)


def test_long_series_agree_with_dtaidistance():
    def distance(x, y):
        return dtw.distance_fast(x, y) ** 2 / len(dtw.warping_path_fast(x, y))

    series = walks([700, 701, 650, 700])
    np.testing.assert_allclose(dtw_matrix(series), pairwise(distance, series), rtol=1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ties_go_to_the_shortest_path_whatever_the_order(dtype):
    random = np.random.default_rng(1)
    series = [random.integers(0, 3, n) for n in (12, 12, 12, 9, 15, 12)]
    expected = pairwise(shortest_of_the_cheapest, series).astype(dtype)
    np.testing.assert_array_equal(dtw_matrix(series, dtype=dtype), expected)
    np.testing.assert_array_equal(dtw_matrix(series[::-1], dtype=dtype), expected[::-1, ::-1])


def test_band_zero_is_the_mean_squared_difference():
    series = np.array(walks([50] * 5))
    expected = ((series[:, None] - series) ** 2).mean(axis=2)
    np.testing.assert_allclose(dtw_matrix(series, band=0), expected, rtol=1e-12)


def test_any_real_type_or_layout_gives_the_same_and_is_left_untouched():
    counts = np.random.default_rng(2).integers(0, 60_000, (5, 80)).astype(np.uint16)
    expected = dtw_matrix(counts.astype(float))
    strided = np.repeat(counts, 2, axis=1)[:, ::2]
    for given in counts, counts.tolist(), strided, np.asfortranarray(counts), iter(counts):
        np.testing.assert_array_equal(dtw_matrix(given), expected)
    floats = counts.astype(float)
    dtw_matrix(floats, dtype=np.float32)
    np.testing.assert_array_equal(floats, counts)


@pytest.mark.parametrize(("scale", "offset"), [(1e-15, 0), (1e15, 0), (1, 1e7)])
def test_float32_keeps_its_digits_at_any_scale_or_offset(scale, offset):
    series = np.array(walks([40] * 4))
    moved = dtw_matrix(series * scale + offset, dtype=np.float32)
    np.testing.assert_allclose(moved, dtw_matrix(series) * scale**2, rtol=1e-4)


def test_threads_change_no_bit():
    series = walks(range(200, 240))
    np.testing.assert_array_equal(dtw_matrix(series, threads=1), dtw_matrix(series, threads=5))


def test_trivial_sets():
    assert dtw_matrix([]).shape == (0, 0)
    assert dtw_matrix([[1, 2]]).tolist() == [[0]]
    assert dtw_matrix(np.zeros((3, 4))).tolist() == np.zeros((3, 3)).tolist()


@pytest.mark.parametrize(
    ("series", "options", "message"),
    [
        ([[1, 2], [3, np.nan]], {}, "series 1 is nan at index 1"),
        ([[1, 2], []], {}, "series 1 must hold 1 to"),
        ([1.0, 2.0], {}, r"series 0 must have the shape \(n,\)"),
        (3, {}, "list or array of series"),
        ([[1j], [2]], {}, "real numbers"),
        ([np.ones((4, 2)), np.ones((4, 3))], {}, "series 1 has 3 dimensions"),
        ([[1], [2]], {"band": -1}, "band must be a whole number"),
        ([[1], [2]], {"band": 0.1}, "band must be a whole number"),
        ([[1], [2]], {"dtype": int}, "float32 or float64"),
        ([[1], [2]], {"threads": 0}, "threads must be"),
        ([[1e200], [0]], {}, "beyond what float64 holds"),
        (np.zeros((10_000, 2)), {}, "at most 8,192 series"),
        (np.zeros((6, 1 << 20), np.int8), {}, "use a band"),
    ],
)
def test_bad_arguments_are_named(series, options, message):
    with pytest.raises(ValueError, match=message):
        dtw_matrix(series, **options)


# Tenths tie in exact arithmetic and not always after rounding, so any fused operation shows.
SWEEP = """
import hashlib
import numpy as np
from cablewatch.dsp.dtw import dtw_matrix

random, digest = np.random.default_rng(0), hashlib.sha256()
for count in 2, 3, 6, 7, 12:
    for shortest, longest in (1, 2), (30, 31), (31, 32), (1, 40):
        for shape in (), (2,):
            lengths = random.integers(shortest, longest, count)
            series = [random.integers(0, 9, (n, *shape)) / 10 for n in lengths]
            for band in None, 0, 1, 5:
                digest.update(dtw_matrix(series, band).tobytes())
                digest.update(dtw_matrix(series, band, "f4").tobytes())
print(digest.hexdigest())
"""


def test_a_generic_processor_gives_the_same_bits_within_bounds(capsys):
    settings = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_BOUNDSCHECK": "1"}
    done = subprocess.run([sys.executable, "-c", SWEEP], env=settings, capture_output=True)
    assert done.returncode == 0, done.stderr
    exec(SWEEP, {})
    assert done.stdout.split() == capsys.readouterr().out.encode().split()

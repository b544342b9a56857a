"""What callers can rely on: shapes, awkward inputs, errors, threads and the noise cache."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cablewatch.dsp import ceemdan, eemd, emd, methods

T = np.arange(515)
X = np.round(900 + 300 * np.sin(T / 9) + 40 * np.random.default_rng(0).normal(size=len(T)))


@pytest.fixture(params=[partial(ceemdan, ensemble=12), partial(eemd, ensemble=12), emd])
def method(request):
    return request.param


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "x",
    [X, X.clip(800, 1000), np.sign(np.sin(T / 7)), X // 300, T, T == 200, (-1.0) ** T, X[:9]],
    ids=["plain", "clipped", "square", "coarse", "ramp", "impulse", "nyquist", "shortest"],
)
def test_rows_add_up_to_the_input(method, x, dtype):
    rows = method(x, dtype=dtype)
    assert (rows.shape, rows.dtype) == ((8, len(x)), dtype)
    limit = 4 * np.finfo(dtype).eps * np.abs(rows).max()
    np.testing.assert_allclose(rows.sum(axis=0, dtype=np.float64), x, rtol=0, atol=limit)


@given(st.lists(st.integers(-3, 3) | st.floats(-1e6, 1e6), min_size=9, max_size=70))
def test_any_finite_signal_is_reconstructed(samples):
    x = np.array([1.0, *samples])
    for rows in ceemdan(x, ensemble=3), emd(x):
        np.testing.assert_allclose(rows.sum(axis=0), x, rtol=0, atol=1e-5 * np.abs(x).max())


@pytest.mark.parametrize("level", [0, 0.1, -7e8])
def test_a_constant_is_all_residue(method, level):
    rows = method(np.full(100, level), dtype=np.float64)
    assert not rows[:-1].any()
    assert (rows[-1] == level).all()


@pytest.mark.parametrize(
    "x",
    [
        X.astype(np.int16),
        X.astype(np.uint16),
        X.astype(np.float32),
        X.astype(">i4"),
        X.tolist(),
        np.repeat(X, 3)[::3],
        X[::-1].copy()[::-1],
        np.frombuffer(X.tobytes()),
    ],
    ids=["int16", "uint16", "float32", "big-endian", "list", "strided", "reversed", "read-only"],
)
def test_any_container_gives_the_result_of_its_float64_copy(method, x):
    np.testing.assert_array_equal(method(x), method(X))


@pytest.mark.parametrize(
    ("scale", "dtype"),
    [(1e-9, "f4"), (1e9, "f4"), (1e-9, "f8"), (1e9, "f8"), (1e-200, "f8"), (1e200, "f8")],
)
def test_modes_scale_with_the_input(method, scale, dtype):
    scaled = method(X * scale, dtype=dtype) / scale
    limit = {"f4": 1e-3, "f8": 1e-9}[dtype]
    np.testing.assert_allclose(scaled, method(X, dtype=dtype), rtol=0, atol=limit)


def test_a_large_offset_costs_float32_no_digits():
    np.testing.assert_allclose(ceemdan(X + 1e9)[:-1], ceemdan(X)[:-1], rtol=0, atol=1e-3)


def test_a_call_repeats_and_touches_nothing(method):
    x, before = X.copy(), np.random.get_state()  # noqa: NPY002
    first = method(x)
    expected = first.copy()
    first[:] = 0
    np.testing.assert_array_equal(method(x), expected)
    np.testing.assert_array_equal(x, X)
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


@pytest.mark.parametrize("threads", [None, 1, 2, 7])
def test_a_batch_is_its_windows_for_any_number_of_threads(method, threads):
    batch = np.asfortranarray([X, X[::-1], np.zeros_like(X), X // 300, X * 1e-6])
    np.testing.assert_array_equal(method(batch, threads=threads), [method(x) for x in batch])


def test_an_empty_batch_keeps_its_shape(method):
    assert method(np.empty((0, 50))).shape == (0, 8, 50)


def test_callers_on_several_threads_share_a_cache_that_keeps_evicting(monkeypatch):
    windows = [X[: 200 + i % 6] for i in range(48)]
    expected = [ceemdan(x, ensemble=10, seed=8) for x in windows]
    methods._cache.clear()
    monkeypatch.setattr(methods, "NOISE_CACHE_BYTES", 200_000)
    with ThreadPoolExecutor(6) as pool:
        np.testing.assert_equal(
            list(pool.map(partial(ceemdan, ensemble=10, seed=8), windows)), expected
        )


def test_memory_stays_bounded_over_many_lengths(monkeypatch):
    monkeypatch.setattr(methods, "NOISE_CACHE_BYTES", 1_000_000)
    ceemdan(X)
    tracemalloc.start()
    for n in range(400, 440):
        ceemdan(X[:n], ensemble=20)  # 0.24 MB of noise modes each
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 700_000 < held < 1_200_000


@pytest.mark.parametrize(
    "option", [{"seed": 1}, {"ensemble": 9}, {"modes": 3}, {"max_sifts": 2}, {"dtype": "f8"}]
)
def test_cached_noise_is_not_reused_for_other_settings(option):
    settings = {"ensemble": 10} | option
    methods._cache.clear()
    fresh = ceemdan(X, **settings)
    methods._cache.clear()
    ceemdan(X, ensemble=10)
    np.testing.assert_array_equal(ceemdan(X, **settings), fresh)


def test_long_windows_stop_at_ten_sifts():
    x = np.random.default_rng(1).normal(size=20_480)
    np.testing.assert_array_equal(emd(x), emd(x, max_sifts=10))
    assert not np.array_equal(emd(x), emd(x, max_sifts=11))


@pytest.mark.parametrize(
    ("x", "message"),
    [
        *((X[:n], f"at least 9 samples, not {n}") for n in range(9)),
        *((np.where(T == 37, bad, X), f"{bad} at index 37") for bad in (np.nan, np.inf, -np.inf)),
        ([X, np.where(T == 5, np.nan, X)], "nan at index 1, 5"),
        (X[:, None], r"a batch is \(windows, n\)"),
        (X[None, None], "shape"),
        (3.0, "shape"),
        (X + 1j, "real numbers"),
        (["1"] * 20, "real numbers"),
        ([X, X[1:]], "equal length"),
        (np.ma.masked_greater(X, 1000), "masked"),
        (X * 1e40, "rescale"),
        (X * 1e-50, "rescale"),
        (np.zeros(2**20 + 1), "at most 1,048,576 samples"),
    ],
)
def test_bad_signals_are_refused(method, x, message):
    with pytest.raises(ValueError, match=message):
        method(x)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("noise", [-0.1, np.nan, np.inf, "0.1", None]),
        ("ensemble", [0, 2.5, True, 10**9]),
        ("modes", [0, -1, 7.5, 1000]),
        ("seed", [-1, 2**32, None]),
        ("max_sifts", [0, 1.5]),
        ("dtype", [np.int32, np.float16, "fast"]),
        ("threads", [0, "2"]),
    ],
)
def test_bad_settings_are_refused_by_name(name, values):
    for value in values:
        for method in ceemdan, eemd:
            with pytest.raises(ValueError, match=f"^{name} must be"):
                method(X, **{name: value})


def test_jobs_too_large_for_memory_are_refused():
    with pytest.raises(ValueError, match=r"noise modes would take .* limit of 4 GiB"):
        ceemdan(np.zeros(100_000), ensemble=5000)
    with pytest.raises(ValueError, match="result would take"):
        emd(np.zeros((20, 2**20), np.int8), modes=100)

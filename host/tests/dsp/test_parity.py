"""The three decompositions against PyEMD, and against pyemd-rs where PyEMD would be too slow."""

import numpy as np
import pyemd_rs
import pytest
from PyEMD import CEEMDAN, EEMD, EMD

from cablewatch.dsp import ceemdan, eemd, emd

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:PyEMD")

KINDS = ["transient", "noise", "walk", "clipped", "quantised", "offset", "quiet"]


def make(kind, n, seed=0):
    t, white = np.arange(n) / n, np.random.default_rng(seed).normal(size=n)
    arc = 3 * np.exp(-40 * np.abs(t - 0.3)) * np.sin(500 * t)
    transient = np.sin(31 * t) + arc + 0.05 * white
    return {
        "transient": transient,
        "noise": white,
        "walk": white.cumsum(),
        "clipped": transient.clip(-0.7, 0.7),
        "quantised": np.round(3 * transient),
        "offset": np.round(32768 + 5 * transient + white),
        "quiet": np.round(100 * arc + 0.3 * white),
    }[kind]


def assert_same_modes(ours, theirs, x):
    """`theirs` has no residue, and no rows for modes that the signal does not have."""
    expected = np.zeros_like(ours)
    expected[: len(theirs)] = theirs
    expected[-1] = x - expected.sum(axis=0)
    np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-9 * x.std())


def pyemd_modes(x, modes, **options):
    reference = EMD(**options)
    reference.emd(x / x.std(), max_imf=modes)
    return reference.imfs * x.std()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n", [97, 1001])
def test_emd(kind, n):
    x = make(kind, n)
    assert_same_modes(emd(x, modes=12, dtype=np.float64), pyemd_modes(x, 12), x)


@pytest.mark.parametrize("n", range(9, 42))
def test_emd_of_short_signals_with_every_kind_of_end_and_plateau(n):
    rng = np.random.default_rng(n)
    for _ in range(12):
        x = np.repeat(rng.normal(size=n), rng.choice([1, 1, 1, 2, 3, 6], size=n))[:n]
        ours = emd(x, modes=1, max_sifts=1, dtype=np.float64)
        assert_same_modes(ours, pyemd_modes(x, 1, MAX_ITERATION=2), x)


@pytest.mark.parametrize("modes", [1, 2, 7])
def test_emd_of_signals_that_run_out_of_extrema(modes):
    for seed in range(150):
        x = make("noise", 9 + seed % 20, seed)
        assert_same_modes(emd(x, modes, dtype=np.float64), pyemd_modes(x, modes), x)


def test_emd_with_very_uneven_knots():
    rng = np.random.default_rng(0)
    times = np.cumsum([0, *2 ** np.arange(11), *rng.choice([1, 2, 300], 60), *2 ** np.arange(9)])
    peaks = rng.uniform(0.1, 1, len(times)) * (-1) ** np.arange(len(times))
    x = np.interp(np.arange(times[-1]), times, peaks)
    ours = emd(x, modes=1, max_sifts=1, dtype=np.float64)
    assert_same_modes(ours, pyemd_modes(x, 1, MAX_ITERATION=2), x)


def test_emd_separates_two_tones():
    t = np.arange(4000)
    fast, slow = np.sin(t / 5), 2 * np.sin(t / 60)
    modes = emd(fast + slow)
    np.testing.assert_allclose(modes[0, 400:-400], fast[400:-400], atol=0.01)
    np.testing.assert_allclose(modes[1, 800:-800], slow[800:-800], atol=0.15)


@pytest.mark.parametrize("kind", ["transient", "quantised", "offset"])
def test_eemd(kind):
    x = make(kind, 301)
    unit = x / x.std()
    reference = EEMD(8, 0.2 / np.ptp(unit), parallel=False, separate_trends=True)
    reference.noise_seed(3)
    theirs = reference.eemd(unit, max_imf=7)[:-1] * x.std()
    assert_same_modes(eemd(x, 0.2, 8, 7, seed=3, dtype=np.float64), theirs, x)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n", [9, 14, 33, 257])
def test_ceemdan(kind, n):
    x = make(kind, n)
    theirs = CEEMDAN(trials=8, epsilon=0.13, parallel=False, seed=5).ceemdan(x, max_imf=7)
    assert_same_modes(ceemdan(x, ensemble=8, seed=5, dtype=np.float64), theirs[:-1], x)


def test_ceemdan_at_the_cap_is_pyemd_with_one_more_iteration():
    x = make("transient", 500)
    theirs = CEEMDAN(6, 0.13, parallel=False, seed=0, MAX_ITERATION=4).ceemdan(x, max_imf=5)
    ours = ceemdan(x, ensemble=6, modes=5, max_sifts=3, dtype=np.float64)
    assert_same_modes(ours, theirs[:-1], x)


def pyemd_rs_modes(x):
    modes, _ = pyemd_rs.ceemdan(x, trials=126, max_imf=7, seed=0, epsilon=0.13, parallel=False)
    return modes


@pytest.mark.parametrize("kind", ["transient", "clipped"])
def test_ceemdan_at_the_default_settings(kind):
    x = make(kind, 2048)
    assert_same_modes(ceemdan(x, dtype=np.float64), pyemd_rs_modes(x), x)


def test_ceemdan_of_a_measured_residual_current(data_dir):
    record = min((data_dir / "incipient-field" / "waveform").iterdir())
    x = np.loadtxt(record, usecols=3)
    assert_same_modes(ceemdan(x, dtype=np.float64), pyemd_rs_modes(x), x)


@pytest.mark.parametrize("kind", KINDS)
def test_the_default_cap_is_not_reached_at_2048_samples(kind):
    x = make(kind, 2048, seed=1)
    np.testing.assert_array_equal(ceemdan(x), ceemdan(x, max_sifts=999))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n", [401, 1099, 2048])
def test_float32_is_much_closer_to_float64_than_another_seed_is(kind, n):
    x = make(kind, n)
    exact = ceemdan(x, dtype=np.float64)
    rounding = (ceemdan(x) - exact)[:-1].std()
    assert rounding < 0.2 * (ceemdan(x, seed=1, dtype=np.float64) - exact)[:-1].std()
    assert rounding < 1e-2 * x.std()


@pytest.mark.parametrize(
    ("method", "options"),
    [
        (ceemdan, {"ensemble": 8, "modes": 14}),
        (ceemdan, {"ensemble": 8, "noise": 0.001}),
        (eemd, {"ensemble": 8}),
        (emd, {}),
    ],
)
def test_smooth_remainders_get_no_false_modes_from_float32(method, options):
    t = np.arange(20_000)
    x = np.sin(t / 7) + np.sin(t / 900) + (t > 8000)
    exact = method(x, dtype=np.float64, **options)
    np.testing.assert_allclose(method(x, **options), exact, rtol=0, atol=1e-5)

"""The compiled measures, against numpy, scipy and closed forms."""

import numpy as np
import pytest
from scipy import stats

from cablewatch.diagnoses.burst import SAMPLES, edges, features
from cablewatch.diagnoses.burst.cleaning import prepared, typical
from cablewatch.diagnoses.burst.familiar import traits

T = np.arange(SAMPLES)


def pulses(*places_and_heights, fall=8.0):
    total = np.random.default_rng(0).normal(0, 0.0005, SAMPLES)
    for at, height in places_and_heights:
        since = np.maximum(T - at, 0)
        total += height * (np.exp(-since / fall) - np.exp(-since / 1.5))
    return total


@pytest.mark.parametrize("gain", [1, -3, 1e-300, 1e300])
def test_a_burst_is_z_scored_with_its_largest_excursion_upwards(gain):
    burst = pulses((300, 1), (700, -0.5)) + 4
    np.testing.assert_allclose(prepared(gain * burst), stats.zscore(burst), atol=1e-9)


@pytest.mark.parametrize("places", [[0], [2047], [900, 1500], [50, 51, 600, 1000, 1400]])
def test_spikes_are_removed_wherever_they_are(places):
    burst = pulses((300, 1))
    spiked = burst.copy()
    spiked[places] += 2
    np.testing.assert_allclose(prepared(spiked), prepared(burst), atol=0.4)


def test_more_than_a_burst_is_refused():
    with pytest.raises(ValueError, match="at most 2048"):
        prepared(np.zeros(SAMPLES + 1))


@pytest.mark.parametrize("levels", [1, 3, 10**6])
def test_the_typical_size_is_the_median_of_every_seventh(levels):
    for values in np.random.default_rng(levels).integers(-levels, levels, (20, SAMPLES)):
        assert typical(values, np.empty(SAMPLES)) == np.median(np.abs(values[::7]))


@pytest.mark.parametrize("at", [30, 400, 1990])
def test_edges_are_differences_of_means_from_the_first_pulse_on(at):
    signal = prepared(pulses((at, -0.7), (at + 40, 1)))
    found = edges.find(signal)
    assert found.onset == pytest.approx(at, abs=2)
    assert (found.gain < 0, np.abs(found.by_scale).max()) == (True, pytest.approx(1))
    for row, scale in zip(found.by_scale, edges.SCALES, strict=True):
        expected = np.convolve(signal, np.repeat([1, -1], scale) / scale, "valid")
        np.testing.assert_allclose(row[scale:][: len(expected)], found.gain * expected, atol=1e-9)
    assert found.likeness[[found.onset, found.onset + 40]] == pytest.approx([1, -1 / 0.7], rel=0.03)

    waves, series = found.waves_and_series()
    turned = np.roll(np.vstack([found.by_scale, found.levels]), 56 - found.onset, axis=1)
    frames = turned.reshape(5, edges.FRAMES, 16)
    sizes = np.vstack([frames[:4].max(axis=2), frames[:4].min(axis=2), frames[4].mean(axis=1)])
    np.testing.assert_allclose(series[:, :9].T, np.arcsinh(sizes / 0.02) / 2, atol=1e-5)
    np.testing.assert_allclose(waves.T, np.arcsinh(turned[::4] / [[0.02], [0.08]]) / 2, atol=1e-5)


def test_the_summary_gives_later_pulses_by_time_and_by_strength():
    signal = prepared(pulses((300, 1), (500, -0.4), (900, 0.8), fall=2.0))
    summary = features.network_input(signal, None)[features.SUMMARY_AT]
    sizes, gaps, _, strongest, delays = summary[40:80].reshape(5, 8)
    strong = np.abs(sizes) > 1  # the rest are faint lobes of the likeness beside these
    assert np.sinh(sizes[strong]) / 4 == pytest.approx([-0.4, 0.8], abs=0.02)
    assert np.cumsum(10 * np.exp(2 * gaps))[strong] == pytest.approx([200, 600], abs=1)
    assert np.sinh(strongest[:2]) / 4 == pytest.approx([0.8, -0.4], abs=0.02)
    assert 10 * np.exp(2 * delays[:2]) == pytest.approx([600, 200], abs=1)
    # The autocorrelation's largest and smallest values are at these two delays.
    assert 40 * np.exp(2 * summary[90:92]) == pytest.approx([600, 200], abs=1)


def test_a_sines_traits_are_those_of_its_closed_form():
    found = traits(prepared(np.sin(2 * np.pi * 128 * T / SAMPLES)))
    expected = [np.log(1.5), np.log(1.5), np.log(32), 0, *[np.log(128)] * 3, 0, 0]
    assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("burst", [0 * T, T, T > 0, T == 2047, T > 2040, T % 2, T[:500] % 50])
def test_nothing_at_a_bursts_ends_upsets_the_measures(burst):
    signal = prepared(burst)
    assert np.isfinite([*features.network_input(signal, None), *traits(signal)]).all()

"""The simulated bursts against closed forms."""

import numpy as np
import pytest
from scipy import signal

from cablewatch.simulation.bursts import bench, cases, events, feeders, grid, recorder, shapes
from cablewatch.simulation.bursts.feeders import Cable, Feeder

FEEDER = Feeder(Cable("XLPE", 185), 5.0, 0.3, surroundings=1)


def test_a_cable_has_the_constants_of_its_geometry():
    """185 mm² under 4.5 mm of XLPE: a coaxial capacitor of 0.31 µF/km."""
    cable = FEEDER.cable
    farads_per_km = 2 * np.pi * 8.854e-9 * 2.3 / np.log((8.84 + 4.5) / 8.84)
    assert 1 / (cable.surge_ohm * cable.km_per_s) == pytest.approx(farads_per_km, rel=0.01)
    assert 160e3 < cable.km_per_s < 180e3


def test_filters_agree_with_scipys():
    omega, noise = 2 * np.pi * 1e6, np.random.default_rng(0).normal(size=grid.STEPS)
    analog = [omega**2, 0], np.polymul([1, omega / 3, omega**2], [1, 2 * np.pi * 3e3])
    expected = signal.lfilter(*signal.bilinear(*analog, 1 / grid.STEP_S), noise - noise[0])
    sensed = grid.filtered(noise, recorder.transformer(3e3, 1e6, 3))
    np.testing.assert_allclose(sensed, expected, atol=1e-3)


@pytest.mark.parametrize("solved", [True, False])
def test_an_arcs_echoes_come_from_both_ends_of_its_cable(solved, monkeypatch):
    monkeypatch.setattr(events, "strike_times", lambda _: np.array([0.0, 1e-6]))
    random = np.random.default_rng(1)
    if solved:
        current = events.arc(FEEDER, 100.0, random)
        assert 1 < np.abs(current).max() < feeders.PEAK_V / 100
    else:
        current = grid.filtered(
            grid.steps_at([0, 1e-6], [1, -1]), shapes.echoes(FEEDER, 0.3, random)
        )
    edges = np.abs(grid.filtered(current, recorder.transformer(1e6, 4e6)))
    assert edges[: grid.ONSET - 2].max() < 1e-3 * edges.max()
    for km in (0.0, 2 * 1.5, 2 * 3.5):
        since_s = grid.TIME_S - km / FEEDER.cable.km_per_s
        before, after = (edges[(since_s > t) & (since_s < t + 1.5e-6)].max() for t in (-1.6e-6, 0))
        assert after > 3 * before


def test_training_never_uses_a_test_cable_or_length():
    random = np.random.default_rng(0)
    training, test = (
        [cases.draw(random, for_test=which, kind="impulses").feeder for _ in range(200)]
        for which in (False, True)
    )
    assert not {f.cable for f in training} & {f.cable for f in test}
    ratios = np.divide.outer([f.km for f in training], [f.km for f in test])
    assert np.abs(ratios - 1).min() > 0.04


def test_every_kind_gives_a_burst():
    random = np.random.default_rng(0)
    for _ in range(10):
        bursts = [cases.draw(random, for_test=False, kind=k).burst(random) for k in cases.KINDS]
        makers = (bench.SIGNALS | bench.UNSEEN_SIGNALS).values()
        bursts += [recorder.sample(make(random), 500) for make in makers]
        assert np.shape(bursts)[1] == 2048
        assert (np.std(bursts, axis=1) > 0).all()
        assert np.abs(bursts).max() < 1e4


@pytest.mark.parametrize("noise", [recorder.white, recorder.in_band, recorder.rough])
def test_noise_has_the_stated_ratio(noise):
    tone = 7 * np.sin(np.arange(2048) / 9)
    added = recorder.with_noise(tone, noise(np.random.default_rng(0)), 5.0) - tone
    assert 10 * np.log10(tone.var() / added.var()) == pytest.approx(5.0)

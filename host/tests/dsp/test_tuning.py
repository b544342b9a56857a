import numpy as np
import pytest

from cablewatch.dsp import ceemdan, mode_measures, tuning, whales

T = np.arange(512)
CLEAN = np.sin(T / 20) + 3 * np.exp(-np.abs(T - 200) / 15) * np.sin(T / 2)
NOISY = CLEAN + 0.2 * np.random.default_rng(0).normal(size=len(T))


@pytest.mark.parametrize("seed", range(3))
def test_the_whales_find_the_lowest_of_many_minima(seed):
    def rastrigin(position):
        x = position - [1.3, -2.1]
        return float(np.sum(x**2 + 2 * (1 - np.cos(2 * np.pi * x))))

    hunt = whales.minimise(rastrigin, [-5, -5], [5, 5], seed=seed)
    np.testing.assert_allclose(hunt.best, [1.3, -2.1], atol=0.03)
    assert len(hunt.history) == 101
    assert (np.diff(hunt.history) <= 0).all()
    assert hunt.history[-1] == rastrigin(hunt.best)


def test_the_whales_stay_in_their_box():
    assert whales.minimise(lambda p: p[0] - p[1], [1, 2], [3, 4]).best.tolist() == [1, 4]


def test_the_measures_of_tones_and_of_an_impulse():
    rows = np.array([np.sin(np.pi * T / 4), 3 * np.sin(np.pi * T / 32), T == 5, 0 * T])
    np.testing.assert_allclose(
        mode_measures.energy_shares(rows), np.array([256, 2304, 1, 0]) / 2561
    )
    np.testing.assert_allclose(mode_measures.mean_frequencies(rows, 512), [64, 8, 128, 0])
    np.testing.assert_allclose(mode_measures.peak_frequencies(rows[:2], 512), [64, 8])
    entropies = mode_measures.spectral_entropies(rows)
    np.testing.assert_allclose(entropies, [0, 0, np.log2(257), 0], atol=1e-9)
    assert mode_measures.weighted_entropy(rows) == pytest.approx(np.log2(257) / 2561)
    assert mode_measures.orthogonality_index(rows[:2]) == pytest.approx(0, abs=1e-12)
    assert mode_measures.orthogonality_index(rows[[0, 0]]) == pytest.approx(0.5)


def test_denoising_comes_nearer_to_the_clean_signal():
    assert tuning.reconstruction_error(ceemdan(NOISY), CLEAN) < 0.7 * np.std(NOISY - CLEAN)


@pytest.mark.parametrize("setting", [(0.13, 20), (0.3, 7)])
def test_a_part_of_the_bank_gives_what_ceemdan_gives(setting):
    rows = ceemdan((NOISY - NOISY.mean()) / NOISY.std(), *setting, seed=3)
    fitness = tuning.Fitness([1e9 * NOISY], "entropy", 3, 20)
    assert fitness(setting) == pytest.approx(mode_measures.weighted_entropy(rows), rel=1e-4)


def test_a_fitness_does_not_depend_on_what_was_tried_before():
    settings = [(0.2, 9), (0.2, 20), (0.1, 14), (0.2, 14), (0.2, 3)]
    shared = tuning.Fitness([NOISY, CLEAN], "entropy", 0, 20)
    alone = [tuning.Fitness([NOISY, CLEAN], "entropy", 0, 20)(setting) for setting in settings]
    assert [shared(setting) for setting in settings] == alone


@pytest.mark.parametrize("objective", tuning.OBJECTIVES)
def test_the_search_comes_near_the_best_of_the_whole_grid(objective):
    box = tuning.Box((0.05, 4), (0.3, 8))
    search = tuning.tune([NOISY], objective, box, 10, 15)
    fitness = tuning.Fitness([NOISY], objective, 0, 8)
    everything = [fitness((k / 100, n)) for k in range(5, 31) for n in range(4, 9)]
    assert search.history[-1] == fitness(search.best) <= np.quantile(everything, 0.05)


def test_the_papers_setting_is_on_the_grid():
    assert tuning.PAPERS_BOX.nearest([0.1312, 126.7]) == tuning.PAPER


@pytest.mark.parametrize(
    ("windows", "cause"),
    [
        ([], "no window"),
        ([np.ones(99)], "constant"),
        ([T[:9]], "samples"),
        ([T * np.nan], "finite"),
    ],
)
def test_bad_windows_are_named(windows, cause):
    with pytest.raises(ValueError, match=cause):
        tuning.tune(windows)

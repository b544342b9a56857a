"""The search for CEEMDAN's noise amplitude and ensemble size, by the cable paper's objectives."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cablewatch.core.errors import InputError
from cablewatch.core.signals import Floats
from cablewatch.dsp import mode_measures, whales
from cablewatch.dsp.checks import real_array, real_number, whole_number
from cablewatch.dsp.decomposition import MIN_SAMPLES, default_max_sifts
from cablewatch.dsp.methods import FirstStages, ceemdan_modes, noise_modes
from cablewatch.dsp.sifting import Sifter

PAPER = (0.13, 126)
MODES = 7
MAX_SAMPLES, MAX_ENSEMBLE = 16_384, 1000
PROBE_DB = 10.0
"""The signal-to-noise ratio of the noisy copy from which a window is to be reconstructed."""

Setting = tuple[float, int]
"""A noise amplitude and an ensemble size."""


@dataclass(frozen=True, slots=True)
class Box:
    lows: Setting
    highs: Setting

    def __post_init__(self) -> None:
        real_number("the least noise", self.lows[0], 0.01, 1)
        real_number("the most noise", self.highs[0], self.lows[0], 1)
        whole_number("the smallest ensemble", self.lows[1], 1, MAX_ENSEMBLE)
        whole_number("the largest ensemble", self.highs[1], self.lows[1], MAX_ENSEMBLE)

    def nearest(self, position: ArrayLike) -> Setting:
        """On a grid of 26 amplitudes by 26 sizes. Finer steps change less than another seed."""
        lows, spans = np.array(self.lows), np.subtract(self.highs, self.lows)
        steps = np.where(spans > 0, spans / 25, 1)
        noise, ensemble = (lows + steps * np.rint((np.asarray(position) - lows) / steps)).tolist()
        return round(noise, 4), round(ensemble)


PAPERS_BOX = Box((0.05, 50), (0.30, 150))


def reconstruction_error(rows: Floats, clean: Floats) -> float:
    """The RMS error of the denoised signal. CEEMDAN's plain sum has none."""
    return float(np.sqrt(np.mean((mode_measures.denoised(rows) - clean) ** 2)))


def _composite(rows: Floats, clean: Floats) -> float:
    most_bits = math.log2(len(clean) // 2 + 1)
    return mode_measures.weighted_entropy(rows) / most_bits + reconstruction_error(rows, clean)


OBJECTIVES: dict[str, tuple[bool, Callable[[Floats, Floats], float]]] = {
    "entropy": (False, lambda rows, _: mode_measures.weighted_entropy(rows)),
    "reconstruction": (True, reconstruction_error),
    "orthogonality": (False, lambda rows, _: mode_measures.orthogonality_index(rows)),
    "composite": (True, _composite),
}
"""Whether each decomposes a noisy copy, and its value for the rows and the window."""


class Fitness:
    """An objective's mean over some windows, for one seed of CEEMDAN's noise.

    One bank of noise modes serves every ensemble, those of one amplitude share their first stage,
    and each result is remembered. The decompositions are those of `ceemdan`.
    """

    def __init__(
        self, windows: Sequence[ArrayLike], objective: str, seed: int, largest_ensemble: int
    ) -> None:
        if objective not in OBJECTIVES:
            raise InputError(f"objective must be one of {', '.join(OBJECTIVES)}")
        if not len(windows):
            raise InputError("there is no window to tune on")
        noisy, self._measure = OBJECTIVES[objective]
        self._clean = [_standardised(window) for window in windows]
        probe = np.random.default_rng(0)
        self._signals = [
            x + noisy * 10 ** (-PROBE_DB / 20) * probe.normal(size=len(x)) for x in self._clean
        ]
        lengths = {len(x) for x in self._clean}
        self._sifters = {n: Sifter(n, np.dtype(np.float32), default_max_sifts(n)) for n in lengths}
        self._banks = {
            n: noise_modes(sifter, MODES, largest_ensemble, seed)
            for n, sifter in self._sifters.items()
        }
        self._first_stages: dict[tuple[int, float], FirstStages] = {}
        self.known: dict[Setting, float] = {}

    def __call__(self, setting: Setting) -> float:
        if setting not in self.known:
            values = [self._measure(self._rows(k, *setting), x) for k, x in enumerate(self._clean)]
            self.known[setting] = float(np.mean(values))
        return self.known[setting]

    def _rows(self, window: int, noise: float, ensemble: int) -> Floats:
        x, known = self._signals[window], self._first_stages.setdefault((window, noise), {})
        sifter, bank, deviation = self._sifters[len(x)], self._banks[len(x)], x.std()
        modes = deviation * ceemdan_modes(x / deviation, sifter, noise, bank, ensemble, known)
        return np.vstack([modes, x - modes.sum(axis=0)])


def _standardised(window: ArrayLike) -> Floats:
    x = real_array("a window", window).astype(np.float64)
    if x.ndim != 1 or not 4 * MIN_SAMPLES <= len(x) <= MAX_SAMPLES:
        raise InputError(f"a window to tune on has {4 * MIN_SAMPLES} to {MAX_SAMPLES:,} samples")
    if x.min() == x.max():
        raise InputError("a window to tune on cannot be constant")
    x /= np.abs(x).max()
    return np.asarray((x - x.mean()) / x.std())


@dataclass(frozen=True, slots=True, eq=False)
class Search:
    best: Setting
    history: Floats
    """The best fitness so far, at the start and after each iteration."""
    tried: dict[Setting, float]


def tune(
    windows: Sequence[ArrayLike],
    objective: str = "entropy",
    box: Box = PAPERS_BOX,
    population: int = 30,
    iterations: int = 100,
    seed: int = 0,
) -> Search:
    """`seed` chooses both the whales' moves and CEEMDAN's noise."""
    population = whole_number("population", population, 2, 1000)
    iterations = whole_number("iterations", iterations, 1, 10_000)
    fitness = Fitness(windows, objective, whole_number("seed", seed, 0, 2**32 - 1), box.highs[1])
    hunt = whales.minimise(
        lambda whale: fitness(box.nearest(whale)), box.lows, box.highs, population, iterations, seed
    )
    return Search(box.nearest(hunt.best), hunt.history, fitness.known)


def over_seeds(
    windows: Sequence[ArrayLike], objective: str, settings: Sequence[Setting], seeds: Sequence[int]
) -> Floats:
    """The fitness of each setting with each seed of noise, shaped (settings, seeds)."""
    largest = max(ensemble for _, ensemble in settings)
    fitnesses = (Fitness(windows, objective, seed, largest) for seed in seeds)
    return np.array([[fitness(setting) for setting in settings] for fitness in fitnesses]).T

"""Studies of decompositions: the cable paper's Tables 3 to 5 and its choice of seven modes.

Each decomposes noisy copies of clean windows. RMSE and SNR compare the denoised signal with the
clean one, which has a deviation of 1. Entropy is the sum of the modes' spectral entropies.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from niapy.algorithms.basic import GreyWolfOptimizer, ParticleSwarmOptimization
from niapy.problems import Problem
from niapy.task import Task
from vmdpy import VMD

from cablewatch.core.signals import Floats
from cablewatch.dsp import ceemdan, eemd, emd, mode_measures, tuning
from cablewatch.dsp.tuning import MODES, PAPERS_BOX, Setting
from cablewatch_training.studies.report import Row, Study, dots, panels

_MEASURES = ("RMSE", "SNR, dB", "Entropy, bits")
_UNTUNED = (0.2, 100)
_VMD_BANDWIDTH_PENALTY = 2000


@dataclass(frozen=True, slots=True, eq=False)
class Bench:
    clean: Sequence[Floats]
    """The first is for tuning, and the rest are for scoring."""
    what: str
    population: int = 30
    iterations: int = 100
    seed: int = 0

    @property
    def scale(self) -> str:
        return (
            f"{len(self.clean) - 1} {self.what} with white noise at {tuning.PROBE_DB:g} dB. "
            f"Searches are of {self.population} × {self.iterations}, on one other window."
        )

    def pairs(self) -> list[tuple[Floats, Floats]]:
        random, gain = np.random.default_rng(self.seed), 10 ** (-tuning.PROBE_DB / 20)
        clean = [(x - x.mean()) / x.std() for x in self.clean]
        return [(x + gain * random.normal(size=len(x)), x) for x in clean]

    def measure(self, method: Callable[[Floats], Floats]) -> dict[str, float]:
        method(self.pairs()[0][0])  # so that neither compiling nor the noise modes are timed
        values, began_s = [], time.process_time()
        for noisy, clean in self.pairs()[1:]:
            rows = method(noisy)
            error = tuning.reconstruction_error(rows, clean)
            entropy = mode_measures.spectral_entropies(rows[:-1]).sum()
            others = mode_measures.weighted_entropy(rows), mode_measures.orthogonality_index(rows)
            values.append([error, -20 * np.log10(error), entropy, *others])
        names = (*_MEASURES, "Fitness", "Orthogonality")
        milliseconds = round(1e3 * (time.process_time() - began_s) / len(values), 1)
        return {
            **dict(zip(names, np.mean(values, axis=0).tolist(), strict=True)),
            "ms": milliseconds,
        }

    def at(self, setting: Setting, **options: Any) -> Row:
        measures = self.measure(lambda x: ceemdan(x, *setting, **options))
        return {"Noise": setting[0], "Ensemble": setting[1], **measures}

    def whales(self, objective: str) -> Setting:
        """Objectives that reconstruct add their own noise."""
        noisy, clean = self.pairs()[0]
        window = clean if tuning.OBJECTIVES[objective][0] else noisy
        size = self.population, self.iterations
        return tuning.tune([window], objective, PAPERS_BOX, *size, self.seed).best


def _vmd(x: Floats) -> Floats:
    """Its slowest mode stands for the residue."""
    modes, _, centres = VMD(x, _VMD_BANDWIDTH_PENALTY, 0.0, MODES + 1, True, 1, 1e-3)
    return np.asarray(modes[np.argsort(-centres[-1])])


class _Settings(Problem):  # type: ignore[misc]
    def __init__(self, fitness: tuning.Fitness) -> None:
        super().__init__(2, PAPERS_BOX.lows, PAPERS_BOX.highs)
        self._fitness = fitness

    def _evaluate(self, x: Floats) -> float:
        return self._fitness(PAPERS_BOX.nearest(x))


def methods(bench: Bench) -> Study:
    plain: dict[str, Callable[[Floats], Floats]] = {"EMD": emd, "EEMD": eemd, "VMD": _vmd}
    rows: list[Row] = [
        {"Method": name, "Noise": "", "Ensemble": "", **bench.measure(method)}
        for name, method in plain.items()
    ]
    fitness = tuning.Fitness([bench.pairs()[0][0]], "entropy", bench.seed, PAPERS_BOX.highs[1])
    settings = {"CEEMDAN": _UNTUNED, "WOA-CEEMDAN": bench.whales("entropy")}
    for name, swarm in (("PSO", ParticleSwarmOptimization), ("GWO", GreyWolfOptimizer)):
        task = Task(_Settings(fitness), max_iters=bench.iterations)
        best, _ = swarm(population_size=bench.population, seed=bench.seed).run(task)
        settings[f"{name}-CEEMDAN"] = PAPERS_BOX.nearest(best)
    rows += [{"Method": name, **bench.at(setting)} for name, setting in settings.items()]
    return Study("Decomposition methods", bench.scale, rows, dots(rows, _MEASURES))


def objectives(bench: Bench) -> Study:
    rows = [{"Objective": name, **bench.at(bench.whales(name))} for name in tuning.OBJECTIVES]
    return Study("Objectives of the search", bench.scale, rows, dots(rows, _MEASURES))


def sensitivity(bench: Bench) -> Study:
    """One thing at a time is moved from the paper's setting."""
    noise, ensemble = tuning.PAPER
    at = partial(bench.at, tuning.PAPER)
    trials: dict[str, dict[Any, Row]] = {
        "noise": {n: bench.at((n, ensemble)) for n in (0.05, 0.1, noise, 0.2, 0.3)},
        "ensemble": {n: bench.at((noise, n)) for n in (6, 20, 50, 100, 150)},
        "modes": {n: at(modes=n) for n in (3, 5, 9)},
        "seed": {n: at(seed=n) for n in (1, 2, 3)},
    }
    figure, axes = panels(len(trials), 3.2)
    for panel, (name, results) in zip(axes, trials.items(), strict=True):
        panel.plot(list(results), [row["SNR, dB"] for row in results.values()], "o-")
        panel.sharey(axes[0])
        panel.set(xlabel=name, ylabel="SNR, dB" if panel is axes[0] else "")
    rows = [
        {"Changed": f"{name} {value}", **row}
        for name, results in trials.items()
        for value, row in results.items()
    ]
    return Study("Sensitivity to CEEMDAN's settings", bench.scale, rows, figure)

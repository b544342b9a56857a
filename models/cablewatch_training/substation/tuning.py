"""Differential evolution over a GAN's steps, batch size and learning rate."""

import numpy as np
from scipy.optimize import differential_evolution
from scipy.stats.qmc import LatinHypercube, scale

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.substation.profile import Space
from cablewatch.diagnoses.substation.verdict import read_rows
from cablewatch_training.substation.bench import Bench, Fold, Made
from cablewatch_training.substation.gan import PACK, Settings
from cablewatch_training.substation.quality import energy_distance
from cablewatch_training.substation.rows import Labelled, Say

_POPULATION = 5
_BATCHES = (32, 128)
_RATES = (5e-4, 1e-2)
_NO_ROWS = 100.0  # the distance for a state of which a generator could make none


def tune(bench: Bench, kind: str, training: Labelled, validation: Labelled, say: Say) -> Settings:
    """The settings whose rows are most like real ones that the generator has not seen."""
    fold = Fold(bench.profile, training)
    bounds = np.log([bench.recipe.gan_steps, _BATCHES, _RATES])
    trials = _POPULATION * (bench.recipe.generations + 1)
    distances: list[float] = []

    def distance(logs: Floats) -> float:
        made = bench.generate(fold, kind, {kind: _settings(logs)})
        distances.append(unlikeness(fold.space, made, validation))
        say(f"  {kind} trial {len(distances)} of {trials}: best distance {min(distances):.2f}")
        return distances[-1]

    best = differential_evolution(
        distance,
        bounds.tolist(),
        init=scale(LatinHypercube(3, rng=bench.seed).random(_POPULATION), *bounds.T),
        maxiter=bench.recipe.generations,
        tol=0,
        polish=False,
        rng=bench.seed,
    )
    return _settings(best.x)


def unlikeness(space: Space, made: Made, real: Labelled) -> float:
    """The energy distance between the classifier's inputs, as a mean over the states."""
    readings = read_rows(space, real.rows)
    ours = space.inputs(
        np.array([r.fit.filled[k] for r, k in zip(readings, real.labels, strict=True)])
    )
    theirs = space.inputs(space.scale.points(made[0]))
    pairs = ((ours[real.labels == k] * 1.0, theirs[made[1] == k] * 1.0) for k in set(real.labels))
    return float(np.mean([energy_distance(a, b) if len(b) else _NO_ROWS for a, b in pairs]))


def _settings(logs: Floats) -> Settings:
    steps, batch, rate = np.exp(logs).tolist()
    return Settings(round(steps), PACK * round(batch / PACK), float(f"{rate:.2g}"))

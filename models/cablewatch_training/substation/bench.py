"""Every way of generating rows under every learner, on any part of one table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.substation.profile import Profile, Space
from cablewatch.diagnoses.substation.verdict import decide, read_rows
from cablewatch_training.substation import augment, profiling
from cablewatch_training.substation.alexnet import AlexNet
from cablewatch_training.substation.forest import Forest
from cablewatch_training.substation.gan import Gan, Settings
from cablewatch_training.substation.modes import Modes, fit_modes
from cablewatch_training.substation.rows import Labelled, Labels

NONE, SMOTE, CTGAN, SA_CTGAN = AUGMENTATIONS = ("none", "SMOTE", "CTGAN", "SA-CTGAN")
TREES, ALEXNET = LEARNERS = ("trees", "AlexNet")
type Method = tuple[str, str]
"""A learner and an augmentation."""
METHODS = tuple((learner, kind) for kind in AUGMENTATIONS for learner in LEARNERS)
"""From the simplest, which wins a tie."""
type Made = tuple[Floats, Labels]


@dataclass(frozen=True, slots=True)
class Recipe:
    folds: int
    trees: int
    alexnet_steps: int
    gan_steps: tuple[int, int]
    """The least and the most that the search tries."""
    generations: int


FULL = Recipe(folds=3, trees=200, alexnet_steps=800, gan_steps=(400, 1600), generations=2)
SMOKE = Recipe(folds=2, trees=30, alexnet_steps=40, gan_steps=(4, 12), generations=1)


class Fold:
    """Rows to learn from, and all that is fitted to them before a learner is."""

    def __init__(self, profile: Profile, data: Labelled) -> None:
        self.data = data
        self.space: Space
        self.space, self.points = profiling.learn(profile, data)
        self.rows = self.space.scale.rows(self.points)

    @cached_property
    def modes(self) -> Modes:
        return fit_modes(self.space.profile.columns, self.rows, len(self.data.states))


class Bench:
    """Keeps the traced networks, which serve every fold that shares one outline of the inputs."""

    def __init__(self, profile: Profile, recipe: Recipe, seed: int) -> None:
        self.profile, self.recipe, self.seed = profile, recipe, seed
        self._gans: dict[tuple[object, ...], Gan] = {}
        self._networks: dict[int, AlexNet] = {}

    def generate(self, fold: Fold, kind: str, settings: dict[str, Settings]) -> Made:
        if kind == NONE:
            return fold.rows[:0], fold.data.labels[:0]
        scale, labels = fold.space.scale, fold.data.labels
        if kind == SMOTE:
            sample = augment.smote(scale, fold.points, labels)
        else:
            modes = fold.modes
            layout = (
                kind,
                modes.weights.shape,
                (modes.weights > 0)[modes.discrete].tobytes(),
                modes.discrete.tobytes(),
            )
            if layout not in self._gans:
                self._gans[layout] = Gan(modes, self.seed, attention=kind == SA_CTGAN)
            self._gans[layout].fit(modes, fold.rows, labels, settings[kind], self.seed)
            sample = self._gans[layout].sample
        counts = augment.shortfall(labels, len(fold.data.states))
        return augment.generate(sample, scale, fold.points, counts, self.seed)

    def train(self, fold: Fold, learner: str, made: Made) -> AlexNet | Forest:
        """A network is good only until the next is trained."""
        inputs = fold.space.inputs(np.vstack([fold.points, fold.space.scale.points(made[0])]))
        width, states = inputs.shape[1], len(fold.data.states)
        model: AlexNet | Forest
        if learner == TREES:
            model = Forest(states, self.recipe.trees)
        else:
            if width not in self._networks:
                self._networks[width] = AlexNet(width, states, self.recipe.alexnet_steps, self.seed)
            model = self._networks[width]
        model.fit(inputs, np.append(fold.data.labels, made[1]), self.seed)
        return model

    def probabilities(self, fold: Fold, learner: str, made: Made, test: Labelled) -> Floats:
        """For rows that are prepared as the diagnosis prepares them."""
        predict = self.train(fold, learner, made).predict
        verdicts = decide(fold.space, read_rows(fold.space, test.rows), predict)
        return np.array([verdict.probabilities for verdict in verdicts])

    def compare(
        self, training: Labelled, test: Labelled, settings: dict[str, Settings]
    ) -> tuple[dict[Method, Floats], dict[str, Made]]:
        """Each method's probabilities for `test`, which no generator sees; and the rows made."""
        fold = Fold(self.profile, training)
        made = {kind: self.generate(fold, kind, settings) for kind in AUGMENTATIONS}
        return {m: self.probabilities(fold, m[0], made[m[1]], test) for m in METHODS}, made


def title(method: Method) -> str:
    learner, kind = method
    return f"{learner}, {'no augmentation' if kind == NONE else kind}"

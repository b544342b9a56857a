"""Bursts as the network takes them. Nothing here loads TensorFlow, so workers start quickly."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import compress, cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.burst import CLASSES, SAMPLES, features
from cablewatch.diagnoses.burst.cleaning import prepared
from cablewatch.diagnoses.burst.familiar import traits
from cablewatch.diagnoses.burst.features import FRAMES_AT, MODES, PAPER, SEQUENCE, Decomposition
from cablewatch.inference.model import Classifier
from cablewatch_training.burst import simulated
from cablewatch_training.burst.simulated import KINDS, Burst
from cablewatch_training.examples import Examples, stack
from cablewatch_training.workshop import Workshop

_PART = 2000
_VIEWS = 3
_UNDECOMPOSED_FROM = 10**6  # its first case, beyond the decomposed ones
_SIFTED_FROM = 1_120_000  # likewise, beyond the undecomposed ones
_DOUBT, _LEAST_CHANCE = 0.08, 0.05
_DECOMPOSED_PARTS = 12  # one in so many, of the close calls
_AT_PAPERS_SETTINGS = 40  # one burst in so many, so that a site file can select those too


@dataclass(frozen=True, slots=True, eq=False)
class Prepared(Examples):
    signals: NDArray[np.float16]
    """Despiked and z-scored."""
    traits: Floats
    kinds: NDArray[np.str_]
    cables: NDArray[np.str_]

    def take(self, rows: Any) -> Prepared:
        return Prepared(*(getattr(self, field.name)[rows] for field in fields(self)))

    def without_modes(self) -> Prepared:
        """As the screening stage sees them."""
        inputs = self.inputs.copy()
        for mode in range(MODES):
            inputs[:, FRAMES_AT][:, mode :: SEQUENCE[1]] = 0
        return replace(self, inputs=inputs)

    def by_kind(self) -> Examples:
        """Labelled with places in `KINDS`."""
        labels = np.array([KINDS.index(kind) for kind in self.kinds])
        return Examples(self.inputs, labels, self.groups)


def joined(parts: Sequence[Prepared]) -> Prepared:
    columns = ([getattr(part, field.name) for part in parts] for field in fields(Prepared))
    return Prepared(*map(np.concatenate, columns))


def prepare(
    bursts: Iterable[Burst], decomposition: Decomposition, *, mix: bool = False
) -> Prepared:
    bursts = list(bursts)
    inputs, found = np.empty((len(bursts), *features.CONTRACT.shape), np.float16), []
    signals = np.empty((len(bursts), SAMPLES), np.float16)
    for k, burst in enumerate(bursts):
        signals[k] = signal = prepared(burst.values)
        papers = mix and k % _AT_PAPERS_SETTINGS == _AT_PAPERS_SETTINGS - 1
        inputs[k] = features.network_input(signal, PAPER if papers else decomposition)
        found.append(traits(signal))
    return Prepared(
        inputs,
        np.array([CLASSES.index(burst.label) for burst in bursts]),
        np.array([burst.group for burst in bursts]),
        signals,
        np.array(found),
        np.array([burst.kind for burst in bursts]),
        np.array([burst.cable for burst in bursts]),
    )


@dataclass(frozen=True, slots=True)
class Supply:
    """Simulated sets, made in parts that a run can resume from."""

    shop: Workshop
    seed: int
    decomposition: Decomposition

    def for_training(self, count: int, first: int = 0) -> Prepared:
        makers = [
            partial(_training, part, self.seed, self.decomposition) for part in _parts(first, count)
        ]
        return joined(self.shop.steps(f"simulate-bursts-from-{first}-to-{first + count}", makers))

    def undecomposed(self, count: int) -> list[Examples]:
        """Labelled by kind. They are cheap, so there are many: too many to copy into one set."""
        parts = _parts(_UNDECOMPOSED_FROM, count // _VIEWS)
        makers = [partial(_undecomposed, part, self.seed) for part in parts]
        return self.shop.steps("simulate-undecomposed-bursts", makers)

    def close_calls(self, among: int, model: bytes) -> list[Examples]:
        """Mostly those of `among` new bursts that `model` is unsure of, labelled by kind."""
        ways = cycle([*[None] * (_DECOMPOSED_PARTS - 1), self.decomposition])
        makers = [
            partial(_close_calls, part, self.seed, model, way)
            for part, way in zip(_parts(_SIFTED_FROM, among // _VIEWS), ways, strict=False)
        ]
        return self.shop.steps("sift-for-close-calls", makers)

    def for_test(
        self, count: int, condition: str, decomposition: Decomposition | None = None
    ) -> Prepared:
        chosen = decomposition or self.decomposition
        makers = [partial(_test, part, self.seed, condition, chosen) for part in _parts(0, count)]
        number = list(simulated.CONDITIONS).index(condition)
        name = f"simulate-{count}-test-bursts-in-noise-{number}-with-ensemble-{chosen.ensemble}"
        return joined(self.shop.steps(name, makers))

    def bench_signals(self, count: int) -> Prepared:
        return prepare(simulated.bench_signals(count, self.seed), self.decomposition)


def _parts(first: int, count: int) -> list[range]:
    return [range(first + k, first + min(k + _PART, count)) for k in range(0, count, _PART)]


def _training(numbers: range, seed: int, decomposition: Decomposition) -> Prepared:
    return prepare(simulated.for_training(numbers, seed), decomposition, mix=True)


def _undecomposed(numbers: range, seed: int) -> Examples:
    return _by_kind(simulated.for_training(numbers, seed, _VIEWS))


def _by_kind(bursts: Iterable[Burst]) -> Examples:
    return stack(
        [
            (features.network_input(prepared(b.values), None), KINDS.index(b.kind), b.group)
            for b in bursts
        ]
    )


def _close_calls(
    numbers: range, seed: int, model: bytes, decomposition: Decomposition | None
) -> Examples:
    bursts = list(simulated.for_training(numbers, seed, _VIEWS))
    examples = _by_kind(bursts)
    kept = doubted(examples, model, np.random.default_rng([seed, numbers.start]))
    if decomposition:
        return prepare(compress(bursts, kept), decomposition, mix=True).by_kind()
    return Examples(examples.inputs[kept], examples.labels[kept], examples.groups[kept])


def doubted(examples: Examples, model: bytes, random: np.random.Generator) -> NDArray[np.bool_]:
    """The choice is blind to the labels, so each label stays as likely for a burst as it was."""
    doubt = 1 - probabilities(model, examples).max(axis=1)
    return np.asarray(random.random(len(doubt)) < np.maximum((doubt / _DOUBT) ** 2, _LEAST_CHANCE))


def probabilities(model: bytes, examples: Examples) -> NDArray[np.float32]:
    classifier = Classifier(model)
    return np.array([classifier.probabilities(x.astype(np.float32)) for x in examples.inputs])


def _test(numbers: range, seed: int, condition: str, decomposition: Decomposition) -> Prepared:
    return prepare(simulated.for_test(numbers, seed, condition), decomposition)

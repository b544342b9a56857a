"""From one row to a state, or to the reason why none can be named. Training scores this too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.substation.columns import UNKNOWN
from cablewatch.diagnoses.substation.profile import Fit, Mask, Space

type Predict = Callable[[NDArray[np.float32]], NDArray[np.float32]]
"""From inputs shaped (examples, inputs) to probabilities shaped (examples, states)."""
_BEYOND = 1.0
"""How far outside its training range a reading may lie, as a share of that range."""
_RIVAL_LIKELIHOOD = 0.5
"""Beside that of the state named, going by the indicators that are present."""
_NEGLIGIBLE = 0.01
_DISTINCT_SIGMAS = 2.5
LEAST_WITNESSES = 10
"""It takes so many indicators to overrule one of them."""


@dataclass(frozen=True, slots=True, eq=False)
class Reading:
    """A row, and how it compares with the training rows."""

    row: Floats
    point: Floats
    fit: Fit
    outside: tuple[int, ...]
    """The columns with an unknown word, or a number far out of range."""
    strange: bool
    distrusted: int | None = None
    """The one column that the others contradict, which `point` therefore lacks."""


@dataclass(frozen=True, slots=True, eq=False)
class Verdict:
    probabilities: Floats
    point: Floats
    """With its gaps filled as the likeliest state would have them."""
    rival: int | None
    """A state that only the missing indicators could rule out."""

    @property
    def state(self) -> int:
        return int(self.probabilities.argmax())


def read_rows(space: Space, rows: Floats) -> list[Reading]:
    points = space.scale.points(rows)
    outside = rows == UNKNOWN
    for index, column in enumerate(space.profile.columns):
        if not column.categories:
            low, high = column.scaled(np.array([column.low, column.high]))
            distance = np.abs(points[:, space.scale.starts[index]] - (low + high) / 2)
            outside[:, index] = distance > (0.5 + _BEYOND) * (high - low)
    return [_reading(space, *parts) for parts in zip(rows, points, outside, strict=True)]


def _reading(space: Space, row: Floats, point: Floats, beyond: Mask) -> Reading:
    fit, outside = space.fit(point), tuple(beyond.nonzero()[0].tolist())
    limit = space.profile.strangeness_limit
    if fit.strangeness > limit and not outside and np.isfinite(row).sum() >= LEAST_WITNESSES:
        odd = space.odd_one(point)
        column = space.profile.columns[odd]
        rest = np.where(space.scale.owners == odd, np.nan, point)
        # A value that training never saw may be a new fault, so it is not explained away.
        if (
            column.low <= row[odd] <= column.high
            and (refit := space.fit(rest)).strangeness <= limit
        ):
            return Reading(row, rest, refit, (), False, odd)
    return Reading(row, point, fit, outside, bool(outside) or fit.strangeness > limit)


def decide(space: Space, readings: Sequence[Reading], predict: Predict) -> list[Verdict]:
    """A row with gaps is tried as each state would fill them, weighted by how well it fits."""
    tried = [_worth_trying(reading) for reading in readings]
    points = [reading.fit.filled[states] for reading, states in zip(readings, tried, strict=True)]
    answers = np.split(predict(space.inputs(np.vstack(points))), np.cumsum(list(map(len, tried))))
    return [_weigh(space, *parts) for parts in zip(readings, tried, answers[:-1], strict=True)]


def _worth_trying(reading: Reading) -> NDArray[np.intp]:
    if not np.isnan(reading.point).any():
        return np.zeros(1, np.intp)
    logs = reading.fit.log_likelihoods
    return np.flatnonzero(logs > logs.max() + np.log(_NEGLIGIBLE))


def _weigh(
    space: Space, reading: Reading, tried: NDArray[np.intp], answers: NDArray[np.float32]
) -> Verdict:
    fit = reading.fit
    if not np.isnan(reading.point).any():
        return Verdict(answers[0].astype(float), reading.point, None)
    likelihoods = np.exp(fit.log_likelihoods - fit.log_likelihoods.max())
    weights = (likelihoods * space.profile.shares)[tried]
    probabilities = weights @ answers / weights.sum()
    state = int(probabilities.argmax())
    rivals = [
        int(other)
        for other, answer in zip(tried, answers, strict=True)
        if state != other == answer.argmax()
        and likelihoods[other] > _RIVAL_LIKELIHOOD * likelihoods[state]
    ]
    rivals += _hidden(space, ~np.isnan(reading.point), state)
    rival = max(rivals, key=lambda other: likelihoods[other], default=None)
    return Verdict(probabilities, fit.filled[state], rival)


def _hidden(space: Space, present: Mask, state: int) -> list[int]:
    """The states that differ from this one in little but the missing indicators."""
    left, whole = (space.separations(mask, state) for mask in (present, np.ones_like(present)))
    return np.flatnonzero((left < _DISTINCT_SIGMAS**2) & (left < whole / 4)).tolist()


def doubt(space: Space, labels: Sequence[str], reading: Reading, verdict: Verdict) -> str | None:
    """Why the verdict must not be given."""
    columns = space.profile.columns
    missing = missing_names(space, reading)
    if 2 * len(missing) > len(columns):
        return f"{len(missing)} of the model's {len(columns)} indicators are missing"
    if reading.outside:
        names = listed([columns[index].name for index in reading.outside])
        return f"the row is unlike the training data in {names}"
    if reading.strange:
        return "the row is unlike the training data: its indicators do not go together"
    if verdict.rival is not None:
        missing += distrusted_names(space, reading)
        return (
            f"{labels[verdict.state]} cannot be told from {labels[verdict.rival]} "
            f"without {listed(missing)}"
        )
    return None


def missing_names(space: Space, reading: Reading) -> list[str]:
    return [space.profile.columns[index].name for index in np.flatnonzero(np.isnan(reading.row))]


def distrusted_names(space: Space, reading: Reading) -> list[str]:
    return [] if reading.distrusted is None else [space.profile.columns[reading.distrusted].name]


def listed(names: Sequence[str], most: int = 4) -> str:
    *first, last = names if len(names) <= most else [*names[:most], f"{len(names) - most} more"]
    return f"{', '.join(first)} and {last}" if first else last

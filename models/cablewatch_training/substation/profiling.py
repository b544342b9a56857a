"""Learning the profile that the diagnosis prepares rows with."""

from itertools import groupby

import msgspec
import numpy as np

from cablewatch.core.signals import Channel, Floats
from cablewatch.diagnoses.substation.columns import Column
from cablewatch.diagnoses.substation.profile import Mask, Profile, Scale, Space, packed
from cablewatch.diagnoses.substation.stuck import LEAST_ROWS
from cablewatch.diagnoses.substation.verdict import LEAST_WITNESSES
from cablewatch_training.substation.rows import Labelled, Labels

_MOST_LEVELS = 8
_FAMILY_SIZES = range(2, 9)
_LEAST_VARIANCE, _LEAST_JUMPY_VARIANCE = 1e-4, 0.04
_LEAST_LIMIT = 4.0  # standard deviations
_FOLDS = 5
_ROUNDS, _WRONG_SIGMAS = 4, 4.0


def describe(data: Labelled) -> tuple[Column, ...]:
    return tuple(map(_column, data.channels, data.rows.T, strict=True))


def levels(column: Column) -> tuple[float, ...]:
    """The only values that a discrete column takes; none for a continuous one."""
    if column.categories:
        return tuple(map(float, range(len(column.categories))))
    return column.rests if column.steady and column.high in column.rests else ()


def _column(channel: Channel, values: Floats) -> Column:
    if channel.categories:
        return Column(channel.name, categories=channel.categories)
    values = values[~np.isnan(values)] if np.isfinite(values).any() else np.zeros(1)
    distinct, counts = np.unique(values, return_counts=True)
    low, middle, high = np.percentile(values, [0, 50, 100]).tolist()
    discrete = len(distinct) <= min(_MOST_LEVELS, max(2, len(values) / 5))
    rests = distinct if discrete else distinct[counts >= max(4, 0.08 * len(values))]
    runs = (len(list(run)) for value, run in groupby(values) if value not in rests)
    knee = 0.0
    if low >= 0 and not discrete and np.percentile(values, 97) > 4 * middle:
        # Laboratories write a tiny number for none, which must not set the scale.
        found = values[values > 1e-3 * middle]
        knee = float(np.percentile(found, 3)) / 2
    bent = np.arcsinh(values / knee) if knee else values
    jumpy = discrete or counts.max() > len(values) / 2
    return Column(
        channel.name,
        channel.unit,
        low=low,
        high=high,
        knee=knee,
        centre=float(np.median(bent)),
        spread=float((np.ptp(bent) if jumpy else bent.std()) or 1.0),
        step=float(f"{np.diff(distinct).min():.6g}") if len(distinct) > 1 else 0.0,
        rests=tuple(rests.tolist()),
        steady=discrete or max(runs, default=0) >= LEAST_ROWS / 2,
    )


def outline(data: Labelled, *, derived: bool = True) -> Profile:
    """The indicators and the inputs made from them. `learn` fills in the rest, for any fold."""
    columns = describe(data)
    smooth = [k for k, column in enumerate(columns) if not _jumpy(column)]
    related = derived and len(smooth) > 1 and np.sum(data.labels == data.healthy) >= 3 * len(smooth)
    units: dict[str, list[int]] = {}
    for index, column in enumerate(columns):
        if derived and index in smooth and column.high > 100 * column.knee > 0:
            units.setdefault(column.unit, []).append(index)
    return Profile(
        columns=columns,
        healthy=data.healthy,
        shares=(),
        means=b"",
        covariances=b"",
        strangeness_limit=np.inf,
        residuals=tuple(smooth) if related else (),
        families=tuple(tuple(f) for f in units.values() if len(f) in _FAMILY_SIZES),
    )


def learn(profile: Profile, data: Labelled) -> tuple[Space, Floats]:
    """The space, and the rows as points with each gap filled as the row's own state would."""
    points = Scale(profile.columns).points(data.rows)
    states = len(data.states)
    typical = np.array([_mean(points[data.labels == k], _mean(points, 0.0)) for k in range(states)])
    filled = np.where(np.isnan(points), typical[data.labels], points)
    space = _gaussians(profile, filled, data.labels, states)
    trusted = points.copy()
    for _ in range(_ROUNDS):  # a plain mean, like a wrong reading, blurs the indicators' relations
        if len(profile.columns) >= LEAST_WITNESSES:
            trusted[_wrong_readings(space, filled, data.labels)] = np.nan
        for row in np.flatnonzero(np.isnan(trusted).any(axis=1)):
            filled[row] = space.fit(trusted[row]).filled[data.labels[row]]
        space = _gaussians(profile, filled, data.labels, states)
    limit = _strangeness_limit(profile, trusted, filled, data.labels, states)
    return Space(msgspec.structs.replace(space.profile, strangeness_limit=limit)), filled


def _wrong_readings(space: Space, points: Floats, labels: Labels) -> Mask:
    """In each row, the reading that the rest contradict most, if they do so beyond doubt."""
    sigmas = np.empty_like(points)
    for label, precision in enumerate(np.linalg.inv(space.covariances)):
        pull = (points[labels == label] - space.means[label]) @ precision
        sigmas[labels == label] = np.abs(pull) / np.sqrt(np.diag(precision))
    sigmas *= ~_jumpy_coordinates(space.profile)
    return np.asarray(sigmas >= sigmas.max(axis=1, keepdims=True).clip(_WRONG_SIGMAS))


def _jumpy_coordinates(profile: Profile) -> Mask:
    return np.array([_jumpy(column) for column in profile.columns])[Scale(profile.columns).owners]


def _jumpy(column: Column) -> bool:
    """A flag, a word, or an amount that is mostly nil: its spread is its whole range."""
    if column.categories:
        return True
    return bool(np.ptp(column.scaled(np.array([column.low, column.high]))) < 1.001)


def _mean(points: Floats, otherwise: Floats | float) -> Floats:
    counts = (~np.isnan(points)).sum(axis=0)
    return np.where(counts, np.nansum(points, axis=0) / np.maximum(counts, 1), otherwise)


def _gaussians(profile: Profile, points: Floats, labels: Labels, states: int) -> Space:
    """A state with few rows borrows its shape from the others, and its spread from the whole."""
    size = points.shape[1]
    counts = np.bincount(labels, minlength=states)
    means = np.array([_mean(points[labels == k], points.mean(axis=0)) for k in range(states)])
    offsets = points - means[labels]
    scatters = np.array([offsets[labels == k].T @ offsets[labels == k] for k in range(states)])
    within = scatters.sum(axis=0)
    pooled = (within + np.diag(points.var(axis=0))) / (max(len(points) - states, 0) + 1)
    covariances = (scatters + size / 2 * pooled) / (counts + size / 2)[:, None, None]
    jumpy = _jumpy_coordinates(profile)
    covariances += np.diag(np.where(jumpy, _LEAST_JUMPY_VARIANCE, _LEAST_VARIANCE))
    shares = tuple(((counts + 0.5) / (counts + 0.5).sum()).round(6).tolist())
    fields = {"shares": shares, "means": packed(means), "covariances": packed(covariances)}
    return Space(msgspec.structs.replace(profile, **fields))


def _strangeness_limit(
    profile: Profile, points: Floats, filled: Floats, labels: Labels, states: int
) -> float:
    """A little beyond all but the strangest one in a hundred of rows that were held out."""
    folds = np.argsort(np.argsort(labels, kind="stable")) % _FOLDS
    held_out = []
    for fold in np.unique(folds):
        space = _gaussians(profile, filled[folds != fold], labels[folds != fold], states)
        held_out += [space.fit(point).strangeness for point in points[folds == fold]]
    return round(max(1.25 * float(np.percentile(held_out, 99)), _LEAST_LIMIT), 2)

"""What training saw: the indicators, and a Gaussian for each state over their scaled values.

The classifier names the state. The Gaussians fill gaps, tell when a row is like no state, and say
what an indicator should have read. They hold no training row.
"""

import functools
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.substation.columns import Column

Mask = NDArray[np.bool_]
_FAR = 1e6  # scaled values beyond this are all alike, and their squares stay finite


class Profile(msgspec.Struct, frozen=True, kw_only=True):
    columns: tuple[Column, ...]
    healthy: int | None
    """Which label, if any, means that nothing is wrong."""
    shares: tuple[float, ...]
    """Of the training rows, for each label."""
    means: bytes
    covariances: bytes
    """Like `means`, little-endian 32-bit floats for each label in turn."""
    strangeness_limit: float
    residuals: tuple[int, ...] = ()
    """The columns whose departure from what the others predict in health is also an input.
    With them goes the row's distance from health in the direction of each fault."""
    families: tuple[tuple[int, ...], ...] = ()
    """Amounts in one unit, such as gases, whose ratios and shares are also inputs."""


class Scale:
    """Between rows of indicators and points: scaled numbers, and a 0 or 1 for each category."""

    def __init__(self, columns: tuple[Column, ...]) -> None:
        self.columns = columns
        widths = [len(column.categories) or 1 for column in columns]
        self.owners = np.repeat(np.arange(len(columns)), widths)
        """The column of each of a point's coordinates."""
        self.starts = np.cumsum([0, *widths[:-1]])

    def points(self, rows: Floats) -> Floats:
        parts = []
        for column, values in zip(self.columns, rows.T[..., None], strict=True):
            if column.categories:
                hot = values == np.arange(len(column.categories))
                parts.append(np.where(values >= 0, hot, np.nan))
            else:
                parts.append(column.scaled(values.clip(-1e150, 1e150)))
        return np.hstack(parts).clip(-_FAR, _FAR)

    def value(self, point: Floats, index: int) -> Floats:
        """One column of one or many points, as a row holds it."""
        column, part = self.columns[index], point[..., self.owners == index]
        if column.categories:
            return np.asarray(part.argmax(axis=-1), float)
        return column.unscaled(part[..., 0])

    def rows(self, points: Floats) -> Floats:
        return np.stack([self.value(points, k) for k in range(len(self.columns))], axis=-1)


@dataclass(frozen=True, slots=True, eq=False)
class Fit:
    """How one point fits each state, going by the coordinates that it has."""

    filled: Floats
    """Shaped (states, coordinates): the point, with the gaps as that state would have them."""
    log_likelihoods: Floats
    strangeness: float
    """The least Mahalanobis distance, as a normal deviate, so that gaps do not change its scale."""


class Space:
    """A profile, ready for use."""

    def __init__(self, profile: Profile) -> None:
        self.profile, self.scale = profile, Scale(profile.columns)
        states, size = len(profile.shares), len(self.scale.owners)
        self.means = _unpacked(profile.means, states, size)
        self.covariances = _unpacked(profile.covariances, states, size, size)
        self._given = functools.lru_cache(maxsize=32)(self._conditioned)
        self.usual_mean, self.usual_covariance = self._usual()
        self._related = self.scale.starts[list(profile.residuals)]
        precision = np.linalg.inv(self.usual_covariance[np.ix_(self._related, self._related)])
        self._to_residuals = precision / np.sqrt(np.diag(precision))
        self._faults = [k for k in range(states) if k != profile.healthy and profile.residuals]
        shifts = (self.means[self._faults] - self.usual_mean).T
        directions = np.linalg.solve(self.usual_covariance, shifts)  # Fisher's discriminants
        self._to_faults = directions / np.sqrt((shifts * directions).sum(axis=0)).clip(1e-6)

    def fit(self, point: Floats) -> Fit:
        present = ~np.isnan(point)
        whitening, log_volumes, to_gaps = self._given(present.tobytes())
        offsets = (point[present] - self.means[:, present])[..., None]
        squares = np.square(whitening @ offsets).sum(axis=(1, 2))
        filled = np.tile(point, (len(self.means), 1))
        filled[:, ~present] = self.means[:, ~present] + (to_gaps @ offsets)[..., 0]
        count = max(int(present.sum()), 1)
        variance = 2 / (9 * count)  # Wilson and Hilferty's cube root of a chi-squared variable
        strangeness = (np.cbrt(squares.min() / count) - 1 + variance) / np.sqrt(variance)
        return Fit(filled, -squares / 2 - log_volumes, float(strangeness))

    def separations(self, present: Mask, state: int) -> Floats:
        """The squared distance of each state's mean from this one's, in those coordinates."""
        whitening = self._given(present.tobytes())[0][state]
        shifts = (self.means - self.means[state])[:, present]
        return np.asarray(np.square(shifts @ whitening.T).sum(axis=1))

    def odd_one(self, point: Floats) -> int:
        """The column without which the point would best fit some state."""
        present = ~np.isnan(point)
        whitening, _, _ = self._given(present.tobytes())
        whitened = whitening @ (point[present] - self.means[:, present])[..., None]
        savings = (whitening * whitened).sum(axis=1) ** 2 / np.square(whitening).sum(axis=1)
        left = np.square(whitened).sum(axis=1) - savings
        return int(self.scale.owners[present][left.min(axis=0).argmin()])

    def inputs(self, points: Floats) -> NDArray[np.float32]:
        """What the classifier takes for points without gaps."""
        offsets = points - self.usual_mean
        residuals = offsets[:, self._related] @ self._to_residuals
        parts = [points, np.arcsinh(residuals), np.arcsinh(offsets @ self._to_faults)]
        for family in self.profile.families:
            knees = np.array([self.profile.columns[k].knee for k in family])
            amounts = np.stack([self.scale.value(points.clip(-30, 30), k) for k in family], axis=1)
            amounts = np.maximum(amounts, 0) + knees
            pairs = np.array(list(combinations(range(len(family)), 2))).T
            parts.append(np.log(amounts[:, pairs[0]] / amounts[:, pairs[1]]) / 2)
            parts.append(len(family) * amounts / amounts.sum(axis=1, keepdims=True) - 1)
        return np.hstack(parts).clip(-30, 30).astype(np.float32)

    def input_names(self, labels: tuple[str, ...]) -> tuple[str, ...]:
        columns = self.profile.columns
        names = [
            f"{c.name} is {word}" if word else c.name
            for c in columns
            for word in c.categories or [""]
        ]
        names += [f"{columns[k].name}, residual" for k in self.profile.residuals]
        names += [f"towards {labels[k]}" for k in self._faults]
        for family in self.profile.families:
            names += [
                f"{columns[a].name} over {columns[b].name}" for a, b in combinations(family, 2)
            ]
            names += [f"{columns[k].name}, share" for k in family]
        return tuple(names)

    def _usual(self) -> tuple[Floats, Floats]:
        """The healthy state; or without one, all of them together."""
        if (healthy := self.profile.healthy) is not None:
            return self.means[healthy], self.covariances[healthy]
        shares = self.profile.shares
        between = np.cov(self.means.T, aweights=shares, bias=True)
        return shares @ self.means, np.average(self.covariances, 0, shares) + between

    def _conditioned(self, key: bytes) -> tuple[Floats, Floats, Floats]:
        present = np.frombuffer(key, bool)
        against = self.covariances[:, :, present]
        whitening = np.linalg.inv(np.linalg.cholesky(against[:, present]))
        log_volumes = -np.log(np.diagonal(whitening, axis1=1, axis2=2)).sum(axis=1)
        return whitening, log_volumes, against[:, ~present] @ whitening.mT @ whitening


def packed(array: NDArray[Any]) -> bytes:
    return array.astype("<f4").tobytes()


def _unpacked(content: bytes, *shape: int) -> Floats:
    return np.frombuffer(content, "<f4").reshape(shape).astype(float)

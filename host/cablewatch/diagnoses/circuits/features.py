"""Describes every three channels, and every two, for the network that scores them as a circuit.

A circuit's three sheath currents are a part common to all three, plus a nearly balanced star that
unequal sections drive. The star follows the circuit's own load; the common part takes up most of
what the neighbours induce. So the features are correlations and, with phasors, the symmetrical
components of each candidate, at rest and in its fluctuations. None depends on the unit, the time
step, the angle reference or the order of the columns.
"""

from functools import cache
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.circuits.screening import swings_a
from cablewatch.diagnoses.circuits.traces import Indices, Phasors, Traces, cosine_spectrum

CONTRACT = "candidate-circuits-1"
WIDTH = 100
type Array = NDArray[Any]
_TINY = 1e-30
_OCTAVES = (0, 8, 16, 32, 64, 128, 1 << 30)
_RIDGES = (0.01, 0.2)
_SIDES = ((0, 1), (0, 2), (1, 2))
_TURN = np.exp(2j * np.pi / 3 * np.arange(3))
# The zero, positive and negative sequences, with the clamps as they are and with each one reversed.
_POLARITIES = np.array([[1, 1, 1], [-1, 1, 1], [1, -1, 1], [1, 1, -1]])
_SEQUENCES = _POLARITIES[:, None] * np.array([_TURN**0, _TURN, _TURN**2]) / np.sqrt(3)


@cache
def candidates(channels: int) -> Indices:
    """(candidates, 3): every triple, then every pair with its second channel repeated."""
    pairs = [(i, j, j) for i, j in combinations(range(channels), 2)]
    return np.array([*combinations(range(channels), 3), *pairs], np.intp).reshape(-1, 3)


def is_pair(members: Indices) -> NDArray[np.bool_]:
    return np.asarray(members[:, 1] == members[:, 2])


def describe(traces: Traces, members: Indices) -> NDArray[np.float32]:
    """(candidates, WIDTH), for conditioned traces in order of falling current."""
    rms = traces.rms_a / np.median(traces.rms_a.mean(axis=1))
    slow, whitened, freedom = _views(cosine_spectrum(rms))
    triple = ~is_pair(members)[:, None]
    whole = _of_the_whole(whitened, freedom, has_angles=traces.angles is not None)
    parts = [
        ~triple,
        np.broadcast_to(whole, (len(members), len(whole))),
        _of_each_channel(rms, whitened)[members].reshape(len(members), -1),
        _by_side(_between_magnitudes(slow, whitened), members),
        triple * np.column_stack([_flatness(view, members) for view in (slow, whitened)]),
    ]
    if traces.angles is not None:
        phasors = rms * np.exp(1j * traces.angles)
        means = phasors.mean(axis=1)
        slow, whitened, _ = _views(
            cosine_spectrum(phasors.real) + 1j * cosine_spectrum(phasors.imag)
        )
        parts += [
            _log(np.diag(slow).real / (np.abs(means) ** 2 + _TINY), 1e-9)[members] + 1.5,
            _by_side(_between_phasors(means.astype(complex), slow, whitened), members),
            triple * _flatness(whitened, members)[:, None],
            triple * _sequences([np.outer(means, means.conj()), slow, whitened], members),
        ]
    rows = np.zeros((len(members), WIDTH), np.float32)
    filled = np.concatenate(parts, axis=1, dtype=np.float32)
    rows[:, : filled.shape[1]] = filled.clip(-6, 6)
    return rows


def _views(spectrum: Array) -> tuple[Array, Array, float]:
    """Two covariances, and how many independent terms the second rests on.

    The first is of the slowest tenth, where noise matters least. The second evens out the octaves,
    since two slow drifts agree by chance, and weights each by how much of it is not noise.
    """
    terms = spectrum.shape[1]
    slowest = spectrum[:, : max(6, terms // 10)]
    totals = (np.abs(spectrum) ** 2).sum(axis=1) + _TINY
    whitened, freedom = np.zeros((len(spectrum),) * 2, spectrum.dtype), 0.0
    for start, stop in pairwise([*(edge for edge in _OCTAVES if 1.5 * edge < terms), terms]):
        band = spectrum[:, start:stop]
        covariance, size = band @ band.conj().T, stop - start
        share = 1.0
        if start:
            best = np.sort(np.abs(_correlation(covariance)), axis=1)[:, -2] ** 2
            chance = min(0.8, 1.5 * np.log(len(band)) / size)
            share = max(0.01, (best.mean() - chance) / (1 - chance)) ** 2
        whitened += (
            covariance * share * size / (np.median(np.diag(covariance).real / totals) + 1e-12)
        )
        freedom += share * size
    return slowest @ slowest.conj().T / terms, whitened, freedom


def _of_the_whole(whitened: Floats, freedom: float, *, has_angles: bool) -> Floats:
    correlation = _correlation(whitened)
    count = len(correlation)
    sources = count**2 / ((correlation**2).sum() + _TINY)
    typical = np.median(np.abs(correlation[np.triu_indices(count, 1)]))
    sizes = np.log([count / 12, freedom / 50, sources / 3])
    return np.array([has_angles, *sizes, _fisher(typical)])


def _of_each_channel(rms: Floats, whitened: Floats) -> Floats:
    levels, (slow, noise) = rms.mean(axis=1), swings_a(rms)
    variances, swing = np.diag(whitened) + _TINY, slow / levels + 1e-6
    unexplained = 1 / np.diag(_inverse(_correlation(whitened), 1e-4))
    return np.column_stack(
        [
            np.log(levels),
            np.log(swing / 0.03) / 2,
            np.log(variances / levels**2 / np.median(variances / levels**2)) / 2,
            np.log((slow + _TINY) / (noise + 1e-4 * slow + _TINY)) / 2,
            _log(unexplained) + 1,
        ]
    )


def _between_magnitudes(slow: Floats, whitened: Floats) -> list[Floats]:
    correlation = _correlation(whitened)
    closeness = _fisher(correlation)
    partial = [_fisher(-_correlation(_inverse(correlation, ridge))) for ridge in _RIDGES]
    rivals = [_beyond_rivals(matrix) for matrix in (closeness, np.abs(closeness))]
    return [closeness, _fisher(_correlation(slow)), *partial, *rivals, *(r.T for r in rivals)]


def _between_phasors(means: Phasors, slow: Phasors, whitened: Phasors) -> list[Floats]:
    at_rest = np.angle(np.outer(means, means.conj()))
    correlation = _correlation(whitened)
    moving, closeness = np.angle(correlation), _fisher(np.abs(correlation))
    rivals = _beyond_rivals(closeness)
    variances = np.add.outer(np.diag(slow).real, np.diag(slow).real) + _TINY
    apart = variances - 2 * np.abs(slow.real)  # the variance of the difference, or of the sum
    return [
        *(np.cos(angle) for angle in (at_rest, moving, at_rest - moving)),
        closeness,
        _fisher(np.abs(_correlation(slow))),
        _fisher(np.abs(_correlation(_inverse(correlation, _RIDGES[0])))),
        np.maximum(rivals, rivals.T),
        np.minimum(rivals, rivals.T),
        _log(apart / variances),
    ]


def _sequences(covariances: list[Phasors], members: Indices) -> Floats:
    """How each covariance divides among the sequences, and how the sequences move together.

    Phase order is unknown, so the larger rotating sequence is the major one. Polarity is unknown
    too, so this is given again for the one reversed clamp that would leave the least minor one.
    """
    cells = members[:, :, None], members[:, None]
    blocks = np.array([c.astype(np.complex64)[cells] for c in covariances])
    blocks /= np.trace(blocks, axis1=2, axis2=3).real[..., None, None] + _TINY
    mixing = np.einsum("pai,pbj->ijpab", _SEQUENCES, _SEQUENCES.conj()).reshape(9, -1)
    parts = (blocks.reshape(-1, 9) @ mixing.astype(np.complex64)).reshape(len(blocks), -1, 4, 3, 3)
    powers = np.einsum("vcpaa->vcpa", parts).real
    together = powers.sum(axis=0)
    reversal = 1 + together[:, 1:, 1:].min(axis=2).argmin(axis=1)
    rows, columns = np.arange(len(members)), []
    for polarity in np.zeros_like(reversal), reversal:
        major = 1 + together[rows, polarity, 1:].argmax(axis=1)
        zero, large, small = (powers[:, rows, polarity, k].clip(0) for k in (0, major, 3 - major))
        columns += [*_log(zero[::2]), *_log(large[::2]), *_log(small[::2])]
        for view, other, power in (1, 3 - major, small), (2, 3 - major, small), (2, 0, zero):
            shared = np.abs(parts[view, rows, polarity, major, other])
            columns.append(_fisher(shared / np.sqrt(large[view] * power[view] + _TINY)))
        for view in 0, 2:  # zero when the three lie on a line or form a balanced star
            columns.append(_log(np.abs(large[view] - small[view]) / (large + small + _TINY)[view]))
    return np.column_stack(columns)


def _flatness(covariance: Array, members: Indices) -> Floats:
    """The determinant of three channels' correlations: small if two of them explain the third."""
    correlation = _correlation(covariance)
    ab, ac, bc = (correlation[members[:, a], members[:, b]] for a, b in _SIDES)
    squares = np.abs(ab) ** 2 + np.abs(ac) ** 2 + np.abs(bc) ** 2
    return _log(1 - squares + 2 * (ab * bc * ac.conj()).real, 1e-8)


def _beyond_rivals(closeness: Floats) -> Floats:
    """How far each partner stands above a channel's third best: it has room for only two."""
    others = np.where(np.eye(len(closeness), dtype=bool), closeness.min(), closeness)
    return np.asarray(closeness - np.sort(others, axis=1)[:, [-min(3, len(others))]])


def _by_side(matrices: list[Floats], members: Indices) -> Floats:
    stacked = np.stack(matrices, axis=-1, dtype=np.float32)
    stacked[np.diag_indices(len(stacked))] = 0
    return np.hstack([stacked[members[:, a], members[:, b]] for a, b in _SIDES])


def _correlation(covariance: Array) -> Array:
    deviations = np.sqrt(np.diag(covariance).real + _TINY)
    return np.asarray(covariance / np.outer(deviations, deviations))


def _inverse(correlation: Array, ridge: float) -> Array:
    return np.linalg.inv(correlation + ridge * np.eye(len(correlation)))


def _fisher(correlation: Any) -> Floats:
    return np.asarray(np.arctanh(np.clip(correlation, -0.99999, 0.99999)) / 2)


def _log(share: Any, floor: float = 1e-5) -> Floats:
    return np.asarray(np.log(np.maximum(share, 0) + floor) / 4)

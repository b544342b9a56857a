"""EMD, EEMD and CEEMDAN of one float64 signal with unit deviation, by PyEMD's definitions.

Each returns `(modes, n)` without the residue, with zeros for modes that the signal does not have.
"""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

import numpy as np

from cablewatch.dsp.extrema import Array
from cablewatch.dsp.sifting import SOUND, WEAK, Sifter

NOISE_CACHE_BYTES = 256 << 20

# A decomposition ends when the residue's range, or the sum of its magnitudes, is below these.
_EMD_FLOORS = 0.001, 0.005
_CEEMDAN_FLOORS = 0.01, 0.05

_CHUNK_SAMPLES = 1 << 15  # of noise drawn at a time, so that temporaries stay small

_cache: OrderedDict[tuple[Any, ...], Array] = OrderedDict()
_cache_lock = threading.Lock()


def emd_modes(signal: Array, sifter: Sifter, modes: int) -> Array:
    return _peel(signal[None].copy(), sifter, modes)[0][:, 0]


def eemd_modes(
    signal: Array, sifter: Sifter, modes: int, noise: float, ensemble: int, seed: int
) -> Array:
    """Each mode is the mean over the noisy copies that have it."""
    sums, members = np.zeros((modes, sifter.n)), np.zeros((modes, 1))
    for _, white in _white_noise(ensemble, sifter.n, seed):
        peeled, counts = _peel(signal + noise * white, sifter, modes)
        sums += peeled.sum(axis=1)
        members += (counts > np.arange(modes)[:, None]).sum(axis=1, keepdims=True)
    return sums / np.maximum(members, 1)


type FirstStages = dict[int, tuple[Array, Array]]
"""For one signal, amplitude and bank: the first stage's sum and grades, by size of ensemble."""


def _first_stage(
    signal: Array, sifter: Sifter, noise: float, noises: Array, known: FirstStages
) -> tuple[Array, Array]:
    """Carries on from the largest smaller ensemble, which gives the same bits as starting anew."""
    done = max((size for size in known if size <= len(noises)), default=0)
    summed, grades = known.get(done, (np.zeros(sifter.n), np.zeros(0, np.int8)))
    if done < len(noises):
        summed, more = sifter.ensemble_sum(signal, noise, noises[done:], summed)
        known[len(noises)] = summed, np.concatenate([grades, more])
    return known[len(noises)]


def ceemdan_modes(
    signal: Array,
    sifter: Sifter,
    noise: float,
    bank: Array,
    ensemble: int | None = None,
    known: FirstStages | None = None,
) -> Array:
    """`bank` is from `noise_modes`. Stage k adds mode k of the noise to what is left.

    A smaller `ensemble` than the bank's takes its first members, which are the ones it would draw.
    """
    members = bank[:, :-1][:, :ensemble]
    ensemble, whole = members.shape[1], members.shape[1] == bank.shape[1] - 1
    means = bank[:, -1] if whole else members.mean(axis=1, dtype=np.float64).astype(bank.dtype)
    out = np.zeros((len(bank), sifter.n))

    # The first mode is the mean of the members' first modes. A member with none counts whole.
    summed, grades = _first_stage(signal, sifter, noise, members[0], {} if known is None else known)
    out[0] = (summed + (signal + noise * members[0][grades < SOUND]).sum(axis=0)) / ensemble
    residue = signal - out[0]

    # Later, the new residue is the mean of what the members have left without their first modes.
    for mode, noises, mean in zip(out[1:], members[1:], means[1:], strict=True):
        grade = sifter.first_modes(residue[None], np.zeros((1, sifter.n)))[0]
        if grade < SOUND or _is_spent(residue, _CEEMDAN_FLOORS):
            break
        gain = noise * float(residue.std())
        summed, _ = sifter.ensemble_sum(residue, gain, noises)
        mode[:] = summed / ensemble - gain * mean
        residue -= mode
    return out


def noise_modes(sifter: Sifter, modes: int, ensemble: int, seed: int) -> Array:
    """`(modes, ensemble + 1, n)`: the modes of white noise for each member, and last their mean.

    The banks used most recently are kept, up to `NOISE_CACHE_BYTES` in all.
    """
    key = sifter.n, sifter.dtype, sifter.max_sifts, modes, ensemble, seed
    with _cache_lock:
        if key in _cache:
            _cache.move_to_end(key)
            return _cache[key]
    bank = _decompose_noise(sifter, modes, ensemble, seed)
    if bank.nbytes <= NOISE_CACHE_BYTES:
        with _cache_lock:
            _cache[key] = bank
            while sum(kept.nbytes for kept in _cache.values()) > NOISE_CACHE_BYTES:
                _cache.popitem(last=False)
    return bank


def _decompose_noise(sifter: Sifter, modes: int, ensemble: int, seed: int) -> Array:
    bank = np.empty((modes, ensemble + 1, sifter.n), sifter.dtype)
    for members, residues in _white_noise(ensemble, sifter.n, seed):
        peeled, counts = _peel(residues, sifter, modes, keep_weak_last=True)
        short = np.flatnonzero(counts < modes)
        peeled[counts[short], short] = residues[short]  # PyEMD uses the residue as one more mode
        np.multiply(peeled, 1 / peeled[0].std(axis=1, keepdims=True), out=bank[:, members])
    bank[:, -1] = bank[:, :-1].mean(axis=1, dtype=np.float64)
    return bank


def _white_noise(ensemble: int, n: int, seed: int) -> Iterator[tuple[slice, Array]]:
    """The noise that PyEMD draws from this seed, a few members at a time."""
    generator = np.random.RandomState(seed)
    chunk = max(1, _CHUNK_SAMPLES // n)
    for start in range(0, ensemble, chunk):
        stop = min(start + chunk, ensemble)
        yield slice(start, stop), generator.standard_normal((stop - start, n))


def _peel(
    residues: Array, sifter: Sifter, modes: int, keep_weak_last: bool = False
) -> tuple[Array, Array]:
    """Take modes off each row in place. Return `(modes, rows, n)` and how many each row had."""
    peeled = np.zeros((modes, *residues.shape))
    counts = np.zeros(len(residues), np.intp)
    going = np.ones(len(residues), np.bool_)
    for number, mode in enumerate(peeled, 1):
        grades = sifter.first_modes(residues, mode)
        spent = _is_spent(residues - mode, _EMD_FLOORS)
        last = spent | (number == modes and not keep_weak_last)
        going &= grades >= np.where(last, SOUND, WEAK)  # PyEMD never ends on a weak mode
        mode[~going] = 0
        residues -= mode
        counts += going
        going &= ~spent
        if not going.any():
            break
    return peeled, counts


def _is_spent(residues: Array, floors: tuple[float, float]) -> Any:
    return (np.ptp(residues, axis=-1) < floors[0]) | (np.abs(residues).sum(axis=-1) < floors[1])

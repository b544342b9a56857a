"""Empirical mode decomposition and its two noise-assisted forms, for windows and batches.

One window of `n` samples gives `(modes + 1, n)`: the modes from fastest to slowest, zeros for those
that the signal does not have, and last the residue, so that the rows add up to the window. A batch
`(windows, n)` gives `(windows, modes + 1, n)`, on `threads` threads (by default, one for each
processor), with the same bits for any number of them. Bad arguments raise a `ValueError`.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cablewatch.core.errors import InputError
from cablewatch.dsp.checks import precision, real_array, real_number, whole_number
from cablewatch.dsp.extrema import Array
from cablewatch.dsp.methods import ceemdan_modes, eemd_modes, emd_modes, noise_modes
from cablewatch.dsp.sifting import Sifter

MIN_SAMPLES = 9
MAX_SAMPLES = 1 << 20
MAX_BYTES = 4 << 30  # of a result, and of CEEMDAN's noise modes

# Rounding to float32 puts false extrema into a smooth remainder. CEEMDAN's added noise masks them
# until its modes are too slow or too faint. EMD and EEMD add none after the first mode.
_FLOAT32_MODES = 7
_FLOAT32_NOISE = 0.01
_FLOAT64 = np.dtype(np.float64)


def default_max_sifts(n: int) -> int:
    """The cap on sifts for each mode, unless the caller gives one.

    The stopping rule must hold at every extremum at once, so the longer the window, the more sifts
    it takes. Short windows run until it does. Long ones stop at the customary ten sifts, which
    keeps their time proportional to their length.
    """
    return 250 if n <= 2560 else 10


def ceemdan(
    x: ArrayLike,
    noise: float = 0.13,
    ensemble: int = 126,
    modes: int = 7,
    seed: int = 0,
    max_sifts: int | None = None,
    dtype: DTypeLike = np.float32,
    *,
    threads: int | None = None,
) -> Array:
    """Complete ensemble EMD with adaptive noise: `(modes + 1, n)` for each window, residue last.

    Each mode is sifted from `ensemble` noisy copies of what the earlier modes left. `noise` is
    relative to the standard deviation of that remainder. A float32 result is sifted in float32,
    which is twice as fast, if there are at most 7 modes and `noise` is at least 0.01.
    """
    noise, ensemble, seed = _checked_noise(noise, ensemble, seed)
    job = _Job(x, modes, max_sifts, dtype, threads)
    working = job.dtype if job.modes <= _FLOAT32_MODES and noise >= _FLOAT32_NOISE else _FLOAT64
    _check_size("the noise modes", (job.modes, ensemble, job.n), working, "a smaller ensemble")
    bank = noise_modes(job.sifter(working), job.modes, ensemble, seed)
    return job.run(lambda signal: ceemdan_modes(signal, job.sifter(working), noise, bank))


def eemd(
    x: ArrayLike,
    noise: float = 0.13,
    ensemble: int = 126,
    modes: int = 7,
    seed: int = 0,
    max_sifts: int | None = None,
    dtype: DTypeLike = np.float32,
    *,
    threads: int | None = None,
) -> Array:
    """Ensemble EMD: the mean modes of `ensemble` noisy copies, then the residue.

    `noise` is relative to the window's standard deviation. What does not average out of the noise
    is in the modes, and with the opposite sign in the residue.
    """
    checked = _checked_noise(noise, ensemble, seed)
    job = _Job(x, modes, max_sifts, dtype, threads)
    return job.run(lambda signal: eemd_modes(signal, job.sifter(_FLOAT64), job.modes, *checked))


def emd(
    x: ArrayLike,
    modes: int = 7,
    max_sifts: int | None = None,
    dtype: DTypeLike = np.float32,
    *,
    threads: int | None = None,
) -> Array:
    """Empirical mode decomposition: `(modes + 1, n)` for each window, residue last."""
    job = _Job(x, modes, max_sifts, dtype, threads)
    return job.run(lambda signal: emd_modes(signal, job.sifter(_FLOAT64), job.modes))


class _Job:
    """The checked arguments that all three methods share."""

    def __init__(
        self, x: ArrayLike, modes: int, max_sifts: int | None, dtype: DTypeLike, threads: int | None
    ) -> None:
        self.x = _checked_windows(x)
        self.n = self.x.shape[-1]
        self.modes = whole_number("modes", modes, 1, 100)
        if max_sifts is None:
            max_sifts = default_max_sifts(self.n)
        self.max_sifts = whole_number("max_sifts", max_sifts, 1, 100_000)
        self.dtype = precision(dtype)
        self.threads = None if threads is None else whole_number("threads", threads, 1, 1024)
        self.shape = (*self.x.shape[:-1], self.modes + 1, self.n)
        _check_size("the result", self.shape, self.dtype, "a smaller batch")

    def sifter(self, working: np.dtype[Any]) -> Sifter:
        return Sifter(self.n, working, self.max_sifts)

    def run(self, method: Callable[[Array], Array]) -> Array:
        out = np.zeros(self.shape, self.dtype)
        if self.x.ndim == 1:
            _decompose_window(method, self.x, out)
        else:
            with ThreadPoolExecutor(self.threads or os.cpu_count()) as pool:
                list(pool.map(partial(_decompose_window, method), self.x, out))
        return out


def _decompose_window(method: Callable[[Array], Array], window: Array, out: Array) -> None:
    """Run `method` on the window scaled to unit deviation, so that its unit does not matter."""
    window = window.astype(np.float64)
    low, high = window.min(), window.max()
    peak = max(-low, high)
    limits = np.finfo(out.dtype)
    if peak and not limits.tiny / limits.eps < peak < limits.max * limits.eps:
        raise InputError(f"x peaks at {peak:.3g}, beyond what {out.dtype} modes hold: rescale it")
    if low < high:
        unit = 2.0 ** np.frexp(peak)[1]  # an exact factor that keeps the squares in range
        deviation = (window / unit).std() * unit
        out[:-1] = method(window / deviation) * deviation
    out[-1] = window - out[:-1].sum(axis=0, dtype=np.float64)


def _checked_windows(x: ArrayLike) -> Array:
    array = real_array("x", x)
    if array.ndim not in (1, 2):
        raise InputError(f"x must have the shape (n,) or (windows, n), not {array.shape}")
    n = array.shape[-1]
    if n < MIN_SAMPLES:
        hint = "" if array.ndim == 1 else f" (a batch is (windows, n), and x is {array.shape})"
        raise InputError(f"a window needs at least {MIN_SAMPLES} samples, not {n}{hint}")
    if n > MAX_SAMPLES:
        raise InputError(f"a window holds at most {MAX_SAMPLES:,} samples, not {n:,}: split it")
    return array


def _checked_noise(noise: float, ensemble: int, seed: int) -> tuple[float, int, int]:
    return (
        real_number("noise", noise, 0, 10),
        whole_number("ensemble", ensemble, 1, 100_000),
        whole_number("seed", seed, 0, 2**32 - 1),
    )


def _check_size(what: str, shape: tuple[int, ...], dtype: np.dtype[Any], remedy: str) -> None:
    size = np.prod(shape, dtype=float) * dtype.itemsize
    if size > MAX_BYTES:
        raise InputError(
            f"{what} would take {size / 2**30:.1f} GiB, over the limit of {MAX_BYTES >> 30} GiB:"
            f" use {remedy}, shorter windows or fewer modes"
        )

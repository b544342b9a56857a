"""CEEMDAN beside PyEMD and pyemd-rs, then its scaling with length and with threads.

python tools/benchmarks/ceemdan.py [--skip-pyemd]
"""

import argparse
import itertools
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyemd_rs
from numpy.typing import NDArray
from PyEMD import CEEMDAN

from cablewatch.dsp import ceemdan, default_max_sifts

NOISE, ENSEMBLE, MODES = 0.13, 126, 7
Array = NDArray[Any]


def window(n: int, seed: int = 0) -> Array:
    """A simulated current: mains, a damped arc transient and sensor noise."""
    t = np.arange(n)
    since = np.maximum(t - n // 3, 0)
    arc = 3 * np.exp(-since / 40) * np.sin(since / 2)
    return np.sin(2 * np.pi * t / 256) + arc + 0.05 * np.random.default_rng(seed).normal(size=n)


def ours(x: Array, **options: Any) -> Array:
    return ceemdan(x, NOISE, ENSEMBLE, MODES, **options)


def pyemd(x: Array) -> Array:
    return CEEMDAN(ENSEMBLE, NOISE, parallel=False, seed=0).ceemdan(x, max_imf=MODES)[:-1]


def rust(x: Array) -> Array:
    return pyemd_rs.ceemdan(x, ENSEMBLE, MODES, seed=0, epsilon=NOISE, parallel=False)[0]


def best(
    call: Callable[[], Array], repeats: int, clock: Callable[[], float] = time.process_time
) -> tuple[float, Array]:
    """The shortest time in milliseconds, and the result."""
    times = []
    for _ in range(repeats):
        start = clock()
        result = call()
        times.append(clock() - start)
    return 1e3 * min(times), result


def compare_with_peers(skip_pyemd: bool) -> None:
    x = window(2048)
    peers = {"pyemd-rs": best(partial(rust, x), 3)}
    if not skip_pyemd:
        peers["PyEMD"] = best(partial(pyemd, x), 1)
    seeds = itertools.count(1)
    own = {
        "float32, noise modes kept": best(partial(ours, x), 30),
        "float64, noise modes kept": best(partial(ours, x, dtype=np.float64), 15),
        "float32, first call": best(lambda: ours(x, seed=next(seeds)), 5),
    }
    print(f"\n{len(x)} samples, noise {NOISE}, ensemble {ENSEMBLE}, {MODES} modes; CPU time")
    for name, (peer_ms, modes) in peers.items():
        error = np.abs(ours(x, dtype=np.float64)[: len(modes)] - modes).max()
        print(f"  {name:26}{peer_ms:9.1f} ms  float64 differs from it by {error:.0e}")
    for name, (ms, _) in own.items():
        ratios = "".join(f"{peer_ms / ms:7.0f}x {peer}" for peer, (peer_ms, _) in peers.items())
        print(f"  {name:26}{ms:9.1f} ms{ratios}")
    print("  The peers rebuild their noise modes on each call. So does our first call at a length.")


def scale_with_length() -> None:
    print("\nBy length, float32, noise modes kept; CPU time")
    times = {}
    for n in 400, 1100, 2048, 4000, 11000, 20480:
        x = window(n)
        times[n], _ = best(partial(ours, x), 10)
        line = f"  {n:6} samples{times[n]:8.1f} ms  at most {default_max_sifts(n):3} sifts"
        if n // 10 in times:
            print(f"{line}  {times[n] / times[n // 10]:5.1f}x the time of {n // 10} samples")
        else:
            print(f"{line}  {best(partial(rust, x), 3)[0] / times[n]:5.0f}x pyemd-rs")


def scale_with_threads() -> None:
    print("\nA batch of 32 windows; elapsed time, so it needs two idle cores")
    for n in 400, 2048:
        batch = np.array([window(n, seed) for seed in range(32)])
        one, two = (best(partial(ours, batch, threads=k), 5, time.perf_counter)[0] for k in (1, 2))
        print(f"  {n:6} samples{one:8.1f} ms on one thread,{two:7.1f} on two: {one / two:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skip-pyemd", action="store_true", help="it takes 7 to 20 s")
    arguments = parser.parse_args()
    start_ms, _ = best(partial(ours, window(16)), 1)
    print(f"Compiling the float32 kernel, or loading it from numba's cache: {start_ms / 1e3:.1f} s")
    compare_with_peers(arguments.skip_pyemd)
    scale_with_length()
    scale_with_threads()


if __name__ == "__main__":
    main()

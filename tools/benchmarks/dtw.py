"""The DTW matrix beside dtaidistance's `distance_matrix_fast`, then on two threads.

python tools/benchmarks/dtw.py
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from dtaidistance import dtw, dtw_ndim

from cablewatch.dsp.dtw import dtw_matrix


def walks(count: int, shortest: int, longest: int = 0, dimensions: int = 0) -> list[Any]:
    random = np.random.default_rng(0)
    lengths = random.integers(shortest, max(shortest, longest) + 1, count)
    return [random.normal(size=(n, dimensions) if dimensions else n).cumsum(0) for n in lengths]


CASES = {
    "48 × 180": (walks(48, 180), None),
    "48 × 180, band 18": (walks(48, 180), 18),
    "24 × 1000": (walks(24, 1000), None),
    "12 × 3000": (walks(12, 3000), None),
    "12 × 300": (walks(12, 300), None),
    "500 × 40": (walks(500, 40), None),
    "48 × 120 to 240": (walks(48, 120, 240), None),
    "48 × 120 to 240, band 18": (walks(48, 120, 240), 18),
    "48 × 180 × 4 dimensions": (walks(48, 180, dimensions=4), None),
    "2 × 3000": (walks(2, 3000), None),
}


def peer(series: list[Any], band: int | None) -> Any:
    """It gives the cost alone, without the path's length. Its window is our band plus one."""
    module = dtw if series[0].ndim == 1 else dtw_ndim
    window = None if band is None else band + 1
    return module.distance_matrix_fast(series, window=window, parallel=False)


def best_ms(calls: list[Callable[[], Any]], clock: Callable[[], float], rounds: int) -> Any:
    """The shortest time of each call, taking turns."""
    times = np.empty((rounds, len(calls)))
    for turn, k in np.ndindex(times.shape):
        start = clock()
        calls[k]()
        times[turn, k] = clock() - start
    return 1e3 * times.min(axis=0)


def main() -> None:
    first = partial(dtw_matrix, walks(2, 4))
    start_ms = best_ms([first], time.process_time, 1)[0]
    print(f"Compiling the float64 kernel, or loading it from the cache: {start_ms / 1e3:.1f} s")
    first(dtype=np.float32)
    print(f"\n{'CPU time on one core, ms':28}{'dtaidistance':>12}{'float64':>17}{'float32':>17}")
    for name, (series, band) in CASES.items():
        ours = [partial(dtw_matrix, series, band, dtype, threads=1) for dtype in ("f8", "f4")]
        peer_ms, *own = best_ms([partial(peer, series, band), *ours], time.process_time, 3)
        print(
            f"{name:28}{peer_ms:12.1f}" + "".join(f"{ms:10.2f} {peer_ms / ms:5.1f}x" for ms in own)
        )
    calls: list[Any] = [partial(dtw_matrix, CASES["24 × 1000"][0], threads=k) for k in (1, 2)]
    one, two = best_ms(calls, time.perf_counter, 5)
    print(f"\n24 × 1000, elapsed (needs two idle cores): {one / two:.2f}x as fast on two threads")


if __name__ == "__main__":
    main()

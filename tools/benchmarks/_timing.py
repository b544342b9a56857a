"""Timing for the benchmarks that call Python."""

import time
import timeit
from collections.abc import Callable


def best_s(work: Callable[[], object], repeats: int = 3) -> float:
    """The least processor time that it takes."""
    return min(timeit.repeat(work, timer=time.process_time, repeat=repeats, number=1))

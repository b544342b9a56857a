"""Time the short-circuit network in batches, then whole verdicts and records, in CPU time."""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import cablewatch
from cablewatch.core.signals import Block
from cablewatch.core.site import Site
from cablewatch.diagnoses.short_circuit import NAME, diagnosis
from cablewatch.inference.model import load_model
from cablewatch.simulation import family
from cablewatch_training.short_circuit.records import layout

WINDOWS = 10_240
RECORDS = ("tshort+COMTRADE.jl/1991-ascii-sel.cfg", "zhangsonggui+comtradeOfPython/xtz.cfg")


def least_s(work: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    def once() -> float:
        start = clock()
        work()
        return clock() - start

    return min(once() for _ in range(4))


def network() -> None:
    classifier = load_model(NAME, diagnosis.CONTRACT).classifier
    inputs = np.random.default_rng(0).standard_normal((WINDOWS, *diagnosis.CONTRACT.shape), "f4")
    single_s = least_s(lambda: [classifier.probabilities(x) for x in inputs[:1000]]) / 1000
    print(f"One by one: {1 / single_s:,.0f} windows a second on one core")
    print(f"In a batch: {WINDOWS / least_s(partial(classifier.batch, inputs)):,.0f} on one core")
    with ThreadPoolExecutor(2) as pool:
        halves = np.split(inputs, 2)
        wall_s = least_s(lambda: list(pool.map(classifier.batch, halves)), time.perf_counter)
    print(f"            {WINDOWS / wall_s:,.0f} on two threads, by the wall clock")


def verdicts(rate_hz: float) -> None:
    stream, bay = layout(rate_hz, "both")
    series = {
        "a fault": [family.draw_fault(seed) for seed in range(16)],
        "switching": [family.draw_harmless(k, kind) for k, kind in enumerate(family.HARMLESS * 2)],
    }
    for title, cases in series.items():
        times_ms = []
        for case in cases:
            values = family.simulate(case, rate_hz, 0.4).ends[0]
            (watcher,) = diagnosis.load(Site()).watch(stream, (bay,), provisional=False)
            for window in watcher.feed(Block(stream, 0, values), values) + watcher.interrupt(""):
                fresh = [diagnosis.load(Site()) for _ in range(4)]
                times_ms.append(1e3 * least_s(lambda w=window, f=fresh: f.pop().diagnose(w)))
                break
        print(f"Verdict on {title} at {rate_hz:,.0f} S/s: median {np.median(times_ms):.1f} ms")


def main() -> None:
    network()
    for rate_hz in (1000.0, 10_000.0):
        verdicts(rate_hz)
    for name in RECORDS if "CABLEWATCH_DATA" in os.environ else ():
        recording = cablewatch.read(
            Path(os.environ["CABLEWATCH_DATA"], "user-files/comtrade", name)
        )
        analyze = partial(cablewatch.analyze, recording, only=NAME)
        print(f"{Path(name).name}: {len(analyze())} findings in {1e3 * least_s(analyze):.0f} ms")


if __name__ == "__main__":
    main()

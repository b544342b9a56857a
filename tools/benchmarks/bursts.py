"""A burst's verdict, the search of a long record, and the whales beside pyemd-rs. CPU time.

python tools/benchmarks/bursts.py
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pyemd_rs

import cablewatch
from cablewatch.core.recording import Recording, Waveform
from cablewatch.core.signals import Channel
from cablewatch.core.site import BurstSettings
from cablewatch.diagnoses.burst import NAME
from cablewatch.diagnoses.burst.cleaning import prepared
from cablewatch.diagnoses.burst.features import CONTRACT
from cablewatch.diagnoses.burst.judge import Judge
from cablewatch.dsp import tuning
from cablewatch.inference.model import load_model
from cablewatch.simulation.bursts import cases, recorder

RANDOM = np.random.default_rng(0)


def seconds(call: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def burst(kind: str | None = None) -> np.ndarray:
    values = cases.draw(RANDOM, for_test=True, kind=kind).burst(RANDOM)
    return recorder.with_noise(values, recorder.white(RANDOM), 25)


def verdicts() -> None:
    bursts, model = [burst() for _ in range(30)], load_model(NAME, CONTRACT)
    for name, wishes in (("default", None), ("paper's", BurstSettings(*tuning.PAPER))):
        judge = Judge(model, wishes)
        ms = 1e3 * seconds(lambda judge=judge: [*map(judge.verdict, bursts)], 3) / len(bursts)
        print(f"A verdict at the {name} settings: {ms:.1f} ms, or {1e3 / ms:.0f} a second")


def records() -> None:
    for rate_hz, samples in ((10e6, 10**6), (10e6, 10**7), (1e9, 10**7)):
        values = RANDOM.normal(size=(1, samples))
        recording = Recording("", (Waveform((Channel("CH1"),), rate_hz, values),))
        taken_s = seconds(partial(cablewatch.analyze, recording, only=NAME), 2)
        print(f"Searching {samples:,} samples at {rate_hz / 1e6:g} MS/s: {taken_s:.2f} s")


def searches() -> None:
    for objective, kind in zip(tuning.OBJECTIVES, ("arc", "arc", "converter", "arc"), strict=True):
        x = prepared(burst(kind))
        rust = partial(pyemd_rs.ceemdan, x, 126, 7, seed=0, epsilon=0.13, parallel=False)
        peer_s, own_s = seconds(rust), seconds(partial(tuning.tune, [x], objective))
        print(f"30 × 100 by {objective}: {own_s:.1f} s, or {own_s / peer_s:.1f} pyemd-rs runs")


if __name__ == "__main__":
    verdicts()
    records()
    searches()

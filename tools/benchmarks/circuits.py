"""How long the `circuits` diagnosis takes, from a recording in memory to its finding.

python tools/benchmarks/circuits.py
"""

from functools import partial

import numpy as np
from _timing import best_s

import cablewatch
from cablewatch.core.recording import Recording, Trend
from cablewatch.core.signals import Channel
from cablewatch.simulation.sheaths.surveys import Conditions, simulate
from cablewatch.simulation.sheaths.tunnels import Layout


def main() -> None:
    for circuits, points, rate_hz in (4, 300, 1), (5, 9000, 5), (16, 300, 1), (21, 9000, 5):
        conditions = Conditions(Layout(circuits), points=points, step_s=1 / rate_hz)
        phasors = simulate(np.random.default_rng(0), conditions).phasors
        channels = tuple(Channel(f"S{k}", "A") for k in range(len(phasors)))
        trend = Trend(channels, rate_hz, np.abs(phasors), phasors=phasors.astype(np.complex64))
        work = partial(cablewatch.analyze, Recording("", (), trends=(trend,)), only="circuits")
        (finding,) = work()
        size = f"{len(channels)} channels, {points} points"
        print(f"{size:26}{1e3 * best_s(work):6.0f} ms of CPU time, {finding.label}")


if __name__ == "__main__":
    main()

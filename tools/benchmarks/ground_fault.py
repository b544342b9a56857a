"""The ground-fault diagnosis: the cost of watching and of a verdict, in processor time."""

import time
from collections.abc import Callable

import numpy as np

from cablewatch.core.signals import Block, Channel, Stream
from cablewatch.core.site import Site
from cablewatch.diagnoses.ground_fault.diagnosis import load
from cablewatch.power.roles import map_bays
from cablewatch.simulation import busbars, earth_faults

RATE_HZ = 10_000
QUIET_S = 60


def least_s(work: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        began_s = time.process_time()
        work()
        return time.process_time() - began_s

    return min(once() for _ in range(repeats))


def measure(feeders: int) -> None:
    drawn = map(earth_faults.draw, range(1000))
    busbar, fault, _ = next(case for case in drawn if len(case[0].circuits) == feeders)
    steps = busbars.solve(busbar, busbars.fault_parts(fault), 1 / RATE_HZ, 0.3)
    values = np.vstack([steps[:3], steps[3:].reshape(feeders, 3, -1).sum(axis=1)])
    names = ["Va", "Vb", "Vc", *(f"I0_F{k}" for k in range(feeders))]
    stream = Stream(0, "continuous", RATE_HZ, tuple(map(Channel, names)))
    bays = map_bays(stream, values[:, :400], Site())
    diagnosis = load(Site())

    def watch(blocks: list[Block], *, live: bool) -> list[object]:
        (watcher,) = diagnosis.watch(stream, bays, provisional=live)
        return [w for b in blocks for w in watcher.feed(b, b.samples)] + watcher.interrupt("end")

    angles = 2 * np.pi * (50 * np.arange(QUIET_S * RATE_HZ) / RATE_HZ - np.arange(3)[:, None] / 3)
    quiet = np.random.default_rng(0).normal(size=(len(names), angles.shape[1]))
    quiet[:3] += 8000 * np.sin(angles)
    blocks = [Block(stream, k, quiet[:, k : k + 200].copy()) for k in range(0, quiet.shape[1], 200)]
    live_s, replay_s = (least_s(lambda on=on: watch(blocks, live=on), 3) for on in (True, False))
    window = watch([Block(stream, 0, values)], live=False)[0]
    fresh = [load(Site()) for _ in range(30)]
    verdict_s = least_s(lambda: fresh.pop().diagnose(window), len(fresh))
    print(
        f"{feeders:2} feeders: live {live_s / QUIET_S:.2%} of a core, "
        f"replay {QUIET_S / replay_s:,.0f} × real time, a verdict {1e3 * verdict_s:.1f} ms"
    )


if __name__ == "__main__":
    for count in (2, 5, 12):
        measure(count)

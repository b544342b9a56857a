"""The firmware on the board and the faulty cable of hil_tests, whose every sample is known."""

import random
import runpy
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
from common import Monitor, Results

from cablewatch import formats
from cablewatch.core.signals import Block, Gap

_TESTS = Path(__file__).parents[2] / "hil_tests"
_SHARE_DAMAGED = 0.4
_BETWEEN_MISHAPS = 100


def run(folder: Path, faults: int) -> Results:
    rig, tests = (runpy.run_path(str(_TESTS / name)) for name in ("conftest.py", "test_link.py"))
    kinds = [tests[name] for name in ("flip_a_bit", "lose_bytes", "add_noise")]
    port, capture = folder / "port", folder / "run.mcap"
    done, rng = Counter(), random.Random(1)

    def damage(data: bytes) -> bytes:
        if not data or rng.random() > _SHARE_DAMAGED:
            return data
        fault = rng.choice(kinds)
        done[fault.__name__.replace("_", " ")] += 1
        return fault(data, rng)

    cable = rig["Cable"](sys.executable, port)
    monitor = Monitor(port, "--history", folder / "history.sqlite3", "--record", capture)
    monitor.wait(lambda: capture.exists() and capture.stat().st_size > 20_000, "recorded")
    for round_, target in enumerate(range(0, faults, _BETWEEN_MISHAPS)):
        cable.to_host = damage
        due = min(target + _BETWEEN_MISHAPS, faults)
        monitor.wait(lambda due=due: done.total() >= due, "took its faults")
        cable.to_host = bytes
        if round_ % 2:
            cable.reboot()
            monitor.until("restarted")
        else:
            cable.unplug()
            monitor.until("Retrying")
            cable.plug()
        monitor.until("is back")
    time.sleep(1)
    status = monitor.end()
    cable.close()

    samples, wrong, unaccounted, gaps = _audit(capture, tests["pattern"])
    told = [
        (gap["first"], gap["samples"])
        for gap in monitor.said("gap")
        if gap["stream"] == "continuous"
    ]
    lost, rounds = monitor.said("summary")[0]["samples_lost"], round_ + 1
    listed = ", ".join(f"{name} {count}" for name, count in done.items())
    yield (
        f"{done.total()} faults ({listed}), {(rounds + 1) // 2} unplugs, {rounds // 2} reboots",
        not status,
    )
    yield f"{samples:,} samples recorded, {wrong} wrong", samples > 0 and not wrong
    yield (
        f"{len(gaps)} gaps of {lost:,} samples, each reported; {unaccounted} unaccounted for",
        told == gaps and lost == sum(count for _, count in gaps) and not unaccounted,
    )


def _audit(
    capture: Path, pattern: Callable[[Block], list]
) -> tuple[int, int, int, list[tuple[int, int]]]:
    """Blocks and gaps together must cover each stream from its index 0, with no overlap."""
    samples = wrong = unaccounted = 0
    gaps, expected = [], defaultdict(int)
    for item in formats.stream(capture):
        if isinstance(item, Block) and item.stream.kind != "trend":
            samples += item.samples.size
            wrong += int((item.samples != np.array(pattern(item))).sum())
        if isinstance(item, Block | Gap) and item.stream.kind == "continuous":
            unaccounted += abs(item.first - expected[item.stream.id])
            is_gap = isinstance(item, Gap)
            expected[item.stream.id] = item.first + item.count if is_gap else item.end
            gaps += [(item.first, item.count)] if is_gap else []
    return samples, wrong, unaccounted, gaps

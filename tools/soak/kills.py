"""kill -9 at random moments, from the first instant of a start on, all into one history."""

import random
import signal
import time
from pathlib import Path

from common import RATE_HZ, Monitor, Results, arcing_device, missing_from

from cablewatch import formats
from cablewatch.core.errors import InputError
from cablewatch.core.signals import Block

_LONGEST_RUN_S = 3.0


def run(folder: Path, kills: int) -> Results:
    history, capture, rng = folder / "history.sqlite3", folder / "run.mcap", random.Random(1)
    reported, losses_s, statuses = [], [], set()
    with arcing_device() as (port, made):
        for _ in range(kills):
            began_s = time.monotonic()
            monitor = Monitor(port, "--history", history, "--record", capture)
            time.sleep(rng.uniform(0, _LONGEST_RUN_S))
            monitor.send(signal.SIGKILL)
            started_s, samples = made
            statuses.add(monitor.end(None))
            reported += monitor.events()
            if started_s > began_s:
                losses_s.append((samples - _captured(capture)) / RATE_HZ)
            capture.unlink(missing_ok=True)
    missing, losses_s = missing_from(history, reported), sorted(losses_s)
    yield f"{kills} kills; no start failed before its kill", statuses == {-signal.SIGKILL}
    yield f"{len(reported)} findings reported, {missing} missing", bool(reported) and not missing
    yield (
        f"of the samples that the device had made, the capture lacks {losses_s[-1]:.2f} s at worst "
        f"and {losses_s[len(losses_s) // 2]:.2f} s typically, in {len(losses_s)} kills that came "
        "while it was sampling",
        losses_s[-1] <= 1,
    )


def _captured(path: Path) -> int:
    try:
        blocks = [item for item in formats.stream(path) if isinstance(item, Block)]
    except InputError:  # killed before its first flush
        return 0
    return sum(block.samples.shape[1] for block in blocks if block.stream.kind == "continuous")

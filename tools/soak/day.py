"""Hours of healthy signal through the live path, from blocks on: the serial link is left out.

Every half hour holds a fresh run of the healthy scenario's eight switchings. Between two runs, the
last cycle of one turns slowly into the first of the next, under fresh noise. Every minute
brings a burst of switching or interference.
"""

import itertools
import math
import threading
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np
from common import Results

from cablewatch.core.findings import Finding
from cablewatch.core.signals import Block, Channel, Floats, Stream
from cablewatch.core.site import CaptureSettings, Site
from cablewatch.diagnoses import burst
from cablewatch.history import database
from cablewatch.history.alarms import Alarm
from cablewatch.monitor.board import Board, Watch
from cablewatch.monitor.meter import Meter
from cablewatch.monitor.session import watch_and_keep
from cablewatch.pipeline.analysis import Analysis
from cablewatch.simulation.bursts import cases, recorder
from cablewatch.simulation.scenarios import SCENARIOS

_SCENARIO = SCENARIOS["healthy"]
_RATE_HZ, _CYCLE = 4000, 80
_BUSY_S, _ROUND_S = 26, 1800
_BURST_EVERY_S = 60
_BUDGET_GB = 0.2
_LARGEST_GROWTH_MB = 20
_BURSTS = Stream(1, "burst", burst.RATE_HZ, (Channel("HF", "A"),), line_hz=50.0)
_HARMLESS = [kind for kind in cases.KINDS if kind not in cases.FAULTS]


def run(folder: Path, hours: int) -> Results:
    site = Site(captures=CaptureSettings(str(folder / "captures"), _BUDGET_GB))
    memory_mb, said, verdicts = [], Counter(), Counter()

    def items() -> Iterator[Block]:
        for second, block in enumerate(itertools.islice(_blocks(), 3600 * hours), 1):
            yield block
            if not second % _BURST_EVERY_S:
                yield _burst(block)
            if not second % _ROUND_S:
                memory_mb.append(_resident_mb())

    def show(report: object, _port: str) -> None:
        if isinstance(report, Alarm | Finding) and getattr(report, "alarm", True):
            print("       ", report.to_dict())
            said["alarms"] += 1
        if isinstance(report, Finding) and not report.provisional:
            verdicts[f"{report.diagnosis} {report.label}"] += 1

    analysis = Analysis("soak", provisional=True)
    analysis.warm_up()
    board = Board(
        folder / "history.sqlite3", [Watch("soak", "soak", True, analysis, Meter(site), items)]
    )
    database.prepare(board.history, trial=False)
    began_s = time.process_time()
    # No signal comes while the next half hour is being simulated, and that is no lost link.
    with mock.patch("cablewatch.monitor.meter.LINK_LOST_S", math.inf):
        watch_and_keep(board, site, [], show, threading.Event())
    speed, summary = 3600 * hours / (time.process_time() - began_s), analysis.summary
    with database.opened(board.history) as db:
        (events,) = db.execute("SELECT count(*) FROM events").fetchone()
    size_gb = sum(path.stat().st_size for path in (folder / "captures").iterdir()) / 1e9
    # Garbage and a capture's backlog come and go, so each quarter is judged by its median.
    quarters = [
        float(np.median(part)) for part in np.array_split(memory_mb, min(4, len(memory_mb)))
    ]
    yield f"{hours} h at {speed:.0f} × real time", True
    yield ", ".join(f"{name} {count}" for name, count in sorted(verdicts.items())), True
    yield f"{events} events, {summary.windows_skipped} windows skipped", not summary.windows_skipped
    yield f"{said['alarms']} alarms", not said["alarms"]
    yield (
        f"memory by quarter: {', '.join(f'{mb:.0f}' for mb in quarters)} MB",
        quarters[-1] - quarters[0] < _LARGEST_GROWTH_MB,
    )
    yield f"captures: {size_gb:.2f} GB of a budget of {_BUDGET_GB}", size_gb <= _BUDGET_GB


def _resident_mb() -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) / 1024


def _burst(during: Block) -> Block:
    """At any phase of the mains, and from a cable that the model was not trained on."""
    rng = np.random.default_rng(during.first)
    case = cases.draw(rng, for_test=True, kind=str(rng.choice(_HARMLESS)))
    values = recorder.with_noise(case.burst(rng), recorder.white(rng), rng.uniform(20, 40))
    first = round(during.first / _RATE_HZ * burst.RATE_HZ)
    return Block(_BURSTS, first, values[None], during.unix_s, mains_phase_deg=rng.uniform(0, 360))


def _blocks() -> Iterator[Block]:
    """A second each, as 14-bit counts with the simulated sensors' noise."""
    scales = np.array([[sensor.full_scale / 8192] for sensor in _SCENARIO.sensors])
    channels = tuple(
        Channel(c.name, c.unit, c.quantity, c.phase, scale=float(scale))
        for c, (scale,) in zip(_SCENARIO.channels, scales, strict=True)
    )
    stream, began_s = Stream(0, "continuous", _RATE_HZ, channels, line_hz=50.0), time.time()
    rng = np.random.default_rng(0)
    noise = rng.normal(0, 0.8, (len(channels), 50 * _RATE_HZ))
    for second, counts in enumerate(_seconds(scales)):
        at = rng.integers(49 * _RATE_HZ)
        noisy = np.rint(counts + noise[:, at : at + _RATE_HZ]).astype(np.int16)
        yield Block(stream, second * _RATE_HZ, noisy, began_s + second)


def _seconds(scales: Floats) -> Iterator[Floats]:
    last = None
    for seed in itertools.count():
        chunks = itertools.islice(_SCENARIO.signal(_RATE_HZ, seed), 10 * _BUSY_S + 10)
        busy = np.hstack(list(chunks)) / scales
        if last is not None:
            shift = int(np.correlate(busy[4, : 2 * _CYCLE], last[4]).argmax())
            busy = busy[:, shift:]
            start, change = (
                np.tile(x, _RATE_HZ // _CYCLE) for x in (last, busy[:, :_CYCLE] - last)
            )
            for share in np.linspace(0, 1, _ROUND_S - _BUSY_S):
                yield start + share * change
        yield from np.hsplit(busy[:, : _BUSY_S * _RATE_HZ], _BUSY_S)
        last = busy[:, _BUSY_S * _RATE_HZ - _CYCLE : _BUSY_S * _RATE_HZ]

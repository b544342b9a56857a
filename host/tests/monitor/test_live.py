"""Reading and recording never wait for analysis."""

import threading
from itertools import islice

import numpy as np

from cablewatch import formats
from cablewatch.core.findings import Finding
from cablewatch.core.signals import Block, Notice, Skip, Stream
from cablewatch.monitor import live
from cablewatch.monitor.recorder import Recorder
from cablewatch.pipeline import run_offline
from cablewatch.pipeline.analysis import Analysis
from cablewatch.simulation.scenarios import CHANNELS

STREAM = Stream(0, "continuous", 1000.0, CHANNELS)


def arcs():
    """Blocks of a second, each with half a cycle of fault current on phase A."""
    phases = np.sin(2 * np.pi * (np.arange(1000) / 20 - np.arange(3)[:, None] / 3))
    currents = 200 * phases
    currents[0, 500:510] *= 20
    values = np.vstack([currents, currents.sum(axis=0), 9000 * phases])
    return (Block(STREAM, 1000 * second, values) for second in range(10**6))


def test_windows_are_skipped_and_counted_while_analysis_is_stuck(tmp_path, monkeypatch):
    monkeypatch.setattr(live, "MAX_WAITING_WINDOWS", 4)
    analysis, read_all = Analysis("port", only=["incipient"]), threading.Event()
    diagnose = analysis.diagnose
    analysis.diagnose = lambda window: read_all.wait(60) and diagnose(window)

    def items():
        yield from islice(arcs(), 12)
        read_all.set()

    with Recorder(str(tmp_path / "run.mcap"), analysis.settings()) as recorder:
        reports = list(live.run_live(items, analysis, recorder, threading.Event()))
    skips = [report.start_s for report in reports if isinstance(report, Skip)]
    found = [report.start_s for report in reports if isinstance(report, Finding)]
    assert len(found) in (4, 5)
    assert analysis.summary.windows_skipped == len(skips) == 12 - len(found)

    replayed = list(
        run_offline(formats.stream(tmp_path / "run.mcap"), Analysis("", only=["incipient"]))
    )
    assert [r.start_s for r in replayed if isinstance(r, Finding)] == sorted(found + skips)
    assert sum(isinstance(r, Notice) and "skipped" in r.text for r in replayed) == len(skips)

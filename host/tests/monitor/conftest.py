"""The monitor in this process, on sources that a test writes as generators."""

import threading

import numpy as np
import pytest

from cablewatch.core.signals import Block, Channel, Stream
from cablewatch.core.site import Site
from cablewatch.history import database
from cablewatch.monitor import keeper, session
from cablewatch.monitor.board import Board, Watch
from cablewatch.monitor.meter import Meter
from cablewatch.pipeline.analysis import Analysis

CHANNELS = (
    *(Channel(f"I{phase}", "A", clip_limits=(-8000, 8000)) for phase in "abcn"),
    *(Channel(f"V{phase}", "V", clip_limits=(-25e3, 25e3)) for phase in "abc"),
)
STREAM = Stream(0, "continuous", 2000.0, CHANNELS)


class Bench:
    def __init__(self, history):
        self.history, self.stop, self.reports = history, threading.Event(), []
        self.board = Board(history)
        self._news = threading.Condition()

    def second(self, number, *, arc=False, gains=1.0):
        """A second of a loaded feeder, with half a cycle of fault current on phase A if asked."""
        phases = np.sin(2 * np.pi * (np.arange(2000) / 40 - np.arange(3)[:, None] / 3))
        currents, voltages = 200 * np.roll(phases, 2, axis=1), 9000 * phases
        if arc:
            currents[0, 1010:1030] += 4000 * np.sin(np.pi * np.arange(20) / 20)
            voltages[0, 1010:1030] *= 0.3
        values = np.vstack([currents, currents.sum(axis=0), voltages]) * np.c_[gains]
        values += np.random.default_rng(number).normal(0, 0.5, values.shape)
        high = np.c_[[channel.clip_limits[1] for channel in CHANNELS]]
        clipped = np.clip(values, -high, high)
        return Block(STREAM, 2000 * number, clipped, 1.8e9 + number, (clipped != values).any())

    def watch(self, items, name="feeder box"):
        analysis = Analysis(name, only=["incipient"])
        return Watch(name, name, True, analysis, Meter(Site()), items)

    def run(self, *sources, site=None, outputs=()):
        self.board = Board(self.history)
        self.board.watches = [s if isinstance(s, Watch) else self.watch(s) for s in sources]
        self.reports.clear()
        session.watch_and_keep(self.board, site or Site(), outputs, self._show, self.stop)

    def _show(self, report, _port):
        with self._news:
            self.reports.append(report)
            self._news.notify_all()

    def of(self, type_, **fields):
        return [
            report
            for report in self.reports
            if isinstance(report, type_) and all(getattr(report, k) == v for k, v in fields.items())
        ]

    def until(self, type_, count=1, **fields):
        """For a source to wait until something has been shown."""
        with self._news:
            assert self._news.wait_for(lambda: len(self.of(type_, **fields)) >= count, 60)
        return self.of(type_, **fields)[count - 1]

    def db(self):
        return database.opened(self.history)


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr(keeper, "TICK_S", 0.02)
    monkeypatch.setattr("cablewatch.monitor.meter.LINK_LOST_S", 600)  # however busy the machine
    database.prepare(tmp_path / "history.sqlite3", trial=False)
    return Bench(tmp_path / "history.sqlite3")

"""A site's history in the test's data folder, and findings to put in it."""

import time
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from cablewatch.core.findings import Finding, Window
from cablewatch.core.signals import Block, Channel, Stream
from cablewatch.core.site import AlarmSettings
from cablewatch.history import database
from cablewatch.history.journal import Journal, begin_run
from cablewatch.monitor.board import Board
from cablewatch.pipeline import run_offline
from cablewatch.pipeline.analysis import Analysis
from cablewatch.simulation.scenarios import SCENARIOS
from cablewatch.web.server import Dashboard


class Store:
    def __init__(self, path, db):
        self.path, self.db, self.now_s = path, db, time.time()
        self.rules = AlarmSettings()
        self.restart()

    def restart(self):
        self.run = begin_run(self.db, "north")

    def add(self, finding):
        """The event's number, and the alarms that there is news of."""
        with database.transaction(self.db):
            event, alarms = Journal(self.db, (self.run,), self.rules).add(self.run, finding)
        return event, [alarm for alarm in alarms if alarm.change]

    def say(self, ago_s=0.0, label="sub_cycle", kind="continuous", evidence=None, **fields):
        """Add a made-up finding: by default, an arc on phase B of Mill Road."""
        stream = Stream(0, kind, 1000.0, (Channel("Ib", "A"),))
        values = np.sin(np.pi * np.arange(200) / 10)[None] * np.where(
            np.arange(200) // 10 == 6, 9, 1
        )
        window = Window(
            diagnosis="", bay="", stream=stream, names=("Ib",), values=values, first=0, onset=60
        )
        usual = {
            "diagnosis": "incipient",
            "summary": f"It was {label}.",
            "alarm": True,
            "bay": "Mill Road",
            "start_s": 1e7 - ago_s,
            "unix_s": self.now_s - ago_s,
            "window": window,
        }
        evidence = {"phase": "B"} if evidence is None else evidence
        return self.add(Finding(label=label, evidence=evidence, **usual | fields))


@pytest.fixture
def store():
    path = database.location(None, None)
    database.prepare(path, trial=False)
    with database.opened(path) as db:
        db.execute("PRAGMA synchronous = OFF")
        yield Store(path, db)


@pytest.fixture(scope="session")
def joint_signal():
    """The failing joint's first 15 s: two brief arcs, a switching, a long arc, a brief one."""
    scenario = SCENARIOS["failing-joint"]
    values = np.hstack(list(islice(scenario.signal(4000.0), 150)))
    return Block(Stream(0, "continuous", 4000.0, scenario.channels), 0, values, time.time() - 60)


@pytest.fixture(scope="session")
def joint_findings(joint_signal):
    reports = run_offline([joint_signal], Analysis("north", only=["incipient"]))
    return [replace(r, bay="Mill Road") for r in reports if isinstance(r, Finding)]


@pytest.fixture
def joint(store, joint_findings):
    assert [store.add(finding)[0] for finding in joint_findings] == [1, 2, 3, 4, 5]
    return store


@pytest.fixture
def serve(store):
    """Starts the dashboard on loopback, and gives its address and a function that stops it."""
    stack = ExitStack()

    def start(board=None):
        dashboard = stack.enter_context(Dashboard("127.0.0.1", 0))
        stack.enter_context(dashboard.serving(board or Board(store.path)))
        return dashboard.url.rstrip("/"), stack.close

    with stack:
        yield start

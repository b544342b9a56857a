"""A second monitor on the port, steps of the clock and a disk that takes no more, in one run."""

import resource
import signal
from itertools import pairwise
from pathlib import Path

from common import Monitor, Results, arcing_device, missing_from

from cablewatch.history import alarms, counters, database

_FINDING = '"alarm": true'


def run(folder: Path, _size: int) -> Results:
    history, site = folder / "history.sqlite3", folder / "site.toml"
    site.write_text('[captures]\nfolder = "captures"\n')
    with arcing_device() as (port, _):
        first = Monitor(port, "--history", history, "--site", site)
        first.until(_FINDING)

        second = Monitor(port, "--history", history)
        status = second.end(None)
        yield f"a second monitor exits with {status}: {second.text.strip()}", "busy" in second.text

        for number in (signal.SIGUSR1, signal.SIGUSR2):
            first.send(number)
            for _ in range(4):
                first.until(_FINDING)

        _limit_files(first, 0)
        first.until("The history cannot be written")
        for _ in range(5):
            first.until(_FINDING)
        _limit_files(first, resource.RLIM_INFINITY)
        before = set((folder / "captures").iterdir())
        while set((folder / "captures").iterdir()) == before:
            first.until(_FINDING)
        status = first.end()

    arcs = [f for f in first.events() if f["diagnosis"] == "incipient" and f["alarm"]]
    steps_s = [later["start_s"] - earlier["start_s"] for earlier, later in pairwise(arcs)]
    with database.opened(history) as db:
        kinds = sorted({alarm.kind for alarm in alarms.open_alarms(db)})
        counted = sum(counter.total for counter in counters.counters(db, 0))
    lost, missing = first.said("summary")[0]["samples_lost"], missing_from(history, first.events())
    yield f"the first lost {lost} samples, and exits with {status}", not lost and not status
    yield f"{len(arcs)} arcs, every 0.6 s without a miss", all(0.59 < s < 0.61 for s in steps_s)
    yield (
        f"{counted} counted, {missing} missing from the history",
        (counted, missing) == (len(arcs), 0),
    )
    yield f"recording resumed; open alarms: {', '.join(kinds)}", kinds == ["clock", "disk", "fault"]


def _limit_files(monitor: Monitor, size: int) -> None:
    """At 0, every write to a file fails, as it does on a full disk."""
    resource.prlimit(monitor.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

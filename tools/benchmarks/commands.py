"""The commands as a user meets them: `--help`, and a first verdict with each state of the cache.

Elapsed times need an idle machine.
"""

import tempfile
from functools import partial
from operator import attrgetter
from pathlib import Path

from _inputs import events, write_record
from _programs import Program, run

import cablewatch
from cablewatch.simulation.device import serve

RATE_HZ, DURATION_S = 4000.0, 0.4


def quickest(rounds: int, *words: object, **environment: str) -> str:
    best = min((run(*words, **environment) for _ in range(rounds)), key=attrgetter("wall_s"))
    return f"{best.wall_s:.2f} s, or {best.cpu_s:.2f} s of processor time"


def first_verdict(source: str, **environment: str) -> str:
    """From the command's start, less the signal's own time up to the end of the event."""
    with Program("host-monitor", source, "--json", "--no-history", **environment) as monitor:
        reports, said = monitor.reports(), False
        while (report := next(reports))["type"] != "finding":
            said |= "Compiling" in report.get("text", "")
        waited_s = monitor.elapsed_s() - report["end_s"]
        monitor.process.terminate()
        *_, summary = reports
    return f"{waited_s:.1f} s{', saying why' * said}; {summary['samples_lost']} samples lost"


def main() -> None:
    for program in "cablewatch", "host-monitor":
        print(f"{program} --help: {quickest(5, program, '--help')}")
    with tempfile.TemporaryDirectory() as folder:
        record = Path(folder, "arc.cfg")
        write_record(record, next(events(1, RATE_HZ, DURATION_S)), RATE_HZ)
        with serve(cablewatch.read(record)) as port:
            doors = {
                "cablewatch analyze": partial(quickest, 1, "cablewatch", "analyze", record),
                "host-monitor PORT": partial(first_verdict, port),
                "host-monitor demo": partial(first_verdict, "demo"),
            }
            for name, door in doors.items():
                cache = tempfile.mkdtemp(dir=folder)
                for state in "cold", "warm":
                    print(f"{name}, {state} cache: {door(NUMBA_CACHE_DIR=cache)}", flush=True)


if __name__ == "__main__":
    main()

"""`host-monitor` on four healthy feeders and their bus: 16 channels at 10 kS/s, recorded.

    python tools/benchmarks/live.py [SECONDS...]

The simulated device runs in this process, so its work is not counted.
"""

import itertools
import statistics
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from _programs import Program

from cablewatch.core.signals import Channel, Floats
from cablewatch.simulation.device import Feed, serve
from cablewatch.simulation.sensors import Sensor

SETTLING_S = 3
CURRENTS = [Channel(f"F{k} I{p}", "A", "current", p, f"F{k}") for k in "1234" for p in "ABC"]
VOLTAGES = [Channel(f"V{phase}", "V", "voltage", phase) for phase in "ABCN"]


def healthy(rate_hz: float, _seed: int) -> Iterator[Floats]:
    sizes = np.array([[140]] * 12 + [[8981]] * 3 + [[20]])
    lags = np.arange(16)[:, None] / 3 + np.array([[0.05]] * 12 + [[0]] * 4)
    for first in itertools.count(0, 1000):
        yield sizes * np.cos(2 * np.pi * (49.97 * np.arange(first, first + 1000) / rate_hz - lags))


FEED = Feed(
    "benchmark",
    (*CURRENTS, *VOLTAGES),
    (Sensor(5000.0),) * 12 + (Sensor(25_000.0),) * 4,
    50,
    healthy,
    has_bursts=False,
)


def visit_ms(url: str) -> float:
    began_s = time.perf_counter()
    with urllib.request.urlopen(url) as page:
        page.read()
    return 1e3 * (time.perf_counter() - began_s)


def measure(port: str, folder: Path, seconds: int, *, web: bool) -> None:
    """With `web`, the overview is fetched each second, as an open browser does."""
    capture, visits_ms = folder / "live.mcap", []
    options = ["--record", capture, "--history", folder / "history.sqlite3", *["--web", 0] * web]
    with Program("host-monitor", port, "--json", *options) as monitor:
        reports = monitor.reports()
        texts = (report.get("text", "") for report in reports)
        url = next(text.split()[-1] for text in texts if "http:" in text) if web else None
        while not capture.exists() or capture.stat().st_size < SETTLING_S * 320_000:
            time.sleep(0.1)
        if url:
            visit_ms(url)
        began_s, spent_s = monitor.elapsed_s(), monitor.cpu_so_far_s()
        for _ in range(seconds):
            time.sleep(1)
            visits_ms += [visit_ms(url)] if url else []
        load = (monitor.cpu_so_far_s() - spent_s) / (monitor.elapsed_s() - began_s)
        monitor.process.terminate()
        *_, summary = reports
    print(
        f"{seconds:4} s{', with the dashboard open' * web}: {load:.1%} of a core, "
        f"{monitor.peak_mb:.0f} MB, {summary['samples_lost']} samples lost, "
        f"{summary['alarms']} alarms"
        + (f"; a page takes {statistics.median(visits_ms):.0f} ms" if web else "")
    )


def main() -> None:
    durations = [int(word) for word in sys.argv[1:]] or [20, 200]
    with serve(FEED) as port:
        for seconds, web in [*((seconds, False) for seconds in durations), (durations[0], True)]:
            with tempfile.TemporaryDirectory() as folder:
                measure(port, Path(folder), seconds, web=web)


if __name__ == "__main__":
    main()

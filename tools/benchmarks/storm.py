"""`host-monitor demo:storm`: 140 bursts a second, with the simulated device on the same cores.

    python tools/benchmarks/storm.py [SECONDS...]

A verdict's lag is counted from that of the promptest one.
"""

import sys

import numpy as np
from _programs import Program


def measure(seconds: int) -> None:
    with Program("host-monitor", "demo:storm", "--json", "--duration", seconds) as monitor:
        lags_s = []
        for report in monitor.reports():
            if report["type"] == "finding" and report["diagnosis"] == "burst":
                if not lags_s:
                    began_s, spent_s = monitor.elapsed_s(), monitor.cpu_so_far_s()
                lags_s.append(monitor.elapsed_s() - report["end_s"])
            elif report["type"] == "summary":
                load = (monitor.cpu_so_far_s() - spent_s) / (monitor.elapsed_s() - began_s)
                summary = report
    median_s, worst_s = np.quantile(lags_s, [0.5, 1]) - min(lags_s)
    print(
        f"{seconds:4} s: {len(lags_s):,} verdicts on {summary['bursts']:,} bursts, "
        f"{summary['windows_skipped']} skipped, {summary['samples_lost']} samples lost; "
        f"{load:.0%} of a core, {monitor.peak_mb:.0f} MB; "
        f"lag {median_s:.2f} s in the median and {worst_s:.2f} s at worst",
        flush=True,
    )


if __name__ == "__main__":
    for duration_s in [int(word) for word in sys.argv[1:]] or [10, 120]:
        measure(duration_s)

"""The incipient diagnosis: a verdict's delay through the whole chain, and distance.

    python tools/benchmarks/incipient.py [RECORD.txt]

The record is one of Xiong et al.'s; without it the simulated failing joint is used.
"""

import json
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from itertools import islice
from pathlib import Path

import numpy as np

import cablewatch
from cablewatch.core.recording import Recording, Waveform
from cablewatch.core.site import BaySettings, Line, Site
from cablewatch.simulation import cases
from cablewatch.simulation.scenarios import CHANNELS

PROGRAMS = Path(sys.executable).parent
LAYOUT = ["--rate", "4096", "--channels", "Ia,Ib,Ic,In,Va,Vb,Vc"]


def delay_ms(port: str) -> float:
    """From when the last observed sample was taken to when the final verdict is read."""
    with tempfile.TemporaryDirectory() as folder:
        site = Path(folder, "site.toml")
        site.write_text("[history]\nfile = 'history.db'\n")
        command = [PROGRAMS / "host-monitor", port, "--json", "--duration", "3", "--site", site]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as monitor:
            lines = [(time.time(), json.loads(line)) for line in monitor.stdout]
    read_s, found = next(
        (t, x) for t, x in lines if x["type"] == "finding" and x["diagnosis"] == "incipient"
    )
    onset_s = datetime.fromisoformat(found["time"]).timestamp()
    return 1e3 * (read_s - onset_s - (found["end_s"] - found["start_s"]))


def live(record: str | None) -> None:
    command = [
        PROGRAMS / "cablewatch",
        "simulate",
        *(["--play", record, *LAYOUT] if record else []),
    ]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as device:
        port = device.stdout.readline().strip()
        delays = [delay_ms(port) for _ in range(5)]
        device.terminate()
    print(
        f"final verdict after the observation: {np.median(delays):.0f} ms, worst {max(delays):.0f}"
    )


def distance(count: int = 200, rate_hz: float = 4096.0) -> None:
    rows, spent_s = [], 0.0
    kinds = ("sub-cycle-high", "multi-cycle-high")
    draws = (cases.draw(kind, seed) for seed in range(50_000, 60_000) for kind in kinds)
    for number, case in enumerate(islice(draws, count)):
        cable = case.plant.feeder.cable
        z1, z0 = ((z.real, z.imag) for z in (cable.z1_ohm_per_km, cable.z0_ohm_per_km))
        line = Line(cable.length_km, z1, z0)
        bay = BaySettings("cable", ("Ia", "Ib", "Ic"), ("Va", "Vb", "Vc"), line=line)
        values = cases.simulate(case, rate_hz, 0.33).values
        values += np.random.default_rng(number).normal(size=values.shape) * ([[1]] * 4 + [[5]] * 3)
        recording = Recording("case", (Waveform(CHANNELS, rate_hz, values),), channels=CHANNELS)
        began_s = time.process_time()
        found = cablewatch.analyze(recording, site=Site(bay=(bay,)), only="incipient")[0].evidence
        spent_s += time.process_time() - began_s
        if "distance_km" in found:
            true_km = case.plant.feeder.joint_at * cable.length_km
            rows.append((abs(found["distance_km"] - true_km), found["distance_error_km"]))
    errors, bands = np.transpose(rows)
    print(f"a record from samples to verdict: {1e3 * spent_s / count:.1f} ms")
    print(
        f"distance, given for {len(rows)} of {count} simulated arcs: median error "
        f"{np.median(errors):.2f} km, 90% within {np.percentile(errors, 90):.2f} km; "
        f"median band ±{np.median(bands):.2f} km, which holds {np.mean(errors <= bands):.0%}"
    )


if __name__ == "__main__":
    live(sys.argv[1] if len(sys.argv) > 1 else None)
    distance()

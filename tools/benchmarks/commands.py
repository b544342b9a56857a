"""The commands as a user meets them: start-up, a first verdict, and a folder of records.

Times are by the clock, so run it on an idle machine.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from cablewatch.formats.convert import Wishes, convert
from cablewatch.formats.parts import Options
from cablewatch.simulation import cases

PROGRAMS = Path(sys.executable).parent
RATE_HZ, DURATION_S = 4000.0, 0.4


def seconds(program: str, *arguments: object, **environment: str) -> float:
    command = [PROGRAMS / program, *map(str, arguments)]
    began_s = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
    return time.perf_counter() - began_s


def write_records(folder: Path, count: int) -> None:
    """COMTRADE records of every kind of event, on networks that differ from run to run."""
    folder.mkdir()
    random, kinds, table = np.random.default_rng(), list(cases.KINDS), folder.with_suffix(".csv")
    for number in range(count):
        case = cases.draw(kinds[number % len(kinds)], int(random.integers(10**6, 10**9)))
        values = cases.simulate(case, RATE_HZ, DURATION_S).values
        values += random.normal(size=values.shape) * ([[0.3]] * 4 + [[5]] * 3)
        rows = np.vstack([np.arange(values.shape[1]) / RATE_HZ, values]).T
        np.savetxt(table, rows, "%.5f", ",", header="time,Ia,Ib,Ic,In,Va,Vb,Vc", comments="")
        convert(table, folder / f"{number}.cfg", Options(), Wishes())


def main() -> None:
    for program in ("cablewatch", "host-monitor"):
        print(f"{program} --help: {min(seconds(program, '--help') for _ in range(5)):.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        write_records(small, 100)
        write_records(large, 1000)
        first, cache = small / "0.cfg", {"NUMBA_CACHE_DIR": str(Path(scratch, "cache"))}
        for state in ("cold", "warm"):
            taken_s = seconds("cablewatch", "analyze", first, **cache)
            print(f"one record, with a {state} cache: {taken_s:.1f} s")
        seconds("cablewatch", "analyze", small)
        for folder, count in ((small, 100), (large, 1000)):
            one, two = (seconds("cablewatch", "analyze", folder, "--jobs", n) for n in (1, 2))
            print(
                f"{count} records, all diagnoses: {count / one:.0f} a second in one process, "
                f"{count / two:.0f} in two ({one / two:.2f} ×)"
            )


if __name__ == "__main__":
    main()

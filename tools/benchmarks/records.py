"""A folder of COMTRADE records, each with an event, through every diagnosis.

    python tools/benchmarks/records.py [COUNT...]

The commands are timed by the clock, start included, so they need two idle cores.
"""

import sys
import tempfile
import time
from pathlib import Path

from _inputs import events, write_record
from _programs import run

import cablewatch

RATE_HZ, DURATION_S = 4000.0, 0.4


def measure(folder: Path, count: int) -> None:
    paths = [folder / f"{number}.cfg" for number in range(count)]
    for path, values in zip(paths, events(count, RATE_HZ, DURATION_S), strict=True):
        write_record(path, values, RATE_HZ)
    cablewatch.analyze(paths[0])
    began_s = time.process_time()
    for path in paths[:100]:
        cablewatch.analyze(path)
    each_ms = 1e3 * (time.process_time() - began_s) / len(paths[:100])
    one, two = (run("cablewatch", "analyze", folder, "--jobs", jobs).wall_s for jobs in (1, 2))
    print(
        f"{count} records: {each_ms:.0f} ms each in Python; {count / one:.0f} a second in one "
        f"process and {count / two:.0f} in two, or {one / two:.2f} ×"
    )


if __name__ == "__main__":
    for word in sys.argv[1:] or ["200", "2000"]:
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), int(word))

"""Replay of a quiet capture, 8 channels at 10 kS/s, with every diagnosis and through each door."""

import tempfile
import time
from pathlib import Path

from _inputs import write_quiet_capture
from _programs import run

import cablewatch


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_quiet_capture(opening := Path(folder, "opening.mcap"), 1)
        cablewatch.analyze(opening)
        for minutes in 6, 60:
            write_quiet_capture(path := Path(folder, f"{minutes}.mcap"), 60 * minutes)
            began_s = time.process_time()
            cablewatch.analyze(path)
            speed = 60 * minutes / (time.process_time() - began_s)
            print(f"{minutes:2} minutes, {'cablewatch.analyze':19}{speed:5.0f} × real time")
            for words in ["cablewatch", "analyze"], ["host-monitor"]:
                done = run(*words, path)
                print(
                    f"{minutes:2} minutes, {' '.join(words):19}{60 * minutes / done.cpu_s:5.0f} × "
                    f"real time, counting its start; {done.peak_mb:.0f} MB"
                )


if __name__ == "__main__":
    main()

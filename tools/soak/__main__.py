"""Shows that cablewatch holds up: `python tools/soak TRIAL [SIZE]`. For Linux.

Each trial prints its figures, and exits with 1 if a promise of the manual was broken. It
writes only to a temporary folder, and talks only to simulated devices.
"""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

import click

sys.path.append(str(Path(__file__).parent.with_name("benchmarks")))  # for its inputs and meters

TRIALS = {
    "day": (24, "hours of healthy signal, as fast as they can be taken"),
    "kills": (100, "kills at random moments"),
    "link": (1000, "faults on the link, with unplugs and reboots"),
    "mishaps": (1, "round of a second monitor, steps of the clock and a full disk"),
    "wrap": (1, "wrap of each of the device's counters"),
    "million": (1_000_000, "events in the history, and the time that each page takes"),
    "archive": (100_000, "records, through a kill, a resumption and the loss of a worker"),
}


@click.command(
    help=__doc__, epilog="\b\n" + "\n".join(f"{k}: {v[0]} {v[1]}" for k, v in TRIALS.items())
)
@click.argument("trial", type=click.Choice(list(TRIALS)))
@click.argument("size", type=click.IntRange(min=1), required=False)
def main(trial: str, size: int | None) -> None:
    broken = False
    with tempfile.TemporaryDirectory(prefix="cablewatch-soak-") as folder:
        for words, held in import_module(trial).run(Path(folder), size or TRIALS[trial][0]):
            print(f"{'ok    ' if held else 'BROKEN'}  {words}", flush=True)
            broken |= not held
    sys.exit(broken)


main()

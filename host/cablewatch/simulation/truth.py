"""What happened in a simulated case, measured from the run and not taken from the intention."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.simulation.events import Fault
from cablewatch.simulation.solver import Change
from cablewatch.simulation.substation import MONITORED, Earthing, Plant

type ClearedBy = Literal["self", "breaker", "fuse", "none"]


@dataclass(frozen=True, slots=True)
class Truth:
    earthing: Earthing
    line_hz: float
    """Nominal."""
    load_lost: float
    """The largest share of its load current that a phase of the monitored feeder lacks in the
    last cycle."""
    fault: bool = False
    phases: str = ""
    """Those that an arc touched, in order: "A", "BC", "ABC"."""
    to_earth: bool = False
    on_feeder: bool = False
    inception_s: float | None = None
    point_on_wave_deg: float | None = None
    """Of the bus's voltage across the first path to break down, 0 to 360, with peaks at 90 and
    270."""
    extinction_s: float | None = None
    """The last one; None while an arc still burns."""
    cycles: float | None = None
    """From inception to the last extinction."""
    strikes: int = 0
    """In the path that had the most."""
    peak_a: float = 0.0
    """In the fault itself, through the same filter as the record."""
    cleared_by: ClearedBy = "none"


@dataclass(frozen=True, slots=True, eq=False)
class Run:
    """The solver's output, at its own step."""

    time_s: Floats
    bus_v: Floats
    load_a: Floats
    fault_a: Floats
    """This alone is at the record's rate."""
    changes: Sequence[Change]
    unfinished: bool
    """An arc is burning, or waits only for the voltage to strike again."""


def measure(plant: Plant, fault: Fault | None, run: Run) -> Truth:
    cycle = round(1.0 / (plant.actual_hz * (run.time_s[1] - run.time_s[0])))
    before, after = run.load_a[:, :cycle].std(axis=1), run.load_a[:, -cycle:].std(axis=1)
    supplied = plant.energised and plant.feeder.energised
    lost = float(np.max(1.0 - after / before).clip(0.0)) if supplied else 0.0
    truth = Truth(plant.neutral.earthing, plant.line_hz, round(lost, 3))
    arcing = [change for change in run.changes if " fault " in change.name]
    if fault is None or not arcing:
        return truth
    struck = [change.name.split()[-1] for change in arcing if change.conducts]
    inception_s = arcing[0].time_s
    burning = 2 * len(struck) > len(arcing)
    extinction_s = None if burning else arcing[-1].time_s
    return replace(
        truth,
        fault=True,
        phases="".join(sorted(set("".join(struck)))),
        to_earth=any(len(path) == 1 for path in struck),
        on_feeder=fault.bay == MONITORED,
        inception_s=inception_s,
        point_on_wave_deg=_point_on_wave(plant, run, struck[0], inception_s, cycle),
        extinction_s=extinction_s,
        cycles=None if extinction_s is None else (extinction_s - inception_s) * plant.actual_hz,
        strikes=max(map(struck.count, struck)),
        peak_a=float(np.abs(run.fault_a).max()),
        cleared_by="none" if run.unfinished else _cleared_by(run.changes, arcing[-1].time_s),
    )


def _cleared_by(changes: Sequence[Change], extinction_s: float) -> ClearedBy:
    opened = [c.name for c in changes if not c.conducts and c.time_s <= extinction_s]
    if any(" breaker." in name for name in opened):
        return "breaker"
    return "fuse" if any(" fuse." in name for name in opened) else "self"


def _point_on_wave(plant: Plant, run: Run, path: str, inception_s: float, cycle: int) -> float:
    end = int(np.searchsorted(run.time_s, inception_s))
    window = slice(end - cycle, end)
    first, *second = (run.bus_v["ABC".index(phase), window] for phase in path)
    radians = 2.0 * math.pi * plant.actual_hz * (run.time_s[window] - inception_s)
    phasor = np.sum((first - sum(second)) * np.exp(-1j * radians))
    return float((np.angle(phasor, deg=True) + 90.0) % 360.0)

"""What an engineer would read off the record: direction, size, distance, and what came after."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cablewatch.core.site import Line
from cablewatch.diagnoses.short_circuit.frames import SPAN_CYCLES, harmonic_share, make_frames
from cablewatch.diagnoses.short_circuit.levels import TRANSMISSION_V
from cablewatch.diagnoses.short_circuit.scene import CURRENTS, VOLTAGES, Scene
from cablewatch.diagnoses.short_circuit.timeline import Fault
from cablewatch.diagnoses.short_circuit.verdict import Stage
from cablewatch.power.direction import Direction, energy_direction, power_flows_back
from cablewatch.power.distance import LineEnd, from_one_end
from cablewatch.power.sequences import POSITIVE, to_sequences

type Aftermath = Literal["opened", "load lost", "carried on", "unknown"]
_SETTLING_CYCLES, _FASTEST_BREAKER_CYCLES = 0.5, 2.2
_SATURATED = 0.12  # second harmonic over fundamental
_REACH = 1.2  # of the line's length: nearer than this, a fault may be on the line


@dataclass(frozen=True, slots=True, eq=False)
class Measures:
    direction: Direction
    aftermath: Aftermath
    opened: tuple[int, ...]
    """The phases whose current stopped with the fault."""
    peak_a: float | None
    fault_a: float | None
    """RMS of the fundamental, in the phase that carried most."""
    retained: float | None
    """The lowest phase voltage, as a share of that before."""
    phasors: LineEnd | None
    """Inside the first stage, if that held a clean cycle of currents and voltages."""
    unusable: str | None
    """Why there are none."""
    distance_km: float | None
    beyond_line: bool
    alarm: bool


def measure(
    scene: Scene, fault: Fault, first: Stage, line: Line | None, *, clipped: bool
) -> Measures:
    aftermath, opened = _aftermath(scene, fault)
    direction = _direction(scene, fault, tripped=aftermath == "opened")
    phasors, unusable = _phasors(scene, first, clipped=clipped)
    km = None
    if line and phasors and fault.by_current and direction != "reverse":
        to_earth = len(first.label.rstrip("G")) == 1
        km = from_one_end(phasors, first.label, line) if scene.to_earth or not to_earth else None
    beyond = bool(line and km is not None and km > _REACH * line.length_km)
    if line and km is not None:
        km = max(km, 0.0) if -0.1 * line.length_km < km and not beyond else None
    during = scene.values[CURRENTS, round(fault.start) : round(fault.end) + 1]
    measured = scene.has_currents
    return Measures(
        direction=direction,
        aftermath=aftermath,
        opened=opened,
        peak_a=float(np.abs(during).max()) if measured else None,
        fault_a=float(np.abs(fault.frames.currents).max()) if measured else None,
        retained=float(np.abs(fault.frames.voltages).min()) if scene.has_voltages else None,
        phasors=phasors,
        unusable=unusable,
        distance_km=km,
        beyond_line=beyond,
        alarm=_counts_against_bay(scene, fault, direction, aftermath, on_line=km is not None)
        and not (beyond and aftermath == "carried on"),
    )


def _aftermath(scene: Scene, fault: Fault) -> tuple[Aftermath, tuple[int, ...]]:
    start = min(fault.end + 1.5 * scene.period, scene.values.shape[1] - 1.3 * scene.period)
    if not scene.loaded or scene.began_earlier or start < fault.end:
        return "unknown", ()
    after = np.abs(make_frames(scene, start, start).currents[:, 0])
    before = np.abs(scene.before[CURRENTS])
    if opened := np.flatnonzero(after < 0.1 * scene.load_a).tolist():
        return "opened", tuple(opened)
    return ("load lost" if (after < 0.6 * before).any() else "carried on"), ()


def _direction(scene: Scene, fault: Fault, *, tripped: bool) -> Direction:
    if not (scene.has_currents and scene.has_voltages):
        return "unknown"
    if scene.began_earlier:  # the negative sequence needs no healthy state, and no onset
        current, voltage = (
            fault.frames.current_sequences[2, 0],
            fault.frames.voltage_sequences[2, 0],
        )
        return "forward" if (voltage * np.conj(current * np.exp(1j))).real < 0 else "reverse"
    first = slice(round(fault.start), round(fault.start + 0.75 * scene.period))
    added = scene.values[:, first] - scene.steady[:, first]
    if np.abs(added[CURRENTS]).max() < 2 * np.abs(scene.steady[CURRENTS, first]).max() * (
        not scene.loaded
    ):
        return "unknown"  # too little current to stand out from the noise
    direction = energy_direction(added[CURRENTS], added[VOLTAGES] * scene.gains)
    # Power towards the bus is an import, or CTs that face the bus. What this bay did tells which.
    if scene.loaded and power_flows_back(scene.before[CURRENTS], scene.before[VOLTAGES]):
        odd = fault.by_current and tripped if direction == "reverse" else not fault.by_current
        return "unknown" if odd else direction
    return direction


def _counts_against_bay(
    scene: Scene, fault: Fault, direction: Direction, aftermath: Aftermath, *, on_line: bool
) -> bool:
    if not fault.by_current or direction == "reverse":
        return False
    if aftermath == "opened":
        return True
    # An arc that cleared itself is for `incipient` to raise. Without a direction, nothing ties
    # a fault to a bay that lost nothing by it.
    brief = fault.end - fault.start < scene.period
    if aftermath == "carried on" and (brief or direction == "unknown"):
        return False
    if aftermath != "unknown" and scene.has_voltages and scene.phase_v > TRANSMISSION_V:
        return on_line  # a meshed network's sound lines all feed a fault, and stay in
    if direction == "unknown" and scene.loaded:
        # Motors feed a neighbour's fault against the load's flow; a fault here draws with it.
        load = to_sequences(scene.before[CURRENTS])[POSITIVE]
        added = fault.frames.current_sequences[POSITIVE, 0]
        with_load = (added * np.conj(load * np.exp(-0.5j))).real > 0
        return bool(with_load or (fault.ongoing and abs(added) > 8 * abs(load)))
    return True


def _phasors(scene: Scene, stage: Stage, *, clipped: bool) -> tuple[LineEnd | None, str | None]:
    """From windows after the first transient and before any breaker can have moved."""
    if not (scene.has_currents and scene.values[VOLTAGES].any()):
        return None, "it takes both currents and voltages"
    if clipped:
        return None, "the currents were clipped"
    stop = min(stage.end - scene.period / 12, stage.start + _FASTEST_BREAKER_CYCLES * scene.period)
    latest = stop - (SPAN_CYCLES + 0.01) * scene.period
    if latest < stage.start:
        return None, "the fault did not last a whole cycle"
    earliest = stage.start + _SETTLING_CYCLES * scene.period
    hops = max(np.floor((latest - earliest) / scene.period * 4), 0)
    as_recorded = replace(scene, has_voltages=True, gains=np.ones((3, 1)))
    frames = make_frames(as_recorded, latest - hops * scene.period / 4, stop)
    if harmonic_share(frames, CURRENTS).mean() > _SATURATED and (
        np.abs(frames.currents).max() > 2 * scene.load_a
    ):
        return None, "the currents are distorted, as by a saturated CT"
    during = np.vstack([frames.currents, frames.voltages * as_recorded.phase_v]).mean(axis=1)
    healthy = scene.has_voltages and not scene.began_earlier
    return LineEnd(during, scene.before if healthy else None), None

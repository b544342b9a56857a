"""How switches, arcs, fuses and iron cores behave in time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from cablewatch.simulation.network import Arc, Branch, Capacitor, Current, Switch, Voltage
from cablewatch.simulation.solver import Part, Process, Solver, Wait
from cablewatch.simulation.stepping import CROSSES, EXCEEDS, HEATS

_NO_CURRENT_A = 1e-3  # a current that dies away never crosses zero


@dataclass(frozen=True, slots=True)
class Strike:
    """One breakdown of a gap."""

    threshold_v: float
    burn_s: float
    """The arc goes out at the first current zero after this time."""
    after_s: float = -math.inf
    before_s: float = math.inf
    """The insulation has recovered if the threshold has not been reached by this time."""


def current_zero(name: str, chopping_a: float = _NO_CURRENT_A) -> Wait:
    return Wait(probe=Current(name), test=CROSSES, limit=chopping_a)


def close_at(solver: Solver, switch: str, time_s: float) -> Process:
    yield Wait(time_s)
    solver.set(switch, True)


def open_at(solver: Solver, switch: str, time_s: float) -> Process:
    """The contacts part at `time_s`, and the current stops at its next zero."""
    yield Wait(time_s)
    yield current_zero(switch)
    solver.set(switch, False)


def replace_at(solver: Solver, element: Branch | Capacitor, time_s: float) -> Process:
    yield Wait(time_s)
    solver.replace(element)


def arcing(
    solver: Solver, arc: Arc, strikes: Sequence[Strike], fed_by: Sequence[str] = ()
) -> Process:
    """The strikes in turn. None outlasts a zero once a pole or fuse in `fed_by` has cleared."""

    def cut_off() -> bool:
        return any(not (solver.conducts(n) or solver.conducts(_fuse_arc(n))) for n in fed_by)

    for strike in strikes:
        yield Wait(strike.after_s)
        gap = Voltage(arc.start, arc.end)
        breaks_down = yield Wait(
            strike.before_s, gap, EXCEEDS, limit=strike.threshold_v, condition=cut_off
        )
        if not breaks_down or cut_off():
            return
        solver.set(arc.name, True)
        yield Wait(solver.time_s + strike.burn_s, condition=cut_off)
        yield current_zero(arc.name)
        solver.set(arc.name, False)


def fuse(
    link: Switch, melting_a2s: float, carries_a: float, arc_v: float | None = None
) -> list[Part]:
    """An expulsion fuse, which clears at a current zero, or with `arc_v` a current-limiting one.

    It sheds the heat of `carries_a` RMS for ever.
    """
    melting = Wait(probe=Current(link.name), test=HEATS, level=carries_a, limit=melting_a2s)
    if arc_v is None:
        return [link, partial(_expel, link=link.name, melting=melting)]
    arc = Arc(_fuse_arc(link.name), link.start, link.end, arc_v, time_constant_s=1e-4)
    return [link, arc, partial(_limit, link=link.name, arc=arc, melting=melting)]


def _fuse_arc(link: str) -> str:
    return f"{link} arc"


def _expel(solver: Solver, link: str, melting: Wait) -> Process:
    yield melting
    yield from open_at(solver, link, solver.time_s)


def _limit(solver: Solver, link: str, arc: Arc, melting: Wait) -> Process:
    yield melting
    let_through_a = abs(solver.read(Current(link)))
    solver.set(link, False)
    solver.set(arc.name, True, let_through_a / arc.voltage_v)
    yield current_zero(arc.name, chopping_a=1e-3 * let_through_a)
    solver.set(arc.name, False)


def saturable_inductor(
    name: str,
    start: str,
    end: str,
    inductance_h: float,
    saturated_h: float,
    knee_wb: float,
    remanent_wb: float = 0.0,
) -> list[Part]:
    """Two slopes: beyond the knee a second inductor is switched across the first.

    The start is a steady state only if the flux stays below the knee.
    """
    parallel_h = 1.0 / (1.0 / saturated_h - 1.0 / inductance_h)
    switch, inner = f"{name} saturated", f"{name} inner"
    centre_a, knee_a = -remanent_wb / inductance_h, knee_wb / inductance_h
    return [
        Branch(name, (start,), (end,), inductance_h=inductance_h),
        Switch(switch, start, inner),
        Branch(f"{name} air", (inner,), (end,), inductance_h=parallel_h),
        partial(_saturate, flux=Current(name), switch=switch, centre_a=centre_a, knee_a=knee_a),
    ]


def _saturate(
    solver: Solver, flux: Current, switch: str, centre_a: float, knee_a: float
) -> Process:
    while True:
        yield Wait(probe=flux, test=EXCEEDS, level=centre_a, limit=knee_a)
        solver.set(switch, True)
        level_a = centre_a + math.copysign(knee_a, solver.read(flux) - centre_a)
        yield Wait(probe=flux, test=CROSSES, level=level_a)
        solver.set(switch, False)

"""What a network is made of, and what can be measured in it. Nodes are named by strings."""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from cablewatch.core.signals import Floats

EARTH = "earth"
type Nodes = tuple[str, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Branch:
    """Coupled conductors, each from a node of `start` to one of `end`: v + emf = R i + L di/dt.

    R and L are each a number, a value for each conductor, or a matrix.
    """

    name: str
    start: Nodes
    end: Nodes
    resistance_ohm: ArrayLike = 0.0
    inductance_h: ArrayLike = 0.0
    emf_v: Mapping[int, ArrayLike] = field(default_factory=dict)
    """For each harmonic order, peak phasors E that drive Re(E exp(j order ω t)) towards `end`."""


@dataclass(frozen=True, slots=True, eq=False)
class Capacitor:
    """Coupled capacitors, laid out like a `Branch`: i = C dv/dt + G v."""

    name: str
    start: Nodes
    end: Nodes
    capacitance_f: ArrayLike
    conductance_s: ArrayLike = 0.0


@dataclass(frozen=True, slots=True)
class Switch:
    """One ideal pole. A control moves it."""

    name: str
    start: str
    end: str
    closed: bool = False


@dataclass(frozen=True, slots=True)
class Arc:
    """A gap, open until a control ignites it, in series with a resistance.

    Its conductance follows Hochrainer's equation, dg/dt = (|i| / voltage_v - g) / time_constant_s.
    """

    name: str
    start: str
    end: str
    voltage_v: float
    resistance_ohm: float = 0.0
    time_constant_s: float = 2e-4


@dataclass(frozen=True, slots=True)
class Varistor:
    """Metal oxide: |i| = current_a (|v| / voltage_v) ** exponent.

    The start is a steady state only if the voltage stays well below `voltage_v`.
    """

    name: str
    start: str
    end: str
    voltage_v: float
    current_a: float = 10e3
    exponent: float = 30.0


@dataclass(frozen=True, slots=True)
class Line:
    """Travelling waves between one conductor and earth, as in a screened cable.

    Its conductors 0 and 1 carry the currents into its near and far ends.
    """

    name: str
    near: str
    far: str
    surge_ohm: float
    delay_s: float
    skin_db: float = 0.0
    """The loss at 1 MHz that grows as the root of the frequency."""
    cutoff_hz: float = math.inf
    """The corner above which the insulation and its screens take the rest."""

    @property
    def start(self) -> Nodes:
        return self.near, self.far

    @property
    def end(self) -> Nodes:
        return EARTH, EARTH


type Element = Branch | Capacitor | Line | Switch | Arc | Varistor


@dataclass(frozen=True, slots=True)
class Voltage:
    node: str
    reference: str = EARTH


@dataclass(frozen=True, slots=True)
class Current:
    """From start to end in one conductor of an element, or summed over several elements."""

    element: str | tuple[str, ...]
    conductor: int = 0


type Probe = Voltage | Current
EARTHS: Nodes = (EARTH,) * 3


def phases(name: str) -> Nodes:
    """The names of a bus's three nodes, or of a breaker's three poles."""
    return tuple(f"{name}.{phase}" for phase in "abc")


def poles(name: str, start: Sequence[str], end: Sequence[str], closed: bool) -> list[Switch]:
    return [Switch(*pole, closed) for pole in zip(phases(name), start, end, strict=True)]


_identity = functools.cache(np.eye)


def phase_matrix(values: ArrayLike, size: int) -> Floats:
    """From a number, a value for each conductor, or a matrix."""
    array = np.asarray(values, dtype=np.float64)
    return array if array.ndim == 2 else array * _identity(size)


def transposed(positive: float, zero: float) -> Floats:
    """The phase matrix of a symmetrical three-phase element with these sequence values."""
    return positive * np.eye(3) + (zero - positive) / 3.0


def lossy_branch(branch: Branch, corner_hz: float) -> list[Branch]:
    """A branch whose losses rise with frequency, as skin effect makes them: Q = corner_hz / f."""
    parallel_ohm = 2.0 * math.pi * corner_hz * np.asarray(branch.inductance_h)
    return [branch, Branch(f"{branch.name} losses", branch.start, branch.end, parallel_ohm)]


def pi_section(
    series: Branch, capacitance_f: ArrayLike, corner_hz: float
) -> list[Branch | Capacitor]:
    """A length of line or cable, with half of its capacitance at each end."""
    half_f = np.asarray(capacitance_f) / 2.0
    earths = (EARTH,) * len(series.start)
    return [
        *lossy_branch(series, corner_hz),
        Capacitor(f"{series.name} near", series.start, earths, half_f),
        Capacitor(f"{series.name} far", series.end, earths, half_f),
    ]


def lumped[Other](parts: Iterable[Other | Capacitor]) -> list[Other | Capacitor]:
    """Capacitors in parallel become one, under the first's name: fewer states, shorter steps."""
    others: list[Other] = []
    capacitors: dict[tuple[Nodes, Nodes], Capacitor] = {}
    for part in parts:
        if not isinstance(part, Capacitor):
            others.append(part)
        elif (first := capacitors.setdefault((part.start, part.end), part)) is not part:
            size = len(part.start)
            farads = phase_matrix(first.capacitance_f, size) + phase_matrix(
                part.capacitance_f, size
            )
            siemens = phase_matrix(first.conductance_s, size) + phase_matrix(
                part.conductance_s, size
            )
            capacitors[part.start, part.end] = replace(
                first, capacitance_f=farads, conductance_s=siemens
            )
    return [*others, *capacitors.values()]

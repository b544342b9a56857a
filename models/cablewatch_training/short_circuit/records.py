"""Simulated records of the wide family, labelled by what was simulated, through varied sensors."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.random import Generator

from cablewatch.core.findings import NONE, SIGNAL_ENDS, Finding
from cablewatch.core.signals import Block, Channel, Floats, Stream
from cablewatch.core.site import Line
from cablewatch.diagnoses import Diagnosis
from cablewatch.power.bays import Bay, Signal
from cablewatch.power.phasors import fit_phasors
from cablewatch.power.sequences import between_lines
from cablewatch.simulation import cases, family
from cablewatch.simulation.plants import log_uniform, pick
from cablewatch.simulation.transmission import label_of

type Inputs = Literal["both", "voltage", "current"]
INPUTS: tuple[Inputs, ...] = ("both", "voltage", "current")
ROWS = {"both": slice(0, 6), "voltage": slice(3, 6), "current": slice(0, 3)}
_NAMES = ("Ia", "Ib", "Ic", "Va", "Vb", "Vc")
_SAMPLES_PER_CYCLE = (12, 16, 16, 20, 24, 32, 48, 64, 80, 128, 200)
_FILTER_DELAY = 1.6
_PLAIN, _FAINT = (3.0, 400.0, 0.75), (1.6, 20.0, 0.93)
"""A current above so many times the load and so many amperes, or a line voltage below a share."""
_SUBSTATION_KINDS = (
    *("load-on", "load-off", "motor-start", "inrush", "feeder-capacitor", "bus-capacitor"),
    *("feeder-energised", "feeder-opened", "bus-energised", "bus-opened"),
    *("persistent-low", "persistent-resistive", "persistent-intermittent", "multi-cycle-low"),
    "neighbour-persistent-low",
)


@dataclass(frozen=True, slots=True, eq=False)
class Record:
    values: Floats
    """Ia, Ib, Ic, Va, Vb and Vc."""
    rate_hz: float
    line_hz: float
    start_s: float
    """When the event shows in the samples."""
    label: str
    """The last stage's type, or `none`."""
    group: str
    kind: str
    """Where the fault is, seen from this bay, or what happened instead."""
    plain: tuple[Inputs, ...] = ()
    """The inputs that show the fault plainly. A fainter one is fair to be passed over."""
    faint: tuple[Inputs, ...] = ()
    """Those that show it at all."""
    floating: bool = False
    """No current returns through earth, so currents cannot tell ABG from AB."""

    def label_for(self, inputs: Inputs) -> str:
        two_to_earth = len(self.label) == 3 and self.label.endswith("G")
        return (
            self.label[:2] if two_to_earth and self.floating and inputs == "current" else self.label
        )


def simulate(number: int, seed: int, duration_s: float) -> list[Record]:
    """Case `number` of an endless series, at each recorded end. Three in four are faults."""
    random, group = np.random.default_rng([seed, number, 1]), str(number)
    if number % 8 == 7:
        kind = _SUBSTATION_KINDS[number // 8 % len(_SUBSTATION_KINDS)]
        other = cases.draw(kind, int(random.integers(2**62)))
        rate_hz = other.plant.line_hz * pick(random, _SAMPLES_PER_CYCLE)
        values = cases.simulate(other, rate_hz, duration_s + 0.02).values[[0, 1, 2, 4, 5, 6]]
        record = Record(values, rate_hz, other.plant.actual_hz, other.start_s, NONE, group, kind)
        return [through_sensors(record, random)]
    if number % 8 == 3:
        kind = family.HARMLESS[number // 8 % len(family.HARMLESS)]
        case = family.draw_harmless([seed, number], kind)
    else:
        case = family.draw_fault([seed, number])
        kind = case.place
    return [through_sensors(r, random) for r in records_of(case, kind, group, random, duration_s)]


def records_of(
    case: family.Case, kind: str, group: str, random: Generator, duration_s: float
) -> list[Record]:
    plant = case.network.plant
    rate_hz = plant.line_hz * pick(random, _SAMPLES_PER_CYCLE)
    label = label_of(case.fault.stages[-1][1]) if case.fault else NONE
    floating = plant.neutral.earthing in ("isolated", "coil")
    if floating and label in ("AG", "BG", "CG"):
        label, kind = NONE, "low-current earth fault"
    start_s = case.start_s + _FILTER_DELAY / rate_hz
    records = []
    for end, values in zip(
        ("", " far"), family.simulate(case, rate_hz, duration_s).ends, strict=True
    ):
        record = Record(values, rate_hz, plant.actual_hz, start_s, label, group, kind + end)
        if label != NONE:
            record = replace(
                record, plain=_showing(record, *_PLAIN), faint=_showing(record, *_FAINT)
            )
        records.append(replace(record, floating=floating))
    return records


def line_of(case: family.Case) -> Line:
    cable = case.network.line
    z1, z0 = cable.z1_ohm_per_km, cable.z0_ohm_per_km
    return Line(cable.length_km, (z1.real, z1.imag), (z0.real, z0.imag))


def _showing(record: Record, loads: float, least_a: float, retained: float) -> tuple[Inputs, ...]:
    period = record.rate_hz / record.line_hz
    first = round(record.start_s * record.rate_hz + 0.4 * period)
    before, during = (
        fit_phasors(record.values[:, k : k + round(period)], period) for k in (2, first)
    )
    current = np.abs(during[:3]).max() > max(loads * np.abs(before[:3]).max(), least_a)
    voltage = (np.abs(between_lines(during[3:]) / between_lines(before[3:])) < retained).any()
    shown = zip(INPUTS, (current or voltage, voltage, current), strict=True)
    return tuple(inputs for inputs, plain in shown if plain)


def through_sensors(record: Record, random: Generator) -> Record:
    """Errors of gain and of coupling between phases, offsets, noise, and sometimes clipping."""
    values = record.values.reshape(2, 3, -1)
    coupling = random.normal(0, 1, (2, 3, 3)) * (0.002 + 0.008 * np.eye(3))
    values = values + coupling @ values
    usual = np.abs(values[..., : round(record.rate_hz / 50)]).max(axis=(1, 2), keepdims=True)
    usual = np.maximum(usual, 0.005 * np.abs(values).max(axis=(1, 2), keepdims=True))
    noise = np.array([log_uniform(random, 1e-3, 0.03), log_uniform(random, 2e-4, 0.01)])
    errors = random.normal(size=values.shape) + random.normal(size=(2, 3, 1))
    values += usual * noise[:, None, None] * errors
    if random.random() < 0.04:
        limit_a = max(np.abs(values[0]).max() * random.uniform(0.5, 0.9), 8 * usual[0, 0, 0])
        values[0] = values[0].clip(-limit_a, limit_a)
    return replace(record, values=values.reshape(6, -1))


def layout(rate_hz: float, inputs: Inputs) -> tuple[Stream, Bay]:
    names = _NAMES[ROWS[inputs]]
    signals = tuple(Signal(name, ((k, 1.0),)) for k, name in enumerate(names))
    currents = () if inputs == "voltage" else signals[:3]
    stream = Stream(0, "continuous", rate_hz, tuple(map(Channel, names)))
    return stream, Bay("feeder", currents, signals[len(currents) :])


def findings_of(
    diagnosis: Diagnosis, values: Floats, rate_hz: float, inputs: Inputs = "both"
) -> list[Finding]:
    """Six rows through the trigger and the diagnosis, as the pipeline would take them."""
    values, (stream, bay) = values[ROWS[inputs]], layout(rate_hz, inputs)
    (watcher,) = diagnosis.watch(stream, (bay,), provisional=False)
    windows = watcher.feed(Block(stream, 0, values), values) + watcher.interrupt(SIGNAL_ENDS)
    return [finding for window in windows if (finding := diagnosis.diagnose(window))]

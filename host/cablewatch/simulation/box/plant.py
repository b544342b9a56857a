"""The indicators of a 10/0.4 kV box substation with a dry transformer, from how it works.

The substation paper names the indicators (its Table 1) and the states, but gives no values. The
sizes here are typical of such plant, and were not fitted to a real one.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.recording import Table
from cablewatch.core.signals import Channel, Floats
from cablewatch.simulation.box.climate import YEAR_H, Climate, humidity_percent, lagged, past

STATES = {
    "normal": 400,
    "hv_breaker": 70,
    "hv_arrester": 45,
    "transformer": 65,
    "lv_incoming_breaker": 50,
    "lv_outgoing_breaker": 45,
    "capacitor_arrester": 25,
}
"""With the number of rows that each has among 700."""
LEAST_SEVERITY = 0.1
# The unit, the noise in that unit and as a share of the reading, and the decimals shown.
_SENSORS = {
    "Box temperature": ("°C", 0.4, 0, 1),
    "Box humidity": ("%RH", 1.5, 0, 1),
    "Water immersion": ("mL", 0, 0.1, 0),
    "Smoke": ("ppm", 0.8, 0.05, 1),
    "Condensation": ("mL", 0, 0.15, 1),
    "Contact resistance": ("µΩ", 0.5, 0.04, 1),
    "Partial discharge": ("pC", 0.3, 0.15, 1),
    "Dielectric loss": ("%", 0.01, 0.04, 3),
    "Absorption ratio": ("", 0.03, 0, 2),
    "Core earth current": ("mA", 0.3, 0.04, 1),
    "Core temperature": ("°C", 0.8, 0, 1),
    "Frequency": ("Hz", 0.004, 0, 3),
    "HV voltage": ("kV", 0, 0.0015, 3),
    "HV current": ("A", 0.05, 0.005, 2),
    "LV incoming voltage": ("V", 0, 0.001, 1),
    "LV outgoing voltage": ("V", 0, 0.001, 1),
    "LV incoming current": ("A", 1, 0.005, 1),
    "LV outgoing current": ("A", 1, 0.005, 1),
    "Busbar temperature": ("°C", 0.7, 0, 1),
    "Neutral current": ("A", 0.5, 0.02, 1),
    "Refusal to operate": ("", 0, 0, 0),
    "Trip": ("", 0, 0, 0),
    "Contact temperature": ("°C", 0.8, 0, 1),
    "Breaker current": ("A", 0.5, 0.005, 1),
}
CHANNELS = tuple(Channel(name, unit) for name, (unit, *_) in _SENSORS.items())
_GLITCHES, _DROPOUTS = 0.003, 0.005  # of all readings
_Readings = dict[str, Floats]


@dataclass(frozen=True, slots=True)
class Plant:
    rating_kva: float = 630.0
    hv_kv: float = 10.0
    contact_microohm: float = 45.0
    box_rise_k: float = 14.0
    """Of the air inside, at full load."""


@dataclass(frozen=True, slots=True)
class _Moments:
    hours: Floats
    states: NDArray[np.str_]
    severity: Floats
    climate: Climate
    random: np.random.Generator

    def scatter(self, spread: float) -> Floats:
        return self.random.lognormal(0, spread, len(self.hours))

    def symptom(self, state: str, size: float | Floats) -> Floats:
        """No two faults are alike: each shows each of its symptoms more or less strongly."""
        return np.asarray((self.states == state) * self.severity * size * self.scatter(0.3))

    def chance(self, probability: Floats) -> Floats:
        return (self.random.random(len(self.hours)) < probability).astype(float)


def labelled_rows(
    seed: int, plant: Plant | None = None, copies: int = 1
) -> tuple[Table, list[str]]:
    """`copies` times 700 rows from three years, with a fault of its own in each faulty row."""
    random = np.random.default_rng([seed, 0])
    states = random.permutation(np.repeat(list(STATES), [copies * n for n in STATES.values()]))
    hours = random.uniform(0, 3 * YEAR_H, len(states))
    values = readings(hours, states, random.uniform(LEAST_SEVERITY, 1, len(states)), seed, plant)
    glitch = random.random(values.shape) < _GLITCHES
    glitch[[name in ("Refusal to operate", "Trip") for name in _SENSORS]] = False
    values = np.where(glitch, random.permuted(values, axis=1), values)  # a stale reading
    values[random.random(values.shape) < _DROPOUTS] = np.nan
    return Table(CHANNELS, values, np.full(len(states), np.nan)), states.tolist()


def with_states(table: Table, states: list[str]) -> Table:
    """As a user's table has them: in a last column, of words."""
    channels = (*table.channels, Channel("state", categories=tuple(STATES)))
    codes = [list(STATES).index(state) for state in states]
    return Table(channels, np.vstack([table.values, codes]), table.times_s)


def readings(
    hours: Floats,
    states: NDArray[np.str_],
    severity: Floats,
    seed: int,
    plant: Plant | None = None,
) -> Floats:
    """What the sensors show, shaped (indicators, times). Severity runs from 0 to 1."""
    plant = plant or Plant()
    at = _Moments(hours, states, severity, Climate(seed), np.random.default_rng([seed, 1]))
    true = _enclosure(at, plant) | _circuits(at, plant) | _signals(at)
    true |= _heat(at, plant, true["Box temperature"]) | _insulation(at, true)
    shown = []
    for name, (unit, noise, share, decimals) in _SENSORS.items():
        value = true[name] * at.scatter(share) + at.random.normal(0, noise, len(hours))
        limits = {"°C": (None, None), "%RH": (0, 100)}.get(unit, (0, None))
        shown.append(np.round(np.clip(value, *limits), decimals))
    return np.array(shown)


def _enclosure(at: _Moments, plant: Plant) -> _Readings:
    climate, before = at.climate, past(at.hours, 2.0)
    wall_c = lagged(climate.air_c(before) + 9 * climate.sun(before))
    losses = 0.25 + 0.75 * climate.heating(at.hours, 2.0) + at.symptom("transformer", 0.15)
    box_c = wall_c + plant.box_rise_k * losses * at.scatter(0.08)
    water_ml = 120 * np.maximum(lagged(climate.wetness(past(at.hours, 6.0))) - 1, 0)
    dew_c = climate.dew_point_c(at.hours) + water_ml / 40
    overheating = ("transformer", "lv_incoming_breaker", "lv_outgoing_breaker")
    fumes = sum(at.symptom(state, 14 * at.severity**2) for state in overheating)
    return {
        "Box temperature": box_c,
        "Box humidity": humidity_percent(box_c, dew_c),
        "Water immersion": water_ml * at.scatter(0.4),
        "Condensation": 4 * np.maximum(dew_c + 2 - wall_c, 0),
        "Smoke": 5 * at.scatter(0.25) + fumes + at.symptom("capacitor_arrester", 12),
    }


def _circuits(at: _Moments, plant: Plant) -> _Readings:
    """Per unit until the end. The capacitor bank switches in steps to follow the reactive load."""
    load, wander = at.climate.load(at.hours), at.climate.wander
    angle = np.arccos(0.86 + 0.015 * wander(3, at.hours, 30))
    active, reactive = load * np.cos(angle), load * np.sin(angle)
    bank_lost = np.minimum(at.symptom("capacitor_arrester", 0.9), 1)
    uncompensated = reactive - np.floor(reactive / 0.05) * 0.05 * (1 - bank_lost)
    incoming = np.hypot(active, uncompensated)
    supply = 1.025 + 0.012 * wander(4, at.hours, 20) - 0.025 * load
    secondary = supply - 0.011 * active - 0.06 * uncompensated  # a 6% transformer
    bus = secondary - incoming * (0.0005 + at.symptom("lv_incoming_breaker", 0.004))
    outgoing = bus - load * (0.002 + at.symptom("lv_outgoing_breaker", 0.008))
    rated_a = plant.rating_kva / (np.sqrt(3) * 0.4)
    unbalance = 0.07 * at.scatter(0.25) + at.symptom("lv_outgoing_breaker", 0.1)
    primary = np.hypot(active + 0.002 + at.symptom("transformer", 0.01), uncompensated + 0.01)
    feeder_share = 0.35 * at.scatter(0.06) * (1 - at.symptom("lv_outgoing_breaker", 0.2))
    return {
        "Frequency": 50 + 0.02 * wander(5, at.hours, 0.5),
        "HV voltage": plant.hv_kv * supply,
        "HV current": primary * rated_a * 0.4 / plant.hv_kv,
        "LV incoming voltage": 400 * bus,
        "LV outgoing voltage": 400 * outgoing,
        "LV incoming current": rated_a * incoming,
        "LV outgoing current": rated_a * load,
        "Neutral current": rated_a * load * unbalance + at.symptom("capacitor_arrester", 25),
        "Breaker current": rated_a * load * feeder_share,
    }


def _heat(at: _Moments, plant: Plant, box_c: Floats) -> _Readings:
    """A rise goes with I²R, so a bad contact hardly shows at light load."""
    quick, slow = (at.climate.heating(at.hours, hours) for hours in (0.4, 2.5))
    incoming, outgoing = (at.symptom(f"lv_{side}_breaker", 1) for side in ("incoming", "outgoing"))
    wear = at.symptom("hv_breaker", 1.4)
    contacts = at.scatter(0.07) + 1.6 * incoming + 1.3 * outgoing + 0.15 * wear
    busbar = at.scatter(0.06) + 0.9 * incoming + 0.2 * outgoing
    core_rise_k = (22 + 35 * slow) * at.scatter(0.04) + at.symptom("transformer", 14)
    copper = 1 + 0.0039 * (box_c - 20)
    return {
        "Contact temperature": box_c + 38 * quick * contacts,
        "Busbar temperature": box_c + 30 * quick * busbar,
        "Core temperature": box_c + core_rise_k,
        "Contact resistance": plant.contact_microohm * copper * (at.scatter(0.06) + wear),
    }


def _insulation(at: _Moments, true: _Readings) -> _Readings:
    """Damp raises discharge and loss in healthy plant too, much as an early fault does."""
    damp = np.maximum(true["Box humidity"] - 50, 0) / 30 + true["Condensation"] / 15
    in_core = at.chance(np.full(len(at.hours), 0.4))  # a second earth on it; else, the winding
    winding = at.symptom("transformer", 1 - 0.8 * in_core)
    arrester = at.symptom("hv_arrester", 1 + 0.5 * damp)
    discharge = 40 * winding + 45 * arrester * at.scatter(0.3) + at.symptom("hv_breaker", 8)
    loss = 0.4 * np.exp(0.012 * (true["Box temperature"] - 20)) * (1 + 0.2 * damp)
    earth_ma = 1.2 * true["HV voltage"] * at.scatter(0.12)
    return {
        "Partial discharge": 5 * (1 + 0.8 * damp) * at.scatter(0.3) + discharge,
        "Dielectric loss": loss * (at.scatter(0.06) + 1.1 * winding + 0.6 * arrester),
        "Absorption ratio": 1 + 0.6 * at.scatter(0.07) * np.exp(-0.12 * damp - 0.9 * winding),
        "Core earth current": earth_ma + at.symptom("transformer", 4 + 120 * in_core),
    }


def _signals(at: _Moments) -> _Readings:
    in_breaker = np.char.endswith(at.states, "breaker") * at.severity
    faulty = (at.states != "normal") * at.severity
    return {
        "Refusal to operate": at.chance(0.003 + 0.35 * in_breaker),
        "Trip": at.chance(0.015 + 0.4 * faulty**2),
    }

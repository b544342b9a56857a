from collections import Counter

import numpy as np
import pytest

from cablewatch.simulation.box.climate import humidity_percent, lagged, past
from cablewatch.simulation.box.plant import CHANNELS, STATES, labelled_rows, readings

HOURS = np.linspace(0, 8766, 1500)


def sensed(state, severity=0.0):
    values = readings(HOURS, np.full(len(HOURS), state), np.full(len(HOURS), severity), seed=3)
    return dict(zip((channel.name for channel in CHANNELS), values, strict=True))


def test_the_table_is_the_papers_size_and_is_imbalanced():
    table, states = labelled_rows(0)
    assert table.values.shape == (24, 700)
    assert Counter(states) == STATES
    assert 0 < np.isnan(table.values).mean() < 0.01


def test_humidity_and_thermal_lag_against_known_values():
    assert humidity_percent(np.array(20.0), np.array(9.3)) == pytest.approx(50, abs=0.5)
    switched_on = past(np.array([2.0]), time_constant_h=2.0) > 0
    assert lagged(1.0 * switched_on) == pytest.approx(1 - np.exp(-1), abs=0.02)


def test_health_obeys_the_turns_ratio_and_joules_law():
    healthy = sensed("normal")
    ratio = healthy["LV incoming current"] / healthy["HV current"]
    assert np.median(ratio) == pytest.approx(10_000 / 400, rel=0.02)
    rise = healthy["Contact temperature"] - healthy["Box temperature"]
    power, _ = np.polyfit(np.log(healthy["LV outgoing current"]), np.log(rise.clip(0.5)), 1)
    assert power == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize(
    ("state", "witness"),
    [
        ("hv_breaker", "Contact resistance"),
        ("hv_arrester", "Partial discharge"),
        ("transformer", "Core earth current"),
        ("lv_incoming_breaker", "Busbar temperature"),
        ("lv_outgoing_breaker", "Contact temperature"),
        ("capacitor_arrester", "Neutral current"),
    ],
)
def test_an_early_fault_overlaps_health_and_a_late_one_shows(state, witness):
    healthy, early, late = (sensed(state, s)[witness] for s in (0, 0.1, 1))
    assert np.percentile(early, 10) < np.percentile(healthy, 90)
    assert np.median(late / healthy.clip(1)) > 1.15

"""The shipped model, on simulated rows of years that it has not seen."""

from dataclasses import replace

import numpy as np
import pytest

import cablewatch
from cablewatch.core.recording import Recording, Table, Trend
from cablewatch.core.signals import Block, Channel, Stream
from cablewatch.diagnoses.substation.columns import Column, Matching, conversion
from cablewatch.formats.table.indicators import write_table
from cablewatch.pipeline import run_offline
from cablewatch.pipeline.analysis import Analysis
from cablewatch.simulation.box.plant import CHANNELS, Plant, labelled_rows, readings

PLACE = {channel.name: place for place, channel in enumerate(CHANNELS)}


def log(state, severity=0.0, count=30, step_h=0.25, plant=None):
    hours = 2410 + step_h * np.arange(count)
    return readings(hours, np.full(count, state), np.full(count, severity), 77, plant)


def findings(values, channels=CHANNELS, times_s=None):
    times_s = np.full(values.shape[1], np.nan) if times_s is None else times_s
    return cablewatch.analyze(Recording("x", (), table=Table(tuple(channels), values, times_s)))


def labels(found):
    return [finding.label for finding in found]


def polled(values, poll_s):
    stream = Stream(0, "poll", 1 / poll_s, CHANNELS)
    blocks = (Block(stream, k, row[:, None]) for k, row in enumerate(values.T))
    found = run_offline(blocks, Analysis("x", only=["substation"]))
    return [(round(f.start_s / poll_s), f.label) for f in found if not isinstance(f, Block)]


def test_each_row_of_a_file_gets_a_finding_whose_confidence_can_be_trusted(tmp_path):
    table, states = labelled_rows(4242)
    with (tmp_path / "rows.csv").open("wb") as file:
        write_table(table, file)
    found = cablewatch.analyze(tmp_path / "rows.csv")
    assert [(f.to_dict()["row"], f.to_dict()["start_s"]) for f in found] == [
        (row, None) for row in range(1, 701)
    ]
    right = np.array(labels(found)) == states
    sure = np.array([(finding.confidence or 0) > 0.9 for finding in found])
    assert right.mean() > 0.86
    assert right[sure].mean() > 0.93
    assert max(finding.confidence or 0 for finding in found) == 0.99
    assert all(f.evidence["trained_on"] == "simulation only" for f in found)
    assert all(f.alarm == (f.label not in ("normal", "undetermined")) for f in found)


@pytest.mark.parametrize(
    ("state", "witnesses"),
    [
        ("hv_breaker", {"Contact resistance"}),
        ("hv_arrester", {"Partial discharge", "Dielectric loss"}),
        ("lv_incoming_breaker", {"Contact temperature", "Busbar temperature"}),
    ],
)
def test_it_names_the_indicators_that_the_fault_raised(state, witnesses):
    found = [f for f in findings(log(state, 0.7)) if f.label == state]
    leading = [finding.evidence["indicators"][0] for finding in found]
    assert len(found) > 23
    assert np.mean([i["name"] in witnesses and i["value"] > i["expected"] for i in leading]) > 0.85


def test_columns_are_matched_by_name_and_unit_in_any_order():
    values, channels = log("hv_breaker", 0.5), list(CHANNELS)
    expected = findings(values)
    for name, spelled, unit, factor, offset in [
        ("Box temperature", "box_temperature", "°F", 1.8, 32),
        ("Contact resistance", "ContactResistance", "mOhm", 1e-3, 0),
        ("HV voltage", "hv voltage", "V", 1e3, 0),
        ("Smoke", "smoke_ppm", "", 1, 0),
    ]:
        channels[PLACE[name]] = Channel(spelled, unit)
        values[PLACE[name]] = factor * values[PLACE[name]] + offset
    found = findings(np.vstack([values[::-1], np.arange(30)]), [*channels[::-1], Channel("other")])
    assert labels(found) == labels(expected)
    assert [f.confidence for f in found] == pytest.approx(
        [f.confidence for f in expected], abs=0.02
    )


def test_units_that_differ_only_in_case_or_in_kind():
    assert conversion("MΩ", "mΩ") == pytest.approx((1e9, 0))
    assert conversion("K", "℃") == pytest.approx((1, -273.15))
    assert conversion("nC", "pC") == pytest.approx((1e3, 0))
    assert conversion("pC", "°C") is None


def test_words_are_matched_whatever_their_order_and_case():
    columns = [Column("Cooling", categories=("dry type", "oil")), Column("Trip")]
    words = [
        Channel("trip", categories=("Yes", "no")),
        Channel("cooling", categories=("OIL", "Dry_Type", "gas")),
    ]
    rows = Matching(columns, words).rows(np.array([[0, 1, np.nan], [0, 1, 2]]))
    np.testing.assert_array_equal(rows, [[1, 1], [0, 0], [-1, np.nan]])


def test_a_fault_is_named_without_indicators_that_do_not_bear_on_it():
    values = log("hv_breaker", 0.7)
    values[[PLACE["Frequency"], PLACE["Box humidity"], PLACE["HV current"]]] = np.nan
    found = findings(values)
    assert labels(found).count("hv_breaker") > 26
    assert found[0].evidence["missing"] == ["Box humidity", "Frequency", "HV current"]


def test_a_fault_is_not_called_normal_for_want_of_its_witnesses():
    values = log("hv_arrester", 0.7)
    values[[PLACE["Partial discharge"], PLACE["Dielectric loss"]]] = np.nan
    found = findings(values)
    assert labels(found).count("undetermined") > 24
    assert any("hv_arrester without Partial discharge" in finding.summary for finding in found)


def test_a_column_in_a_unit_of_another_kind_is_not_used():
    channels = [replace(c, unit="bar") if c.name == "Frequency" else c for c in CHANNELS]
    evidence = findings(log("normal", count=1), channels)[0].evidence
    assert evidence["unusable"] == ["Frequency is in bar, not in Hz"]


@pytest.mark.parametrize(("name", "value"), [("Frequency", 60), ("Smoke", 1e300), ("Trip", 7)])
def test_a_reading_that_training_never_saw_is_undetermined(name, value):
    values = log("normal", count=3)
    values[PLACE[name], 1] = value
    found = findings(values)
    assert labels(found) == ["normal", "undetermined", "normal"]
    assert name in found[1].evidence["reason"]
    assert found[1].confidence is None


def test_one_reading_that_the_rest_contradict_is_set_aside_and_named():
    values = log("normal", count=1)
    values[PLACE["HV current"]] /= 2
    (finding,) = findings(values)
    assert (finding.label, finding.evidence["distrusted"]) == ("normal", ["HV current"])


@pytest.mark.parametrize(
    "plant", [Plant(rating_kva=1600), Plant(hv_kv=11), Plant(rating_kva=200)], ids=str
)
def test_another_kind_of_substation_gets_no_verdict(plant):
    assert set(labels(findings(log("normal", step_h=101, plant=plant)))) == {"undetermined"}


def test_plausible_readings_that_do_not_go_together_get_no_verdict():
    shuffled = np.random.default_rng(0).permuted(log("normal", count=60, step_h=101), axis=1)
    assert set(labels(findings(shuffled))) == {"undetermined"}


def test_a_table_of_other_indicators_gets_one_answer():
    (finding,) = findings(np.ones((2, 50)), [Channel("h2"), Channel("ch4")])
    assert "has 0 of the model's 24 indicators" in finding.evidence["reason"]


def test_indicators_that_were_read_as_a_trend_are_still_diagnosed():
    trend = Trend(CHANNELS, 1 / 900, log("hv_breaker", 0.8, count=4))
    found = cablewatch.analyze(Recording("x", (), trends=(trend,)), only="substation")
    assert [(f.label, f.start_s) for f in found] == [("hv_breaker", 900 * k) for k in range(4)]


@pytest.mark.parametrize("times_s", [None, 900.0 * np.arange(60)], ids=["untimed", "timed"])
def test_a_stuck_sensor_is_undetermined_from_when_it_stuck(times_s):
    values = log("normal", count=60)
    values[PLACE["Busbar temperature"], 20:] = values[PLACE["Busbar temperature"], 20]
    found = findings(values, times_s=times_s)
    assert [f.evidence.get("stuck") for f in found] == [None] * 20 + [["Busbar temperature"]] * 40
    assert set(labels(found[20:])) == {"undetermined"}


def test_a_quickly_polled_reading_may_keep_still_but_not_for_hours():
    frozen = np.repeat(log("normal", count=1), 40, axis=1)
    assert polled(frozen, poll_s=1) == [(0, "normal")]
    assert [label for _, label in polled(frozen, poll_s=600)][:2] == ["normal", "undetermined"]


def test_a_live_state_is_announced_once_it_has_lasted():
    healthy, faulty = log("normal"), log("hv_breaker", 0.8)
    values = healthy[:, np.array(labels(findings(healthy))) == "normal"][:, :25]
    values[:, [4, *range(10, 20)]] = faulty[:, [4, *range(10, 20)]]
    assert polled(values, poll_s=900) == [(0, "normal"), (12, "hv_breaker"), (22, "normal")]

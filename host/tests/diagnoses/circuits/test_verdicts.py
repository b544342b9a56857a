"""The shipped model on surveys from a model that it was not trained on."""

import numpy as np
import pytest


def groups(finding):
    return finding.evidence["groups"]


@pytest.mark.parametrize("circuits", [2, 3, 4, 8, 16])
def test_it_finds_how_many_circuits_there_are(clamp, circuits):
    survey = clamp(circuits=circuits)
    finding = survey.finding()
    assert survey.is_right(groups(finding))
    assert (finding.label, finding.evidence["doubtful"], finding.alarm) == ("stable", [], False)
    assert "never replaces proving a cable dead" in finding.summary


@pytest.mark.parametrize(
    ("options", "angles", "least_right"),
    [
        ({}, True, 19),
        ({}, False, 15),
        ({"load_a": (20, 80)}, True, 18),
        ({"own": 0.3}, True, 18),
        ({"own": 0.3}, False, 8),
        ({"own": 0}, True, 0),
        ({"own": 0}, False, 0),
        ({"swing": 0}, False, 0),
        ({"noise": 0.05}, True, 15),
        ({"noise": 0.05}, False, 0),
    ],
)
def test_stable_is_never_wrong(clamp, options, angles, least_right):
    right = 0
    for seed in range(20):
        survey = clamp(seed, **options)
        finding = survey.finding(angles=angles)
        right += survey.is_right(groups(finding))
        assert finding.label == "uncertain" or survey.is_right(groups(finding))
        assert (finding.label == "stable") == ("reason" not in finding.evidence)
    assert right >= least_right


@pytest.mark.parametrize("angles", [True, False])
@pytest.mark.parametrize("kind", ["noise", "walks", "one_load", "constant", "zero", "copies"])
def test_channels_that_hold_no_circuits_are_never_stable(clamp, kind, angles):
    survey = clamp()
    for seed in range(8):
        random = np.random.default_rng(seed)
        white = random.normal(size=(12, 300))
        walks = white.cumsum(axis=1) / 200
        shape = {
            "noise": 1 + white / 100,
            "walks": 1 + walks,
            "one_load": 1 + walks[0] + white[::-1, ::-1] / 1000,
            "constant": 1 + 0 * white,
            "zero": 0 * white,
            "copies": 1 + walks[[0] * 12],
        }[kind]
        sizes = random.uniform(5, 60, (12, 1)) * np.exp(2j * np.pi * random.random((12, 1)))
        survey.phasors = shape * (sizes[0] if kind == "copies" else sizes)
        assert survey.finding(angles=angles).label == "uncertain"


def test_the_unit_reference_and_order_of_columns_change_nothing(clamp):
    survey = clamp(own=0.2)
    before = survey.finding()
    turning = np.exp(2j * np.pi * np.random.default_rng(0).random(300))
    survey.phasors, survey.names = survey.phasors[::-1] * turning / 40, survey.names[::-1]
    after = survey.finding()
    assert survey.is_right(groups(before))
    assert survey.is_right(groups(after))
    assert after.confidence == pytest.approx(before.confidence, abs=0.01)


def test_clamps_may_face_either_way(clamp):
    survey = clamp()
    survey.phasors[[0, 3, 4, 10]] *= -1
    assert survey.is_right(groups(survey.finding()))


def test_glitches_are_ignored(clamp):
    survey = clamp()
    survey.phasors[:, 100] *= 30
    survey.phasors[[2, 7], [20, 250]] = 0
    finding = survey.finding()
    assert finding.label == "stable"
    assert survey.is_right(groups(finding))


@pytest.mark.parametrize("points", [1, 9, 10, 60, 179])
def test_it_takes_three_minutes(clamp, points):
    finding = clamp(points=points).finding()
    assert (finding.label, finding.evidence["waiting_helps"]) == ("uncertain", True)
    assert clamp(points=180).finding().label == "stable"


@pytest.mark.parametrize(
    ("options", "cause"), [({"swing": 0}, "hardly change"), ({"own": 0}, "one load")]
)
def test_it_says_when_waiting_will_not_help(clamp, options, cause):
    evidence = clamp(**options).finding(angles=False).evidence
    assert cause in evidence["reason"]
    assert not evidence["waiting_helps"]
    assert evidence["doubtful"]


@pytest.mark.parametrize("fault", ["missing", "dead", "stuck"])
def test_a_circuit_without_one_channel_is_named_and_the_others_stand(clamp, fault):
    survey = clamp()
    lost = survey.names.pop(0)
    survey.phasors = survey.phasors[1:]
    noise = np.random.default_rng(0).normal(0, 0.02, 600).view(complex)
    if fault != "missing":
        survey.add(lost, noise if fault == "dead" else np.full(300, 31.0))
    (pair,) = (group for group in survey.circuits if lost in group)
    pair.remove(lost)
    finding = survey.finding()
    assert survey.is_right(groups(finding))
    assert (finding.label, finding.evidence["waiting_helps"]) == ("uncertain", False)
    assert finding.evidence["doubtful"] == pair
    assert finding.evidence["set_aside"] == ({} if fault == "missing" else {lost: fault})


def test_an_unrelated_channel_is_in_no_circuit(clamp):
    survey = clamp()
    survey.add("pump", 35 + np.random.default_rng(5).normal(0, 0.2, 300).cumsum())
    finding = survey.finding()
    assert survey.is_right(groups(finding))
    assert (finding.label, finding.evidence["unassigned"]) == ("stable", ["pump"])


@pytest.mark.parametrize(
    ("level_a", "swing", "why"), [(500, 3e-3, "solidly_bonded"), (4, 0, "steady")]
)
def test_cables_that_are_not_cross_bonded_are_set_aside(clamp, level_a, swing, why):
    survey, random = clamp(), np.random.default_rng(1)
    load = 1 + random.normal(0, swing, 300).cumsum()
    for phase in range(3):
        row = level_a * np.exp(2j * np.pi * phase / 3) * load * random.normal(1, 0.002, 300)
        survey.add(f"other {phase}", row)
    finding = survey.finding()
    assert finding.label == "stable"
    assert survey.is_right(groups(finding))
    assert finding.evidence["set_aside"] == {f"other {phase}": why for phase in range(3)}


@pytest.mark.parametrize("when", [30, 150, 280])
def test_clamps_that_were_swapped_partway_are_not_stable(clamp, when):
    survey = clamp()
    a, b = (survey.names.index(group[0]) for group in survey.circuits[:2])
    survey.phasors[[a, b], when:] = survey.phasors[[b, a], when:]
    assert survey.finding().label == "uncertain"


def test_angles_without_a_shared_reference_are_not_used(clamp):
    survey = clamp()
    survey.phasors[6:] *= np.exp(0.3j * np.arange(300))
    finding = survey.finding()
    assert finding.evidence["used"] == "rms"
    assert "reference" in finding.summary


def test_a_long_record_is_judged_on_its_latest_part(clamp):
    finding = clamp(points=20_000).finding(rate_hz=5.0)
    assert (finding.label, finding.start_s, finding.end_s) == ("stable", 2200, 4000)

"""The trend stream point by point, as a device sends it."""

import numpy as np
import pytest

from cablewatch.core.findings import Finding
from cablewatch.core.signals import Block, Channel, Stream
from cablewatch.core.site import BaySettings, Site
from cablewatch.pipeline import run_offline
from cablewatch.pipeline.analysis import Analysis


def points(survey, stream_id=0, start_s=0.0, unlocked=()):
    channels = tuple(Channel(name, "A", "current") for name in survey.names)
    stream = Stream(stream_id, "trend", 1.0, channels, start_s)
    for k, column in enumerate(survey.phasors.T[..., None]):
        yield Block(stream, k, abs(column), phasors=None if k in unlocked else column)


def live(items, site=None):
    analysis = Analysis("port", site, ["circuits"], provisional=True)
    return [report for report in run_offline(items, analysis) if isinstance(report, Finding)]


def test_the_groups_settle_and_are_then_given_once(clamp):
    survey = clamp()
    *settling, final = live(points(survey))
    assert [finding.end_s for finding in settling] == list(range(10, 180, 10))
    assert {(f.provisional, f.label, f.event_id) for f in settling} == {
        (True, "uncertain", final.event_id)
    }
    assert (final.provisional, final.label, final.end_s) == (False, "stable", 180)
    assert survey.is_right(final.evidence["groups"])


def test_a_run_that_is_stopped_early_ends_with_a_final_answer(clamp):
    final = live(points(clamp(points=45)))[-1]
    assert (final.provisional, final.label, final.end_s) == (False, "uncertain", 45)


def test_a_restart_and_unlocked_points_lose_nothing_else(clamp):
    survey, rest = clamp(), clamp()
    survey.phasors, rest.phasors = np.hsplit(survey.phasors, [100])
    findings = live([*points(survey), *points(rest, 1, 107.0, unlocked=range(3))])
    (final,) = (finding for finding in findings if not finding.provisional)
    assert (final.label, final.evidence["used"], final.end_s) == ("stable", "phasors", 190)


def test_groups_are_withdrawn_when_clamps_are_moved(clamp):
    survey = clamp()
    a, b = (survey.names.index(group[0]) for group in survey.circuits[:2])
    survey.phasors[[a, b], 200:] = survey.phasors[[b, a], 200:]
    first, second, *_ = (finding for finding in live(points(survey)) if not finding.provisional)
    assert (first.label, second.label, second.end_s) == ("stable", "uncertain", 210)
    assert "withdrawn" in second.summary


def test_channels_that_the_site_file_gives_to_feeders_are_not_watched(clamp):
    bays = BaySettings("North", ("CT1", "-CT2", "CT3")), BaySettings("South", (4, 5, -6))
    (finding,) = live(points(clamp(circuits=2)), Site(bay=bays))
    assert (finding.label, finding.window) == ("undetermined", None)


@pytest.mark.parametrize("clamped", [6, 0])
def test_a_board_may_watch_a_feeder_and_leave_sheath_inputs_unused(clamped, clamp):
    survey, random = clamp(circuits=2, points=200), np.random.default_rng(0)
    names = ["Ia", "Ib", "Ic", "In", *(f"Sheath{k}" for k in range(1, 17))]
    phasors = random.normal(0, 1e-3, (20, 400)).view(complex)
    phasors[:3] = clamp(1).phasors[:3, :200]
    phasors[4 : 4 + clamped] = survey.phasors[:clamped]
    phasors *= np.exp(2j * np.pi * random.random(200))  # the board's own oscillator
    stream = Stream(0, "trend", 1.0, tuple(Channel(name, "A", "current") for name in names))
    columns = enumerate(phasors.T[..., None])
    *settling, final = live(Block(stream, k, np.hypot(abs(z), 0.04), phasors=z) for k, z in columns)
    assert final.evidence["set_aside"] == dict.fromkeys(names[4 + clamped :], "dead")
    found = [[name.replace("Sheath", "CT") for name in group] for group in final.evidence["groups"]]
    assert survey.is_right(found) if clamped else (found, settling) == ([], [])
    assert not clamped or (final.label, final.evidence["used"]) == ("stable", "phasors")

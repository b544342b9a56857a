"""The diagnosis on records made here by the lattice diagram, and on real oscilloscopes' files."""

import json
import shutil
from pathlib import Path
from unittest.mock import Mock

import msgspec
import numpy as np
import pytest

import cablewatch
from cablewatch.core.recording import Recording, Waveform
from cablewatch.core.signals import Block, Channel, Stream
from cablewatch.core.site import BurstSettings, Site
from cablewatch.diagnoses.burst import features, judge, pulses
from cablewatch.inference.card import read_card, write_card
from cablewatch.inference.model import model_home

CHANNEL = Channel("CH1", "V")


def arc(t):
    """Three strikes 1.3 km along 3.1 km of cable, whose echoes fade and widen."""
    total = np.zeros_like(t)
    for strike_s, strength in ((0, 1.0), (27e-6, 0.7), (83e-6, 0.85)):
        for trip in range(4):
            for km, sign in ((1.3, 1), (4.9, -0.8)):
                km += 6.2 * trip
                since = np.maximum(t - strike_s - (km - 1.3) / 170e3, 0)
                rise_s = 0.1e-6 + 0.03e-6 * km
                shape = np.exp(-since / 2e-6) - np.exp(-since / rise_s)
                total += strength * sign * (-0.6) ** trip * np.exp(-km / 12) * shape
    return total


def ringing(t):
    return (t > 0) * np.exp(-np.abs(t) / 25e-6) * np.sin(2 * np.pi * 310e3 * t)


BENIGN = {
    "switching": ringing,
    "converter": lambda t: np.exp(-(t % 25e-6) / 2e-6) * np.sin(2 * np.pi * 1.4e6 * (t % 25e-6)),
    "radio": lambda t: (1 + 0.5 * np.sin(2 * np.pi * 4e3 * t)) * np.sin(2 * np.pi * 909e3 * t),
    "impulse": lambda t: np.exp(-((t / 0.15e-6) ** 2)),
}


def sampled(shape, rate_hz=10e6, duration_s=204.8e-6, onset_s=40e-6, noise=0.005):
    t = np.arange(round(duration_s * rate_hz)) / rate_hz - onset_s
    return shape(t) + np.random.default_rng(0).normal(0, noise, len(t))


def analyze(values, rate_hz=10e6, channel=CHANNEL, **options):
    recording = Recording("scope", (Waveform((channel,), rate_hz, values[None]),))
    return cablewatch.analyze(recording, only="burst", **options)


def test_an_arc_is_incipient_but_alone_is_no_alarm():
    (finding,) = analyze(sampled(arc))
    assert (finding.label, finding.alarm, finding.bay) == ("incipient", False, "CH1")
    assert finding.start_s == pytest.approx(40e-6, abs=5e-7)
    assert finding.evidence["peak"] == pytest.approx(sampled(arc, noise=0).max(), rel=0.03)
    assert finding.evidence["trained_on"] == "simulation only"
    assert json.loads(json.dumps(finding.evidence))["clipped"] is False


@pytest.mark.parametrize("kind", BENIGN)
def test_interference_is_benign(kind):
    assert [finding.label for finding in analyze(sampled(BENIGN[kind]))] == ["benign"]


def test_the_dominant_frequency_is_that_of_the_ringing():
    (finding,) = analyze(sampled(ringing, 125e6), 125e6)
    assert finding.evidence["dominant_hz"] == pytest.approx(310e3, abs=5e3)


@pytest.mark.parametrize(("gain", "offset"), [(-1, 0), (1e-9, 0), (4e4, 1e6)])
def test_gain_polarity_and_offset_change_nothing(gain, offset):
    (plain,), (changed,) = analyze(sampled(arc)), analyze(gain * sampled(arc) + offset)
    assert (changed.label, changed.confidence) == (
        plain.label,
        pytest.approx(plain.confidence, 0.01),
    )


def test_spikes_do_not_hide_an_arc():
    values = sampled(arc)
    values[np.random.default_rng(1).integers(2048, size=30)] += 3
    assert [finding.label for finding in analyze(values)] == ["incipient"]


def test_the_site_file_selects_the_papers_decomposition():
    (usual,) = analyze(sampled(arc, noise=0.1))
    (papers,) = analyze(sampled(arc, noise=0.1), site=Site(burst=BurstSettings(0.13, 126)))
    assert papers.label == usual.label
    assert papers.confidence != usual.confidence


@pytest.mark.parametrize("settings", [BurstSettings(), BurstSettings(0.13, 6)])
@pytest.mark.parametrize(
    ("shape", "label", "confidence"),
    [(arc, "incipient", 0.877), (BENIGN["impulse"], "benign", 0.852)],
)
def test_a_stored_model_that_takes_no_waves_answers_as_it_did(shape, label, confidence, settings):
    site = Site(burst=settings, models={"burst": str(Path(__file__).parent / "stored")})
    (finding,) = analyze(sampled(shape, noise=0.1), site=site)
    assert (finding.label, finding.confidence) == (label, pytest.approx(confidence, abs=0.01))


@pytest.mark.parametrize(("sure", "decomposed"), [(0.55, 0), (1.0, 1), (None, 1)])
def test_only_a_close_call_is_decomposed_if_the_card_allows_screening(
    sure, decomposed, tmp_path, monkeypatch
):
    shutil.copytree(model_home("burst", None), tmp_path, dirs_exist_ok=True)
    settings = {"noise": 0.13, "ensemble": 6} | ({judge.SCREENING: sure} if sure else {})
    write_card(msgspec.structs.replace(read_card(tmp_path), settings=settings), tmp_path)
    monkeypatch.setattr(features, "modes", spy := Mock(wraps=features.modes))
    (finding,) = analyze(sampled(arc), site=Site(models={"burst": str(tmp_path)}))
    assert (finding.label, spy.call_count) == ("incipient", decomposed)


@pytest.mark.parametrize("rate_hz", [2.5e6, 6.25e6, 10e6, 62.5e6, 1e9])
def test_pulses_are_found_in_a_long_record_at_any_rate(rate_hz):
    values = sampled(lambda t: arc(t) + 2 * ringing(t - 6e-4), rate_hz, 1.2e-3, 2.3e-4)
    findings = analyze(np.rint(values * 50) / 50, rate_hz)
    assert [finding.label for finding in findings] == ["incipient", "benign"]
    assert [f.start_s for f in findings] == pytest.approx([2.3e-4, 8.3e-4], abs=1.5e-6)


def test_arcs_in_every_half_cycle_of_a_record_raise_one_alarm():
    values = sampled(np.zeros_like, 5e6, 0.15, noise=0.01)
    for k in range(15):
        values[15_000 + 50_000 * k + 700 * (k % 3) :][:1024] += (-1) ** k * sampled(arc, 5e6)
    findings = analyze(values, 5e6)
    assert [finding.label for finding in findings] == ["incipient"] * 15
    (alarm,) = (finding for finding in findings if finding.alarm)
    assert alarm.evidence["pattern"]["reference"] == "clock"


@pytest.mark.parametrize("block", [999, 30_011, 200_000])
def test_segments_and_blocks_neither_lose_nor_repeat_a_pulse(block, monkeypatch):
    monkeypatch.setattr(pulses, "_SEGMENT", 1)
    stream, starts = Stream(0, "continuous", 25e6, (CHANNEL,)), range(2000, 190_000, 7103)
    values = sampled(np.zeros_like, 25e6, 8e-3)[None]
    for start in starts:
        values[0, start:][:5000] += sampled(arc, 25e6, 2e-4, 0, 0)
    (watcher,), windows = pulses.watchers(stream), []
    for first in range(0, 200_000, block):
        piece = values[:, first : first + block]
        windows += watcher.feed(Block(stream, first, piece), piece)
    windows += watcher.interrupt("the signal ends")
    assert [25e6 * window.start_s for window in windows] == pytest.approx(starts, abs=6)


@pytest.mark.parametrize("duration_s", [204.8e-6, 0.05])
def test_noise_is_nothing(duration_s):
    assert [f.label for f in analyze(sampled(np.zeros_like, duration_s=duration_s))] == ["none"]


@pytest.mark.parametrize(
    ("values", "rate_hz", "reason"),
    [
        (np.zeros(9000), 10e6, "flat"),
        (np.full(9000, 0.1), 33e6, "flat"),
        (sampled(arc, 100e6, 20e-6, 2e-6), 100e6, "lasts 20.0 µs"),
        (np.ones(1), 1e9, "lasts"),
        (sampled(arc, 10e6, 1e-3, 0.995e-3), 10e6, "ends just after"),
        (sampled(arc, 1e6), 1e6, "too low"),
        (sampled(lambda t: np.sign(np.sin(2 * np.pi * 20e3 * t))), 10e6, "unlike"),
        (sampled(np.sign), 10e6, "unlike"),
        (sampled(lambda t: 1e4 * t), 10e6, "unlike"),
        (sampled(lambda t: np.sin(5e10 * t**2), onset_s=0), 10e6, "unlike"),
    ],
)
def test_what_cannot_be_judged_says_why(values, rate_hz, reason):
    (finding,) = analyze(values, rate_hz)
    assert (finding.label, finding.confidence) == ("undetermined", None)
    assert reason in finding.evidence["reason"]


def test_a_burst_that_is_mostly_clipped_is_not_judged():
    channel = Channel("CH1", "V", clip_limits=(-1, 1))
    (finding,) = analyze((30 * sampled(ringing)).clip(-1, 1), channel=channel)
    assert "clipped" in finding.evidence["reason"]


def test_real_test_signals_are_never_incipient(data_dir):
    """As saved, most are too short or too slow to judge. So each is also played at 10 MS/s."""
    paths = [p for p in (data_dir / "user-files/scope_csv").glob("*/*") if ".Wfm" not in p.name]
    assert len(paths) >= 10
    for path in paths:
        recording = cablewatch.read(path)
        findings = cablewatch.analyze(recording, only="burst")
        assert {finding.label for finding in findings} == {"undetermined"}
        for row in recording.waveforms[0].values:
            assert not any(finding.alarm for finding in analyze(row))

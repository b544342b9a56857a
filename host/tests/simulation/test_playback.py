import itertools

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from cablewatch.core.errors import InputError
from cablewatch.core.recording import Recording, Waveform
from cablewatch.core.signals import Channel
from cablewatch.simulation.device import Playback
from cablewatch.simulation.sensors import FrontEnd

PHASES = np.radians([[0], [-120], [120]])


def waveform(values, rate_hz):
    return Waveform(tuple(Channel(f"CH{n}") for n in range(len(values))), rate_hz, values)


def play(values, rate_hz, chunks=30):
    """What the converter gives, in the record's units, and where the record lies in it."""
    playback = Playback.of(Recording("record", (waveform(values, rate_hz),)))
    front_end = FrontEnd(playback.feed.sensors, rate_hz)
    signal = itertools.islice(playback.feed.signal(rate_hz, 0), chunks)
    counts = front_end.convert(np.hstack(list(signal)))
    assert np.abs(counts).max() < 8191
    scales = np.array(front_end.scales)[:, None]
    start, end = round(playback.start_s * rate_hz), round(playback.end_s * rate_hz)
    assert ((counts[:, start:end] - values / scales).std(axis=1) < 1).all()
    return counts * scales, start, end


def mains(time_s, line_hz):
    radians = 2 * np.pi * line_hz * time_s + PHASES
    return 7 + 100 * np.cos(radians) + 6 * np.cos(3 * radians + 1) + 4 * np.cos(5 * radians)


@pytest.mark.parametrize(
    ("rate_hz", "line_hz"), [(4096, 50), (4096, 49.62), (1920, 60.2), (6399.75, 50.3), (20e3, 59.9)]
)
def test_a_steady_record_is_continued_as_its_closed_form(rate_hz, line_hz):
    played, start, _ = play(mains(np.arange(int(0.313 * rate_hz)) / rate_hz, line_hz), rate_hz, 7)
    assert start / rate_hz == pytest.approx(0.3, abs=1e-3)
    expected = mains((np.arange(played.shape[1]) - start) / rate_hz, line_hz)
    np.testing.assert_allclose(played, expected, atol=0.5)


@pytest.mark.parametrize(
    ("neutral_hz", "decay_s"), [(50, 0.15), (47.5, 0.2), (53, 0.4), (0, 0.12), (50, np.inf)]
)
def test_what_is_dying_away_goes_on_dying_and_what_is_not_stays(neutral_hz, decay_s):
    def closed_form(time_s):
        since_s = np.maximum(time_s - 0.08, 0)
        neutral = 80 * np.exp(-since_s / decay_s) * np.cos(2 * np.pi * neutral_hz * since_s)
        return mains(time_s, 50) + neutral * (time_s >= 0.08)

    noise = np.random.default_rng(0).normal(0, 0.1, (3, 1312))
    played, start, end = play(closed_form(np.arange(1312) / 4096) + noise, 4096)
    error = played - closed_form((np.arange(played.shape[1]) - start) / 4096)
    assert np.abs(error[:, end : end + 164]).max() < 2  # frozen, it would be up to 30
    assert np.abs(error.mean(axis=0)).max() < 4  # the neutral voltage, for 2.5 s


def test_a_frequency_that_has_moved_is_followed():
    time_s = np.arange(1312) / 4096
    played, _, end = play(mains(time_s - 0.02 * np.maximum(time_s - 0.15, 0), 50), 4096)
    assert np.abs(cycle_difference(played, 4096 / 49)[:, end : end + 4096]).max() < 0.5


def test_dead_and_constant_channels_and_a_record_of_two_cycles():
    values = np.vstack([mains(np.arange(164) / 4096, 50), np.zeros(164), np.full(164, -3.0)])
    played, _, _ = play(values, 4096)
    np.testing.assert_allclose(
        played[3:], np.broadcast_to([[0], [-3]], played[3:].shape), atol=0.01
    )
    assert np.abs(cycle_difference(played, 81.92)[:, 82:]).max() < 0.3


def cycle_difference(values, period):
    index = np.arange(values.shape[1])
    return values - CubicSpline(index, values, axis=1)(np.maximum(index - period, 0))


def test_no_measured_record_has_a_false_step_at_either_end(data_dir):
    paths = sorted((data_dir / "incipient-field" / "waveform").glob("*.txt"))
    assert len(paths) == 168
    for path in paths:
        values = np.loadtxt(path).T
        played, start, end = play(values, 4096, 10)
        change = np.abs(cycle_difference(played, 81.92))
        # Up to 0.07 Hz off 50 Hz adds 1% to this plain difference, inside the record and out.
        margin = 0.005 * np.abs(values).max(axis=1)
        opening = change[:, start + 82 : start + 164].max(axis=1)
        closing = change[:, end - 164 : end].max(axis=1)
        assert (change[:, 82 : start + 82].max(axis=1) < 2 * opening + margin).all(), path.name
        assert (change[:, end:].max(axis=1) < 2 * closing + margin).all(), path.name


def test_the_fastest_stretch_of_a_file_with_several_is_played():
    slow, fast = (waveform(mains(np.arange(600) / hz, 50), hz) for hz in (1000, 5000))
    playback = Playback.of(Recording("record", (slow, fast)))
    assert playback.feed.rate_hz == 5000
    assert "only the one at 5000 S/s" in playback.notes[0]


@pytest.mark.parametrize(
    ("values", "rate_hz", "words"),
    [
        (np.ones((1, 2048)), 1e7, "outside 400 to 250000"),
        (np.ones((1, 100)), 4096, "less than 40 ms"),
        (np.ones((300, 500)), 4096, "300 channels"),
        (np.full((1, 500), np.nan), 4096, "missing"),
    ],
)
def test_what_cannot_be_played_is_refused_with_the_reason(values, rate_hz, words):
    with pytest.raises(InputError, match=words):
        Playback.of(Recording("record", (waveform(values, rate_hz),)))

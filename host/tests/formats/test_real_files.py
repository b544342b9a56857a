"""Files as recorders and oscilloscopes wrote them."""

import json

import comtrade
import numpy as np
import pytest

from cablewatch.core.errors import InputError
from cablewatch.formats import find_recordings, read


def test_every_user_file_gives_the_expected_values(data_dir):
    folder = data_dir / "user-files"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        if "rate_hz" not in expected:
            with pytest.raises(InputError, match="--rate"):
                read(folder / name)
        recording = read(folder / name, rate_hz=None if "rate_hz" in expected else 1e3)
        first = np.hstack([stretch.values[0] for stretch in recording.stretches])
        assert (len(recording.channels), len(first)) == (expected["channels"], expected["samples"])
        extremes = [expected["first_min"], expected["first_max"]]
        assert [first.min(), first.max()] == pytest.approx(extremes, rel=1e-6), name
        # Where only timestamps give the rate, the table has their median step and we their mean.
        rate_hz = expected.get("rate_hz", 1e3)
        assert recording.stretches[0].rate_hz == pytest.approx(rate_hz, rel=1e-3), name
        if "encoding" in expected:
            told = read(folder / name, encoding=expected["encoding"])
            assert recording.channels == told.channels, name


def test_the_field_records_agree_with_the_comtrade_package(data_dir):
    paths = [p for p in find_recordings(data_dir / "incipient-field") if p.suffix == ".CFG"]
    assert len(paths) == 10
    for path in paths:
        recording = read(path)
        theirs = comtrade.load(str(path), encoding="latin-1", use_numpy_arrays=True)
        (waveform,) = recording.waveforms
        np.testing.assert_allclose(waveform.values, theirs.analog, rtol=1e-6, atol=1e-6)
        assert recording.notes == ()
        for status, states in zip(recording.status, theirs.status, strict=True):
            changes = np.flatnonzero(np.diff(states)) + 1
            assert status.initial == states[0]
            np.testing.assert_allclose(status.changes_s, changes / waveform.rate_hz)


def test_slow_segments_of_magnitudes_are_trends(data_dir):
    for name, slow_hz in (("xtz.cfg", 50), ("ymz.cfg", 200)):
        recording = read(next(data_dir.glob(f"user-files/comtrade/*/{name}")))
        assert len(recording.waveforms) == 2
        assert [trend.rate_hz for trend in recording.trends] == [slow_hz, slow_hz]


def test_spliced_segments_take_their_times_from_the_timestamps(data_dir):
    recording = read(next(data_dir.glob("user-files/comtrade/*/ascii_1991.cfg")))
    assert (len(recording.waveforms), len(recording.gaps)) == (6, 5)
    assert recording.waveforms[-1].start_s == pytest.approx(17.31, abs=1e-3)


def test_the_text_records_agree_with_numpy(data_dir):
    path = next(data_dir.glob("incipient-field/waveform/*.txt"))
    (waveform,) = read(path, rate_hz=4096).waveforms
    np.testing.assert_array_equal(waveform.values, np.loadtxt(path).T)
    path = next(data_dir.glob("generator-bench/FAULT*.csv"))
    (waveform,) = read(path).waveforms
    assert waveform.rate_hz == 960
    np.testing.assert_array_equal(
        waveform.values, np.loadtxt(path, delimiter=",", skiprows=1).T[1:]
    )

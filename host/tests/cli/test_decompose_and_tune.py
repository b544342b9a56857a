import json

import numpy as np
import pytest
from click.testing import CliRunner

import cablewatch
from cablewatch.cli.decompose import decompose
from cablewatch.cli.tune import _OBJECTIVES, tune
from cablewatch.dsp import tuning

T = np.arange(1000) / 10_000
TONES = np.sin(2 * np.pi * 1000 * T) + 2 * np.cos(2 * np.pi * 50 * T)
SMALL = ["--ensemble", 4, 8, "--population", 4, "--iterations", 5, "--seeds", 2]


@pytest.fixture
def record(tmp_path):
    table = np.column_stack([T, TONES, 0 * T])
    header = "Time (s),Ia (A),=$dead^ (A)"
    np.savetxt(tmp_path / "a.csv", table, delimiter=",", header=header, comments="")
    return tmp_path / "a.csv"


def run(command, *arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def test_two_tones_come_apart_with_their_energy_and_frequency(record):
    fast, slow, *_ = json.loads(run(decompose, record, "--method", "emd", "--json").stdout)["modes"]
    assert (fast["peak_hz"], slow["peak_hz"]) == (1000, 50)
    assert (fast["energy_share"], slow["energy_share"]) == pytest.approx((0.2, 0.8), abs=0.02)
    assert fast["entropy_bits"] < 0.5


def test_the_exports_add_up_to_the_signal_and_read_back(record, tmp_path):
    options = ["--start", 0.01, "--end", 0.06, "--ensemble", 10, "--channel", "ia"]
    for name in ("m.csv", "m.npz"):
        assert "500 samples" in run(decompose, record, *options, "--out", tmp_path / name).stdout
    (back,) = cablewatch.read(tmp_path / "m.csv").waveforms
    assert back.rate_hz == pytest.approx(10_000)
    np.testing.assert_allclose(back.values[1:].sum(axis=0), TONES[100:600], atol=1e-7)
    expected = cablewatch.dsp.ceemdan(TONES[100:600], ensemble=10)
    np.testing.assert_allclose(np.load(tmp_path / "m.npz")["modes"], expected, atol=1e-5)


def test_a_channels_name_stays_text(record, tmp_path):
    files = ["--out", tmp_path / "m.csv", "--plot", tmp_path / "m.svg"]
    assert run(decompose, record, "--channel", 2, "--modes", 1, *files).exit_code == 0
    assert ",'=$dead^" in (tmp_path / "m.csv").read_text("utf-8-sig")
    assert "=$dead^" in (tmp_path / "m.svg").read_text("utf-8")


def test_tune_reports_convergence_and_spread_and_writes_its_result(record, tmp_path):
    files = ["--out", tmp_path / "t.json", "--plot", tmp_path / "t.png"]
    assert "±" in run(tune, record.parent, *SMALL, "--searches", 2, *files).stdout
    result = json.loads((tmp_path / "t.json").read_text())
    assert [len(search["convergence"]) for search in result["searches"]] == [6, 6]
    again = tuning.over_seeds([TONES], "entropy", [(result["noise"], result["ensemble"])], [2, 3])
    assert result["by_seed"] == pytest.approx(again[0])
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")
    assert tuple(tuning.OBJECTIVES) == _OBJECTIVES


@pytest.mark.parametrize(
    ("command", "arguments", "status", "words"),
    [
        (decompose, ["--channel", "Ib"], 1, "it has Ia,"),
        (decompose, ["--start", 5], 1, "they span 0 to 0.1 s"),
        (decompose, ["--start", "nan"], 2, "before --end"),
        (decompose, ["--end", 0.0003], 1, "at least 9 samples"),
        (decompose, ["--plot", "modes.bmp"], 2, ".png"),
        (tune, ["--channel", 2], 1, "flat"),
        (tune, ["--noise", 0.3, 0.1], 2, "low end"),
        (tune, ["--out", "nowhere/t.json"], 1, "no folder"),
    ],
)
def test_mistakes_are_named(record, command, arguments, status, words):
    result = run(command, record, *arguments)
    assert (result.exit_code, result.stdout) == (status, "")
    assert words in result.stderr


def test_nothing_is_overwritten_unasked(record):
    before = record.read_bytes()
    assert "already exists" in run(decompose, record, "--out", record).stderr
    assert record.read_bytes() == before

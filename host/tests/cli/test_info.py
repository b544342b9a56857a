import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from cablewatch.cli.info import info
from cablewatch.core.signals import Block, Channel, Settings, Stream
from cablewatch.formats import CaptureWriter

HEADER = "Ia (A),Ib (A),Ic (A),Va (kV),Vb (kV),Vc (kV)"


def table(folder, header=HEADER, gains=(100, 100, 100, 9, 9, 9), missing=()):
    time_s = np.delete(np.arange(800), missing) / 4000
    waves = np.cos(2 * np.pi * (50 * time_s[:, None] - np.arange(6) / 3)) * gains
    path = folder / "feeder.csv"
    rows = np.c_[time_s, waves]
    np.savetxt(path, rows, "%.6f", ",", header=f"Time (s),{header}", comments="", encoding="utf-8")
    return path


def run(*arguments):
    return CliRunner().invoke(info, list(map(str, arguments)), catch_exceptions=False)


def facts(*arguments):
    result = run(*arguments, "--json")
    assert result.exit_code == 0, result.output
    (line,) = result.stdout.splitlines()
    return json.loads(line)


def test_json_gives_ranges_in_the_files_own_units(tmp_path):
    found = facts(table(tmp_path))
    assert (found["samples"], found["rate_hz"]) == (800, pytest.approx(4000))
    assert (found["duration_s"], found["measured_hz"]) == pytest.approx((0.2, 50))
    assert found["channels"][3] == {
        "name": "Va",
        "unit": "kV",
        "min": -9,
        "max": 9,
        "number": 4,
        "role": "voltage A",
        "bays": ["feeder"],
        "to_primary": 1000,
    }
    assert found["bays"][0]["opening_v"] == pytest.approx([9000 / np.sqrt(2)] * 3, rel=1e-4)
    assert found["diagnoses"]["incipient"] is None


def test_text_names_gaps_and_wiring_errors(tmp_path):
    text = run(table(tmp_path, gains=(100, -100, 100, 9, 9, 0), missing=range(400, 500))).stdout
    for expected in ("100 samples at 0.1 s", "Ib is reversed", "Vc reads nothing", "can run"):
        assert expected in text


def test_an_empty_channel_is_listed_without_a_range(tmp_path):
    path = table(tmp_path, gains=(100, 100, 100, np.nan, 9, 9))
    rows = [(c["name"], c["number"], c["max"] is None) for c in facts(path)["channels"]]
    assert rows[3:] == [("Va", None, True), ("Vb", 4, False), ("Vc", 5, False)]
    assert "Va kV none none" in " ".join(run(path).stdout.split())


def test_a_capture_is_shown_with_its_own_site_and_its_bursts(tmp_path):
    mains = Stream(0, "continuous", 4000, tuple(Channel(f"CH{k}", "A", scale=-0.5) for k in "123"))
    bursts = Stream(1, "burst", 1e7, (Channel("HFCT", "A"),))
    site = {"bay": [{"name": "Mill", "currents": [1, 2, 3], "ct_ratio": 80}]}
    with CaptureWriter(tmp_path / "run.mcap", Settings("test", site)) as writer:
        writer.write(Block(mains, 0, np.arange(900, dtype=np.int16).reshape(3, 300)))
        writer.write(Block(bursts, 5000, np.ones((1, 2048), np.int16), trigger_index=5100))
    found = facts(tmp_path / "run.mcap")
    first = found["channels"][0]
    assert (found["samples"], first["min"], first["max"]) == (300, -149.5, 0)
    assert (first["bays"], first["to_primary"]) == (["Mill"], 80)
    assert [stretch["kind"] for stretch in found["stretches"]] == ["continuous", "burst"]


def test_it_says_why_a_diagnosis_cannot_run(tmp_path):
    path = table(tmp_path, "p,q,r,s,x,y")
    assert "None found" in run(path).stdout
    assert "currents" in facts(path)["diagnoses"]["incipient"]
    assert facts(path, "--channels", "Ia,Ib,Ic,Va,Vb,Vc")["diagnoses"]["incipient"] is None


def test_names_cannot_steer_the_terminal(tmp_path):
    names = ",".join(f"[red]\x1b]0;x\x07 I{phase}" for phase in "abcabc")
    text = run(table(tmp_path), "--channels", names).stdout
    assert "[red]\\x1b]0;x\\x07 Ia" in text
    assert text.replace("\n", "").isprintable()


def test_an_output_that_lacks_the_letters_gets_escapes(tmp_path):
    result = CliRunner(charset="cp1252").invoke(info, [str(table(tmp_path, "Ia,Iв,Ic,x,y,z"))])
    assert "Ia, I\\u0432, Ic" in result.stdout


@pytest.mark.parametrize("header", [HEADER, "Ia,Ib,Ic,Ia,Ib,Ic", "Iа,x,Iс,U21,U32,y"])
def test_the_written_site_repeats_the_mapping(tmp_path, header):
    path, site = table(tmp_path, header), tmp_path / "site.toml"
    before = facts(path, "--write-site", site)
    assert before["bays"]
    assert facts(path, "--site", site) == before


def test_writing_keeps_the_given_site_and_never_overwrites(tmp_path):
    old, new = tmp_path / "old.toml", tmp_path / "new.toml"
    old.write_text('earthing = "coil"\n[[bay]]\nname = "Mill"\nct_ratio = "400/5"')
    path = table(tmp_path)
    assert facts(path, "--site", old, "--write-site", new)["channels"][0]["to_primary"] == 80
    written = new.read_text()
    assert '\nearthing = "coil"' in written
    assert 'name = "Mill"\ncurrents = ["Ia", "Ib", "Ic"]' in written
    result = run(path, "--write-site", new)
    assert (result.exit_code, result.stdout, new.read_text()) == (1, "", written)


def test_bad_input_gets_one_line(tmp_path):
    site = tmp_path / "site.toml"
    site.write_text('[[bay]]\nname = "Mill"\ncurrents = ["CH1", "CH2", "CH3"]')
    for arguments in ([tmp_path / "missing.csv"], [tmp_path], [table(tmp_path), "--site", site]):
        result = run(*arguments)
        assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)


def test_it_starts_without_the_heavy_libraries(tmp_path):
    code = (
        "import sys; from cablewatch.cli.info import info;"
        "info(sys.argv[1:], standalone_mode=False);"
        "sys.exit(any(name in sys.modules for name in ('numba', 'scipy', 'ai_edge_litert')))"
    )
    subprocess.run([sys.executable, "-c", code, table(tmp_path)], check=True, capture_output=True)


def test_users_files_give_the_expected_figures_and_a_site_that_repeats_them(data_dir, tmp_path):
    folder = data_dir / "user-files"
    files = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    for number, (name, expected) in enumerate(files.items()):
        arguments = [folder / name, *([] if "rate_hz" in expected else ["--rate", 1000])]
        site = tmp_path / f"{number}.toml"
        found = facts(*arguments, "--write-site", site)
        first = found["channels"][0]
        assert found["samples"] == expected["samples"], name
        assert len(found["channels"]) == expected["channels"], name
        assert found["rate_hz"] == pytest.approx(expected.get("rate_hz", 1000), rel=5e-3), name
        extremes = expected["first_min"], expected["first_max"]
        assert (first["min"], first["max"]) == pytest.approx(extremes, rel=1e-5), name
        assert facts(*arguments, "--site", site)["channels"] == found["channels"], name

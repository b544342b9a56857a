import json
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from cablewatch.cli.doctor import doctor
from cablewatch.device import checkup
from cablewatch.simulation.device.links import SimulatedLink

SITE = '[[source]]\nport = "auto"\npatience_s = 20\n{}\n[[bay]]\nname = "Mill"\nct_ratio = 100\n'


@pytest.fixture
def examine(computer, feeder, tmp_path):
    def run(change=lambda volts: volts, source="", site=SITE):
        (tmp_path / "site.toml").write_text(site.format(source))
        (tmp_path / "60-cablewatch.rules").touch()
        with feeder(change) as port:
            computer.ports.clear()
            computer.plug(port)
            arguments = ["--site", str(tmp_path / "site.toml"), "--duration", "0.4", "--json"]
            result = CliRunner().invoke(doctor, arguments, catch_exceptions=False)
        checks = [json.loads(line) for line in result.stdout.splitlines()]
        assert result.exit_code == any(check["status"] == "problem" for check in checks)
        run.said = " ".join(check["text"] for check in checks)
        return {c["check"]: (c["status"], c["text"]) for c in checks if c["status"] != "ok"}

    return run


def scaled(*factors):
    return lambda volts: volts * np.array(factors)[:, None]


def test_a_sound_installation_passes_with_its_figures(examine):
    assert examine() == {}
    for words in ("48 kB/s", "At 50.00 Hz", "Ia 1 V", "Vc 4 V", "the currents lag by 20°"):
        assert words in examine.said


@pytest.mark.parametrize(
    ("change", "check", "status", "words"),
    [
        (scaled(1, -1, 1, 1, 1, 1), "wiring", "problem", "Ib is reversed"),
        (lambda volts: volts[[0, 2, 1, 3, 4, 5]], "wiring", "problem", "Ib and Ic are swapped"),
        (scaled(1, 1, 0, 1, 1, 1), "wiring", "problem", "Ic reads nothing"),
        (scaled(-1, -1, -1, 1, 1, 1), "wiring", "warning", "all three CTs are reversed"),
        (lambda volts: volts[[1, 2, 0, 3, 4, 5]], "wiring", "warning", "on the wrong phases"),
        (scaled(0, 0, 0, 1, 1, 1), "wiring", "warning", "cannot be checked"),
        (scaled(1, 1, 1, 1.8, 1.8, 1.8), "levels", "problem", "limit: Va, Vb, Vc"),
    ],
)
def test_each_fault_is_named_alone(examine, change, check, status, words):
    found = examine(change)
    assert list(found) == [check]
    assert found[check][0] == status
    assert words in found[check][1]


def test_noise_is_told_from_harmonics(examine):
    def distort(volts):
        white = np.random.default_rng(0).normal(0, 0.1, volts.shape[1])
        return volts + 0.005 * volts**3 + np.eye(6)[:, 2:3] * white

    ((status, text),) = examine(distort).values()
    assert (status, text[:12]) == ("warning", "High on Ic: ")
    assert float(text.split()[5]) == pytest.approx(0.1 * 819.2, rel=0.15)


def test_the_offset_that_it_suggests_cures_the_offset(examine):
    def shift(volts):
        return volts + 0.2 * np.eye(6, 1)

    source = 'channel = [{{ name = "Ia", burden_ohm = 2, gain = -1, offset_v = {} }}]'.format
    text = examine(shift, source(-0.1))["offsets"][1]
    suggested = float(text.partition("Ia (offset_v = ")[2].partition(")")[0])
    assert suggested == pytest.approx(0.2, abs=0.001)
    assert "offsets" not in examine(shift, source(suggested))


def test_currents_without_a_scale_and_old_firmware_are_pointed_out(examine, monkeypatch):
    monkeypatch.setattr(checkup, "__version__", "9.9")
    found = examine(site=SITE.partition("[[bay]]")[0])
    assert "amperes of Ia, Ib, Ic" in found["units"][1]
    assert "run `cablewatch flash`" in found["versions"][1]


def test_a_dead_circuit_does_not_pass(examine):
    assert "is the circuit live" in examine(scaled(*[0] * 6))["levels"][1]


def test_a_link_that_loses_frames_is_a_problem(examine, monkeypatch):
    write, sent = SimulatedLink.write, []

    def lose_some(link, data, start, count):
        sent.append(count)
        return count if count == 960 and sent.count(960) == 3 else write(link, data, start, count)

    monkeypatch.setattr(SimulatedLink, "write", lose_some)
    status, text = examine()["link"]
    assert (status, "lost on the link" in text) == ("problem", True)


def test_no_device_is_one_plain_line():
    result = CliRunner().invoke(doctor, [])
    assert result.exit_code == 1
    assert result.output.startswith("problem  port      No cablewatch device was found.")


@pytest.mark.skipif(sys.platform != "linux", reason="udev is Linux's")
def test_the_udev_rule_is_asked_for_and_can_be_printed(computer, feeder):
    with feeder() as port:
        computer.plug(port)
        assert "--udev-rule" in CliRunner().invoke(doctor, ["--duration", "0.2"]).output
    assert 'ENV{ID_MM_DEVICE_IGNORE}="1"' in CliRunner().invoke(doctor, ["--udev-rule"]).output

"""Distances from one end and from two, and `cablewatch locate`."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from cablewatch.cli.locate import locate as command
from cablewatch.core.site import Line
from cablewatch.diagnoses.short_circuit.ends import locate
from cablewatch.power.distance import LineEnd, from_two_ends
from cablewatch.power.sequences import balanced


@pytest.mark.parametrize("kind", ["BG", "CA", "ABG", "ABC"])
@pytest.mark.parametrize("at", [0.05, 0.9])
def test_one_end_of_a_radial_feeder(feeder, kind, at):
    system = feeder.but(at=at, ohms=1.0)
    (found,) = system.diagnose(
        system.waves((0.1, kind), (0.145, system.tripped())), site=system.site
    )
    assert found.evidence["distance_km"] == pytest.approx(10 * at, abs=0.2)
    assert "km along the line" in found.summary


def test_no_distance_from_a_clipped_current_or_half_a_cycle(feeder):
    values = feeder.waves((0.1, "AG"), (0.2, feeder.tripped()))
    values[:3] = values[:3].clip(-3000, 3000)
    for record, why in ((values, "clipped"), (feeder.waves((0.1, "AG"), (0.112, None)), "cycle")):
        (found,) = feeder.diagnose(record, site=feeder.site)
        assert (found.label, found.evidence["distance_km"]) == ("AG", None)
        assert why in found.evidence["no_distance"]


def both_ends(system, kind):
    """The far recorder has another rate, and its clock is off by a time and an angle."""
    far = system.but(rate_hz=1200.0)
    near_values = system.waves((0.1, kind), (0.16, system.tripped()))
    return near_values, far.waves((0.237, kind), (0.29, None), end=1, angle=2.0), far


@pytest.mark.parametrize("kind", ["AG", "BC", "CAG", "ABC"])
@pytest.mark.parametrize("at", [0.03, 0.6, 0.95])
def test_two_ends_do_not_feel_the_faults_resistance(tie, kind, at):
    system = tie.but(at=at, ohms=20.0)
    near_values, far_values, far = both_ends(system, kind)
    (place,) = locate(system.diagnose(near_values), far.diagnose(far_values), system.line)
    assert place.km == pytest.approx(80 * at, abs=0.4)


def test_a_long_lines_capacitance():
    """400 km as 400 pi sections, worked outwards from a fault 100 km along."""
    z, y = 0.015 + 0.32j, 3.6e-6j

    def end(km, current, clock):
        voltage = -150e3 + 0j
        for _ in range(km):
            current += y / 2 * voltage
            voltage += z * current
            current += y / 2 * voltage
        return LineEnd(
            np.r_[balanced(1).conj() * current, balanced(1).conj() * voltage] * clock, None
        )

    line = Line(400.0, (z.real, z.imag), (1.0, 1.0))
    meeting = from_two_ends(end(100, -3000j, 1), end(300, -1100j, 1j), line, 50.0)
    assert meeting.km == pytest.approx(100, abs=0.5)


def test_a_fault_beyond_the_far_end_is_not_placed(tie):
    near_values = tie.waves((0.1, "AG"), (0.16, None))
    through = near_values * np.repeat([-1, 1], 3)[:, None]
    (place,) = locate(tie.diagnose(near_values), tie.diagnose(through), tie.line)
    assert place.km is None
    assert "not on the line" in place.reason


@pytest.fixture
def files(tie, tmp_path):
    near_values, far_values, far = both_ends(tie, "BG")
    for name, values, system in (
        ("near", near_values, tie),
        ("far", far_values, far),
        ("quiet", tie.waves(), tie),
    ):
        table = np.c_[np.arange(values.shape[1]) / system.rate_hz, values.T]
        np.savetxt(
            tmp_path / f"{name}.csv",
            table,
            delimiter=",",
            header="time,Ia,Ib,Ic,Va,Vb,Vc",
            comments="",
        )
    (tmp_path / "site.toml").write_text(
        '[[bay]]\nname = "feeder"\n'
        "line = { length_km = 80, z1_ohm_per_km = [0.04, 0.2], z0_ohm_per_km = [0.2, 0.7] }\n"
    )
    return lambda text: CliRunner().invoke(
        command,
        [str(tmp_path / word) if word.endswith(("csv", "toml")) else word for word in text.split()],
    )


@pytest.mark.parametrize("line", ["--length-km 80 --z1 0.04,0.2", "--site site.toml"])
def test_the_command(files, line):
    place = json.loads(files(f"near.csv far.csv {line} --json").stdout)
    assert (place["label"], place["distance_km"]) == ("BG", pytest.approx(32, abs=0.3))
    assert place["distance_km"] + place["far_distance_km"] == pytest.approx(80)
    assert "km from" in files(f"near.csv far.csv {line}").stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("near.csv far.csv", 2, "--length-km and --z1"),
        ("near.csv far.csv --length-km 80", 2, "both"),
        ("near.csv far.csv --length-km 80 --z1 0.2", 2, "resistance and reactance"),
        ("near.csv quiet.csv --site site.toml", 1, "no short circuit was found"),
        ("near.csv far.csv --site site.toml --far-bay west", 1, "from 'feeder'"),
        ("near.csv far.csv --length-km 80 --z1 0.004,0.02", 1, "check the line's data"),
    ],
)
def test_the_command_names_what_is_wrong(files, arguments, status, message):
    result = files(arguments)
    assert result.exit_code == status
    assert message in result.output

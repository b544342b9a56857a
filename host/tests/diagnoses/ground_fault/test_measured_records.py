"""Measured records. None names a faulted feeder, so these check what the records do settle."""

import csv
from collections import Counter

import pytest

import cablewatch

LAYOUT = {"rate_hz": 4096, "channels": ["Ia", "Ib", "Ic", "In", "Va", "Vb", "Vc"]}
FAULTS = ("feeder", "bus")


def findings(path, **options):
    return cablewatch.analyze(path, only="ground_fault", **options)


def test_a_tree_on_the_line_is_one_ground_fault_in_each_record(data_dir):
    paths = sorted((data_dir / "incipient-field" / "tree-contact").glob("*.CFG"))
    found = {path.name[3:5]: findings(path) for path in paths}
    assert [len(each) for each in found.values()] == [1] * 9
    assert all(each[0].label in FAULTS for each in found.values())
    # In these, the relays' two methods both place the fault in front.
    assert [found[key][0].evidence["direction"] for key in ("07", "58")] == ["forward"] * 2
    # These hold only the neutral ringing down after an arc, which says nothing of where it was.
    assert not any(found[key][0].evidence["located"] for key in ("03", "60", "62", "64"))


def test_a_motor_start_is_none(data_dir):
    (path,) = (data_dir / "incipient-field" / "motor-start").glob("*.CFG")
    assert [(f.label, f.summary) for f in findings(path)] == [("none", "No ground fault.")]


def test_lasting_earth_faults_are_noticed_once(data_dir):
    folder = data_dir / "incipient-field"
    with (folder / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["label"] == "permanent"]
    found = [findings(folder / row["file"], **LAYOUT) for row in rows]
    assert {len(each) for each in found} == {1}
    labels = Counter(each[0].label for each in found)
    assert labels["feeder"] + labels["bus"] >= 0.85 * len(rows)
    assert labels["none"] <= 5


@pytest.mark.parametrize(
    "name",
    [
        "Esticonv+Wisp.Comtrade/2.cfg",
        "drewsilcock+comtrade/real_1999_bin.cfg",
        "gabrieldelaparra+ComtradeHandler/Comtrade1.cfg",
        "ijlyttle+ieeecomtrade/keating_1999.CFG",
        "tshort+COMTRADE.jl/1991-ascii-sel.cfg",
        "yonwoo9+go-comtrade/test1.cfg",
        "zhangsonggui+comtradeOfPython/xtz.cfg",
    ],
)
def test_switching_and_short_circuits_on_solid_networks_are_none(data_dir, name):
    assert [f.label for f in findings(data_dir / "user-files" / "comtrade" / name)] == ["none"]

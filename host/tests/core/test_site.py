import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cablewatch.core.errors import InputError, OutputError
from cablewatch.core.site import (
    BaySettings,
    Line,
    Site,
    Source,
    load_site,
    ratio_value,
    site_from_dict,
    site_to_dict,
)
from cablewatch.core.site_writer import write_site

TEXT = """\
version = 1
line_hz = 50
earthing = "coil"

[[source]]
port = "/dev/ttyUSB0"

[[bay]]
name = "Mill Road"
currents = ["CH1", "CH2", "CH3"]
voltages = ["CH5", "CH6", "CH7"]
ct_ratio = "400/5"
line = { length_km = 4.2, z1_ohm_per_km = [0.12, 0.10], z0_ohm_per_km = [0.9, 0.35] }
"""
BAY = BaySettings(
    "Mill Road",
    ("CH1", "CH2", "CH3"),
    ("CH5", "CH6", "CH7"),
    ct_ratio="400/5",
    line=Line(4.2, (0.12, 0.1), (0.9, 0.35)),
)
SITE = Site(line_hz=50, earthing="coil", source=(Source("/dev/ttyUSB0"),), bay=(BAY,))


def loaded(folder, text, encoding="utf-8"):
    path = folder / "site.toml"
    path.write_bytes(text.encode(encoding))
    return load_site(path)


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("coil", "Coil"),
        TEXT.replace("= 50", "= 50.0"),
        TEXT.replace("= 50", '= "50"'),
        TEXT.replace("version = 1", ""),
    ],
)
def test_a_file_as_people_save_it(tmp_path, text):
    assert loaded(tmp_path, text) == SITE


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 2\nnovelty = 1", "version 2 is newer than 1: upgrade"),
        ("ct_ratio", "CT_ration", "bay 1: unknown key 'CT_ration': did you mean ct_ratio?"),
        ("line_hz", "colour", "unknown key 'colour': the keys are version, line_hz"),
        ("length_km", "length", "bay 1, line: unknown key 'length': did you mean length_km?"),
        ("ct_ratio", "earthing", "earthing belongs at the top of the file"),
        ("400/5", "400/0", "bay 1: '400/0' is not a ratio"),
        (', "CH3"', "", "bay 1: currents takes phases A, B and C"),
        ('"CH7"', '""', "bay 1: voltages takes phases A, B and C"),
        ("coil", "petersen", "earthing: must be one of solid, resistor, isolated, coil"),
        ("= 50", "= 55", "line_hz: must be 50 or 60"),
        ("4.2", "-4.2", "bay 1, line, length_km: expected"),
        ("4.2", "inf", "bay 1, line, length_km: expected"),
        ("0.12, 0.10", "0, 0", "z1_ohm_per_km cannot be zero"),
        ('name = "Mill Road"', "", "bay 1: needs `name`"),
        ("[[bay]]", "[bay]", "bay: begin each one with [[bay]]"),
        ("[[bay]]", '[[bay]]\nname = "Mill Road"\n[[bay]]', "2 bays are named 'Mill Road'"),
        ('"400/5"', "400/5", "not valid TOML"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(tmp_path, old, new, message):
    with pytest.raises(InputError) as caught:
        loaded(tmp_path, TEXT.replace(old, new))
    assert message in str(caught.value)
    assert str(caught.value).startswith(str(tmp_path))
    assert "\n" not in str(caught.value)


def test_files_that_cannot_be_read(tmp_path):
    with pytest.raises(InputError, match="UTF-8"):
        loaded(tmp_path, TEXT, "utf-16")
    with pytest.raises(InputError, match=r"missing\.toml"):
        load_site(tmp_path / "missing.toml")


@pytest.mark.parametrize(
    "ratio", ["400/5", "400:5", " 400 / 5 A", "80", 80, 80.0, "8.8 kV/110 V", "2A/25mA"]
)
def test_ratios(ratio):
    assert ratio_value(ratio) == pytest.approx(80)


@pytest.mark.parametrize("ratio", ["", "1,000/5", "400/5/5", "-80", 0, float("nan"), "400/", "x"])
def test_what_is_not_a_ratio(ratio):
    with pytest.raises(InputError, match="not a ratio"):
        ratio_value(ratio)


def test_model_folders_are_relative_to_the_file(tmp_path):
    site = loaded(tmp_path, f"[models]\nburst = 'mine'\nincipient = '{tmp_path.parent}'")
    assert site.models == {"burst": str(tmp_path / "mine"), "incipient": str(tmp_path.parent)}


def test_the_stored_form_survives_json():
    assert site_from_dict(json.loads(json.dumps(site_to_dict(SITE)))) == SITE


def test_a_written_file_loads_back_and_is_never_replaced(tmp_path):
    write_site(SITE, tmp_path / "site.toml")
    with pytest.raises(OutputError, match="exists"):
        write_site(Site(), tmp_path / "site.toml")
    assert load_site(tmp_path / "site.toml") == SITE


@given(st.text(min_size=1) | st.sampled_from(['"\n[[source]]', "\x7f\x1b[2J", "1", "null", "\\"]))
def test_any_name_stays_text(tmp_path_factory, name):
    path = tmp_path_factory.mktemp("names") / "site.toml"
    bay = BaySettings(name, (name, "", -3), residual_current=name)
    site = Site(bay=(bay,), models={name: str(path.parent)})
    write_site(site, path)
    assert load_site(path) == site

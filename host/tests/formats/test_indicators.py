import io
import re
from datetime import UTC, datetime

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_array_equal

from cablewatch.cli.info_facts import describe
from cablewatch.cli.info_text import render
from cablewatch.core.errors import InputError, OutputError
from cablewatch.formats import read
from cablewatch.formats.convert import Wishes, convert
from cablewatch.formats.parts import Options
from cablewatch.formats.table.indicators import write_table

NAN = np.nan
CLEAN = """\
Oil temperature (°C),H2 (ppm),Cooling,Load (A)
61.5,12,fans,410.5
58.25,,none,395
70.5,1500,fans,
-3.5,8,,120.25
"""
VALUES = [[61.5, 58.25, 70.5, -3.5], [12, NAN, 1500, 8], [0, 1, 0, NAN], [410.5, 395, NAN, 120.25]]
HEADER, BODY = CLEAN.split("\n", 1)
SAVED = {
    "clean": CLEAN,
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "one column of decimal commas": re.sub(r"\.(?=\d+\n)", ",", CLEAN.replace(",", ";")),
    "tabs and CRLF": CLEAN.replace(",", "\t").replace("\n", "\r\n"),
    "title, empty rows and a note": f"Mill Road\n\n{HEADER}\n,,,\n{BODY}\nExported by the lab\n",
    "row of units": "Oil temperature,H2,Cooling,Load\n°C,ppm,,A\n" + BODY,
    "marks for no value": CLEAN.replace(",,none", ",n/a,none").replace("8,,", "8,-,"),
    "repeated header": CLEAN.replace("70.5", HEADER + "\n70.5"),
    "quotes and thousands": CLEAN.replace("1500", '"1,500"').replace("fans", '"fans"'),
    "totals": CLEAN + "Total,1520,,925.75\n",
    "traces": CLEAN.replace(",8,", ",<16,"),
}
RANDOM = np.random.default_rng(0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "x.csv"


@pytest.fixture
def load(path):
    def load(text, **options):
        path.write_bytes(text.encode())
        return read(path, **options)

    return load


def csv_of(names, columns, step_s=None):
    if step_s:
        names, columns = ["time", *names], [step_s * np.arange(len(columns[0])), *columns]
    rows = (",".join(f"{value:.8g}" for value in row) for row in zip(*columns, strict=True))
    return "\n".join([",".join(names), *rows]) + "\n"


def assert_is_the_clean_table(table):
    assert [(c.name, c.unit, c.categories) for c in table.channels] == [
        ("Oil temperature", "°C", ()),
        ("H2", "ppm", ()),
        ("Cooling", "", ("fans", "none")),
        ("Load", "A", ()),
    ]
    assert_array_equal(table.values, VALUES)


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(load, form):
    recording = load(SAVED[form])
    assert_is_the_clean_table(recording.table)
    assert np.isnan(recording.table.times_s).all()
    assert not recording.stretches + list(recording.notes)


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(HEADER.split(","))
    for oil, h2, cooling, amps in zip(*VALUES, strict=True):
        cells = [oil, h2, {0: "fans", 1: "none"}.get(cooling), amps]
        book.active.append([None if cell != cell else cell for cell in cells])
    book.save(tmp_path / "x.xlsx")
    assert_is_the_clean_table(read(tmp_path / "x.xlsx").table)


def test_numbers_and_quotes_in_remarks_do_not_shift_the_columns(tmp_path, load):
    header = ["Oil temperature (°C)", "Remark", "H2 (ppm)", "State"]
    rows = [[60 + k, f"see page {k}", 10 * k, ("OK", "Tap changer")[k % 2]] for k in range(12)]
    tabbed = load("\n".join("\t".join(map(str, row)) for row in [header, *rows])).table
    rows[3][1] = '"hot spot'
    book = openpyxl.Workbook()
    for row in [header, *rows]:
        book.active.append(row)
    book.save(tmp_path / "x.xlsx")
    for table in (tabbed, read(tmp_path / "x.xlsx").table):
        assert [c.name for c in table.channels] == ["Oil temperature", "Remark", "H2", "State"]
        assert table.channels[3].categories == ("OK", "Tap changer")
        assert_array_equal(table.values[[0, 2]], [range(60, 72), range(0, 120, 10)])


def test_one_row_and_a_table_of_nothing_but_words(load):
    assert load("\n".join(CLEAN.splitlines()[:2])).table.values.T.tolist() == [[61.5, 12, 0, 410.5]]
    table = load("noise,smell,state\nhum,none,ok\nbuzz,ozone,bad\nhum,ozone,ok\n").table
    assert table.values.tolist() == [[0, 1, 0], [0, 1, 1], [0, 1, 0]]


def test_no_first_row_is_lost_to_the_header(load):
    broken = load(CLEAN.replace("12,fans", '12,"two\nlines"')).table
    assert broken.channels[2].categories == ("two lines", "none", "fans")
    sparse = load(f"{HEADER}\n,,fans,\n{BODY * 3}").table
    assert_array_equal(sparse.values[:, 0], [NAN, NAN, 0, NAN])


def test_dates_may_be_uneven_out_of_order_or_absent(load):
    dates = ["sampled", "2024-03-25 06:00", "2024-01-02 00:00", "", "2024-03-25 06:00"]
    lines = zip(dates, CLEAN.splitlines(), strict=True)
    recording = load("".join(f"{date},{line}\n" for date, line in lines))
    assert_is_the_clean_table(recording.table)
    assert recording.start_unix_s == datetime(2024, 1, 2, tzinfo=UTC).timestamp()
    assert_array_equal(recording.table.times_s / 3600, [83 * 24 + 6, 0, NAN, 83 * 24 + 6])


def test_an_age_or_a_temperature_called_t_is_no_clock(load):
    table = load("Age (h),T,H2 (ppm)\n900,61,3\n20,58,9\n7000,66,4\n310,52,50\n").table
    assert [channel.name for channel in table.channels] == ["Age", "T", "H2"]


def test_bad_cells_and_shifted_rows_are_missing_and_named(load):
    recording = load(CLEAN + "broken,5,fans,100\n60,5,fans,1,5\n" + BODY)
    assert_array_equal(recording.table.values[:, 4:6].T, [[NAN, 5, 0, 100], [NAN] * 4])
    assert sorted(note[:22] for note in recording.notes) == [
        "Oil temperature holds ",
        "Row 6 has more cells t",
    ]


@pytest.mark.parametrize("step_s", [None, 1, 600, 86400])
def test_a_wide_table_of_indicators_is_no_waveform(load, step_s):
    sizes = [25, 60, 0.004, 50, 10, 400, 0.01, 900, 1.6, 45000, 12, 3000] * 2
    columns = [size * RANDOM.uniform(0.8, 1.2, 60) for size in sizes]
    names = [f"X{n} ({unit})" for n, unit in enumerate(["°C", "pC", "A"] * 8, 1)]
    recording = load(csv_of(names, columns, step_s))
    assert recording.table.values.shape == (24, 60)
    assert not recording.stretches


@pytest.mark.parametrize("names", [["Ia", "Ib", "Ic"], ["red", "yellow", "blue"]])
def test_a_waveform_is_no_table_even_without_times(load, names):
    waves = 100 * np.sin(np.arange(200) / 5 + np.arange(3)[:, None] * 2.1)
    with pytest.raises(InputError, match="--rate"):
        load(csv_of(names, waves))
    assert load(csv_of(names, waves), rate_hz=1000).table is None
    assert load(csv_of(names, waves, step_s=1)).table is None


def test_a_log_of_sheath_currents_stays_a_trend(load):
    names = [f"{name}{suffix}" for name in ("north", "south", "east") for suffix in ("", "_deg")]
    columns = [RANDOM.uniform(*((-180, 180) if "deg" in n else (2, 9)), 50) for n in names]
    recording = load(csv_of(names, columns, step_s=1))
    assert recording.table is None
    assert len(recording.trends[0].channels) == 6


def test_it_comes_back_whole_from_a_capture_and_from_csv(load, path):
    dates = ["time", *(f"2024-03-{day} 06:00" for day in (25, 27, 26, 30))]
    lines = zip(dates, CLEAN.splitlines(), strict=True)
    original = load("".join(f"{date},{line}\n" for date, line in lines))
    capture, again = path.with_suffix(".mcap"), path.with_name("again.csv")
    for source, target in ((path, capture), (capture, again)):
        convert(source, target, Options(), Wishes())
        recording = read(target)
        assert_is_the_clean_table(recording.table)
        assert_array_equal(recording.table.times_s, original.table.times_s)
        assert recording.start_unix_s == original.start_unix_s
    with pytest.raises(OutputError, match="COMTRADE cannot hold"):
        convert(path, path.with_suffix(".cfg"), Options(), Wishes())


def test_words_are_not_written_as_formulas(load):
    table = load(CLEAN.replace("fans", "=1+1")).table
    write_table(table, file := io.BytesIO())
    assert b",'=1+1," in file.getvalue()
    assert load(file.getvalue().decode()).table.channels == table.channels


def test_info(load, path):
    load(CLEAN)
    facts, _ = describe(str(path), None, {})
    assert (facts["samples"], facts["rate_hz"], facts["timed_rows"]) == (4, None, 0)
    assert [(c["min"], c["max"], c["missing"]) for c in facts["channels"]] == [
        (-3.5, 70.5, 0),
        (8, 1500, 1),
        (None, None, 1),
        (120.25, 410.5, 1),
    ]
    assert "fans, none" in render(facts)

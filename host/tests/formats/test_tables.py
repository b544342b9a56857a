import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cablewatch.core.errors import InputError
from cablewatch.formats import read

TIMES_S = np.arange(200) / 1000
VALUES = np.round([1500 * np.sin(314 * TIMES_S + 1), 20 * np.cos(314 * TIMES_S)], 2)
START = datetime(2024, 3, 25, 23, 59, 59, 900_000)


def body(form, **more):
    """Lines made from a format with the fields n, t, ms, clock, a and b."""
    return "".join(
        form.format(n=n, t=t, ms=1e3 * t, clock=START + timedelta(seconds=t), a=a, b=b, **more)
        + "\n"
        for n, (t, a, b) in enumerate(zip(TIMES_S, *VALUES, strict=True))
    )


PLAIN = body("{t},{a},{b}")


@pytest.fixture
def load(tmp_path):
    def load(text, saved_as="utf-8", **options):
        (tmp_path / "x.csv").write_bytes(text.encode(saved_as))
        return read(tmp_path / "x.csv", **options)

    return load


def with_lines(change):
    lines = PLAIN.splitlines()
    change(lines)
    return "time,Ia,Va\n" + "\n".join(lines) + "\n"


SAVED = {
    "decimal commas": "Zeit;Ia;Va\n" + PLAIN.replace(",", ";").replace(".", ","),
    "quoted commas": "t,Ia,Va\n" + body('"{t}","{a}","{b}"').replace(".", ","),
    "thousands": "t,Ia,Va\n" + body('{t},"{a:,}",{b}'),
    "continental": "t;Ia;Va\n" + body("{t};{a:,};{b}").translate(str.maketrans(",.", ".,")),
    "spaces": "# time   Ia  Va\n" + body("  {t:8} {a:10} {b:9}"),
    "comment header": "# time,Ia,Va\n" + PLAIN,
    "tabs": "time\tIa\tVa\n" + body("{t}\t\t\t{a}\t\t\t{b}\t\t\t"),
    "bars": "| time | Ia | Va |\n|---|---|---|\n" + body("| {t} | {a} | {b} |"),
    "titles": "sep=,\nFeeder 7, Mill Road,\nSerial,1234,\n,,\ntime,Ia,Va\n\n" + PLAIN,
    "empty rows": "time,Ia,Va\n" + PLAIN.replace("\n", "\n,,\n\n"),
    "carriage returns": ("time,Ia,Va\n" + PLAIN).replace("\n", "\r") + "\x1a",
    "minus signs": "time,Ia,Va\n" + PLAIN.replace("-", "−"),
    "brackets": "time,Ia,Va\n" + re.sub(r"-([\d.]+)", r"(\1)", PLAIN),
    "trailing minus": "time,Ia,Va\n" + re.sub(r"-([\d.]+)", r"\1-", PLAIN),
    "full-width digits": "time,Ia,Va\n" + PLAIN.replace("7", "７"),
    "units in cells": "time,Ia,Va\n" + body("{ms:.0f} ms,{a} A,{b}kV"),
    "a column named Unit": "Unit,time,Ia,Va\n" + body("G,{t},{a},{b}"),
    "code fence": "```\ntime,Ia,Va\n" + PLAIN + "```\n",
    "milliseconds": "time_ms,Ia,Va\n" + body("{ms:.0f},{a},{b}"),
    "time last": "Ia,Va,Time [s]\n" + body("{a},{b},{t}"),
    "pandas index": ",time,Ia,Va\n" + body("{n},{t},{a},{b}"),
    "text column": "time,Ia,state,Va,spare\n" + body("{t},{a},closed,{b},"),
    "footer": "time,Ia,Va\n" + PLAIN + "\nEnd of export\n",
    "repeated header": with_lines(lambda lines: lines.insert(90, "time,Ia,Va")),
    "iso": "timestamp,Ia,Va\n" + body("{clock:%Y-%m-%dT%H:%M:%S.%f}Z,{a},{b}"),
    "date and time": "Date;Time;Ia;Va\n" + body("{clock:%d.%m.%Y;%H:%M:%S,%f};{a};{b}"),
    "american": "Time,Ia,Va\n" + body("{clock:%m/%d/%Y %I:%M:%S.%f %p},{a},{b}"),
    "past midnight": "Time,Ia,Va\n" + body("{clock:%H:%M:%S.%f},{a},{b}"),
    "unix": "time,Ia,Va\n" + body("1711411199{n:03},{a},{b}"),
    "rate in the title": "Sample rate: 1 kHz\nIa,Va\n" + body("{a},{b}"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_table_as_people_save_it_gives_the_clean_result(load, text):
    recording = load(text)
    (waveform,) = recording.waveforms
    assert [channel.name for channel in waveform.channels] == ["Ia", "Va"]
    assert (waveform.rate_hz, recording.gaps) == (1000, ())
    np.testing.assert_array_equal(waveform.values, VALUES)


@pytest.mark.parametrize(
    ("title", "name", "unit"),
    [
        ("Ia (kA)", "Ia", "kA"),
        ("Ia[A]", "Ia", "A"),
        ("U L1 / kV", "U L1", "kV"),
        ("Ia_mA", "Ia", "mA"),
        ("Current A", "Current A", ""),
        ("V(B)", "V(B)", ""),
        ("Ia (Feeder 2)", "Ia (Feeder 2)", ""),
        ("T", "T", ""),
        ("Us", "Us", ""),
    ],
)
def test_units_in_the_header(load, title, name, unit):
    channel = load(f"time,{title},Va\n{PLAIN}").channels[0]
    assert (channel.name, channel.unit) == (name, unit)


@pytest.mark.parametrize("saved_as", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(load, saved_as):
    recording = load("t (µs),Ia,Va\n" + body("{n}000,{a},{b}"), saved_as)
    assert recording.waveforms[0].rate_hz == 1000


@pytest.mark.parametrize("name", ["iso", "date and time", "american"])
def test_the_clock_time_is_kept(load, name):
    assert load(SAVED[name]).start_unix_s == pytest.approx(
        START.replace(tzinfo=UTC).timestamp(), abs=1e-5
    )


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M", "%m/%d/%y %H:%M", "%d-%b-%Y %H:%M"])
def test_day_and_month_are_told_apart_by_how_the_dates_go_on(load, form):
    start = datetime(2024, 2, 1, 20, tzinfo=UTC)
    rows = [f"{start + timedelta(hours=hour):{form}},{hour}\n" for hour in range(9)]
    recording = load("When,Sheath 1\n" + "".join(rows))
    (trend,) = recording.trends
    assert (trend.rate_hz, recording.start_unix_s) == (1 / 3600, start.timestamp())
    if "/" in form:
        assert load("When,Sheath 1\n" + "".join(rows[:4])).start_unix_s is None


def test_a_spreadsheets_date_numbers(load):
    recording = load(
        "timestamp,S1\n" + "".join(f"{45363.5 + n / 96:.10f},{n % 5}\n" for n in range(99))
    )
    assert recording.trends[0].rate_hz == pytest.approx(1 / 900)
    assert recording.start_unix_s == datetime(2024, 3, 12, 12, tzinfo=UTC).timestamp()


def test_a_unit_in_the_cells_is_the_channels_and_another_is_no_value(load):
    recording = load("time,Ia\n" + body("{t},{a} kA").replace(" kA\n0.011,", " A\n0.011,"))
    assert recording.channels[0].unit == "kA"
    assert [(gap.first, gap.count) for gap in recording.gaps] == [(10, 1)]


def test_a_workbook_whose_numbers_are_partly_text_with_decimal_commas(tmp_path):
    from openpyxl import Workbook

    book = Workbook()
    book.active.append(["time", "Ia", "Va"])
    for time_s, a, b in zip(TIMES_S, *VALUES, strict=True):
        book.active.append([time_s, f"{a:,}".translate(str.maketrans(",.", ".,")), b])
    book.save(tmp_path / "x.xlsx")
    (waveform,) = read(tmp_path / "x.xlsx").waveforms
    np.testing.assert_array_equal(waveform.values, VALUES)


def test_a_tdms_channel_of_clock_times_is_the_time_base(tmp_path):
    from nptdms import ChannelObject, TdmsWriter

    clock = np.datetime64(START) + np.arange(200) * np.timedelta64(1, "ms")
    with TdmsWriter(tmp_path / "x.tdms") as writer:
        writer.write_segment([ChannelObject("", "At", clock), ChannelObject("", "Ia", VALUES[0])])
    recording = read(tmp_path / "x.tdms")
    (waveform,) = recording.waveforms
    np.testing.assert_array_equal(waveform.values, VALUES[:1])
    assert waveform.rate_hz == 1000
    assert recording.start_unix_s == pytest.approx(START.replace(tzinfo=UTC).timestamp(), abs=1e-5)


def test_a_bad_cell_in_the_first_row_does_not_hide_the_header(load):
    recording = load(with_lines(lambda lines: lines.__setitem__(0, "start,1.5,2.5")))
    np.testing.assert_array_equal(recording.waveforms[0].values, VALUES[:, 1:])
    assert recording.channels[0].name == "Ia"


def test_a_table_with_no_header(load):
    text = body("{a} {b}")
    with pytest.raises(InputError, match="--rate"):
        load(text)
    with pytest.raises(InputError, match="names 3 channels, but it has 2"):
        load(text, rate_hz=4096, channels=["Ia", "Ib", "Ic"])
    (waveform,) = load(text, rate_hz=4096, channels=["Ia (kA)", "Va"]).waveforms
    assert (waveform.rate_hz, waveform.channels[0].unit) == (4096, "kA")
    for channels in (None, ["Ia", "Va"], ["time", "Ia", "Va"]):
        (waveform,) = load(PLAIN, channels=channels).waveforms
        np.testing.assert_array_equal(waveform.values, VALUES)


def test_one_column_with_decimal_commas(load):
    for title in ("", "Ia\n"):
        (waveform,) = load(title + body("{a}").replace(".", ","), rate_hz=1000).waveforms
        np.testing.assert_array_equal(waveform.values, VALUES[:1])


def test_a_rate_settles_the_unit_of_bare_times_but_does_not_overrule_a_stated_one(load):
    assert load("time,Ia\n" + body("{ms},{a}"), rate_hz=1000).waveforms[0].rate_hz == 1000
    recording = load("time (s),Ia,Va\n" + PLAIN, rate_hz=4096)
    assert (recording.waveforms[0].rate_hz, len(recording.notes)) == (1000, 1)


@pytest.mark.parametrize("row", ["0.05,,1", "0.05,NaN,1", "0.05,ERR,1", "0.05,9.9e37,1", "0.05,1"])
def test_a_missing_value_is_a_gap(load, row):
    recording = load(with_lines(lambda lines: lines.__setitem__(50, row)))
    assert [(gap.first, gap.count) for gap in recording.gaps] == [(50, 1)]
    np.testing.assert_array_equal(recording.waveforms[1].values, VALUES[:, 51:])
    assert recording.waveforms[1].start_s == pytest.approx(0.051)


def test_a_channel_that_stops_does_not_stop_the_others(load):
    def blank(lines):
        lines[60:] = [line[: line.rindex(",") + 1] for line in lines[60:]]

    recording = load(with_lines(blank))
    both, rest = recording.waveforms
    np.testing.assert_array_equal(np.hstack([both.values[:1], rest.values]), VALUES[:1])
    assert (rest.start_s, recording.gaps[0].cause) == (0.06, "no values for Va")


def test_a_cut_last_number_is_not_believed(load):
    recording = load("time,Ia,Va\n" + body("{t},{a},{b:.4f}")[:-6])
    assert recording.waveforms[0].values.shape[1] == 199
    assert "truncated" in recording.notes[0]


def test_times_that_start_again_are_never_joined(load):
    recording = load("time,Ia,Va\n" + PLAIN + PLAIN)
    assert [waveform.start_s for waveform in recording.waveforms] == pytest.approx([0, 0.2])
    assert "step back" in recording.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_lines(list.reverse), "backwards"),
        ("time,Ia\n" + "".join(f"{t},1\n" for t in np.cumsum(np.tile([1, 7, 3], 30))), "evenly"),
        ("time,Ia,Va\n" + PLAIN.replace(".", ","), "commas both"),
        ("time;Ia\n0;1,234\n1;2,345\n2;3,456\n", "decimals or thousands"),
        ("time,Ia\n" + body("{t},{a} A") + body("{t},{a} kA")[:999], "mixes"),
        ("sample,Ia\n" + body("{n},{a}"), "--rate"),
    ],
    ids=["reversed", "uneven", "commas", "thousands", "two units", "index"],
)
def test_what_cannot_be_known_is_refused(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize("rate_hz", [960, 1024, 3200, 4096, 7680, 10_000, 12_800, 15_360])
@pytest.mark.parametrize("form", [".3f", ".4f", ".6f", ".3e", ".17g"])
def test_rounded_times_give_the_exact_rate(load, rate_hz, form):
    text = "time,Ia\n" + "".join(f"{n / rate_hz:{form}},{n % 7}\n" for n in range(1312))
    (waveform,) = load(text).waveforms
    assert (waveform.rate_hz, waveform.values.shape[1]) == (rate_hz, 1312)


@given(
    rate_hz=st.sampled_from([600, 1000, 4096, 10_000, 15_360]),
    start_s=st.sampled_from([0, -0.05, 86_000.25]),
    pieces=st.lists(st.tuples(st.integers(1, 3000), st.integers(1, 80)), max_size=4),
    separator=st.sampled_from(",;\t |"),
)
def test_missing_rows_become_exact_gaps(tmp_path_factory, rate_hz, start_s, pieces, separator):
    kept, holes = list(range(100)), []
    for lost, length in pieces:
        holes.append((kept[-1] + 1, lost))
        kept += range(kept[-1] + 1 + lost, kept[-1] + 1 + lost + length)
    path = tmp_path_factory.mktemp("gaps") / "x.csv"
    rows = [f"{start_s + n / rate_hz:.9f}{separator}{n}\n" for n in kept]
    path.write_text(f"time{separator}Ia\n" + "".join(rows))
    recording = read(path)
    assert [(gap.first, gap.count) for gap in recording.gaps] == holes
    for waveform in recording.waveforms:
        assert waveform.start_s * rate_hz == pytest.approx(waveform.values[0, 0], abs=0.01)
    assert np.hstack([waveform.values[0] for waveform in recording.waveforms]).tolist() == kept


@pytest.mark.parametrize("form", [".4f", ".3f"])
def test_a_hole_shows_through_rounded_times(load, form):
    rows = [f"{n / 4096:{form}},{n}\n" for n in np.r_[:900, 1000:1700]]
    before, after = load("time,Ia\n" + "".join(rows)).waveforms
    assert (before.rate_hz, before.values.shape[1], after.values[0, 0]) == (4096, 900, 1000)
    assert after.start_s == pytest.approx(1000 / 4096, abs=1e-4)


def test_a_loggers_jitter_is_not_a_gap(load):
    times_s = (np.arange(2000) + np.random.default_rng(0).uniform(-0.2, 0.2, 2000)) / 1000
    (waveform,) = load("time,Ia\n" + "".join(f"{t:.7f},1\n" for t in times_s)).waveforms
    assert waveform.rate_hz == pytest.approx(1000, rel=1e-4)


@pytest.mark.parametrize("slow_hz", [3200, 1000])
def test_a_change_of_rate_begins_a_new_waveform(load, slow_hz):
    times_s = np.r_[np.arange(400) / 4000, 0.1 + np.arange(300) / slow_hz]
    recording = load("time,Ia\n" + "".join(f"{t:.9f},1\n" for t in times_s))
    assert [waveform.rate_hz for waveform in recording.waveforms] == [4000, slow_hz]
    assert recording.gaps == ()


@given(st.text('0123456789,;.:-e" \t\n\ntimeIa()∞', max_size=200))
def test_any_text_gives_data_or_an_input_error(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("text") / "x.csv"
    path.write_text(text, "utf-8")
    try:
        stretches = read(path, rate_hz=1000).stretches
    except InputError:
        return
    assert stretches
    assert all(np.isfinite(stretch.values).all() for stretch in stretches)

from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cablewatch.core.errors import InputError
from cablewatch.core.recording import Status
from cablewatch.core.signals import Channel
from cablewatch.formats import read

either_format = pytest.mark.parametrize("data_format", ["ASCII", "BINARY"])


def edit(path, old, new):
    data = path.read_bytes()
    assert old in data
    path.write_bytes(data.replace(old, new))
    return path


def spans(recording):
    return [(round(s.start_s, 6), s.values.shape[1]) for s in recording.stretches]


def holes(recording):
    return [(gap.first, gap.count) for gap in recording.gaps]


@either_format
def test_what_the_configuration_declares(record, counts, data_format):
    status = np.zeros((17, 400), int)
    status[0, :100] = status[16, 40:80] = 1
    recording = read(record(counts, data_format, status=status, scaling="-0.5,2"))
    limits = (-16381.5, 16385.5)
    assert recording.channels[1] == Channel("Ib", "A", None, "B", "Feeder", 1, 0, 80, limits)
    np.testing.assert_array_equal(recording.waveforms[0].values, 2 - counts / 2)
    assert (recording.station, recording.device, recording.line_hz) == ("Mill Road", "Relay 7", 50)
    assert recording.start_unix_s == datetime(2024, 2, 1, 10, tzinfo=UTC).timestamp()
    assert recording.trigger_s == 0.01
    assert recording.status[0] == Status("Trip 0", True, pytest.approx((0.025,)))
    assert recording.status[16] == Status("Trip 16", False, pytest.approx((0.01, 0.02)))


def test_dates_by_revision_and_zone(record, counts):
    noon = datetime(2024, 2, 1, 10, tzinfo=UTC).timestamp()
    assert read(record(counts, year="1991")).start_unix_s == noon
    zoned = edit(record(counts, year="2013"), b"BINARY\n1\n", b"BINARY\n1\n-5h30,x\n0,0")
    assert read(zoned).start_unix_s == noon + 5.5 * 3600
    assert read(edit(record(counts), b"01/02/2024", b"00/00/0000")).start_unix_s is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"\n", b"\r\n\r\n"),
        (b"\n", b"\r"),
        (b",", b" , "),
        (b"BINARY\n1\n", b"binary\x1a"),
        (b"Mill", b"\xef\xbb\xbfMill"),
        (b"1999", b"1997"),
        (b"\n50\n", b"\n\n"),
        (b"Ib,B", b"Ib, left,B"),
        (b"400,5,S", b",,"),
        (b"\n", b",,,\n"),
        (b"\n1\n4000.0,400", b"\n3\n4000,100\n4001,400\n0,0"),
        (b"\n1\n4000.0,400", b"\n2\n4000,300\n4000,100"),
    ],
)
def test_liberties_that_recorders_take(record, counts, old, new):
    recording = read(edit(record(counts), old, new))
    (waveform,) = recording.waveforms
    np.testing.assert_array_equal(waveform.values, counts)
    assert (waveform.rate_hz, recording.notes) == (4000, ())
    assert recording.start_unix_s == datetime(2024, 2, 1, 10, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(("old", "new"), [(b"-", "−".encode()), (b",", b'","'), (b"\r", b",\r")])
def test_data_saved_again_by_a_spreadsheet(record, counts, old, new):
    data = edit(record(counts, "ASCII").with_suffix(".dat"), old, new)
    np.testing.assert_array_equal(read(data).waveforms[0].values, counts)


@pytest.mark.parametrize("zero", [0, 32768])
def test_a_range_of_0_to_65535_is_unsigned_only_if_the_data_says_so(record, counts, zero):
    stored = (counts.astype(int) + zero).astype(np.uint16).view(np.int16)
    path = edit(record(stored, scaling=f"1,{-zero}"), b"-32767,32767", b"0,65535")
    (waveform,) = read(path).waveforms
    np.testing.assert_array_equal(waveform.values, counts)


def test_the_users_names_replace_a_records_own_if_there_are_as_many(record, counts):
    renamed = read(record(counts), channels=["Vc (kV)", "Vb", "Va"]).channels[0]
    assert (renamed.name, renamed.unit, renamed.phase) == ("Vc", "kV", None)
    kept = read(record(counts), channels=["Va"])
    assert (kept.channels[0].name, "--channels was not used" in kept.notes[0]) == ("Ia", True)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Ток фазы А", "cp1251"),
        ("母线电流", "gbk"),
        ("Corrente média", "cp1252"),
        ("Ток 母线", "utf-8"),
    ],
)
def test_names_in_other_encodings(record, counts, name, encoding):
    path = edit(record(counts), b"Ia", name.encode(encoding))
    assert read(path, encoding=encoding).channels[0].name == name
    assert read(path).channels[0].name == name


def test_a_name_too_short_to_show_its_encoding_does_not_block_the_data(record, counts):
    path = edit(record(counts), b"Ia", "Iа".encode("cp866"))
    np.testing.assert_array_equal(read(path).waveforms[0].values, counts)
    assert read(path, encoding="cp866").channels[0].name == "Iа"
    with pytest.raises(InputError, match="--encoding klingon"):
        read(path, encoding="klingon")


def test_the_pair_is_found_from_either_file_in_any_case(record, counts):
    config = record(counts)
    data = config.with_suffix(".dat").rename(config.with_name("X.DAT"))
    assert spans(read(config)) == spans(read(data)) == [(0, 400)]


@either_format
def test_a_truncated_file_ends_in_a_gap(record, counts, data_format):
    recording = read(record(counts[:, :150], data_format, rates=[(4000, 400)]))
    assert (spans(recording), holes(recording)) == ([(0, 150)], [(150, 250)])
    assert "150 of the 400" in recording.notes[0]


def test_a_cut_last_number_is_not_believed(record, counts):
    config = record(counts[:, :150], "ASCII", rates=[(4000, 400)], status=np.zeros((0, 150)))
    data = config.with_suffix(".dat")
    data.write_bytes(data.read_bytes()[:-3])
    assert spans(read(config)) == [(0, 149)]


@either_format
def test_rows_past_the_declared_end(record, counts, data_format):
    assert spans(read(record(counts, data_format, rates=[(4000, 399)]))) == [(0, 399)]
    longer = read(record(counts, data_format, rates=[(4000, 100)]))
    assert spans(longer) == [(0, 400)]
    assert "past the 100" in longer.notes[0]


@either_format
def test_an_absurd_length_is_refused(record, counts, data_format):
    with pytest.raises(InputError, match="declares 4000000000 samples"):
        read(record(counts, data_format, rates=[(4000, 4 * 10**9)]))


@either_format
def test_a_configuration_for_other_data_is_refused(record, counts, data_format):
    data = record(counts, data_format).with_suffix(".dat").read_bytes()
    config = record(counts[:2], data_format)
    config.with_suffix(".dat").write_bytes(data)
    with pytest.raises(InputError, match="does not fit its configuration"):
        read(config)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"4,3A", b"5,4A", "line 6 .* analog channel 4 of 4"),
        (b"4,3A", b"3,2A", "line 6 .* line frequency"),
        (b"A,1,0,", b"A,0,25,0,", "line 3 .* analog channel 1"),
        (b"A,1,0,", b"A,nan,0,", "line 3 .* analog channel 1"),
        (b"BINARY", b"ZIP", "ASCII, BINARY"),
        (b"4,3A", b"4,999999999A", "the limit is"),
    ],
)
def test_a_bad_configuration_names_its_line(record, counts, old, new, message):
    with pytest.raises(InputError, match=message):
        read(edit(record(counts), old, new))


@either_format
@pytest.mark.parametrize("stamped", [True, False])
def test_lost_rows_leave_an_exact_gap(record, counts, data_format, stamped):
    kept = np.r_[:100, 107:400]
    numbers, stamps = kept + 1, kept * 250 * stamped
    path = record(counts[:, kept], data_format, rates=[(4000, 400)], numbers=numbers, stamps=stamps)
    assert (spans(read(path)), holes(read(path))) == ([(0, 100), (0.02675, 293)], [(100, 7)])


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    data_format=st.sampled_from(["ASCII", "BINARY", "BINARY32", "FLOAT32"]),
    pieces=st.lists(st.tuples(st.integers(1, 300), st.integers(2, 60)), max_size=4),
    cut=st.integers(0, 50),
    stamped=st.booleans(),
)
def test_every_sample_keeps_its_time_and_every_loss_is_counted(
    record, data_format, pieces, cut, stamped
):
    kept = list(range(100))
    for lost, length in pieces:
        kept += range(kept[-1] + 1 + lost, kept[-1] + 1 + lost + length)
    kept, length = np.array(kept), kept[-1] + 1 + cut
    timing = {"rates": [(4000, length)], "numbers": kept + 1, "stamps": kept * 250 * stamped}
    recording = read(record(kept[None], data_format, **timing))
    for waveform in recording.waveforms:
        places = round(waveform.start_s * 4000) + np.arange(waveform.values.shape[1])
        np.testing.assert_array_equal(waveform.values[0], places)
    assert sum(waveform.values.size for waveform in recording.waveforms) == len(kept)
    assert sum(gap.count for gap in recording.gaps) == length - len(kept)


@pytest.mark.parametrize("filler", [b"", bytes(16 * 10 + 3)])
def test_slipped_bytes_and_zero_fill_are_never_samples(record, counts, filler):
    data = record(counts).with_suffix(".dat")
    whole = data.read_bytes()
    data.write_bytes(whole[: 16 * 100 + 9] + filler + whole[16 * 100 + 9 + (len(filler) or 3) :])
    recording = read(data)
    assert recording.gaps
    for waveform in recording.waveforms:
        first = round(waveform.start_s * 4000)
        expected = counts[:, first : first + waveform.values.shape[1]]
        np.testing.assert_array_equal(waveform.values, expected)


@pytest.mark.parametrize(
    "stamps",
    [
        np.arange(400) * 250 - 20_000,
        np.arange(400) * 250 % 65536,
        np.arange(400) * 250_000,
        np.where(np.arange(400) == 77, 5_000_000, np.arange(400) * 250),
        np.full(400, 2**32 - 1),
    ],
    ids=["negative", "wrapping", "nanoseconds", "one wrong", "absent"],
)
def test_odd_timestamps_do_not_break_a_steady_record(record, counts, stamps):
    recording = read(record(counts, stamps=stamps))
    assert (spans(recording), recording.notes) == ([(0, 400)], ())


def test_timestamps_that_contradict_the_rate_are_reported(record, counts):
    assert "suggest 2000 " in read(record(counts, stamps=np.arange(400) * 500)).notes[0]


def test_with_neither_rate_nor_timestamps_the_rate_is_asked_for(record, counts):
    path = record(counts, rates=[(0, 400)], stamps=np.zeros(400, int))
    with pytest.raises(InputError, match="--rate"):
        read(path)
    assert read(path, rate_hz=960).waveforms[0].rate_hz == 960


@pytest.mark.parametrize("rates", [[(4000, 300), (200, 400)], [(0, 400)]])
def test_a_slow_segment_is_a_trend_only_if_it_holds_magnitudes(record, counts, rates):
    stamps = np.r_[np.arange(300) * 250, 75_000 + np.arange(100) * 5000]
    counts[:, 300:] = np.tile(counts[:, :80:20], 25)
    samples = read(record(counts, rates=rates, stamps=stamps))
    assert [waveform.rate_hz for waveform in samples.waveforms] == [4000, 200]
    counts[:, 300:] = 707
    magnitudes = read(record(counts, rates=rates, stamps=stamps))
    assert ([trend.rate_hz for trend in magnitudes.trends], magnitudes.gaps) == ([200], ())
    assert spans(magnitudes) == [(0, 300), (0.075, 100)]


@pytest.mark.parametrize(
    ("data_format", "mark"),
    [
        ("ASCII", 99999),
        ("BINARY", -32768),
        ("BINARY32", -(2**31)),
        ("FLOAT32", np.nan),
        ("FLOAT32", float(np.finfo("f4").min)),
    ],
)
@pytest.mark.parametrize("limit", [32767, 2**31])
def test_a_missing_value_is_a_gap(record, counts, data_format, mark, limit):
    marked = counts.astype(type(mark))
    marked[1, 50:52] = mark
    recording = read(record(marked, data_format, limit=limit))
    assert (spans(recording), holes(recording)) == ([(0, 50), (0.013, 348)], [(50, 2)])
    assert "Ib" in recording.gaps[0].cause


def test_clipping_at_the_lowest_count_is_not_a_missing_value(record, counts):
    clipped = np.clip(counts.astype(int) * 40, -32768, 32767)
    (waveform,) = read(record(clipped, limit=32768)).waveforms
    np.testing.assert_array_equal(waveform.values, clipped)
    assert waveform.channels[0].clip_limits == (-32768, 32768)


def test_a_range_fitted_to_the_data_is_not_a_converters_limit(record, counts):
    counts[0, 7] = 2000
    assert read(record(counts, limit=2000)).channels[0].clip_limits is None


def test_a_record_of_status_channels_alone(record, counts):
    recording = read(record(counts[:0], status=(np.arange(400) >= 200)[None].astype(int)))
    assert recording.status == (Status("Trip 0", False, pytest.approx((0.05,))),)

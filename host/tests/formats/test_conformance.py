"""What every reader must do."""

import random
import struct
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from cablewatch.core.errors import InputError
from cablewatch.core.recording import Recording, Waveform
from cablewatch.core.signals import Block, Channel, Gap
from cablewatch.formats import find_recordings, items, read, stream
from cablewatch.formats.parts import BLOCK_SAMPLES

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def blocks(flow):
    return [item for item in flow if isinstance(item, Block)]


def files_of(path):
    return [path, path.with_suffix(".dat")] if path.suffix == ".cfg" else [path]


@pytest.mark.parametrize("samples", [12, 1000])
def test_read_stream_and_items_agree_with_what_was_written(any_format, samples):
    path, options, expected = any_format(samples)
    recording = read(path, **options)
    (waveform,) = recording.waveforms
    assert [channel.name for channel in recording.channels] == ["Ia", "Ib", "Ic"]
    assert waveform.channels == recording.channels
    assert (waveform.rate_hz, waveform.start_s, recording.gaps) == (4000, 0, ())
    assert recording.source == str(path)
    np.testing.assert_array_equal(waveform.values, expected.astype(float), strict=True)
    for flow in (stream(str(path), **options), items(recording)):
        found = blocks(flow)
        assert [block.first for block in found] == [0, *(block.end for block in found[:-1])]
        np.testing.assert_array_equal(np.hstack([block.values() for block in found]), expected)


def test_batches_join_into_one_waveform(any_format, monkeypatch):
    path, options, expected = any_format(5000)
    read(path, **options)
    for name, module in list(sys.modules.items()):
        if name.startswith("cablewatch.formats") and hasattr(module, "BATCH_BYTES"):
            monkeypatch.setattr(module, "BATCH_BYTES", 3001)
    recording = read(path, **options)
    assert recording.gaps == ()
    (waveform,) = recording.waveforms
    np.testing.assert_array_equal(waveform.values, expected)


def test_a_truncated_file_gives_true_samples_and_says_so(any_format):
    path, options, expected = any_format(300)
    data = files_of(path)[-1]
    whole = data.read_bytes()
    for size in range(len(whole) // 2, len(whole) - 64, len(whole) // 83):
        data.write_bytes(whole[:size])
        try:
            recording = read(path, **options)
        except InputError:
            continue
        for waveform in recording.waveforms:
            rows = [["Ia", "Ib", "Ic"].index(channel.name) for channel in waveform.channels]
            # Nothing in a CSV file says how long it was, or how many digits its last number had.
            kept = waveform.values.shape[1] - (path.suffix == ".csv")
            np.testing.assert_array_equal(waveform.values[:, :kept], expected[rows, :kept])
            assert recording.notes or kept == 300 or path.suffix in (".csv", ".tdms")


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        at = rng.randrange(min(len(data), rng.choice([64, 512, len(data)])) or 1)
        tokens = [b",", b"\n", b"-", b".", b'"', b"0", b"\0", b"\xff\xff\xff\x7f", b"9" * 12]
        tokens += [b"1e308", b"1e-300", b"nan", b":", b";", b" ", rng.randbytes(1)]
        new = rng.choice([*tokens, b"", data[at : at + 40] * 2])
        data[at : at + rng.choice([0, len(new), len(new), 1, 30])] = new
    return bytes(data)


def test_any_damage_gives_finite_samples_or_one_line_of_error(any_format):
    path, options, _ = any_format(60)
    originals = {file: file.read_bytes() for file in files_of(path)}
    rng = random.Random(1)
    for _ in range(150):
        victim = rng.choice(list(originals))
        victim.write_bytes(mutated(originals[victim], rng))
        message = "cannot read"
        try:
            for item in stream(path, **options):
                if isinstance(item, Block):
                    assert np.isfinite(item.values()).all()
                    assert item.samples.shape[0] == len(item.stream.channels) > 0
                    assert np.isfinite([item.stream.rate_hz, item.stream.start_s]).all()
                assert not isinstance(item, Gap) or item.count > 0
        except InputError as error:
            message = str(error)
        assert message.startswith("cannot read")
        assert "\n" not in message
        victim.write_bytes(originals[victim])


@pytest.mark.parametrize("suffix", [".npy", ".csv", ".wav", ".cfg", ".mcap"])
def test_streaming_holds_no_more_of_a_long_file_than_of_a_short_one(tmp_path, suffix):
    import soundfile

    from cablewatch.formats.convert import Wishes, convert
    from cablewatch.formats.parts import Options

    def peak_bytes(samples):
        signal = np.resize(np.arange(-30_000, 30_000, 7, dtype=np.int16), (samples, 8))
        path = tmp_path / f"{samples}{suffix}"
        soundfile.write(tmp_path / f"{samples}.wav", signal, 10_000)
        if suffix == ".npy":
            np.save(path, signal)
        elif suffix != ".wav":
            convert(path.with_suffix(".wav"), path, Options(), Wishes())
        tracemalloc.start()
        sizes = [i.end - i.first for i in stream(path, rate_hz=1e4) if isinstance(i, Block)]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert (sum(sizes), max(sizes) <= BLOCK_SAMPLES) == (samples, True)
        return peak

    short = 100_000 if suffix == ".csv" else 300_000
    assert peak_bytes(3 * short) < 1.3 * peak_bytes(short)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.csv", b"", "it is empty"),
        ("x.csv", b"time,Ia\n", "no columns of numbers"),
        ("x.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\1\0" * 9, "not text"),
        ("x.dat", b"1,0,17,-4\n2,250,19,-2\n", r"x\.cfg, is not in the same folder"),
        ("x.DAT", b"\1\0\0\0\0\0\0\0\7\0", r"x\.cfg, is not in the same folder"),
        ("x.cfg", b"station,device,1999\n", r"x\.dat, is not in the same folder"),
        ("x.zip", b"PK\3\4\x14\0\0\0", "unpack it"),
        ("x.xls", b"\xd0\xcf\x11\xe0", r"as \.xlsx"),
        ("x.mat", b"MATLAB 7.3".ljust(124) + b"\0\2IM", "-v7"),
        ("x.wav", b"RIFF\0\0\0\0", "not a sound WAV"),
    ],
)
def test_an_unusable_file_is_named_with_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read(tmp_path / name)


def test_a_missing_file_and_a_folder_are_input_errors(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="folder"):
        read(tmp_path)


def test_an_array_header_that_claims_terabytes_is_refused(tmp_path):
    with (tmp_path / "x.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**12, 3)}
        np.lib.format.write_array_header_1_0(file, header)
        file.write(bytes(240))
    with pytest.raises(InputError, match="declares more samples"):
        read(tmp_path / "x.npy", rate_hz=1000)


def test_a_matlab_header_that_claims_gigabytes_is_refused(tmp_path):
    head = struct.pack("<5i", 0, 4 * 10**8, 1, 0, 2)  # Version 4: doubles, rows, columns.
    (tmp_path / "x.mat").write_bytes(head + b"A\0" + bytes(240))
    with pytest.raises(InputError, match="declares 400000000 samples"):
        read(tmp_path / "x.mat", rate_hz=1000)


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "x.npy", np.array([{}, {}]))
    np.savez(tmp_path / "x.npz", a=np.array([{}, {}]))
    for name in ("x.npy", "x.npz"):
        with pytest.raises(InputError, match="not a sound NumPy"):
            read(tmp_path / name, rate_hz=1000)


def test_a_sheet_with_a_far_stray_cell_is_refused_before_it_is_loaded(tmp_path):
    from openpyxl import Workbook

    book = Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "x.xlsx")
    with pytest.raises(InputError, match="spans more than"):
        read(tmp_path / "x.xlsx")


def test_a_recording_made_by_hand_is_a_source_of_its_own_values():
    values = np.arange(70_000.0)[None]
    waveform = Waveform((Channel("Ia", scale=3.0),), 1e3, values, start_s=2.0)
    first, second = items(Recording("memory", (waveform,)))
    np.testing.assert_array_equal(np.hstack([first.values(), second.values()]), values)
    assert second.stream.time_s(second.first) == 2 + BLOCK_SAMPLES / 1e3


def test_a_folder_lists_each_record_once(tmp_path):
    listed = ["a.CFG", "b.cff", "lone.dat", "sub/c.Wfm.csv", "sub/d.mcap"]
    for name in [*listed, "a.dat", "a.hdr", "a.pdf", "sub/c.csv", "._a.CFG", "~$e.xlsx"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_recordings(tmp_path) == [tmp_path / name for name in listed]


def test_common_files_need_no_heavy_library(record, counts, tmp_path):
    (tmp_path / "x.csv").write_text("t,Ia\n0,1\n1,2\n2,1\n")
    script = "import sys, cablewatch; list(map(cablewatch.read, sys.argv[1:])); print(*sys.modules)"
    command = [sys.executable, "-c", script, record(counts), tmp_path / "x.csv"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not {"numba", "scipy", "pandas", "mcap", "nptdms", "soundfile"} & set(loaded)

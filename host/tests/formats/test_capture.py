import errno
import os
import subprocess
import sys
import threading
import time
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer
from mcap_ros2.decoder import DecoderFactory

from cablewatch.core.errors import InputError, OutputError
from cablewatch.core.signals import Block, Channel, Gap, Health, Notice, Settings, Skip, Stream
from cablewatch.formats import CaptureWriter, items, read, stream
from cablewatch.formats.capture import messages
from cablewatch.formats.capture.writer import Encoder

SETTINGS = Settings("/dev/ttyUSB0", {"line_hz": 50, "bay": [{"name": "Mühle"}]}, {"incipient": "1"})
CHANNELS = (
    Channel("Ia", "A", "current", "A", "Mill Road", 0.1, -0.3, 80.0, (-819.5, 818.8)),
    Channel("Va", "V", scale=1 / 3),
)
WAVE = Stream(3, "continuous", 10_000.0, CHANNELS, 0.25, 50.0)
BURSTS = Stream(4, "burst", 1e7, CHANNELS[:1])
TREND = Stream(5, "trend", 1.0, CHANNELS)


def counts(first, size=200):
    index = np.arange(first, first + size)
    return Block(WAVE, first, np.array([index, -index]).astype(np.int16))


def comparable(item):
    if not isinstance(item, Block):
        return item
    arrays = (item.samples, item.phasors)
    rest = astuple(replace(item, samples=None, phasors=None))
    return rest, [None if a is None else (a.dtype, a.shape, a.tobytes()) for a in arrays]


EVERY_KIND = [
    replace(counts(0), unix_s=1.8e9),
    Gap(WAVE, 200, 50, "lost frames"),
    replace(counts(250), over_range=True),
    Block(BURSTS, 2**40, np.arange(7, dtype=np.uint16)[None], None, False, 0, 0.0),
    Block(TREND, 0, np.float32([[1.5], [2]]), phasors=np.complex64([[1 + 1j], [2j]])),
    Health("pico", "0.1", 2.5, 1, 2, -3.5),
    Notice("Back again", problem=False),
    Skip("incipient", "Mill Road", 0.5),
    Gap(WAVE, 450, 9000, "reboot", exact=False),
]


def record(path, written):
    with CaptureWriter(path, SETTINGS) as writer:
        for item in written:
            writer.write(item)
    return path


@pytest.fixture
def chunked(tmp_path):
    """Six blocks, each in a chunk of its own."""
    path = tmp_path / "chunked.mcap"
    with path.open("wb") as file:
        encoder = Encoder(file, SETTINGS)
        for first in range(1000, 1060, 10):
            encoder.add(counts(first, 10))
            encoder.flush()
        encoder.finish()
    return path


def test_every_kind_of_item_comes_back_bit_for_bit(tmp_path):
    path = record(tmp_path / "a.mcap", EVERY_KIND)
    assert list(map(comparable, stream(path))) == list(map(comparable, [SETTINGS, *EVERY_KIND]))


def test_a_stored_version_1_capture_still_opens_whole():
    """Never write this file again: it stands for those that users have kept."""
    stored = stream(Path(__file__).with_name("capture-version-1.mcap"))
    assert list(map(comparable, stored)) == list(map(comparable, [SETTINGS, *EVERY_KIND]))


def test_a_time_beyond_mcaps_clock_is_still_kept(tmp_path):
    late = replace(counts(0), stream=replace(WAVE, start_s=1e12))
    assert read(record(tmp_path / "a.mcap", [late])).waveforms[0].start_s == 1e12


def test_a_loaded_capture_keeps_its_bursts_and_phasors(tmp_path):
    recording = read(record(tmp_path / "a.mcap", EVERY_KIND))
    blocks = {item.stream.kind: item for item in items(recording) if isinstance(item, Block)}
    assert (blocks["burst"].first, blocks["burst"].trigger_index) == (2**40, 0)
    np.testing.assert_allclose(blocks["trend"].phasors, [[0.1 + 0.1j], [2j / 3]], rtol=1e-6)
    np.testing.assert_array_equal(blocks["continuous"].values(), counts(250).values())
    assert recording.start_unix_s == 1.8e9 - 0.25


def test_the_mcap_library_and_a_ros_decoder_read_it(tmp_path):
    with record(tmp_path / "a.mcap", EVERY_KIND).open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        decoded = [entry[3] for entry in reader.iter_decoded_messages(topics=["/samples"])]
    assert [message.first for message in decoded] == [0, 250, 2**40, 0]
    assert bytes(decoded[1].samples) == counts(250).samples.tobytes()
    assert np.frombuffer(bytes(decoded[3].phasors), "<c8").tolist() == [1 + 1j, 2j]


def test_two_threads_lose_nothing(tmp_path):
    with CaptureWriter(tmp_path / "a.mcap", SETTINGS) as writer:
        skips = [Skip("incipient", "", float(number)) for number in range(2000)]
        other = threading.Thread(target=lambda: [writer.write(skip) for skip in skips])
        other.start()
        for first in range(0, 30_000, 10):
            writer.write(counts(first, 10))
        other.join()
    assert [item for item in stream(tmp_path / "a.mcap") if isinstance(item, Skip)] == skips
    (waveform,) = read(tmp_path / "a.mcap").waveforms
    np.testing.assert_array_equal(waveform.values, counts(0, 30_000).values())


def test_never_overwrites(tmp_path):
    (tmp_path / "a.mcap").write_text("precious")
    with pytest.raises(OutputError, match="already exists"):
        CaptureWriter(tmp_path / "a.mcap", SETTINGS)
    assert (tmp_path / "a.mcap").read_text() == "precious"


def test_writing_does_not_wait_for_the_disk_and_learns_that_it_is_full(tmp_path, monkeypatch):
    released = threading.Event()

    def stall_then_fail(_descriptor):
        released.wait()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", stall_then_fail)
    writer = CaptureWriter(tmp_path / "a.mcap", SETTINGS)
    writer.write(counts(0))
    released.set()
    with pytest.raises(OutputError, match="No space left"):
        writer.close()
    with pytest.raises(OutputError, match="No space left"):
        writer.write(counts(200))


RECORDER = """
import itertools, sys, time
import numpy as np
from cablewatch.core.signals import *
from cablewatch.formats import CaptureWriter
wave = Stream(0, "continuous", 1e4, (Channel("Ia"),))
writer = CaptureWriter(sys.argv[1], Settings("test"))
for first in itertools.count(0, 200):
    writer.write(Block(wave, first, np.arange(first, first + 200)[None]))
    print(first + 200, flush=True)
    time.sleep(0.02)
"""


def test_a_kill_loses_at_most_a_second(tmp_path):
    command = [sys.executable, "-c", RECORDER, tmp_path / "a.mcap"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while int(process.stdout.readline()) < 18_000:
            pass
        time.sleep(0.05)
        process.kill()
        written = int([18_000, *process.stdout][-1])
    recording = read(tmp_path / "a.mcap")
    (kept,) = recording.waveforms[0].values
    assert len(kept) >= written - 10_000
    np.testing.assert_array_equal(kept, np.arange(len(kept)))
    assert "not closed" in recording.notes[0]


def test_no_flipped_bit_gives_a_wrong_sample_or_a_silent_loss(chunked):
    sound = chunked.read_bytes()
    damaged_blocks = set()
    for position in range(0, len(sound), 7):
        data = bytearray(sound)
        data[position] ^= 1 << position % 8
        chunked.write_bytes(data)
        replayed = list(stream(chunked))
        assert replayed[0] == SETTINGS
        spans = []
        for item in replayed:
            if isinstance(item, Block):
                assert comparable(item) == comparable(counts(item.first, 10))
                spans.append((item.first, 10))
            elif isinstance(item, Gap):
                assert any(isinstance(other, Notice) for other in replayed)
                spans.append((item.first, item.count))
                damaged_blocks.add(item.first)
        assert spans == [(first, 10) for first in range(1000, 1060, 10)]
    assert len(damaged_blocks) == 6


def test_a_cut_file_gives_what_precedes_the_cut(chunked):
    sound = chunked.read_bytes()
    chunked.write_bytes(sound[: sound.index(counts(1040, 10).samples.tobytes())])
    recording = read(chunked)
    np.testing.assert_array_equal(recording.waveforms[0].values, counts(1000, 40).values())
    assert "may stop early" in recording.notes[0]


def test_a_later_version_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(messages, "VERSION", 2)
        path = record(tmp_path / "a.mcap", [])
    with pytest.raises(InputError, match="version 2 capture"):
        read(path)


@pytest.mark.parametrize("compression", [CompressionType.NONE, CompressionType.ZSTD])
def test_another_programs_mcap_is_refused(tmp_path, compression):
    writer = Writer(str(tmp_path / "a.mcap"), compression=compression)
    writer.start()
    writer.add_message(writer.register_channel("/pose", "json", 0), 0, b'{"x": 1}', 0)
    writer.finish()
    with pytest.raises(InputError, match="not a cablewatch capture"):
        read(tmp_path / "a.mcap")

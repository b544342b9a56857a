import re
import struct
import zlib
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from cablewatch.device.decoder import Decoder
from cablewatch.simulation.device.board import crc32
from cablewatch_wire import frames, messages
from cablewatch_wire.frames import FrameWriter, Header

PROTOCOL_PAGE = Path(__file__).parents[2] / "docs" / "protocol.md"


def writer_to(sent, room=1 << 20):
    def write(data, start, count):
        count = min(count, room - len(sent))
        sent.extend(data[start : start + count])
        return count

    return FrameWriter(write, crc32)


def documented_vectors():
    pattern = r"kind (\w+), flags (\w+), run (\d+), sequence (\d+), index (\d+)\n([0-9a-f \n]+)"
    for *fields, data in re.findall(pattern, PROTOCOL_PAGE.read_text(encoding="utf-8")):
        yield tuple(int(field, 0) for field in fields), bytes.fromhex(data)


def test_the_documented_vectors_follow_the_documented_rules_at_both_ends():
    vectors = list(documented_vectors())
    assert len(vectors) == 4
    for fields, data in vectors:
        kind, flags, run, sequence, index = fields
        payload = data[22:-4]
        head = struct.pack(
            "<2sBBHHHQ", b"\xc1\xa7", kind, flags, run, sequence, len(payload), index
        )
        checks = [zlib.crc32(part).to_bytes(4, "little") for part in (head, head + payload)]
        assert data == head + checks[0] + payload + checks[1]
        assert Decoder().feed(data) == [(*fields, payload)]
        header, sent = Header(kind, run), bytearray()
        header.sequence = sequence
        header.set_index(index.to_bytes(8, "little"))
        writer_to(sent).send(header, payload, flags)
        assert sent == data


@given(st.integers(0, 2**64 - 1), st.integers(0, 2**29 - 1))
def test_a_counter_carries_and_wraps_within_its_own_bytes(value, count):
    counter = bytearray(b"\xff" + value.to_bytes(8, "little") + b"\xff")
    frames.advance(counter, 1, count)
    assert counter == b"\xff" + ((value + count) % 2**64).to_bytes(8, "little") + b"\xff"


def test_a_short_write_is_counted_once_and_still_uses_up_a_sequence_number():
    header, writer = Header(frames.CONTINUOUS), writer_to(bytearray(), room=30)
    header.sequence = 0xFFFF
    writer.send(header, bytes(100))
    assert (writer.short_writes, header.sequence) == (1, 0)


def test_a_withdrawn_frame_does_not_decode():
    header, writer = Header(frames.CONTINUOUS), writer_to(sent := bytearray())
    writer.begin(header, 4)
    writer.add(b"abcd", 0, 4)
    writer.withdraw()
    assert Decoder().feed(bytes(sent)) == [sent]


def test_start_commands_round_trip():
    line = messages.format_start({"run": 7, "rate": 4096.25})
    assert line == "start run=7 rate=4096.25"
    assert messages.parse_start(line) == {"run": "7", "rate": "4096.25"}

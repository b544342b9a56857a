import struct
import zlib
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from cablewatch.device.decoder import Decoder, Frame
from cablewatch.device.text import TextFinder

SYNC = b"\xc1\xa7"


def encode(number, payload):
    head = struct.pack("<2sBBHHHQ", SYNC, 0x10, 0, 1, number, len(payload), 2**40 + number)
    checks = [zlib.crc32(part).to_bytes(4, "little") for part in (head, head + payload)]
    return head + checks[0] + payload + checks[1]


def decode(data, cuts=()):
    decoder, found = Decoder(), []
    edges = [0, *sorted(cut % (len(data) + 1) for cut in cuts), len(data)]
    for start, end in pairwise(edges):
        found += decoder.feed(data[start:end])
    return [*found, decoder.flush()]


def frames_in(found):
    return [(frame.sequence, bytes(frame.payload)) for frame in found if isinstance(frame, Frame)]


bytes_like_frames = st.lists(
    st.binary(max_size=40) | st.sampled_from([SYNC, SYNC[:1], b"\xff\xff"]), max_size=5
).map(b"".join)


@st.composite
def damaged_links(draw):
    """Bytes on a bad link, and the frames that crossed it whole."""
    data, whole = b"", []
    for number, payload in enumerate(draw(st.lists(bytes_like_frames, max_size=8))):
        frame = encode(number, payload)
        at = draw(st.integers(1, len(frame) - 5))
        flipped = frame[:at] + bytes([frame[at] ^ 1 << at % 8]) + frame[at + 1 :]
        sent = draw(st.sampled_from([frame, flipped, frame[:at], frame[max(at, 7) :]]))
        data += draw(bytes_like_frames).rstrip(SYNC) + sent
        if sent == frame:
            whole.append((number, payload))
    return data, whole


@settings(max_examples=400)
@given(damaged_links(), st.lists(st.integers(0, 10_000)))
def test_exactly_the_whole_frames_come_out_and_no_byte_is_lost(link, cuts):
    data, whole = link
    found = decode(data, cuts)
    assert frames_in(found) == whole
    rebuilt = [encode(p.sequence, bytes(p.payload)) if isinstance(p, Frame) else p for p in found]
    assert b"".join(rebuilt) == data


def test_every_single_flipped_bit_loses_that_frame_and_delays_no_other():
    frame, following = encode(0, bytes(range(50))), encode(1, b"ok")
    for bit in range(8 * len(frame)):
        damaged = (int.from_bytes(frame) ^ 1 << bit).to_bytes(len(frame))
        assert frames_in(Decoder().feed(damaged + following)) == [(1, b"ok")]


def test_a_long_frame_cut_short_does_not_hold_up_the_short_ones_behind_it():
    decoder = Decoder()
    assert decoder.feed(encode(0, bytes(60_000))[:100]) == []
    assert frames_in(decoder.feed(encode(1, b"status"))) == [(1, b"status")]


def test_one_frames_header_does_not_pass_with_the_next_frames_payload():
    assert frames_in(decode(encode(0, b"first!")[:22] + encode(1, b"second")[22:])) == []


def test_bytes_may_come_one_at_a_time():
    data = encode(0, SYNC * 9) + encode(1, b"")
    assert frames_in(decode(data, range(len(data)))) == [(0, SYNC * 9), (1, b"")]


def test_text_is_found_behind_samples_and_made_harmless():
    finder = TextFinder()
    assert finder.feed(struct.pack("<16384h", *range(-8192, 8192)) + b"\x00Trace") == []
    lines = finder.feed("back:\r\n\x1b]0;title\x07 µA \u202e\rover\n".encode())
    assert lines == ["Traceback:", r"\x1b]0;title\x07 µA \u202e\rover"]

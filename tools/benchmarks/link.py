"""How fast the host decodes frames, and what a live device costs the thread that reads it."""

import threading
import time

import numpy as np
from _timing import best_s
from live import FEED

from cablewatch.core.signals import Block, Gap
from cablewatch.device import DeviceSource
from cablewatch.device.decoder import Decoder, Frame
from cablewatch.simulation.device import serve
from cablewatch.simulation.device.board import crc32
from cablewatch_wire import frames

READ_BYTES = 4096
LIVE_S = 10.0


def encoded(payload_bytes: int, total_bytes: int = 20_000_000) -> bytearray:
    sent = bytearray()

    def write(data: bytes | bytearray | memoryview, start: int, count: int) -> int:
        sent.extend(data[start : start + count])
        return count

    writer, header = frames.FrameWriter(write, crc32), frames.Header(frames.CONTINUOUS)
    random = np.random.default_rng(0)
    while len(sent) < total_bytes:
        writer.send(header, random.integers(-8192, 8192, payload_bytes // 2, np.int16).tobytes())
    return sent


def decode(name: str, data: bytes | bytearray) -> None:
    reads = [bytes(data[at : at + READ_BYTES]) for at in range(0, len(data), READ_BYTES)]

    def good() -> int:
        decoder = Decoder()
        return sum(isinstance(piece, Frame) for read in reads for piece in decoder.feed(read))

    print(f"{name:44}{len(data) / best_s(good) / 1e6:7.0f} MB/s  ({good()} good frames)")


def read_live() -> None:
    stop, ages_s, gaps = threading.Event(), [], 0
    with serve(FEED) as port:
        start_s = time.thread_time()
        for item in DeviceSource(port).items(stop):
            gaps += isinstance(item, Gap)
            if isinstance(item, Block) and item.stream.kind == "continuous" and item.unix_s:
                ages_s.append(time.time() - item.unix_s)
                if item.stream.time_s(item.end) >= LIVE_S:
                    stop.set()
        load = (time.thread_time() - start_s) / LIVE_S
    print(f"{'reader, 16 channels at 10 kS/s':44}{100 * load:7.1f} % of a core  ({gaps} gaps)")
    print(f"{'age of the first sample of a block, median':44}{1000 * np.median(ages_s):7.0f} ms")


def main() -> None:
    decode("decoding, 16 channels at 10 kS/s", clean := encoded(6400))
    decode("decoding, 7 channels at 4096 S/s", encoded(1148))
    decode("decoding, 1 channel at 10 kS/s", encoded(400))
    clean[::20_011] = bytes(len(clean[::20_011]))
    decode("decoding, a third of the frames damaged", clean)
    decode("decoding, noise", np.random.default_rng(0).bytes(20_000_000))
    read_live()


if __name__ == "__main__":
    main()

"""Speed and memory of the readers and writers, beside their peers. Times are processor time."""

import tempfile
import tracemalloc
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

import comtrade  # type: ignore[import-untyped]
import numpy as np
from _programs import run
from _timing import best_s

from cablewatch.core.signals import Block, Channel, Settings, Stream
from cablewatch.core.site import Site
from cablewatch.formats import read, stream
from cablewatch.formats.capture.writer import Encoder
from cablewatch.formats.convert import Wishes, convert
from cablewatch.formats.parts import Options
from cablewatch.power.opening import opening_samples
from cablewatch.power.roles import map_bays

RATE_HZ = 10_000


def mains(channels: int, samples: int) -> np.ndarray:
    angles = 2 * np.pi * (50 * np.arange(samples) / RATE_HZ + np.arange(channels)[:, None] / 3)
    noise = np.random.default_rng(0).normal(0, 20, angles.shape)
    return np.asarray(6000 * np.sin(angles) + noise, np.int16)


def write_capture(path: Path, counts: np.ndarray) -> Path:
    """In 20 ms blocks that are never joined, which is the slowest case to replay."""
    names = (f"Bay {n // 6} {'IU'[n // 3 % 2]}{'acb'[n % 3]}" for n in range(len(counts)))
    channels = tuple(Channel(name, scale=0.125) for name in names)
    source = Stream(0, "continuous", RATE_HZ, channels, line_hz=50)
    with path.open("wb") as file:
        encoder = Encoder(file, Settings("benchmark"))
        for first in range(0, counts.shape[1], 200):
            encoder.add(Block(source, first, counts[:, first : first + 200]))
            if first % 4000 == 0:
                encoder.flush()
        encoder.finish()
    return path


def load_comtrade(path: Path) -> object:
    return comtrade.load(str(path), use_numpy_arrays=True)


def load_csv(path: Path) -> object:
    return np.loadtxt(path, delimiter=",", skiprows=1)


def compare(source: Path, name: str, wishes: Wishes, peer: Callable[[Path], object]) -> Path:
    path = source.with_name(name)
    write_s = best_s(lambda: convert(source, path, Options(), wishes), 1)
    megabytes = (path.with_suffix(".dat") if path.suffix == ".cfg" else path).stat().st_size / 1e6
    ours_s, theirs_s = best_s(lambda: read(path), 5), best_s(lambda: peer(path), 2)
    tracemalloc.start()
    deque(stream(path), 0)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(
        f"{name:18}{megabytes:6.1f} MB  read {ours_s:6.3f} s  {peer.__name__:13} {theirs_s:6.3f} s"
        f"  {theirs_s / ours_s:5.1f}x  write {write_s:5.2f} s  streaming holds {peak:3.0f} MB"
    )
    return path


def info_s(path: Path) -> float:
    return min(run("cablewatch", "info", path).wall_s for _ in range(5))


def open_and_map(path: Path) -> None:
    (waveform,) = read(path).waveforms
    if waveform.stream:
        map_bays(waveform.stream, waveform.values[:, : opening_samples(RATE_HZ)], Site())


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for label, channels, samples in (("narrow", 8, 875_000), ("wide", 96, 105_000)):
            source = write_capture(folder / f"{label}.mcap", mains(channels, samples))
            compare(source, f"{label}-binary.cfg", Wishes(), load_comtrade)
            part = Wishes(end_s=samples / RATE_HZ / 2.5, as_text=True)
            compare(source, f"{label}-ascii.cfg", part, load_comtrade)
            compare(source, f"{label}.csv", part, load_csv)
        replay_s = best_s(lambda: deque(stream(folder / "narrow.mcap"), 0))
        print(f"capture, 8 channels at 10 kS/s: replayed at {87.5 / replay_s:.0f}x real time")
        for small in ("small.cfg", "small.csv", "small.mcap"):
            convert(folder / "narrow.mcap", folder / small, Options(), Wishes(end_s=0.2))
            mapped_s = best_s(partial(open_and_map, folder / small), 20)
            print(
                f"{small:18}read and mapped in {1e3 * mapped_s:.1f} ms"
                f"  info takes {info_s(folder / small):.2f} s of wall time"
            )


if __name__ == "__main__":
    main()

"""WAV files, through libsndfile. Integer samples stay in counts, since WAV has no units."""

import re
from collections.abc import Iterator
from pathlib import Path

from soundfile import SoundFile  # type: ignore[import-untyped]

from cablewatch.core.signals import Channel, Notice
from cablewatch.formats.assembler import Assembler
from cablewatch.formats.parts import BATCH_BYTES, About, Options, Part, library_errors

_FORMAT = "WAV file"


def parts(path: Path, options: Options) -> Iterator[Part]:
    with path.open("rb") as file:
        with library_errors(_FORMAT):
            sound = SoundFile(file.fileno(), closefd=False)
        with sound:
            dtype, scale, limits = _storage(sound.subtype)
            numbers = range(1, sound.channels + 1)
            channels = options.named(
                [Channel(f"CH{number}", scale=scale, clip_limits=limits) for number in numbers]
            )
            assembler = Assembler(channels)
            while True:
                with library_errors(_FORMAT):
                    frames = sound.read(BATCH_BYTES // 4 // len(channels), dtype, always_2d=True)
                if len(frames) == 0:
                    break
                yield from assembler.add(frames.T, None, sound.samplerate)
            if sizes := re.search(r"data : (\d+) \(should be (\d+)\)", sound.extra_info):
                yield Notice(
                    f"The file is truncated: it holds {sizes[2]} of the {sizes[1]} bytes of "
                    "samples that its header declares."
                )
    yield About("WAV", channels)


def _storage(subtype: str) -> tuple[str, float, tuple[float, float] | None]:
    """The type to read, the scale that undoes libsndfile's widening, and the range of counts."""
    if pcm := re.fullmatch(r"PCM_\D?(\d+)", subtype):
        bits = int(pcm[1])
        width = 16 if bits <= 16 else 32
        return f"int{width}", 2.0 ** (bits - width), (-(2.0 ** (bits - 1)), 2.0 ** (bits - 1) - 1)
    return "float64" if subtype == "DOUBLE" else "float32", 1.0, None

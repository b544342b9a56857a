"""Bytes to lines of text."""

import codecs
import io
from collections.abc import Iterator
from typing import BinaryIO, TextIO

from charset_normalizer import from_bytes

from cablewatch.core.errors import InputError
from cablewatch.formats.parts import BATCH_BYTES

# What recorders and spreadsheets write. Left open, the guess strays to far rarer code pages.
_ENCODINGS = [
    "utf_8",
    "utf_16",
    "utf_16_le",
    "utf_16_be",
    "utf_32",
    "cp1252",
    "cp1251",
    "cp866",
    "gb18030",
]
_SAMPLE_BYTES = 4096
_MAX_LINE_CHARACTERS = 2**20


def encoding_of(sample: bytes, given: str | None) -> str:
    """The user's encoding or a guess. Decode with errors="replace": names never block data."""
    if given is None:
        guesses = [m.encoding for m in from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1.0)]
        given = "utf_8" if "utf_8" in guesses or not guesses else guesses[0]
    try:
        b"0000".decode(given, "replace")
    except LookupError, ValueError:
        raise InputError(f"--encoding {given} is not a known text encoding") from None
    return "utf-8-sig" if codecs.lookup(given).name == "utf-8" else given


def decoded(file: BinaryIO, given: str | None) -> TextIO:
    """The rest of a file as text."""
    start = file.tell()
    sample = file.read(_SAMPLE_BYTES).rstrip(bytes(range(128, 256)))  # not in mid-character
    encoding = encoding_of(sample, given)
    file.seek(start)
    return io.TextIOWrapper(file, encoding, "replace")


def line_batches(text: TextIO) -> Iterator[tuple[list[str], bool]]:
    """A text's lines, a few megabytes at a time, and whether the last of them lacks its end."""
    with text:
        while batch := text.read(BATCH_BYTES):
            rest = text.readline(_MAX_LINE_CHARACTERS)
            if len(rest) == _MAX_LINE_CHARACTERS:
                raise InputError("it has a line of over a million characters")
            lines = (batch + rest).split("\n")
            unfinished = bool(lines[-1].strip("\x1a\0"))
            yield lines if unfinished else lines[:-1] or [""], unfinished

"""Bytes to text."""

import codecs
from collections.abc import Iterator
from typing import IO

from charset_normalizer import from_bytes

from cablewatch.core.errors import InputError

# What recorders and spreadsheets write. Left open, the guess strays to far rarer code pages.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1251", "cp866", "gb18030"]
_BATCH_CHARACTERS = 2**21
_MAX_LINE_CHARACTERS = 2**20


def encoding_of(sample: bytes, given: str | None) -> str:
    """The user's encoding or a guess. Decode with errors="replace": names never block data."""
    if given is None:
        guess = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1.0).best()
        given = guess.encoding if guess else "utf_8"
    try:
        b"0000".decode(given, "replace")
    except (LookupError, ValueError):
        raise InputError(f"--encoding {given} is not a known text encoding") from None
    return "utf-8-sig" if codecs.lookup(given).name == "utf-8" else given


def line_batches(text: IO[str]) -> Iterator[list[str]]:
    """A text's lines, a few megabytes at a time."""
    while batch := text.read(_BATCH_CHARACTERS):
        rest = text.readline(_MAX_LINE_CHARACTERS)
        if len(rest) == _MAX_LINE_CHARACTERS:
            raise InputError("it has a line of over a million characters")
        yield (batch + rest).removesuffix("\n").split("\n")

"""Text from a device: picked out of damaged frames, and made safe to show."""

import re

from cablewatch.core.text import harmless

_LONGEST_LINE = 240
# Samples are full of NUL, the lowest controls and bytes that are not UTF-8, and they hold no words.
_BINARY = re.compile("[\x00-\x06\ufffd]")
_WORD = re.compile("[A-Za-z]{4}")


class TextFinder:
    """Finds lines of text, such as a traceback, in the bytes between good frames."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> list[str]:
        *lines, rest = (self._unfinished + data).split(b"\n")
        self._unfinished = rest[-_LONGEST_LINE:]
        tails = (line[-_LONGEST_LINE:].decode(errors="replace") for line in lines)
        texts = (_BINARY.split(tail)[-1].rstrip() for tail in tails)
        return [harmless(text) for text in texts if _WORD.search(text)]

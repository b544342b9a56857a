"""Writing CSV."""

import csv
import io
import math
from typing import IO

import msgspec
import numpy as np

from cablewatch.core.signals import Block, Floats
from cablewatch.core.text import inert
from cablewatch.formats.selection import Selection


def write_csv(selection: Selection, file: IO[bytes], *, primary: bool) -> None:
    """A time column, then every value exactly, then any angles. Missing rows are left out."""
    titles = [f"{c.name} ({c.unit})" if c.unit else c.name for c in selection.channels]
    titles += [f"{c.name}_deg" for c in selection.channels] * selection.has_angles
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(["time (s)", *map(inert, titles)])
    # Excel takes a file for UTF-8 only if it has the byte-order mark.
    file.write(header.getvalue().encode("ascii" if header.getvalue().isascii() else "utf-8-sig"))
    for block in selection.blocks():
        stream, values = block.stream, block.values()
        if primary:
            values *= [[channel.primary_ratio] for channel in stream.channels]
        times_s = stream.start_s + np.arange(block.first, block.end) / stream.rate_hz
        decimals = math.ceil(math.log10(stream.rate_hz)) + 6
        columns = [times_s.round(decimals), selection.widened(stream, values)]
        if selection.has_angles:
            columns.append(selection.widened(stream, _angles_deg(block)))
        rows = np.vstack(columns).T
        # The JSON encoder prints the shortest exact digits, many times faster than `repr`.
        text = msgspec.json.encode(rows.tolist())[2:-2].replace(b"],[", b"\n")
        file.write(text.replace(b"null", b"") + b"\n")


def _angles_deg(block: Block) -> Floats:
    if block.phasors is None:
        return np.full(block.samples.shape, np.nan)
    return np.angle(block.phasors.astype(np.complex128), deg=True).round(4)

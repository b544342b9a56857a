"""National Instruments TDMS files, through npTDMS."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import TdmsChannel, TdmsFile  # type: ignore[import-untyped]
from nptdms.log import log_manager  # type: ignore[import-untyped]
from numpy.typing import NDArray

from cablewatch.core.signals import Channel, Notice
from cablewatch.formats.parts import About, Options, Part, check_claim, library_errors
from cablewatch.formats.table.arrays import column_parts, is_real
from cablewatch.formats.table.roles import Title
from cablewatch.formats.units import split_unit

_FORMAT = "TDMS file"

log_manager.set_level(logging.CRITICAL)  # It would print what we report as notices.


def parts(path: Path, options: Options) -> Iterator[Part]:
    with path.open("rb") as file:
        clocks: dict[tuple[Any, ...], list[TdmsChannel]] = defaultdict(list)
        with library_errors(_FORMAT):
            tdms = TdmsFile.open(file)
            for channel in (c for group in tdms.groups() for c in group.channels()):
                if len(channel) and (is_real(channel.dtype) or _is_clock(channel)):
                    check_claim(len(channel), path.stat().st_size)
                    clocks[len(channel), *_timing(channel)].append(channel)
            truncated = tdms.file_status.incomplete_final_segment
        if truncated:
            yield Notice("The file is truncated: its last segment is incomplete.")
        ids = count()
        channels: list[Channel] = []
        # Channels that are not waveforms, beside others that are, hold results or settings.
        timed = {clock: group for clock, group in clocks.items() if clock[1]} or clocks
        if untimed := [c.name for clock in clocks if clock not in timed for c in clocks[clock]]:
            yield Notice(f"Left out for having no time base: {', '.join(untimed)}.")
        for (length, rate_hz, start_s), group in timed.items():

            def fetch(rows: slice, group: list[TdmsChannel] = group) -> list[NDArray[Any]]:
                with library_errors(_FORMAT):
                    return [_numbers(channel[rows]) for channel in group]

            for part in column_parts(
                "TDMS", _titles(group), length, fetch, options, rate_hz, start_s, ids
            ):
                if isinstance(part, About):
                    channels += part.channels
                else:
                    yield part
        yield About("TDMS", tuple(channels))


def _is_clock(channel: TdmsChannel) -> bool:
    return bool(channel.dtype.kind == "M")


def _numbers(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind != "M":
        return values
    return np.asarray((values - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def _timing(channel: TdmsChannel) -> tuple[float | None, float | None]:
    """The rate, and the clock time of the first sample."""
    period_s = float(channel.properties.get("wf_increment", 0.0))
    start = channel.properties.get("wf_start_time")
    start_s = (start - np.datetime64(0, "s")) / np.timedelta64(1, "s") if start is not None else 0
    return (
        float(f"{1 / period_s:.12g}") if period_s > 0 else None,
        # LabVIEW writes its epoch, 1904, for relative time.
        float(start_s + channel.properties.get("wf_start_offset", 0.0)) if start_s > 0 else None,
    )


def _titles(channels: list[TdmsChannel]) -> list[Title]:
    repeats = Counter(channel.name for channel in channels)
    titles = []
    for channel in channels:
        name, unit = (channel.name, "s") if _is_clock(channel) else split_unit(channel.name)
        name = name if repeats[channel.name] == 1 else f"{channel.group_name} {name}"
        titles.append((name, str(channel.properties.get("unit_string") or unit)))
    return titles

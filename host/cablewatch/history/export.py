"""Stored waveforms as files that other programs open, and as a training set."""

import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from cablewatch.core.errors import InputError, OutputError
from cablewatch.core.files import write_new
from cablewatch.core.signals import Block, Stream
from cablewatch.formats.comtrade import writer as comtrade
from cablewatch.formats.parts import About, Part
from cablewatch.formats.selection import select
from cablewatch.formats.table.writer import write_csv
from cablewatch.history import traces
from cablewatch.history.database import Db
from cablewatch.history.events import Entry, Event
from cablewatch.history.traces import Trace
from cablewatch.history.verdicts import LABELS, TRAINABLE
from cablewatch.power.frequency import nominal_hz


def files_of(event: Event, entry: Entry, trace: Trace, format_: str) -> dict[str, bytes]:
    """The content of each file, by name. The first is the one to open."""
    stem = f"event-{event.id}" + ("" if entry is event.lead else f"-{entry.id}")
    selection = select(lambda: _parts(entry, trace), None)
    data = io.BytesIO()
    if format_ == "csv":
        write_csv(selection, data, primary=False)
        return {f"{stem}.csv": data.getvalue()}
    plan = comtrade.plan(selection, 2013 if format_ == "cff" else 1999, as_text=False)
    comtrade.write_data(plan, data)
    if format_ == "cff":
        return {f"{stem}.cff": comtrade.single_file_head(plan).encode() + data.getvalue()}
    return {f"{stem}.cfg": comtrade.config_text(plan).encode(), f"{stem}.dat": data.getvalue()}


def _parts(entry: Entry, trace: Trace) -> Iterator[Part]:
    header = trace.header
    onset_s = header.onset / header.rate_hz
    line_hz = nominal_hz(header.rate_hz / header.period) if header.period else None
    channels = header.channels
    yield About("history", channels, entry.place.bay, trigger_s=onset_s)
    yield Block(
        Stream(0, header.kind, header.rate_hz, channels, line_hz=line_hz),
        0,
        trace.values,
        None if header.unix_s is None else header.unix_s - onset_s,
        trigger_index=header.onset if header.kind == "burst" else None,
    )


def export(db: Db, chosen: Iterable[Event], folder: Path, format_: str) -> tuple[int, int]:
    """Write each event's distinct waveforms. Counts those, and the events that have none."""
    written = bare = 0
    for event in chosen:
        distinct = {entry.waveform: entry for entry in reversed(event.entries)}.values()
        count = sum(bool(_write(db, event, entry, folder, format_)) for entry in distinct)
        written, bare = written + count, bare + (not count)
    return written, bare


def export_corrected(
    db: Db, chosen: Iterable[Event], folder: Path, format_: str, diagnosis: str | None
) -> tuple[str, int]:
    """Write one diagnosis's corrected findings with a labels.csv. Returns its name and their count.

    Events of one defect share a group, so that training never tests on a twin of what it has seen.
    """
    found = [
        (event, entry)
        for event in chosen
        for entry in event.entries
        if entry.corrected and entry.waveform and entry.label in LABELS.get(entry.diagnosis, ())
        if entry.diagnosis in ([diagnosis.casefold()] if diagnosis else TRAINABLE)
    ]
    names = sorted({entry.diagnosis for _, entry in found})
    if len(names) != 1:
        several = f"choose one of {', '.join(names)} with --diagnosis: each has labels of its own"
        whose = diagnosis or " or ".join(TRAINABLE)
        none = f"no corrected finding of {whose} has a waveform and a class"
        raise InputError(several if names else none)
    _refuse_existing(folder / "labels.csv")
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(("file", "label", "group"))
    for event, entry in found:
        defect = entry.defect or next((one.defect for one in event.entries if one.defect), None)
        group = f"defect-{defect}" if defect else f"event-{event.id}"
        writer.writerow((_write(db, event, entry, folder, format_), entry.label, group))
    write_with_folder(folder / "labels.csv", table.getvalue().encode())
    return names[0], len(found)


def _write(db: Db, event: Event, entry: Entry, folder: Path, format_: str) -> str | None:
    if not (trace := traces.load(db, entry.waveform)):
        return None
    files = files_of(event, entry, trace, format_)
    for name in files:
        _refuse_existing(folder / name)
    for name, content in files.items():
        write_with_folder(folder / name, content)
    return next(iter(files))


def _refuse_existing(path: Path) -> None:
    if path.exists():
        raise OutputError(f"{path} already exists; choose another name or folder")


def write_with_folder(path: Path, content: bytes) -> None:
    with suppress(OSError):  # writing will say what is wrong
        path.parent.mkdir(parents=True, exist_ok=True)
    write_new(path, content)

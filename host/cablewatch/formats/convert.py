"""Writing any recording as COMTRADE, CSV or a capture."""

import math
import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from cablewatch.core.errors import InputError, OutputError
from cablewatch.core.recording import Recording
from cablewatch.core.signals import Block, Notice, Settings, StreamKind
from cablewatch.formats.capture.writer import Encoder
from cablewatch.formats.comtrade import writer as comtrade
from cablewatch.formats.memory import collect
from cablewatch.formats.parts import About, Options, Part
from cablewatch.formats.selection import Selection, Source, between, select
from cablewatch.formats.sources import parts
from cablewatch.formats.table.indicators import write_table
from cablewatch.formats.table.writer import write_csv


@dataclass(frozen=True, slots=True)
class Wishes:
    start_s: float = -math.inf
    end_s: float = math.inf
    kind: StreamKind | None = None
    """Which streams go into COMTRADE or CSV, where they cannot all."""
    revision: int | None = None
    as_text: bool = False
    primary: bool = False
    overwrite: bool = False


def convert(path: Path, target: Path, options: Options, wishes: Wishes) -> list[str]:
    """Write `target` in the format that its suffix names, and return what the user should know."""
    suffix = target.suffix.lower()
    if suffix not in (".cfg", ".cff", ".csv", ".mcap"):
        raise OutputError(f"cannot write {target}: name a .cfg, .cff, .csv or .mcap file")
    targets = [target]
    if suffix == ".cfg":
        targets.insert(0, target.with_suffix(".DAT" if target.suffix.isupper() else ".dat"))
    if any(other.exists() and path.exists() and other.samefile(path) for other in targets):
        raise OutputError(f"cannot write {target}: it is the input")
    notes: dict[str, None] = {}

    def source() -> Iterator[Part]:
        found = False
        for part in between(parts(path, options), wishes.start_s, wishes.end_s):
            found = found or isinstance(part, Block)
            if isinstance(part, Notice):
                notes[part.text] = None
            yield part
        if not found:
            whole = wishes.end_s - wishes.start_s == math.inf and wishes.start_s < 0
            raise InputError(f"{path} holds no analog samples{'' if whole else ' in that range'}")

    with _new_files(targets, overwrite=wishes.overwrite) as files:
        if suffix == ".mcap":
            remarks = _write_capture(source, files[0], str(path))
        elif next(part for part in source() if isinstance(part, Block)).stream.tabular:
            remarks = _write_rows(collect(str(path), source()), files[0], suffix)
        else:
            selection = select(source, wishes.kind)
            write = _write_table if suffix == ".csv" else _write_comtrade
            remarks = [*write(selection, files, wishes), *_left_out(selection)]
    return [*notes, *remarks]


def _write_capture(source: Source, file: IO[bytes], name: str) -> list[str]:
    encoder, remarks = None, []
    for part in source():
        if encoder is None:
            encoder = Encoder(file, part if isinstance(part, Settings) else Settings(name))
            if isinstance(part, Settings):
                continue
        if not isinstance(part, About):
            encoder.add(part)
        elif part.status:
            remarks.append("A capture has no status channels; they were left out.")
    if encoder:
        encoder.finish()
    return remarks


def _write_rows(recording: Recording, file: IO[bytes], suffix: str) -> list[str]:
    if suffix != ".csv" or recording.table is None:
        raise OutputError("COMTRADE cannot hold rows of indicators; name a .csv or .mcap file")
    write_table(recording.table, file, recording.start_unix_s)
    return []


def _write_table(selection: Selection, files: list[IO[bytes]], wishes: Wishes) -> Iterator[str]:
    write_csv(selection, files[0], primary=wishes.primary)
    if selection.about.status:
        yield "The status channels were left out; COMTRADE would keep them."
    if not wishes.primary and any(channel.primary_ratio != 1 for channel in selection.channels):
        yield "The values are secondary, as in the input; --primary converts them."


def _write_comtrade(selection: Selection, files: list[IO[bytes]], wishes: Wishes) -> Iterator[str]:
    single = len(files) == 1
    if single and wishes.revision == 1999:
        raise OutputError("a .cff file is always of revision 2013; name a .cfg file instead")
    plan = comtrade.plan(
        selection, wishes.revision or (2013 if single else 1999), as_text=wishes.as_text
    )
    files[-1].write((comtrade.single_file_head if single else comtrade.config_text)(plan).encode())
    comtrade.write_data(plan, files[0])
    if selection.has_angles:
        yield "The angles were left out; CSV would keep them."
    if plan.rounded and plan.data_format != "BINARY32":
        yield "Values were rounded to 0.002% of each channel's peak; binary 2013 keeps 32 bits."


def _left_out(selection: Selection) -> Iterator[str]:
    written = {extent.stream.kind for extent in selection.extents.values()}
    for kind in sorted({stream.kind for stream in selection.left_out}):
        remedy = "" if kind in written else f"; --only {kind} writes them"
        yield f"Some {kind} samples do not fit beside the rest and were left out{remedy}."


@contextmanager
def _new_files(targets: Sequence[Path], *, overwrite: bool) -> Iterator[list[IO[bytes]]]:
    """Files that take their names only once all of them are complete."""

    def check() -> None:
        for target in targets:
            if target.exists() and not target.is_file():
                raise OutputError(f"cannot write {target}: it is not a plain file")
            if os.path.lexists(target) and not overwrite:
                raise OutputError(f"{target} already exists; --force overwrites it")

    drafts = [target.with_name(f".cablewatch-{secrets.token_hex(8)}.part") for target in targets]
    try:
        check()
        with ExitStack() as cleanup:
            with ExitStack() as opened:
                files: list[IO[bytes]] = []
                for draft in drafts:
                    files.append(opened.enter_context(draft.open("xb")))
                    cleanup.callback(draft.unlink, missing_ok=True)
                yield files
                for file in files:
                    file.flush()
                    os.fsync(file.fileno())
            check()
            for draft, target in zip(drafts, targets, strict=True):
                draft.replace(target)
    except OSError as error:
        raise OutputError(f"cannot write {targets[-1]}: {error.strerror}") from error

"""Keeps each file's outcome, so that an interrupted batch goes on where it stopped."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import fields
from pathlib import Path

import msgspec

from cablewatch import __version__
from cablewatch.batch.jobs import Job, Outcome, files_of
from cablewatch.core.errors import OutputError
from cablewatch.core.files import stamp_of
from cablewatch.core.findings import NONE, Finding
from cablewatch.core.signals import Gap, Notice
from cablewatch.inference.card import MODEL_FILE

_APPLICATION_ID, _FORMAT_VERSION = int.from_bytes(b"cwpr"), 1
_COMMIT_S = 1.0
_KEPT = [field.name for field in fields(Finding) if field.name != "window"]


def resumed(
    sources: Sequence[str], job: Job, path: str, run: Callable[[Sequence[str]], Iterator[Outcome]]
) -> Iterator[Outcome]:
    """`run` is given the sources that have no outcome yet, or have changed since."""
    try:
        with closing(_open(path)) as store:
            try:
                yield from _merged(sources, job, store, run)
            finally:
                store.commit()
    except sqlite3.Error as error:
        raise OutputError(f"cannot keep the progress in {path}: {error}") from error


def _open(path: str) -> sqlite3.Connection:
    store = sqlite3.connect(Path(path).absolute())
    try:
        if not store.execute("SELECT 1 FROM sqlite_schema").fetchone():
            store.executescript(
                f"BEGIN; PRAGMA application_id = {_APPLICATION_ID};"
                f"PRAGMA user_version = {_FORMAT_VERSION};"
                "CREATE TABLE outcomes (stamp BLOB PRIMARY KEY, eventful, outcome TEXT); COMMIT"
            )
        marks = "SELECT * FROM pragma_application_id, pragma_user_version"
        if store.execute(marks).fetchone() != (_APPLICATION_ID, _FORMAT_VERSION):
            raise sqlite3.DatabaseError("it is not a progress file of this cablewatch")
    except sqlite3.Error:
        store.close()
        raise
    return store


def _merged(
    sources: Sequence[str],
    job: Job,
    store: sqlite3.Connection,
    run: Callable[[Sequence[str]], Iterator[Outcome]],
) -> Iterator[Outcome]:
    models = (
        [stamp_of(Path(home, MODEL_FILE)) for home in job.site.models.values()] if job.site else []
    )
    settings = repr((__version__, Path.cwd(), job.site, job.only, job.file_options, models))
    stamps = {source: _stamp(source, settings) for source in sources}
    # No waveforms are kept, so a report needs the files in which something happened once more.
    usable = "SELECT stamp FROM outcomes WHERE NOT (eventful AND ?)"
    done = {stamp for (stamp,) in store.execute(usable, (job.keep_windows,))}
    fresh = run([source for source in sources if stamps[source] not in done])
    committed_s = time.monotonic()
    for source in sources:
        if (stamp := stamps[source]) in done:
            found = store.execute("SELECT outcome FROM outcomes WHERE stamp = ?", (stamp,))
            yield _decoded(source, *found.fetchone())
            continue
        outcome = next(fresh)
        if not outcome.error:  # a failure may have been the disk's or the network's
            eventful = any(finding.label != NONE for finding in outcome.findings)
            store.execute(
                "REPLACE INTO outcomes VALUES (?, ?, ?)", (stamp, eventful, _text(outcome))
            )
        if time.monotonic() > committed_s + _COMMIT_S:
            store.commit()
            committed_s = time.monotonic()
        yield outcome


def _stamp(source: str, settings: str) -> bytes:
    states = [stamp_of(path) for path in files_of(source)]
    return hashlib.sha256(ascii((source, states, settings)).encode()).digest()[:16]


def _text(outcome: Outcome) -> str:
    findings = [{name: getattr(finding, name) for name in _KEPT} for finding in outcome.findings]
    return json.dumps([findings, msgspec.to_builtins(outcome.remarks)])


def _decoded(source: str, text: str) -> Outcome:
    findings, remarks = json.loads(text)
    return Outcome(
        source,
        [Finding(**values) for values in findings],
        [Notice(**r) if "text" in r else msgspec.convert(r, Gap) for r in remarks],
    )

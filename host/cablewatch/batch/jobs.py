"""The files of a batch, and the work on one of them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cablewatch import formats
from cablewatch.core.errors import CablewatchError
from cablewatch.core.findings import Finding
from cablewatch.core.signals import Gap, Notice
from cablewatch.core.site import Site
from cablewatch.formats.comtrade.files import beside
from cablewatch.formats.sources import one_for_each_record
from cablewatch.pipeline import run_offline
from cablewatch.pipeline.analysis import Analysis


@dataclass(frozen=True, slots=True)
class Job:
    site: Site | None = None
    only: tuple[str, ...] = ()
    file_options: dict[str, Any] = field(default_factory=dict)
    keep_windows: bool = False


@dataclass(frozen=True, slots=True)
class Outcome:
    source: str
    findings: list[Finding] = field(default_factory=list)
    remarks: list[Gap | Notice] = field(default_factory=list)
    error: str | None = None


def expand(paths: Sequence[str]) -> list[str]:
    """Files as given, and for each folder the recordings under it; an empty folder stays."""
    found: list[str] = []
    for path in paths:
        inside = formats.find_recordings(path) if Path(path).is_dir() else []
        found += map(str, inside) if inside else [path]
    return one_for_each_record(list(dict.fromkeys(found)))


def analyze_file(source: str, job: Job) -> Outcome:
    """Never raises for a file's sake, and keeps what was found before it failed."""
    remarks: list[Gap | Notice] = []
    findings: list[Finding] = []
    error = None
    try:
        if Path(source).is_dir():
            cause = "holds no recordings" if os.access(source, os.R_OK) else "cannot be opened"
            return Outcome(source, error=f"the folder {source} {cause}")
        items = formats.stream(source, **job.file_options)
        for report in run_offline(items, Analysis(source, job.site, job.only)):
            if isinstance(report, Finding):
                findings.append(report if job.keep_windows else replace(report, window=None))
            elif isinstance(report, Gap | Notice):
                remarks.append(report)
    except CablewatchError as failure:
        error = str(failure) if source in str(failure) else f"{source}: {failure}"
    except Exception as failure:
        error = f"{source}: a fault in cablewatch itself, please report it: {failure!r}"
    return Outcome(source, sorted(findings, key=lambda finding: finding.order), remarks, error)


def files_of(source: str) -> list[Path]:
    """The file, and the other half of a COMTRADE pair."""
    path = Path(source)
    other = {".cfg": ".dat", ".dat": ".cfg"}.get(path.suffix.lower())
    try:
        return [path, half] if other and (half := beside(path, other)) else [path]
    except OSError:
        return [path]


def size_bytes(source: str) -> int:
    try:
        return sum(path.stat().st_size for path in files_of(source))
    except OSError:
        return 0

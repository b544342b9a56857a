"""`cablewatch analyze`"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from io import TextIOWrapper
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from cablewatch.cli.common import Command, file_options, one_blas_thread
from cablewatch.core.files import create

if TYPE_CHECKING:
    from cablewatch.batch import Outcome
    from cablewatch.web.report import Files


@click.command(cls=Command)
@click.argument("paths", nargs=-1, required=True)
@click.option(
    "--only", multiple=True, metavar="DIAGNOSIS", help="Run only this one; may be repeated."
)
@click.option("--site", "site_path", metavar="FILE", help="The site file.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@click.option(
    "--csv", "csv_path", metavar="FILE", help="Also write the findings to a new CSV file."
)
@click.option(
    "--report", "report_path", metavar="FILE.html", help="Also write a new, self-contained report."
)
@click.option(
    "--jobs", type=click.IntRange(min=1), metavar="N", help="Processes.  [default: as pays]"
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option(
    "--resume", metavar="FILE", help="Keep the progress in this file, and go on from what it holds."
)
@file_options
def analyze(
    paths: tuple[str, ...],
    only: tuple[str, ...],
    site_path: str | None,
    as_json: bool,
    csv_path: str | None,
    report_path: str | None,
    jobs: int | None,
    scheduler: str | None,
    resume: str | None,
    **file: Any,
) -> None:
    """Run every diagnosis that fits on recordings, and on folders of them."""
    one_blas_thread()

    from cablewatch import batch, diagnoses
    from cablewatch.core.site import load_site

    if unknown := [name for name in only if name not in diagnoses.OBSTACLES]:
        known = ", ".join(diagnoses.OBSTACLES)
        raise click.UsageError(f"There is no diagnosis {unknown[0]!r}: choose from {known}.")
    if scheduler and jobs:
        raise click.UsageError("--jobs is for this machine; a cluster uses all its workers.")
    job = batch.Job(load_site(site_path) if site_path else None, only, file, bool(report_path))
    sources = batch.expand(paths)
    say = partial(click.echo, err=True)
    with ExitStack() as stack:
        outcomes = batch.analyze_files(sources, job, say, jobs, scheduler, resume)
        if csv_path:
            outcomes = _also_to_csv(outcomes, stack.enter_context(_create(csv_path)))
        if report_path:
            outcomes = _also_to_report(outcomes, stack.enter_context(_report(report_path, paths)))
        failures = _present(outcomes, len(sources), as_json=as_json)
    if failures:
        raise click.exceptions.Exit(1)


def _create(path: str) -> IO[str]:
    # With the byte-order mark, spreadsheets read the degree signs and names rightly.
    return TextIOWrapper(create(path), "utf-8-sig", "replace", newline="")


def _also_to_csv(outcomes: Iterator[Outcome], file: IO[str]) -> Iterator[Outcome]:
    from cablewatch.terminal.tables import CsvWriter

    writer = CsvWriter(file)
    for outcome in outcomes:
        for finding in outcome.findings:
            writer.write(finding)
        yield outcome


@contextmanager
def _report(path: str, title: tuple[str, ...]) -> Iterator[Files]:
    """Its name is taken first, so that a long batch is not run for nothing."""
    from cablewatch.web.report import collecting

    file = _create(path)
    try:
        with file, collecting() as files:
            yield files
            file.write(files.report(title))
    except BaseException:
        Path(path).unlink()
        raise


def _also_to_report(outcomes: Iterator[Outcome], files: Files) -> Iterator[Outcome]:
    for outcome in outcomes:
        files.add(outcome)
        yield replace(outcome, findings=[replace(f, window=None) for f in outcome.findings])


def _present(outcomes: Iterator[Outcome], total: int, *, as_json: bool) -> int:
    """Show the outcomes, and count the files that failed."""
    from cablewatch.terminal.batch import BatchView

    with BatchView(total, as_json=as_json, table=sys.stdout.isatty()) as view:
        for outcome in outcomes:
            view.show(outcome)
    return view.failures

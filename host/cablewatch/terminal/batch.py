"""What a batch shows: progress, then a table; or, for a pipe, lines as they come."""

import json
import sys
from typing import TYPE_CHECKING, Self

import click

from cablewatch.batch import Outcome
from cablewatch.core.findings import Finding
from cablewatch.core.text import harmless
from cablewatch.terminal.lines import print_json
from cablewatch.terminal.words import as_line, counted

if TYPE_CHECKING:
    from rich.progress import Progress


class BatchView:
    def __init__(self, total: int, *, as_json: bool, table: bool) -> None:
        self._as_json, self._table = as_json, table and not as_json
        self._findings: list[Finding] = []
        self._files = self._alarms = self.failures = 0
        # A bar would be torn by lines that go to the same terminal.
        quiet = self._table or not sys.stdout.isatty()
        self._progress = _progress(total) if quiet and sys.stderr.isatty() else None

    def __enter__(self) -> Self:
        if self._progress:
            self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._progress:
            self._progress.stop()
        if self._findings:
            from rich.console import Console

            from cablewatch.terminal.tables import print_table

            print_table(self._findings, Console())
        if not self._as_json and self._files > 1:
            totals = f"{counted(self._files, 'file')}: {counted(self._alarms, 'alarm')}"
            click.echo(totals + (f", {self.failures} failed." if self.failures else "."))

    def show(self, outcome: Outcome) -> None:
        self._files += 1
        self._alarms += sum(finding.alarm for finding in outcome.findings)
        for report in (*outcome.remarks, *outcome.findings):
            if self._as_json:
                print_json(report, outcome.source)
            elif not (self._table and isinstance(report, Finding)) and (line := as_line(report)):
                text = f"{harmless(outcome.source)}: {line[0].lstrip()}"
                click.echo(text, file=sys.stderr if self._table else None)
        if self._table:
            from cablewatch.terminal.tables import worth_a_row

            self._findings += worth_a_row(outcome.findings)
        if outcome.error:
            self.failures += 1
            click.echo(f"Error: {harmless(outcome.error)}", file=sys.stderr)
            if self._as_json:
                fields = {"type": "error", "source": outcome.source, "message": outcome.error}
                click.echo(json.dumps(fields))
        if self._progress:
            self._progress.advance(self._progress.task_ids[0])


def _progress(total: int) -> Progress:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    progress = Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    )
    progress.add_task("Analysing", total=total)
    return progress

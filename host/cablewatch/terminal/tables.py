"""A batch's findings as a table on the terminal, or as CSV."""

import csv
import json
from collections.abc import Sequence
from typing import IO

from rich.console import Console
from rich.table import Table
from rich.text import Text

from cablewatch.core.findings import NONE, Finding
from cablewatch.core.text import harmless, inert
from cablewatch.terminal.words import place, style_of

_FIELDS = ("source", "bay", "diagnosis", "label", "confidence", "alarm", "start_s", "time")
_EVIDENCE = ("phase", "direction", "cleared_by", "peak_a", "cycles", "point_on_wave_deg", "reason")

_LAST = ("summary", "event_id", "model", "row", "evidence")


def worth_a_row(findings: Sequence[Finding]) -> Sequence[Finding]:
    """Of one file's findings, those that say something, or one that says nothing happened."""
    return [f for f in findings if f.label != NONE and not f.folded] or findings[:1]


def print_table(findings: Sequence[Finding], console: Console) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in ("File", "Bay", "At", "Diagnosis", "Verdict", "Sure", "What happened"):
        numeric = heading in ("At", "Sure")
        table.add_column(
            heading,
            justify="right" if numeric else "left",
            overflow="fold",
            no_wrap=numeric or heading in ("Diagnosis", "Verdict"),
        )
    for finding in findings:
        cells = (
            finding.source,
            finding.bay or "",
            place(finding),
            "" if finding.label == NONE else finding.diagnosis,
            finding.label,
            "" if finding.confidence is None else f"{finding.confidence:.0%}",
            finding.summary,
        )
        table.add_row(*(Text(harmless(cell)) for cell in cells), style=style_of(finding))
    console.print(table)


class CsvWriter:
    def __init__(self, file: IO[str]) -> None:
        self._writer = csv.writer(file)
        self._writer.writerow([*_FIELDS, *_EVIDENCE, *_LAST])

    def write(self, finding: Finding) -> None:
        fields = finding.to_dict()
        cells = [
            *(fields[name] for name in _FIELDS),
            *(finding.evidence.get(name) for name in _EVIDENCE),
            finding.summary,
            finding.event_id,
            finding.model,
            finding.row,
            json.dumps(finding.evidence),
        ]
        self._writer.writerow([inert(cell) if isinstance(cell, str) else cell for cell in cells])

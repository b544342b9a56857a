"""Reports as lines of plain words, and as JSON objects."""

import math
from dataclasses import asdict, replace
from typing import Any

from cablewatch.core.findings import UNDETERMINED, Finding
from cablewatch.core.signals import Gap, Notice, Skip
from cablewatch.core.text import harmless
from cablewatch.history.alarms import Alarm
from cablewatch.history.times import local
from cablewatch.monitor.board import Entered
from cablewatch.pipeline.summary import Summary


def as_json(report: object, source: str) -> dict[str, Any] | None:
    """None for what only the live view shows."""
    if isinstance(report, Finding | Summary | Alarm):
        return report.to_dict()
    if isinstance(report, Gap):
        stream = report.stream
        return {
            "type": "gap",
            "source": source,
            "stream": stream.kind,
            "start_s": round(stream.time_s(report.first), 6),
            "duration_s": round(report.count / stream.rate_hz, 6),
            "first": report.first,
            "samples": report.count,
            "exact": report.exact,
            "cause": report.cause,
        }
    if isinstance(report, Notice | Skip):
        return {"type": type(report).__name__.lower(), "source": source, **asdict(report)}
    return None


def as_line(report: object, source: str = "") -> tuple[str, str] | None:
    """The line and its style, or None for what only the live view shows.

    Give the `source` where there are several.
    """
    if isinstance(report, Finding):
        if report.folded:
            return None
        text, style = f"{_when(report)}  {verdict_line(report)}", style_of(report)
        text += f" (event {report.event})" if isinstance(report, Entered) else ""
    elif isinstance(report, Gap):
        text, style = f"{report.stream.time_s(report.first):9.3f} s  {gap_line(report)}", "yellow"
    elif isinstance(report, Skip):
        text = f"{report.start_s:9.3f} s  {report.bay}: analysis fell behind and skipped an event."
        style = "yellow"
    elif isinstance(report, Notice):
        text, style = report.text, "yellow" if report.problem else "dim"
    elif isinstance(report, Alarm):
        text, style = alarm_line(report), alarm_style(report)
    elif isinstance(report, Summary):
        text, style = summary_line(report), "bold"
    else:
        return None
    return harmless(f"{text} ({source})" if source else text), style


def style_of(finding: Finding) -> str:
    if finding.alarm:
        return "bold red"
    return "dim" if finding.provisional else "yellow" if finding.label == UNDETERMINED else ""


def verdict_line(finding: Finding) -> str:
    rank = "ALARM" if finding.alarm else "provisional" if finding.provisional else "note"
    confidence = "" if finding.confidence is None else f", {finding.confidence:.0%}"
    bay = f"{finding.bay}: " if finding.bay else ""
    # A provisional label may change, so its details would only mislead.
    early = finding.provisional and not finding.settling
    summary = "An event has begun; observing it." if early else finding.summary
    return f"{rank}  {bay}{summary} [{finding.diagnosis}: {finding.label}{confidence}]"


def alarm_line(alarm: Alarm) -> str:
    level = f" ({alarm.level})" * (alarm.change in (None, "raised", "escalated", "returned"))
    if not alarm.change and alarm.cause and alarm.id:
        level = f" ({alarm.level}, {alarm.cause})"
    name = " ".join(map(str, filter(None, ("Alarm", alarm.id, alarm.change))))
    return f"{name}{level}: {alarm.text}"


def alarm_style(alarm: Alarm) -> str:
    if alarm.change == "cleared" or alarm.acknowledged_unix_s is not None:
        return "dim"
    return "bold red" if alarm.level == "critical" else "yellow"


def gap_line(gap: Gap) -> str:
    size = f"{'' if gap.exact else 'about '}{counted(gap.count, 'sample')}"
    duration_s = gap.count / gap.stream.rate_hz
    return f"Gap in the {gap.stream.kind} stream, {size} ({duration_s:.3g} s): {gap.cause}."


def summary_line(summary: Summary) -> str:
    counts = [
        f"{counted(summary.findings, 'finding')} ({summary.alarms:,} marked ALARM)",
        counted(summary.rows, "row") if summary.rows else counted(summary.bursts, "burst"),
        f"{counted(summary.samples_lost, 'sample')} lost",
        f"{counted(summary.windows_skipped, 'window')} skipped",
    ]
    return f"Watched {summary.duration_s:,.1f} s: {', '.join(counts)}."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def place(finding: Finding) -> str:
    """Where in its source a finding is."""
    if finding.row is None:
        return f"{finding.start_s:.3f} s"
    dated = finding.unix_s is not None or math.isnan(finding.start_s)
    return f"row {finding.row}" + ("" if dated else f", {finding.start_s:.0f} s")


def _when(finding: Finding) -> str:
    if finding.settling and finding.end_s:  # each running answer has the same start
        unix_s = finding.unix_s and finding.unix_s + finding.end_s - finding.start_s
        finding = replace(finding, start_s=finding.end_s, unix_s=unix_s)
    elapsed = f"{place(finding):>11}"
    if finding.unix_s is None:
        return elapsed
    return f"{elapsed}  {local(finding.unix_s)}"

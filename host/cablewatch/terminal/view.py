"""The live view: findings scroll past above a panel of levels, link health and open alarms."""

import math
from dataclasses import replace
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from cablewatch.core.findings import Finding
from cablewatch.core.text import harmless
from cablewatch.monitor.board import Board, Watch
from cablewatch.monitor.meter import Level
from cablewatch.terminal.words import alarm_line, alarm_style, as_line

_BAR = 16
_TIME_WIDTH = 12
_ALARMS_SHOWN = 4
_ROWS_BESIDE_LEVELS = 5


class LiveView:
    def __init__(self, board: Board, console: Console | None = None, *, named: bool) -> None:
        self._board, self._named = board, named
        self._observing: dict[tuple[str, str], str | None] = {}
        self._console = console or Console()
        self._live = Live(
            console=self._console, get_renderable=self.render, refresh_per_second=4, transient=True
        )

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def show(self, report: object, port: str) -> None:
        if isinstance(report, Finding):
            self._note(report, port)
            if report.provisional:
                return
        if line := as_line(report, port * self._named):
            self._console.print(_hanging(*line))

    def _note(self, finding: Finding, port: str) -> None:
        """A final finding may name another bay than its provisional one did."""
        where, early = (port, finding.bay or ""), finding.provisional and not finding.settling
        self._observing = {
            other: event_id
            for other, event_id in self._observing.items()
            if other != where and (other[0], event_id) != (port, finding.event_id)
        } | ({where: finding.event_id} if early else {})

    def render(self) -> RenderableType:
        board = self._board
        if not board.watches:
            return Text("Starting…", "dim")
        alarms = [*board.unstored, *board.alarms]
        lines = [_line(alarm_line(replace(a, change=None)), alarm_style(a)) for a in alarms]
        if more := lines[_ALARMS_SHOWN:]:
            lines[_ALARMS_SHOWN:] = [Text(f"and {len(more)} more: see cablewatch events alarms")]
        # The alarms must stay in sight, and some of the findings above them.
        rows = (self._console.height - len(lines) - 6) // len(board.watches) - _ROWS_BESIDE_LEVELS
        return Group(
            *(self._panel(watch, rows) for watch in board.watches),
            *(lines or [Text("No open alarms.", "dim")]),
        )

    def _panel(self, watch: Watch, rows: int) -> Panel:
        meter, reading = watch.meter, watch.meter.reading
        stale = meter.stale and not meter.ended
        observing = [bay for port, bay in self._observing if port == watch.port]
        parts: list[RenderableType] = []
        if reading:
            parts.append(_levels(meter.levels(reading), rows, stale=stale))
        parts.append(_line(f"Signal  {watch.signal_in_words()}", "bold red" * stale))
        parts.append(_line(f"Link    {watch.link_in_words()}", "yellow" * bool(watch.gaps)))
        parts += [Text(harmless(f"So far  {one.summary}")) for one in watch.settling.values()]
        return Panel(
            Group(*parts),
            title=Text(f"cablewatch · {watch.name}", "bold"),
            title_align="left",
            subtitle=_line(f"observing {', '.join(observing)}" if observing else "Ctrl-C stops"),
            subtitle_align="right",
            border_style="red" * stale,
        )


def _line(text: str, style: str = "") -> Text:
    return Text(harmless(text), style, no_wrap=True, overflow="ellipsis")


def _hanging(text: str, style: str) -> RenderableType:
    """A line that wraps clear of its time, so that each report can be picked out."""
    when, found, rest = text.partition(" s  ")
    if not found or len(when) > _TIME_WIDTH:
        return Text(text, style)
    row = Table.grid(padding=(0, 2))
    row.add_column(no_wrap=True)
    row.add_row(Text(f"{when} s", "dim"), Text(rest, style))
    return row


def _levels(levels: list[Level], rows: int, *, stale: bool) -> Table:
    """Where not all fit, those with a warning come first."""
    table = Table(box=None, pad_edge=False, header_style="dim")
    waveforms = any(level.peak is not None for level in levels)
    headings = ("RMS", "Peak", "Range in use") if waveforms else ("Value", "", "")
    for number, heading in enumerate(("Channel", *headings, "")):
        table.add_column(heading, justify="right" if number in (1, 2) else "left", no_wrap=True)
    shown = levels
    if len(levels) > max(rows, 1):
        shown = sorted(levels, key=lambda level: not level.warning)[: max(rows - 1, 1)]
    for level in shown:
        name = _line(level.channel.name)
        if stale:
            table.add_row(name, "–", "", "", Text("no data", "red"))
            continue
        bar = "" if level.range_used is None else "█" * math.ceil(level.range_used * _BAR)
        table.add_row(
            name,
            _line(level.in_words(level.rms)),
            _line(level.in_words(level.peak) * waveforms),
            Text(bar.ljust(_BAR * (level.range_used is not None), "·"), "cyan"),
            Text(level.warning, "bold yellow"),
        )
    if len(shown) < len(levels):
        table.add_row(Text(f"and {len(levels) - len(shown)} more", "dim"))
    return table

"""The live view: findings scroll past above a panel of levels and link health."""

import time
from collections import deque
from typing import Self

import numpy as np
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from cablewatch.core.findings import Finding
from cablewatch.core.signals import Block, Channel, Floats, Gap, Health
from cablewatch.core.text import harmless
from cablewatch.pipeline.summary import Summary
from cablewatch.power.frequency import measure_hz
from cablewatch.terminal.words import as_line, counted

_LEVEL_S = 0.2  # whole cycles at both 50 and 60 Hz
_STALE_S = 1.0
_BAR = 16
_TIME_WIDTH = 12


class LiveView:
    def __init__(self, source: str, console: Console | None = None) -> None:
        self._source = source
        self._blocks: deque[Block] = deque()
        self._shown: tuple[Block, ...] = ()  # the drawing thread's copy
        self._heard_s = 0.0
        self._health: Health | None = None
        self._totals = Summary(source)
        self._last_alarm: Finding | None = None
        self._observing: dict[str | None, Finding] = {}
        self._live = Live(
            console=console, get_renderable=self.render, refresh_per_second=4, transient=True
        )

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def show(self, report: object) -> None:
        if isinstance(report, Block | Gap):
            self._totals.count(report)
        if isinstance(report, Block) and report.stream.kind == "continuous":
            self._keep(report)
        elif isinstance(report, Health):
            self._health = report
        elif isinstance(report, Finding):
            self._note(report)
            if report.provisional:
                return
        if line := as_line(report):
            self._live.console.print(_hanging(*line))

    def _keep(self, block: Block) -> None:
        blocks = self._blocks
        if blocks and (blocks[-1].stream, blocks[-1].end) != (block.stream, block.first):
            blocks.clear()
        blocks.append(block)
        while len(blocks) > 1 and block.end - blocks[1].first >= _LEVEL_S * block.stream.rate_hz:
            blocks.popleft()
        self._shown, self._heard_s = tuple(blocks), time.monotonic()

    def _note(self, finding: Finding) -> None:
        others = {k: v for k, v in self._observing.items() if k != finding.bay}
        self._observing = others | ({finding.bay: finding} if finding.provisional else {})
        if finding.alarm:
            self._totals.alarms += 1
            self._last_alarm = finding

    def render(self) -> RenderableType:
        title = Text(f"cablewatch · {harmless(self._source)}", "bold")
        blocks = self._shown
        if not blocks:
            return Panel(Text("Waiting for the first samples…"), title=title, title_align="left")
        stream, silence_s = blocks[0].stream, time.monotonic() - self._heard_s
        stale = silence_s > _STALE_S
        values = np.hstack([block.values() for block in blocks])
        values = values[:, -round(_LEVEL_S * stream.rate_hz) :]
        line_hz = None if stale else measure_hz(values, stream.rate_hz)
        signal = f"{self._totals.duration_s:,.0f} s at {stream.rate_hz:,.0f} S/s"
        return Panel(
            Group(
                _levels(stream.channels, values, stream.rate_hz, stale=stale),
                Text(f"Signal  {signal}" + (f", mains {line_hz:.2f} Hz" if line_hz else "")),
                Text(f"Link    NO DATA for {silence_s:.0f} s", "bold red")
                if stale
                else self._link(),
                self._state(),
            ),
            title=title,
            title_align="left",
            subtitle="Ctrl-C stops",
            subtitle_align="right",
            border_style="red" if stale or self._last_alarm else "",
        )

    def _link(self) -> Text:
        totals, health = self._totals, self._health
        facts = [f"{counted(totals.samples_lost, 'sample')} lost", counted(totals.bursts, "burst")]
        if health:
            facts = [health.device, *facts, counted(health.bad_frames, "bad frame")]
            if health.clock_error_ppm is not None:
                facts.append(f"clock {health.clock_error_ppm:+.0f} ppm")
        return Text(harmless(f"Link    {', '.join(facts)}"), "yellow" if totals.gaps else "")

    def _state(self) -> Text:
        observing = "".join(f"; observing an event on {bay}" for bay in self._observing if bay)
        if last := self._last_alarm:
            latest = f"{last.label} on {last.bay} at {last.start_s:.1f} s"
            text = f"Alarms  {self._totals.alarms}, the last {latest}{observing}"
            return Text(harmless(text), "bold red")
        return Text(harmless(f"Alarms  none{observing}"))


def _hanging(text: str, style: str) -> RenderableType:
    """A line that wraps clear of its time, so that each report can be picked out."""
    when, found, rest = text.partition(" s  ")
    if not found or len(when) > _TIME_WIDTH:
        return Text(text, style)
    row = Table.grid(padding=(0, 2))
    row.add_column(no_wrap=True)
    row.add_row(Text(f"{when} s", "dim"), Text(rest, style))
    return row


def _levels(channels: tuple[Channel, ...], values: Floats, rate_hz: float, *, stale: bool) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim", style="dim" if stale else "")
    for heading in ("Channel", "RMS", "Peak", "Range in use", ""):
        table.add_column(heading, justify="right" if heading in ("RMS", "Peak") else "left")
    for channel, row in zip(channels, values, strict=True):
        if stale:
            table.add_row(Text(harmless(channel.name)), "–", "–", "", Text("no data", "red"))
            continue
        low, high = channel.clip_limits or (-np.inf, np.inf)
        peak = float(np.abs(row).max())
        used = min(peak / max(-low, high, 1e-30), 1.0)
        clips = row.min() <= low or row.max() >= high
        # A residual rightly carries no mains; a phase does not.
        silent = channel.phase != "N" and not measure_hz(row[None], rate_hz)
        table.add_row(
            Text(harmless(channel.name)),
            *(Text(harmless(f"{x:,.1f} {channel.unit}")) for x in (np.sqrt(np.mean(row**2)), peak)),
            Text(("█" * int(np.ceil(used * _BAR))).ljust(_BAR, "·"), "cyan"),
            Text("clipping" if clips else "no mains signal" if silent else "", "bold yellow"),
        )
    return table

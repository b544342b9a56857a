"""The live view, drawn for a terminal of a known size."""

import io
from dataclasses import replace

from rich.console import Console

from cablewatch.core.findings import Finding
from cablewatch.monitor import meter
from cablewatch.terminal.lines import PlainLines
from cablewatch.terminal.view import LiveView


def drawn(board, *reports, height=40):
    console = Console(file=io.StringIO(), width=80, height=height)
    view = LiveView(board, console, named=False)
    for report in reports:
        view.show(report, "feeder box")
    console.print(view.render())
    return console.file.getvalue()


def watching(bench, monkeypatch, **second):
    monkeypatch.setattr(meter, "STALE_S", 600)
    watch = bench.watch(list)
    watch.meter.take(bench.second(0, **second))
    bench.board.watches = [watch]
    return bench.board


def test_it_shows_levels_and_frequency_and_blanks_them_when_stale(bench, monkeypatch):
    board = watching(bench, monkeypatch)
    text = drawn(board)
    assert all(words in text for words in ("141.4 A", "6,364.0 V", "50.00 Hz", "No open alarms"))
    monkeypatch.setattr(meter, "STALE_S", -1)
    text = drawn(board)
    assert ("NO DATA" in text, "141.4" in text, "Hz" in text) == (True, False, False)


def test_a_short_terminal_keeps_the_channels_that_are_in_trouble(bench, monkeypatch):
    text = drawn(watching(bench, monkeypatch, gains=[1, 1, 0, 1, 1, 1, 4]), height=14)
    rows = {line.split()[1]: line for line in text.splitlines()}
    assert ("no mains signal" in rows["Ic"], "clipping" in rows["Vc"]) == (True, True)
    assert "and 5 more" in text
    assert len(text.splitlines()) <= 14


def test_findings_scroll_above_the_open_alarms_and_text_stays_text(bench):
    bench.run(lambda: iter([bench.second(0, arc=True)]))
    finding = replace(bench.of(Finding)[0], bay="[bold]\x1b[2J")
    assert "observing [bold]\\x1b[2J" in drawn(bench.board, replace(finding, provisional=True))
    text = drawn(bench.board, replace(finding, provisional=True), finding)
    assert ("observing" in text, "\x1b" in text, text.count("ALARM")) == (False, False, 1)
    assert text.endswith("Alarm 1 (warning): feeder, phase A: 1 fault in 7 days.\n")


def test_a_pipe_is_told_once_that_an_event_has_begun(capsys):
    lines = PlainLines(named=False)
    first = Finding(diagnosis="a", label="x", summary="", bay="north", start_s=2, provisional=True)
    for change in {}, {"diagnosis": "b", "start_s": 2.001}, {"bay": "south"}, {"start_s": 2.3}:
        lines.show(replace(first, **change), "box")
    printed = [line.split()[0:4:3] for line in capsys.readouterr().out.splitlines()]
    assert printed == [["2.000", "north:"], ["2.000", "south:"], ["2.300", "north:"]]

"""A study's result: a table as CSV and Markdown, and its plots."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cablewatch.core.errors import OutputError
from cablewatch.core.text import inert

Row = Mapping[str, str | int | float]


@dataclass(frozen=True, slots=True)
class Study:
    title: str
    scale: str
    """The data and the effort behind the figures, in a sentence or two."""
    rows: Sequence[Row]
    figure: Figure | None = None


def markdown(rows: Sequence[Row]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *([*map(_cell, r.values())] for r in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _cell(value: str | int | float) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value).replace("|", "\\|")


def write(study: Study, folder: Path, name: str) -> None:
    """NAME.md, NAME.csv and, if there is a plot, NAME.png. The table is printed too."""
    text = f"# {study.title}\n\n{study.scale}\n\n{markdown(study.rows)}"
    click.echo(text)
    try:
        if study.figure:
            study.figure.savefig(folder / f"{name}.png", dpi=130)
            text += f"\n![{study.title}]({name}.png)\n"
        (folder / f"{name}.md").write_text(text, encoding="utf-8")
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8-sig") as file:
            cells = [list(study.rows[0]), *(row.values() for row in study.rows)]
            csv.writer(file).writerows(
                [inert(cell) if isinstance(cell, str) else cell for cell in row] for row in cells
            )
    except OSError as error:
        raise OutputError(f"cannot write the study to {folder}: {error.strerror}") from error


def panels(count: int, width: float = 5.0) -> tuple[Figure, list[Axes]]:
    figure = Figure((width * count + 1, 4.2), layout="constrained")
    return figure, list(figure.subplots(1, count, squeeze=False)[0])


def dots(rows: Sequence[Row], columns: Sequence[str]) -> Figure:
    """A panel for each column, with a line for each row, named by its first cell."""
    figure, axes = panels(len(columns), 4.0 if len(columns) > 1 else 7.0)
    names = [str(next(iter(row.values()))) for row in rows]
    for panel, column in zip(axes, columns, strict=True):
        panel.plot([row[column] for row in rows], range(len(rows)), "o")
        panel.set_yticks(range(len(rows)), names if panel is axes[0] else [""] * len(rows))
        panel.set(xlabel=column, ylim=(len(rows) - 0.5, -0.5))
        panel.grid(alpha=0.3)
    return figure


def lines(rows: Sequence[Row], unit: str) -> Figure:
    """A line for each column but the first, which gives the places along the bottom."""
    figure, (axes,) = panels(1, 8.0)
    along, *columns = rows[0]
    for column in columns:
        axes.plot([row[column] for row in rows], "o-", label=column)
    axes.set_xticks(range(len(rows)), [str(row[along]) for row in rows], rotation=30, ha="right")
    axes.set(xlabel=along, ylabel=unit)
    axes.grid(alpha=0.3)
    axes.legend(fontsize=8)
    return figure

"""The similarity heat map and the traces by circuit. Importing this loads matplotlib."""

import io
import warnings
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Rectangle

from cablewatch.core.findings import Finding
from cablewatch.core.text import harmless
from cablewatch.diagnoses.circuits.paper.similarity import DIFFERENT_UP_TO, SAME_FROM, similarity
from cablewatch.diagnoses.circuits.report import WARNING
from cablewatch.diagnoses.circuits.traces import Traces, condition

_ROWS = 4
_STYLE = {"text.parse_math": False, "font.size": 9, "svg.fonttype": "none"}


def draw(finding: Finding, traces: Traces, kind: str) -> bytes:
    """The content of an image file; `kind` is png, svg or pdf."""
    groups = finding.evidence["groups"]
    others = [name for name in traces.names if not any(name in group for group in groups)]
    order = [traces.names.index(name) for group in (*groups, others) for name in group]
    traces = condition(traces.of(np.array(order)))
    doubtful = set(finding.evidence.get("doubtful", ()))
    panels = {
        f"Circuit {number}{' (doubtful)' * bool(doubtful & set(group))}": group
        for number, group in enumerate(groups, 1)
    } | ({"In no circuit": others} if others else {})
    side, columns = max(6.0, 0.2 * len(order)), -(-len(panels) // _ROWS)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(), io.BytesIO() as content:  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((side + 1 + 4.5 * columns, side + 0.5), layout="constrained")
        figure.suptitle(f"{harmless(Path(finding.source).name)}: {finding.label}. {WARNING}")
        left, right = figure.subfigures(
            1, 2, squeeze=False, width_ratios=(side + 1, 4.5 * columns)
        )[0]
        _heat_map(left, traces, groups)
        for place, (title, names) in enumerate(panels.items(), 1):
            axes = right.add_subplot(-(-len(panels) // columns), columns, place)
            _plot(axes, title, names, traces)
        right.supxlabel("Time, s", fontsize="medium")
        figure.savefig(content, format=kind, dpi=120)
        return content.getvalue()


def _heat_map(figure: SubFigure, traces: Traces, groups: list[list[str]]) -> None:
    axes, names = figure.add_subplot(), [harmless(name) for name in traces.names]
    image = axes.imshow(similarity(traces.rms_a), vmin=0, vmax=1, cmap="Blues")
    axes.set_xticks(range(len(names)), names, rotation=90)
    axes.set_yticks(range(len(names)), names)
    axes.set_title("DTW similarity of the RMS currents; the groups are outlined")
    corner = -0.5
    for group in groups:
        outline = Rectangle((corner, corner), len(group), len(group), fill=False, linewidth=2)
        outline.set_edgecolor("darkorange")
        axes.add_patch(outline)
        corner += len(group)
    bar = figure.colorbar(image, shrink=0.7, ticks=[0, DIFFERENT_UP_TO, SAME_FROM, 1])
    bar.ax.hlines([DIFFERENT_UP_TO, SAME_FROM], 0, 1, "black", linewidth=1)
    bar.set_label(f"Unlike up to {DIFFERENT_UP_TO}, alike from {SAME_FROM}")


def _plot(axes: Axes, title: str, names: list[str], traces: Traces) -> None:
    times_s = np.arange(traces.points) * traces.step_s
    lines = [axes.plot(times_s, traces.rms_a[traces.names.index(n)], linewidth=1)[0] for n in names]
    axes.set_title(title, loc="left")
    axes.set_ylabel("RMS, A")
    axes.legend(
        lines, map(harmless, names), loc="center left", bbox_to_anchor=(1, 0.5), frameon=False
    )

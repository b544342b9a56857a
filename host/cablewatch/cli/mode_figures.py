"""The figures of `decompose` and `tune`. Importing this loads matplotlib."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from cablewatch.core.recording import Waveform
from cablewatch.core.signals import Floats
from cablewatch.core.text import harmless
from cablewatch.dsp.tuning import PAPER, Search


def image(figure: Figure, path: Path) -> bytes:
    with io.BytesIO() as content, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a channel's name may be in any script
        figure.savefig(content, format=path.suffix[1:].lower(), dpi=130)
        return content.getvalue()


def modes_figure(signal: Waveform, rows: Floats, table: list[dict[str, Any]], title: str) -> Figure:
    """Each row beside its spectrum, under the signal."""
    figure = Figure((11, 1.2 * len(rows) + 2), layout="constrained")
    figure.suptitle(harmless(title), parse_math=False)
    axes = figure.subplots(len(rows) + 1, 2, sharex="col", width_ratios=[3, 1])
    time_s = signal.start_s + np.arange(rows.shape[1]) / signal.rate_hz
    frequencies_hz = np.fft.rfftfreq(rows.shape[1], 1 / signal.rate_hz)[1:]
    hertz = EngFormatter("Hz", places=1)
    for (wave, spectrum), row, facts in zip(
        axes, [signal.values[0], *rows], [None, *table], strict=True
    ):
        colour = "black" if facts is None else "tab:blue"
        wave.plot(time_s, row, colour, linewidth=0.6)
        wave.set_ylabel(facts["name"] if facts else "signal")
        spectrum.semilogx(frequencies_hz, np.abs(np.fft.rfft(row))[1:], colour, linewidth=0.6)
        spectrum.set_yticks([])
        if facts:
            words = f"{facts['energy_share']:.1%}, {hertz(facts['mean_hz'])}"
            spectrum.set_title(f"{words}, {facts['entropy_bits']:.1f} bits", fontsize=9, pad=2)
    axes[-1, 0].xaxis.set_major_formatter(EngFormatter("s"))
    axes[-1, 1].xaxis.set_major_formatter(EngFormatter("Hz"))
    figure.align_ylabels()
    return figure


def search_figure(searches: Sequence[Search], spread: Floats, objective: str) -> Figure:
    """`spread` has the best setting's fitness and then the paper's, for each seed of noise."""
    figure = Figure((13, 4), layout="constrained")
    convergence, tried, seeds = figure.subplots(1, 3, width_ratios=[3, 3, 2])
    for search in searches:
        convergence.step(np.arange(len(search.history)), search.history, where="post")
    convergence.set(title="Convergence", xlabel="iteration", ylabel=f"best {objective}")
    convergence.ticklabel_format(useOffset=False)
    first = searches[0].tried
    dots = tried.scatter(*np.transpose(list(first)), c=list(first.values()), s=14)
    tried.plot(*np.transpose([search.best for search in searches]), "r*", ms=13, label="best")
    tried.plot(*PAPER, "kx", ms=9, label="paper")
    tried.set(title="Settings tried in the first search", xlabel="noise", ylabel="ensemble")
    tried.legend()
    figure.colorbar(dots, ax=tried)
    seeds.plot(["best", "paper"], spread, "o-", color="tab:gray", linewidth=0.6)
    seeds.set(title="With other seeds of noise", ylabel=objective, xlim=(-0.4, 1.4))
    return figure

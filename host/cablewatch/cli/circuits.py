"""`cablewatch circuits`"""

from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cablewatch.cli.common import Command, file_options
from cablewatch.cli.files import NEW_FILE, PLOTS
from cablewatch.core.errors import InputError, OutputError
from cablewatch.core.files import write_new

if TYPE_CHECKING:
    from cablewatch.core.findings import Finding
    from cablewatch.diagnoses.circuits.traces import Traces

_SIMULATED_SURVEYS = 10  # 120 channels, as in the paper


@click.command(cls=Command)
@click.argument("paths", nargs=-1, required=True)
@click.option(
    "--figure",
    type=NEW_FILE,
    help="Draw the similarity and the traces by circuit into a new .png, .svg or .pdf.",
)
@click.option("--reference", metavar="NAME", help="The channel that several files share.")
@click.option("--site", "site_path", metavar="FILE", help="The site file.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@click.option("--paper", is_flag=True, help="Use the paper's autoencoder and k-medoids, for study.")
@click.option(
    "--count",
    type=click.IntRange(min=1),
    metavar="N",
    help="Circuits, for --paper.  [default: a third of the channels]",
)
@click.option(
    "--autoencoder",
    type=click.Path(file_okay=False, path_type=Path),
    help="A model's folder, for --paper.  [default: the shipped one]",
)
@click.option("--shift", is_flag=True, help="Also measure how far the data is from simulated data.")
@file_options
def circuits(
    paths: tuple[str, ...],
    figure: Path | None,
    reference: str | None,
    site_path: str | None,
    as_json: bool,
    paper: bool,
    count: int | None,
    autoencoder: Path | None,
    shift: bool,
    **file: Any,
) -> None:
    """Tell which sheath currents in a recording belong to each circuit.

    Several PATHS are one survey, taken with several instruments at once. This never replaces
    proving a cable dead.
    """
    if (count or autoencoder) and not paper:
        raise click.UsageError("--count and --autoencoder are for --paper.")
    if figure and figure.suffix.lower() not in PLOTS:
        raise click.UsageError(f"--figure must end in {', '.join(PLOTS)}.")
    from cablewatch.core.findings import Finding
    from cablewatch.diagnoses.circuits.watcher import SurveyWindow
    from cablewatch.terminal.lines import print_json, print_plain

    source = " + ".join(paths)
    for report in _reports(source, paths, reference, site_path, file):
        traces = None
        if isinstance(report, Finding) and isinstance(report.window, SurveyWindow):
            traces = report.window.excerpt.traces
            if paper:
                from cablewatch.diagnoses.circuits.paper.report import by_paper

                report = by_paper(report, _live_channels(report, traces), count, autoencoder)
            if shift:
                report = _with_shift(report, _live_channels(report, traces))
        if as_json:
            print_json(report, source)
        else:
            print_plain(report)
        if figure and isinstance(report, Finding):
            _draw(report, traces, figure)


def _reports(
    source: str,
    paths: tuple[str, ...],
    reference: str | None,
    site_path: str | None,
    file: dict[str, Any],
) -> Iterator[object]:
    from cablewatch import formats
    from cablewatch.core.site import load_site
    from cablewatch.diagnoses.circuits import NAME
    from cablewatch.diagnoses.circuits.boards import join
    from cablewatch.pipeline import run_offline
    from cablewatch.pipeline.analysis import Analysis

    analysis = Analysis(source, load_site(site_path) if site_path else None, [NAME])
    stems = [Path(path).stem for path in paths]
    labels = stems if len(set(stems)) == len(paths) else paths
    streams = {
        label: formats.stream(path, **file) for label, path in zip(labels, paths, strict=True)
    }
    if len(streams) == 1 and not reference:
        return run_offline(streams[labels[0]], analysis)
    return run_offline([join(streams, reference)], analysis)


def _live_channels(finding: Finding, traces: Traces) -> Traces:
    import numpy as np

    from cablewatch.diagnoses.circuits.verdict import LEAST_POINTS

    live = np.flatnonzero([name not in finding.evidence["set_aside"] for name in traces.names])
    if len(live) < 3 or traces.points < LEAST_POINTS:
        raise InputError(f"--paper and --shift need 3 live channels and {LEAST_POINTS} points")
    return traces.of(live)


def _with_shift(finding: Finding, traces: Traces) -> Finding:
    import numpy as np

    from cablewatch.diagnoses.circuits.paper.shift import discrepancy, summarise
    from cablewatch.simulation.sheaths.surveys import Conditions, simulate

    random, alike = np.random.default_rng(0), Conditions(points=traces.points, step_s=traces.step_s)
    simulated = [
        summarise(np.abs(simulate(random, alike).phasors)) for _ in range(_SIMULATED_SURVEYS)
    ]
    shift = discrepancy(summarise(traces.rms_a), np.vstack(simulated))
    words = f"Against simulation, MMD² is {shift.unbiased_mmd2:.3f} (p = {shift.p_value:.3f})."
    evidence = finding.evidence | {"shift": asdict(shift)}
    return replace(finding, summary=f"{finding.summary} {words}", evidence=evidence)


def _draw(finding: Finding, traces: Traces | None, path: Path) -> None:
    from cablewatch.diagnoses.circuits.figure import draw

    if traces is None or traces.points < 2:
        raise OutputError(f"there is nothing to draw in {path}")
    write_new(path, draw(finding, traces, path.suffix.lower()[1:]))

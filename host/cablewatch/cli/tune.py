"""`cablewatch tune`"""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cablewatch.cli.common import Command, file_options
from cablewatch.cli.files import NEW_FILE, PLOTS, check_new, write
from cablewatch.core.errors import InputError

if TYPE_CHECKING:
    from cablewatch.core.signals import Floats
    from cablewatch.dsp.tuning import Search

_OBJECTIVES = ("entropy", "reconstruction", "orthogonality", "composite")
_NOISE, _ENSEMBLE = click.FloatRange(0.01, 1), click.IntRange(1, 1000)
_MILESTONES = (0, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)


@click.command(cls=Command, context_settings={"show_default": True})
@click.argument("paths", nargs=-1, required=True)
@click.option("--channel", metavar="NAME", help="Or its number.  [default: the first, or bursts]")
@click.option("--objective", type=click.Choice(_OBJECTIVES), default="entropy")
@click.option("--noise", type=_NOISE, nargs=2, default=(0.05, 0.3), metavar="LOW HIGH")
@click.option("--ensemble", type=_ENSEMBLE, nargs=2, default=(50, 150), metavar="LOW HIGH")
@click.option("--population", type=click.IntRange(2, 1000), default=30, help="Whales.")
@click.option("--iterations", type=click.IntRange(1, 1000), default=100)
@click.option("--windows", "most", type=click.IntRange(1, 64), default=4, help="At most so many.")
@click.option("--searches", type=click.IntRange(1, 64), default=1, help="Each from its own seed.")
@click.option("--seeds", type=click.IntRange(2, 100), default=6, help="To try the result with.")
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, help="The first seed.")
@click.option("--out", type=NEW_FILE, help="Write a .json file for cablewatch-train --tuning.")
@click.option("--plot", type=NEW_FILE, help="Draw the search in a .png, .svg or .pdf file.")
@click.option("--force", is_flag=True, help="Overwrite those files.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@file_options
def tune(
    paths: tuple[str, ...],
    objective: str,
    out: Path | None,
    plot: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Search for CEEMDAN's noise amplitude and ensemble size on recordings, or folders of them."""
    for name in ("noise", "ensemble"):
        if not options[name][0] <= options[name][1]:
            raise click.UsageError(f"--{name} takes the low end and then the high one.")
    check_new(out, (".json",), force=options["force"])
    check_new(plot, PLOTS, force=options["force"])

    from concurrent.futures import ThreadPoolExecutor

    from cablewatch.dsp import tuning

    windows = _windows(paths, options)
    box = tuning.Box(*zip(options["noise"], options["ensemble"], strict=True))
    size, after = (
        (options["population"], options["iterations"]),
        options["seed"] + options["searches"],
    )
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        seeds = range(options["seed"], after)
        searches = list(pool.map(lambda k: tuning.tune(windows, objective, box, *size, k), seeds))
    # A search flatters its winner, whose noise was lucky. Fresh seeds judge between the winners.
    rivals = [*dict.fromkeys(search.best for search in searches), tuning.PAPER]
    fresh = tuning.over_seeds(windows, objective, rivals, range(after, after + options["seeds"]))
    best = int(fresh[:-1].mean(axis=1).argmin())
    result = {
        "type": "tuning",
        "version": 1,
        "objective": objective,
        "windows": len(windows),
        **_trial(rivals[best], fresh[best]),
        "paper": _trial(tuning.PAPER, fresh[-1]),
        "searches": [_search(search) for search in searches],
    }
    click.echo(json.dumps(result) if as_json else "\n".join(_words(result, box.lows, box.highs)))
    if out:
        write(out, json.dumps(result).encode() + b"\n")
    if plot:
        from cablewatch.cli.mode_figures import image, search_figure

        write(plot, image(search_figure(searches, fresh[[best, -1]], objective), plot))


def _evenly(things: list[Any], most: int) -> list[Any]:
    return things if len(things) <= most else [things[k * len(things) // most] for k in range(most)]


def _windows(paths: tuple[str, ...], options: dict[str, Any]) -> list[Floats]:
    from cablewatch.batch import expand
    from cablewatch.cli import excerpts
    from cablewatch.formats import read

    file = {name: options[name] for name in ("rate_hz", "channels", "encoding")}
    sources = [source for source in expand(paths) if Path(source).name.lower() != "labels.csv"]
    found = [
        window
        for source in _evenly(sources, options["most"])
        for window in excerpts.windows(
            _evenly(excerpts.stretches(read(source, **file), options["channel"]), options["most"])
        )
    ]
    if not found:
        raise InputError(
            "there is nothing to tune on: the channel is flat, too short or only noise"
        )
    return _evenly(found, options["most"])


def _trial(setting: tuple[float, int], values: Floats) -> dict[str, Any]:
    return {
        "noise": setting[0],
        "ensemble": setting[1],
        "fitness": float(values.mean()),
        "spread": float(values.std(ddof=1)),
        "by_seed": values.tolist(),
    }


def _search(search: Search) -> dict[str, Any]:
    return {
        "noise": search.best[0],
        "ensemble": search.best[1],
        "settings_tried": len(search.tried),
        "convergence": search.history.tolist(),
    }


def _words(result: dict[str, Any], *ends: tuple[float, int]) -> Iterator[str]:
    searches, paper = result["searches"], result["paper"]
    last = len(searches[0]["convergence"]) - 1
    marks = [*(k for k in _MILESTONES if k < last), last]
    yield f"Best {result['objective']} so far, over {result['windows']} window(s); lower is better"
    yield "Iteration " + "".join(f"{k:9}" for k in marks) + "    Noise  Ensemble"
    for number, search in enumerate(searches, 1):
        values = "".join(f"{search['convergence'][k]:9.4f}" for k in marks)
        yield f"Search {number:<3}{values}{search['noise']:9g}{search['ensemble']:10}"
    yield f"\nWith {len(result['by_seed'])} other seeds of noise (mean ± standard deviation)"
    for name, trial in (("Found", result), ("Paper", paper)):
        setting = f"noise {trial['noise']:g}, ensemble {trial['ensemble']}"
        yield f"{name}  {setting:28}{trial['fitness']:.4f} ± {trial['spread']:.4f}"
    gain = paper["fitness"] - result["fitness"]
    clear = abs(gain) > 2 * max(result["spread"], paper["spread"])
    verdict = ("better" if gain > 0 else "worse") if clear else "within the seeds' spread"
    yield f"Against the paper's setting, the one found is {verdict}."
    if ends[0][0] < ends[1][0] and result["noise"] in (end[0] for end in ends):
        yield "Its noise is at the end of the range searched, so the optimum may lie beyond."

"""`cablewatch-train`"""

import os
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from cablewatch.cli.common import Command
from cablewatch.core.errors import OutputError

_TRAINABLE = (
    "incipient",
    "burst",
    "short_circuit",
    "ground_fault",
    "circuits",
    "circuits.paper",
    "substation",
)
_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command("cablewatch-train", cls=Command)
@click.argument("diagnosis", type=click.Choice(_TRAINABLE))
@click.option(
    "--data",
    type=click.Path(exists=True, path_type=Path),
    help="A folder of recordings with labels.csv, by default the one under $CABLEWATCH_DATA. "
    "For substation, a table of indicators as CSV or xlsx.",
)
@click.option("--out", type=_FOLDER, help="Where the model goes.  [default: DIAGNOSIS-model]")
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True)
@click.option("--cache", type=_FOLDER, help="Where finished steps are kept, so that a run resumes.")
@click.option("--smoke", is_flag=True, help="A one-minute run that only shows that training works.")
@click.option(
    "--study",
    "studies",
    multiple=True,
    metavar="NAME",
    help="Write a study's tables and plots to --out, and no model. May be repeated, or be 'all'.",
)
@click.option(
    "--tuning",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Decompose with the settings that `cablewatch tune --out` found.",
)
@click.option("--label", metavar="COLUMN", help="In a table, the column that holds the state.")
@click.option("--normal", metavar="STATE", help="The state that raises no alarm.")
@click.option("--group", metavar="COLUMN", help="Rows that agree in it stay together in splits.")
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave it out. May be repeated.")
@click.option("--export-rows", is_flag=True, help="Also write the generated rows to --out, as CSV.")
@click.option("--force", is_flag=True, help="Replace a model that is already in --out.")
def main(
    diagnosis: str,
    data: Path | None,
    out: Path | None,
    seed: int,
    cache: Path | None,
    smoke: bool,
    studies: tuple[str, ...],
    tuning: Path | None,
    force: bool,
    **table: Any,
) -> None:
    """Rebuild a diagnosis's quantized model and its card."""
    if not all(map(find_spec, ("tensorflow", "keras", "sklearn", "platformdirs"))):
        raise click.ClickException('Training needs the train extra: pip install ".[train]"')
    from platformdirs import user_cache_path

    from cablewatch.inference.card import MODEL_FILE
    from cablewatch_training.workshop import Workshop, fingerprint

    out = out or Path(f"{diagnosis}-{'studies' if studies else 'model'}")
    if (out / MODEL_FILE).exists() and not force and not studies:
        raise OutputError(f"{out} already holds a model; choose another --out, or add --force")
    job = import_module(f"cablewatch_training.{diagnosis}.job")
    studies = _chosen_studies(job, diagnosis, studies)
    if tuning and not getattr(job, "TUNABLE", False):
        raise click.UsageError(f"{diagnosis} has no decomposition that --tuning could set.")
    tuned = ({"tuning": tuning} if tuning else {}) | _table_options(job, diagnosis, data, table)
    if data is None and job.DATA_FOLDER and (root := os.environ.get("CABLEWATCH_DATA")):
        data = Path(root, job.DATA_FOLDER)
    version = fingerprint(data, seed, smoke, tuning and tuning.read_bytes(), table)
    cache = (cache or user_cache_path("cablewatch")) / f"{diagnosis}-{version}"
    try:
        out.mkdir(parents=True, exist_ok=True)
        shop = Workshop(cache)
    except OSError as error:
        raise OutputError(f"cannot create {error.filename}: {error.strerror}") from error
    shop.say(f"measured records: {data}" if data else "no --data, so training on simulation only")
    if studies:
        job.study(studies, data, seed, shop, out, smoke=smoke, **tuned)
        shop.tidy()
        click.echo(f"Wrote {out}.")
        return
    content, card, *others = job.train(data, seed, shop, smoke=smoke, **tuned)

    from cablewatch_training.export import save

    save(content, card, out, *others)
    shop.tidy()
    _print_scores(card.metrics)
    if usage := getattr(job, "USAGE", None):  # a model that no site file names
        click.echo(f"Wrote {out}. {usage.format(out=out)}")
        return
    click.echo(f"Wrote {out}. To use it, put this in the site file:")
    click.echo(f"[models]\n{diagnosis} = '{out.resolve()}'")


def _table_options(
    job: Any, diagnosis: str, data: Path | None, options: dict[str, Any]
) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value}
    tabular = getattr(job, "TABULAR", False)
    if data and data.is_dir() == tabular:
        raise click.UsageError(f"For {diagnosis}, --data is a {'file' if tabular else 'folder'}.")
    for name in given:
        if not tabular or (not data and name != "export_rows"):
            raise click.UsageError(f"--{name.replace('_', '-')} is for substation with --data.")
    return given


def _chosen_studies(job: Any, diagnosis: str, names: tuple[str, ...]) -> tuple[str, ...]:
    offered = tuple(getattr(job, "STUDIES", ()))
    if unknown := [name for name in names if not offered or name not in (*offered, "all")]:
        choices = f"choose from {', '.join(offered)} or all" if offered else "it has none"
        raise click.UsageError(f"{diagnosis} has no study {unknown[0]!r}: {choices}.")
    return tuple(name for name in offered if name in names or "all" in names)


def _print_scores(metrics: dict[str, Any]) -> None:
    for name, section in metrics.items():
        click.echo(f"{name.capitalize()}: {section['method']}")
        for method, scores in section.items():
            if isinstance(scores, dict) and "accuracy" in scores:
                low, high = scores["accuracy_interval"]
                title = method.replace("_", " ")
                click.echo(f"  {title:32}{scores['accuracy']:.3f}  ({low:.3f} to {high:.3f})")
            elif isinstance(scores, dict) and "measures" in scores:
                figures = ", ".join(f"{k} {v:.3g}" for k, v in scores["measures"].items())
                click.echo(f"  {method:10}{figures.replace('_', ' ')}")
        for conclusion in section.get("conclusions", ()):
            click.echo(f"  {conclusion}")

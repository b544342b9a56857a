"""The whole job: set rows aside, choose a method on the rest, score it, and export the winner."""

import hashlib
import io
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from cablewatch.core.findings import UNDETERMINED
from cablewatch.core.signals import Floats
from cablewatch.core.text import harmless
from cablewatch.diagnoses.substation import CONTRACT, NAME
from cablewatch.diagnoses.substation.profile import Profile, Space
from cablewatch.diagnoses.substation.verdict import decide, doubt, read_rows
from cablewatch.formats.table.indicators import write_table
from cablewatch.inference.card import CARD_VERSION, Card, Contract, DataSet
from cablewatch.inference.model import Classifier, tempered
from cablewatch_training import export, metrics
from cablewatch_training.calibration import fit_temperature
from cablewatch_training.substation import alexnet, forest, profiling, quality, rows, studies
from cablewatch_training.substation.bench import (
    FULL,
    NONE,
    SMOKE,
    TREES,
    Bench,
    Fold,
    Made,
    Method,
    title,
)
from cablewatch_training.substation.contest import Contest, hold_contest, splits
from cablewatch_training.substation.rows import Labelled
from cablewatch_training.workshop import Workshop

DATA_FOLDER = None
TABULAR = True
STUDIES = ("paper", "table")
_UNTOUCHED_FOLDS = 5


def train(
    path: Path | None,
    seed: int,
    shop: Workshop,
    *,
    smoke: bool,
    export_rows: bool = False,
    **columns: Any,
) -> tuple[bytes, Card, dict[str, bytes]]:
    """`path` is the user's table, and `columns` is as for `rows.load`."""
    if path:
        data = rows.load(path, shop.say, **columns)
        training, untouched = next(splits(data, _UNTOUCHED_FOLDS, seed))
    else:
        data = training = rows.simulated(seed)
        untouched = studies.fresh_rows(seed, smoke=smoke)
    counts = ", ".join(
        f"{harmless(s)} {n}" for s, n in zip(data.states, np.bincount(data.labels), strict=True)
    )
    shop.say(
        f"{len(data.channels)} indicators; rows: {counts}; {len(untouched)} rows are set aside"
    )
    bench = Bench(profiling.outline(training), SMOKE if smoke else FULL, seed)
    contest = hold_contest(bench, training, shop)
    learner, kind = contest.winner
    temperature = fit_temperature(
        contest.probabilities[contest.winner], training.labels, training.groups.tolist()
    )
    answers, made = shop.step(
        "score-on-untouched-rows", partial(bench.compare, training, untouched, contest.settings)
    )
    fold = Fold(bench.profile, training)
    content = bench.train(fold, learner, made[kind]).export()
    scores = _metrics(contest, answers, untouched, refitted=bool(path))
    scores["untouched"] |= _as_shipped(content, fold.space, temperature, untouched)
    scores["generation"] = _generation(fold, made, contest)
    others = {"correlations.png": _heat_maps(fold, made)}
    others |= _row_files(data, made) if export_rows else {}
    profile = fold.space.profile
    if path:
        content, profile = shop.step(
            "fit-the-winner-to-all-rows", partial(_refit, bench, contest, data)
        )
    names = Space(profile).input_names(data.states)
    origin = path.name if path else "Rows from cablewatch's simulated box substation."
    card = Card(
        version=CARD_VERSION,
        diagnosis=NAME,
        sha256=hashlib.sha256(content).hexdigest(),
        contract=Contract(CONTRACT, (len(names),), names, data.states),
        network=forest.NETWORK.format(trees=bench.recipe.trees)
        if learner == TREES
        else alexnet.NETWORK,
        quantization=forest.QUANTIZATION if learner == TREES else export.QUANTIZATION,
        temperature=temperature,
        seed=seed,
        data=(DataSet(origin, bool(path), len(data), len(set(data.groups))),),
        metrics=scores,
        inputs=msgspec.to_builtins(profile),
    )
    return content, card, others


def study(
    names: Sequence[str],
    path: Path | None,
    seed: int,
    shop: Workshop,
    out: Path,
    *,
    smoke: bool,
    export_rows: bool = False,
    **columns: Any,
) -> None:
    data = rows.load(path, shop.say, **columns) if path else None
    studies.run(names, data, seed, shop, out, smoke=smoke)


def _refit(bench: Bench, contest: Contest, data: Labelled) -> tuple[bytes, Profile]:
    """Fault rows are too scarce to leave a fifth of them unused."""
    learner, kind = contest.winner
    fold = Fold(profiling.outline(data), data)
    made = bench.generate(fold, kind, contest.settings)
    return bench.train(fold, learner, made).export(), fold.space.profile


def _score(data: Labelled, answers: Sequence[str]) -> dict[str, Any]:
    return metrics.score(data.named(), answers, data.groups.tolist())


def _scores(data: Labelled, probabilities: dict[Method, Floats]) -> dict[str, Any]:
    found = {title(m): _score(data, data.named(p.argmax(axis=1))) for m, p in probabilities.items()}
    brief = ("accuracy", "accuracy_interval", "recall")
    return {name: {key: score[key] for key in brief} for name, score in sorted(found.items())}


def _metrics(
    contest: Contest, answers: dict[Method, Floats], untouched: Labelled, *, refitted: bool
) -> dict[str, Any]:
    afterwards = "; the winner was then fitted to all rows" * refitted
    return {
        "choice": {
            "method": f"cross-validation on {len(contest.data)} rows, each fold generating its own",
            **_scores(contest.data, contest.probabilities),
            "winner": title(contest.winner),
            "conclusions": contest.conclusions(),
        },
        "untouched": {
            "method": f"{len(untouched)} rows that no generator, search or choice saw{afterwards}",
            **_scores(untouched, answers),
        },
    }


def _as_shipped(content: bytes, space: Space, temperature: float, data: Labelled) -> dict[str, Any]:
    """The exported model; and the diagnosis around it, for which `undetermined` is an error."""
    classifier, readings = Classifier(content), read_rows(space, data.rows)
    verdicts = decide(
        space,
        readings,
        lambda x: tempered(np.array([*map(classifier.probabilities, x)]), temperature),
    )
    named = [data.states[verdict.state] for verdict in verdicts]
    doubts = (doubt(space, data.states, *pair) for pair in zip(readings, verdicts, strict=True))
    given = [UNDETERMINED if reason else name for name, reason in zip(named, doubts, strict=True)]
    return {
        "the winner, exported": _score(data, named),
        "less its undetermined rows": _score(data, given),
    }


def _generation(fold: Fold, made: dict[str, Made], contest: Contest) -> dict[str, Any]:
    found: dict[str, Any] = {"method": "generated rows beside the training rows of the same state"}
    for kind, (made_rows, labels) in made.items():
        if kind != NONE:
            points = fold.space.scale.points(made_rows)
            found[kind] = {
                "rows": len(labels),
                "measures": quality.measures(fold.points, fold.data.labels, points, labels),
                **(asdict(contest.settings[kind]) if kind in contest.settings else {}),
            }
    return found


def _heat_maps(fold: Fold, made: dict[str, Made]) -> bytes:
    """For the commonest fault, as in the paper's Figure 8."""
    data, scale = fold.data, fold.space.scale
    state = int(np.bincount(data.labels[data.labels != data.healthy]).argmax())
    points = {"real": fold.points[data.labels == state]}
    points |= {k: scale.points(r[own == state]) for k, (r, own) in made.items() if state in own}
    names = fold.space.input_names(data.states)[: len(scale.owners)]
    return quality.heat_maps(
        points, names, f"Correlations of the indicators in {data.states[state]}"
    )


def _row_files(data: Labelled, made: dict[str, Made]) -> dict[str, bytes]:
    files = {}
    for kind in made.keys() - {NONE}:
        write_table(data.as_table(*made[kind]), file := io.BytesIO())
        files[f"generated-{kind.lower()}.csv"] = file.getvalue()
    return files

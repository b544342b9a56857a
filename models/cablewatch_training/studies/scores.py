"""Studies of classifiers, from their probabilities on held-out examples."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

from cablewatch_training.examples import Examples
from cablewatch_training.metrics import score
from cablewatch_training.studies.report import Row, Study, dots, lines, panels

Answers = Mapping[str, NDArray[Any]]
"""Each contender's probabilities, shaped (examples, classes)."""


def accuracy(probabilities: NDArray[Any], labels: NDArray[np.intp]) -> float:
    return round(100 * float(np.mean(probabilities.argmax(axis=1) == labels)), 1)


def comparison(title: str, scale: str, answers: Answers, test: Examples) -> Study:
    """Precision, recall and F1 are means over the classes that the test holds."""
    rows: list[Row] = []
    for name, probabilities in answers.items():
        said, present = probabilities.argmax(axis=1), np.unique(test.labels)
        scored = score(list(map(str, test.labels)), list(map(str, said)), test.groups.tolist())
        precision, recall, f1, _ = metrics.precision_recall_fscore_support(
            test.labels, said, labels=present, average="macro", zero_division=0
        )
        rows.append(
            {
                "Model": name,
                "Accuracy, %": accuracy(probabilities, test.labels),
                "95% interval": "{:.1%} to {:.1%}".format(*scored["accuracy_interval"]),
                "Errors": int((said != test.labels).sum()),
                "Precision, %": round(100 * precision, 1),
                "Recall, %": round(100 * recall, 1),
                "F1": round(f1, 3),
                "MCC": round(metrics.matthews_corrcoef(test.labels, said), 3),
            }
        )
    return Study(title, scale, rows, dots(rows, ["Accuracy, %"]))


def sweep(
    title: str, scale: str, along: str, results: Mapping[str, tuple[Answers, NDArray[np.intp]]]
) -> Study:
    """Accuracy as one thing changes, such as the noise or the size of the training set."""
    rows: list[Row] = [
        {along: place, **{name: accuracy(p, labels) for name, p in answers.items()}}
        for place, (answers, labels) in results.items()
    ]
    return Study(title, f"{scale} Accuracy in %.", rows, lines(rows, "accuracy, %"))


def curves(scale: str, answers: Answers, test: Examples, positive: int, label: str) -> Study:
    """One class against the rest."""
    figure, (roc, precise) = panels(2)
    truth = test.labels == positive
    rows: list[Row] = []
    for name, probabilities in answers.items():
        scores = probabilities[:, positive]
        false_rates, true_rates, _ = metrics.roc_curve(truth, scores)
        precisions, recalls, _ = metrics.precision_recall_curve(truth, scores)
        roc.plot(false_rates, true_rates, label=name)
        precise.plot(recalls, precisions, label=name)
        rows.append(
            {
                "Model": name,
                "Area under ROC": round(metrics.auc(false_rates, true_rates), 3),
                "Average precision": round(metrics.average_precision_score(truth, scores), 3),
                "Recall at 1% false, %": round(100 * true_rates[false_rates <= 0.01].max(), 1),
            }
        )
    roc.set(title="ROC", xlabel="false-positive rate", ylabel="true-positive rate")
    precise.set(title="Precision and recall", xlabel="recall", ylabel="precision")
    roc.legend(fontsize=8)
    return Study(f"ROC and precision-recall for {label}", scale, rows, figure)


def confusion(scale: str, truth: Sequence[str], said: Sequence[str]) -> Study:
    """The truth may be finer than the answers, such as the kind of each event."""
    kinds, answers = list(dict.fromkeys(truth)), sorted(set(said))
    counts = np.zeros((len(kinds), len(answers)), int)
    np.add.at(counts, ([kinds.index(k) for k in truth], [answers.index(a) for a in said]), 1)
    figure, (axes,) = panels(1, 5.5)
    shares = counts / counts.sum(axis=1, keepdims=True)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(range(len(answers)), answers)
    axes.set_yticks(range(len(kinds)), kinds)
    axes.set(xlabel="answer", ylabel="truth")
    for (y, x), count in np.ndenumerate(counts):
        colour = "white" if shares[y, x] > 0.6 else "black"
        axes.text(x, y, str(count), ha="center", va="center", color=colour)
    rows: list[Row] = [
        {"Truth": kind, **dict(zip(answers, row, strict=True))}
        for kind, row in zip(kinds, counts.tolist(), strict=True)
    ]
    return Study("Confusion matrix", scale, rows, figure)

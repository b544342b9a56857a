"""Labelled network inputs, and splitting them without parting a group."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedGroupKFold

from cablewatch.core.errors import InputError


@dataclass(frozen=True, slots=True, eq=False)
class Examples:
    inputs: NDArray[np.float16]
    """Half precision is far finer than quantization, and halves the memory."""
    labels: NDArray[np.intp]
    groups: NDArray[np.str_]

    def __len__(self) -> int:
        return len(self.labels)

    def without(self, groups: Sequence[str]) -> Examples:
        keep = ~np.isin(self.groups, groups)
        return Examples(self.inputs[keep], self.labels[keep], self.groups[keep])


def stack(rows: Sequence[tuple[NDArray[Any], int, str]]) -> Examples:
    inputs, labels, groups = zip(*rows, strict=True)
    return Examples(np.stack(inputs, dtype=np.float16), np.array(labels), np.array(groups))


def group_folds(
    labels: Sequence[str], groups: Sequence[str], folds: int, seed: int
) -> list[list[str]]:
    """The groups that each fold holds out, with the labels spread as evenly as groups allow."""
    if len(set(groups)) < folds:
        raise InputError(
            f"{folds}-fold cross-validation needs {folds} groups, not {len(set(groups))}"
        )
    # One vote for each group and label, so that a much-recorded event does not fill a fold alone.
    voters, votes = zip(*sorted(set(zip(groups, labels, strict=True))), strict=True)
    if max(votes.count(label) for label in set(votes)) < folds:
        votes = ("",) * len(voters)
    splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of rare classes
        splits = list(splitter.split(voters, votes, voters))
    return [sorted({voters[k] for k in held_out}) for _, held_out in splits]

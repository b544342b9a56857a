"""Which indicators point to a state, and what they should have read."""

from typing import Any

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.substation.profile import Space
from cablewatch.diagnoses.substation.verdict import Predict, Reading, Verdict

_MOST = 5
_USUAL_SIGMAS = 1.5
_LEAST_SHARE = 0.08


def unusual(space: Space, reading: Reading) -> list[dict[str, Any]]:
    """For a row that is like no state."""
    suspects, expected = _suspects(space, reading.point)
    columns = list(dict.fromkeys([*reading.outside, *suspects]))[:_MOST]
    return [_described(space, reading, index, expected) for index in columns]


def pointers(
    space: Space, reading: Reading, verdict: Verdict, predict: Predict
) -> list[dict[str, Any]]:
    """Each unusual indicator's share in the verdict, by asking the classifier.

    Two indicators may each be enough alone, so an indicator counts both for what the verdict loses
    when only it is put right, and for what it gains when only it is wrong.
    """
    suspects, expected = _suspects(space, reading.point)
    if not suspects:
        return []
    alone = space.scale.owners == np.array(suspects)[:, None]
    every = alone.any(axis=0)
    put_right = np.vstack([np.zeros_like(every), every, alone, every & ~alone])
    answers = predict(space.inputs(np.where(put_right, expected, verdict.point)))
    chances = answers[:, verdict.state].clip(0.01, 0.99)
    as_is, all_right, *trials = np.log(chances / (1 - chances))
    one_right, one_wrong = np.reshape(trials, (2, -1))
    weights = np.maximum(as_is - one_right + one_wrong - all_right, 0)
    shares = weights / max(weights.sum(), 1e-9)
    return [
        {**_described(space, reading, suspects[k], expected), "share": round(float(shares[k]), 2)}
        for k in np.argsort(-shares)
        if shares[k] >= _LEAST_SHARE
    ]


def _suspects(space: Space, point: Floats) -> tuple[list[int], Floats]:
    """Sets aside the column that the rest predict worst, until they agree; and what they predict.

    Taking all at once would let two indicators that rise together vouch for each other.
    """
    mean, covariance, owners = space.usual_mean, space.usual_covariance, space.scale.owners
    trusted = ~np.isnan(point)
    suspects: list[int] = []
    while True:
        precision = np.linalg.inv(covariance[trusted][:, trusted])
        pull = precision @ (point - mean)[trusted]
        sigmas = np.abs(pull) / np.sqrt(np.diag(precision))
        if len(suspects) == _MOST or not len(sigmas) or (suspects and sigmas.max() < _USUAL_SIGMAS):
            return suspects, mean + covariance[:, trusted] @ pull
        suspects.append(int(owners[trusted][sigmas.argmax()]))
        trusted &= owners != suspects[-1]


def _described(space: Space, reading: Reading, index: int, expected: Floats) -> dict[str, Any]:
    column = space.profile.columns[index]
    value, usual = reading.row[index], float(space.scale.value(expected.clip(-30, 30), index))
    shown: tuple[Any, Any]
    if column.categories:
        words = (*column.categories, "an unknown word")  # the code of which is -1
        shown = words[int(value)], words[int(usual)]
    else:
        usual = min(max(usual, column.low), column.high)
        usual = round(usual / column.step) * column.step if column.step else usual
        shown = float(f"{value:.6g}"), float(f"{usual:.4g}")
    return {"name": column.name, "unit": column.unit, "value": shown[0], "expected": shown[1]}

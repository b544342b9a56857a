"""Platt's scaling, for a confidence that rules have had a hand in."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_SUREST = 0.999


def rescaled(confidence: ArrayLike, slope: float, shift: float) -> Any:
    """A straight line from the log-odds that were stated to those that proved true."""
    stated = np.clip(confidence, 1 - _SUREST, _SUREST)
    return 1 / (1 + np.exp(-slope * np.log(stated / (1 - stated)) - shift))

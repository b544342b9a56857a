"""Checks of the arrays and settings that callers pass. Each failure is a one-line ValueError."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from cablewatch.core.errors import InputError


def real_array(name: str, values: ArrayLike) -> NDArray[Any]:
    """`values` as an array of finite real numbers, not copied if it already is one."""
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked samples: fill them or cut them out")
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must have rows of equal length") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {array.dtype.name}")
    finite = np.isfinite(array)
    if not finite.all():
        index = np.unravel_index(finite.argmin(), array.shape)
        where = ", ".join(map(str, index))
        raise InputError(f"{name} is {array[index]} at index {where}: samples must be finite")
    return array


def whole_number(name: str, value: object, low: int, high: int) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Integral)
        or not low <= int(value) <= high
    ):
        raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")
    return int(value)


def real_number(name: str, value: object, low: float, high: float) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real)
        or not low <= float(value) <= high
    ):
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def precision(dtype: DTypeLike) -> np.dtype[Any]:
    try:
        if np.dtype(dtype) in (np.float32, np.float64):
            return np.dtype(dtype)
    except TypeError:
        pass
    raise InputError(f"dtype must be float32 or float64, not {dtype!r}")

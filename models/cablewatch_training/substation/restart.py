"""Tracing a small network's training costs more than running it, so each is traced only once."""

from collections.abc import Callable, Sequence

import keras


def restarter(variables: Sequence[keras.Variable]) -> Callable[[], None]:
    """A function that puts weights, moments and random states back to what they are now."""
    start = [variable.numpy() for variable in variables]

    def restart() -> None:
        for variable, value in zip(variables, start, strict=True):
            variable.assign(value)

    return restart

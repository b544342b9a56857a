"""The sensors' responses, sample by sample and in place. `fade` weighs their effect."""

import math

from cablewatch.core.signals import Floats
from cablewatch.dsp.compiling import kernel

# Saturated inductance over burden resistance: how fast a saturated core's output collapses.
SATURATED_S = 3e-4


@kernel
def magnetise(
    signal: Floats, fade: Floats, corner: float, knee: float, step_s: float, state: Floats
) -> None:
    """Take from `signal` the current of a two-slope magnetising branch."""
    magnetising, flux, previous = state[0], state[1], state[2]
    for n in range(len(signal)):
        weight = 0.5 * corner * fade[n]  # trapezoidal rule
        output = (signal[n] - magnetising - weight * previous) / (1.0 + weight)
        excess = abs(flux + step_s * output) - knee
        if excess > 0.0:  # backward Euler, because the saturated core is stiff
            output -= math.copysign(excess, flux + step_s * output) / (SATURATED_S + step_s)
        magnetising += weight * (previous + output)
        flux += step_s * output
        signal[n] = previous = output
    state[0], state[1], state[2] = magnetising, flux, previous


@kernel
def lag(signal: Floats, fade: Floats, corner: float, state: Floats) -> None:
    """One pole, solved exactly for an input that is straight between samples."""
    decay = math.exp(-corner)
    behind, previous = state[0], state[1]
    for n in range(len(signal)):
        behind = decay * behind + (1.0 - decay) / corner * (signal[n] - previous)
        previous = signal[n]
        signal[n] -= fade[n] * behind
    state[0], state[1] = behind, previous

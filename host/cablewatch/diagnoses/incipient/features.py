"""The network's input. Training and inference both come through here.

The paper's input is modes 1 to 6 of one z-scored current. That discards size and voltage, and so
whether the load survived and the neutral came back; the traces beside the modes carry those. Time
is in cycles and sizes are per unit of the state before the event, and no trace depends on which
phase is which.
"""

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.dsp import ceemdan
from cablewatch.onsets.event import Event
from cablewatch.power.phasors import sliding_phasors
from cablewatch.power.resampling import resample

CONTRACT = "incipient-1"
"""Names this input in a model's card. Any change to what the input means needs a new name."""
SAMPLES_PER_CYCLE = 64
_CYCLES_BEFORE, _CYCLES_AFTER = 1, 10
LENGTH = (_CYCLES_BEFORE + _CYCLES_AFTER) * SAMPLES_PER_CYCLE
_MODES = 6
_CURRENT_TRACES = (
    "superimposed phase current",
    "superimposed residual current",
    "current change from the previous cycle",
    "lowest current ratio",
    "highest current ratio",
)
_VOLTAGE_TRACES = (
    "superimposed line voltage",
    "voltage change from the previous cycle",
    "lowest voltage ratio",
    "highest voltage ratio",
    "voltages present",
)
_NEUTRAL_TRACES = (
    "superimposed neutral voltage",
    "its fundamental",
    "asymmetry of the voltage angles",
    "neutral voltage present",
)
CHANNELS = (
    *(f"mode {k + 1}" for k in range(_MODES)),
    "observed",
    *_CURRENT_TRACES,
    *_VOLTAGE_TRACES,
    *_NEUTRAL_TRACES,
)


def network_input(event: Event) -> NDArray[np.float32]:
    """Shaped (`LENGTH`, `CHANNELS`); zero where the window ends early or a signal is missing."""
    step = event.period / SAMPLES_PER_CYCLE
    positions = event.onset + step * (np.arange(LENGTH) - _CYCLES_BEFORE * SAMPLES_PER_CYCLE)
    positions = np.maximum(positions[positions < event.values.shape[1] - 1], 0)
    values, added = (resample(x, positions, step) for x in (event.values, event.superimposed))

    traces = [np.ones(positions.size), *_current_traces(event, values[:3], added[:3])]
    if event.has_voltages:
        voltages, added_voltages = (x[3:] / event.voltage_scales for x in (values, added))
        traces += _voltage_traces(voltages, added_voltages)
        if event.to_earth:
            traces += _neutral_traces(voltages, added_voltages)
    result = np.zeros((LENGTH, len(CHANNELS)), np.float32)
    result[: positions.size, _MODES : _MODES + len(traces)] = np.transpose(traces)
    result[:, :_MODES] = decompose(added[:3]).T
    return result


def decompose(superimposed: Floats) -> NDArray[np.float32]:
    """Modes 1 to 6 of the most disturbed phase, at the paper's settings."""
    phase = superimposed[np.square(superimposed).sum(axis=1).argmax()]
    signal = np.zeros(LENGTH)
    signal[: phase.size] = _upright(phase)
    z_scored = (signal - signal.mean()) / (signal.std() or 1.0)
    return np.asarray(ceemdan(z_scored, modes=_MODES)[:_MODES], dtype=np.float32)


def _upright(signal: Floats) -> Floats:
    """Turn the largest swing upwards: which half cycle an arc strikes in says nothing."""
    return -signal if -signal.min() > signal.max() else signal


def _compress(x: Floats, knee: float) -> Floats:
    """Linear below `knee` and logarithmic above, to hold both a few amperes and kiloamperes."""
    return np.arcsinh(x / knee) / 2


def _without_residual(phases: Floats) -> Floats:
    return np.asarray(np.abs(phases - phases.mean(axis=0)).max(axis=0))


def _cycle_change(phases: Floats) -> Floats:
    earlier = np.pad(phases, ((0, 0), (SAMPLES_PER_CYCLE, 0)))[:, : phases.shape[1]]
    return np.asarray(np.abs(phases - earlier).max(axis=0))


def _ratios(phases: Floats, floor: float) -> list[Floats]:
    """The least and the greatest relative change among the phases' fundamentals."""
    size = np.abs(sliding_phasors(phases, SAMPLES_PER_CYCLE)) + floor
    change = _compress(np.log(size / size[:, :1]), 0.1)
    return [change.min(axis=0), change.max(axis=0)]


def _current_traces(event: Event, currents: Floats, added: Floats) -> list[Floats]:
    base_a = max(event.load_a, 0.005 * np.abs(added).max(), 1e-30)
    added = added / base_a
    return [
        _compress(_without_residual(added), 0.2),
        _compress(np.abs(added.sum(axis=0)), 0.1),
        _compress(_cycle_change(added), 0.2),
        *_ratios(currents / base_a, 0.02),
    ]


def _voltage_traces(voltages: Floats, added: Floats) -> list[Floats]:
    return [
        _compress(_without_residual(added), 0.1),
        _compress(_cycle_change(added), 0.05),
        *_ratios(voltages, 0.05),
        np.ones(voltages.shape[1]),
    ]


def _neutral_traces(voltages: Floats, added: Floats) -> list[Floats]:
    neutral = added.mean(axis=0)
    phasors = sliding_phasors(voltages, SAMPLES_PER_CYCLE)
    # Angles alone, since they show a fault that was there before the window whatever the dividers.
    asymmetry = np.abs((phasors / (np.abs(phasors) + 0.02)).mean(axis=0))
    return [
        _compress(_upright(neutral), 0.2),
        _compress(np.abs(sliding_phasors(neutral, SAMPLES_PER_CYCLE)), 0.1),
        3 * asymmetry,
        np.ones(neutral.size),
    ]

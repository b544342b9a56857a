"""The network's input. Training and inference both come through here.

The paper's input is raw volts and amperes from one grid. Here time is in cycles from the start of
a stage, and sizes are per unit, so that one model serves any network, frequency and rate.
"""

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.short_circuit.frames import SAMPLES_PER_CYCLE
from cablewatch.diagnoses.short_circuit.scene import CURRENTS, VOLTAGES, Scene
from cablewatch.power.resampling import resample

CONTRACT = "short-circuit-1"
"""Names this input in a model's card. Any change to what the input means needs a new name."""
CYCLES = 2
LENGTH = CYCLES * SAMPLES_PER_CYCLE
_TRACES = (
    *(f"{{}} {phase}" for phase in "ABC"),
    *(f"superimposed {{}} {phase}, without zero sequence" for phase in "ABC"),
    "superimposed zero-sequence {}",
    "size of the superimposed {}",
)
CHANNELS = tuple(trace.format(kind) for kind in ("current", "voltage") for trace in _TRACES)
CURRENT_CHANNELS, VOLTAGE_CHANNELS = slice(0, len(_TRACES)), slice(len(_TRACES), None)


def network_input(scene: Scene, start: float, end: float) -> NDArray[np.float32]:
    """Shaped (`LENGTH`, `CHANNELS`); zero past the sample `end`, and for a missing quantity."""
    step = scene.period / SAMPLES_PER_CYCLE
    positions = start + step * (np.arange(LENGTH) + 0.5)
    positions = positions[: max(np.searchsorted(positions, min(end, scene.values.shape[1] - 1)), 2)]
    stretch = slice(max(int(start) - 3, 0), int(positions[-1] + step) + 4)
    both = np.vstack([scene.values[:, stretch], scene.steady[:, stretch]])
    values, steady = resample(both, positions - stretch.start, step).reshape(2, 6, -1)
    traces = np.zeros((len(CHANNELS), LENGTH), np.float32)
    if scene.has_currents:
        currents = values[CURRENTS], steady[CURRENTS]
        base_a = max(np.sqrt(2) * scene.load_a, 0.01 * np.abs(currents[0]).max())
        traces[CURRENT_CHANNELS, : positions.size] = _traces(*currents, base_a)
    if scene.has_voltages:
        voltages = values[VOLTAGES] * scene.gains, steady[VOLTAGES] * scene.gains
        traces[VOLTAGE_CHANNELS, : positions.size] = _traces(*voltages, np.sqrt(2) * scene.phase_v)
    return np.ascontiguousarray(traces.T)


def _traces(values: Floats, steady: Floats, base: float) -> Floats:
    added = values - steady
    zero = added.mean(axis=0)
    lines = added - zero
    size = max(np.sqrt(np.square(lines).mean()), 1e-3 * base)
    return np.vstack(
        [
            1.5 * values / max(base, np.abs(values).max()),
            lines / size,
            # A few percent of zero sequence tell earth faults from those between phases.
            np.arcsinh(zero / (0.1 * size)) / 2,
            np.full(zero.size, 1.0 + np.log10(size / base) / 4),
        ]
    )

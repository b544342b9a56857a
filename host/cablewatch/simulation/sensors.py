"""From primary amperes and volts to converter counts: sensor response, noise and quantisation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats

# A filter cannot know its steady state from one sample, and looking ahead would make the result
# depend on how the signal is cut. So its effect fades in, too slowly for a trigger to notice.
FADE_IN_S = 1.0


@dataclass(frozen=True, slots=True)
class Sensor:
    """A current transformer or voltage divider with its amplifier, in primary units."""

    full_scale: float
    """The peak value at which the converter clips."""
    noise_rms: float = 0.0
    high_pass_hz: float = 0.0
    """A current transformer's burden resistance over 2π times its magnetising inductance."""
    low_pass_hz: float | None = None
    gain_error: float = 0.0
    """0.01 reads 1% high."""
    offset: float = 0.0
    knee_flux_a_s: float | None = None
    """The integral of current at which the core saturates: I / ω for a sine of peak I."""


def saturate(
    currents: Floats, step_s: float, knee_flux_a_s: float, remanence: Sequence[float]
) -> Floats:
    """Through current transformers whose cores start at these shares of the knee's flux.

    Give it a solver's steps: a core collapses faster than a recorder samples.
    """
    from cablewatch.simulation.sensor_filters import magnetise

    secondary = np.array(currents, dtype=np.float64, order="C")
    for signal, share in zip(secondary, remanence, strict=True):
        state = np.array([0.0, share * knee_flux_a_s, 0.0])
        magnetise(signal, np.ones(signal.size), 0.0, knee_flux_a_s, step_s, state)
    return secondary


class FrontEnd:
    """Sensors and one converter. The counts do not depend on how the signal is cut into chunks."""

    def __init__(
        self, sensors: Sequence[Sensor], rate_hz: float, seed: int = 0, bits: int = 14
    ) -> None:
        if not 2 <= bits <= 16:
            raise ValueError(f"a converter has 2 to 16 bits, not {bits}")
        self._sensors = tuple(sensors)
        self._step_s = 1.0 / rate_hz
        self._limit = 1 << (bits - 1)
        self._random = np.random.default_rng(seed)
        self._core_states = np.zeros((len(sensors), 3))
        self._amplifier_states = np.zeros((len(sensors), 2))
        self._converted = 0
        self.scales = tuple(sensor.full_scale / self._limit for sensor in sensors)
        """Primary units a count, for each channel."""

    def convert(self, values: Floats) -> NDArray[np.int16]:
        """The counts for the next primary values, shaped (channels, samples)."""
        signals = np.array(values, dtype=np.float64, order="C")
        if signals.ndim != 2 or len(signals) != len(self._sensors):
            raise ValueError(f"expected ({len(self._sensors)}, samples), not {signals.shape}")
        if not np.isfinite(signals).all():
            raise ValueError("a sensor's input must be finite")
        count = signals.shape[1]
        fade = np.minimum((self._converted + np.arange(count)) * self._step_s / FADE_IN_S, 1.0)
        self._converted += count
        noise = self._random.standard_normal((count, len(signals))).T
        for index, (sensor, signal) in enumerate(zip(self._sensors, signals, strict=True)):
            self._filter(index, signal, fade)
            signal *= 1.0 + sensor.gain_error
            signal += sensor.offset + sensor.noise_rms * noise[index]
            signal /= self.scales[index]
        return np.rint(signals).clip(-self._limit, self._limit - 1).astype(np.int16)

    def _filter(self, index: int, signal: Floats, fade: Floats) -> None:
        # Imported here so that scenarios can be listed without loading numba.
        from cablewatch.simulation.sensor_filters import lag, magnetise

        sensor = self._sensors[index]
        radians_per_hz = 2.0 * math.pi * self._step_s
        if sensor.high_pass_hz or sensor.knee_flux_a_s:
            corner = sensor.high_pass_hz * radians_per_hz
            knee = sensor.knee_flux_a_s or math.inf
            magnetise(signal, fade, corner, knee, self._step_s, self._core_states[index])
        if sensor.low_pass_hz:
            lag(signal, fade, sensor.low_pass_hz * radians_per_hz, self._amplifier_states[index])

"""The trigger: each cycle's residual phasors against those of two cycles before.

A fault of 5 kΩ behind an earthing resistor moves the neutral by 0.2%, far below what a trigger on
the phases can see, and some recorders hold no phases at all. So this one watches only the zero
sequence, down to its noise.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.ground_fault.buses import Bus, phase_gains, sequences
from cablewatch.power.phasors import Phasors, fit_phasors

DISPLACED = 0.15
"""A neutral voltage, as a share of phase voltage, that a healthy network does not stand at."""
LIVE_V = 1500.0
"""The same as a peak in volts, for want of phase voltages: 15% on a 12 kV network."""
_NOISE_MULTIPLE = 5.5
_STANDING_SHARE = 0.06
_LEAST_SHIFT = 3e-4
_RECENT_MULTIPLE = 3.0
_RECENT_LAGS = np.arange(3, 8)[:, None]
_REMEMBERED_CYCLES = 100
_STEADY_SHARE = 0.03
type _Flags = NDArray[np.bool_]


class Firing(NamedTuple):
    cycle: int
    """Counted from the first of those scanned together."""
    shift_v: float
    """How far the neutral moved."""
    rising: bool
    restless_v: float
    """The most that it moved in a cycle during the two seconds before."""


class Trigger:
    def __init__(self, bus: Bus, to_signals: Floats, opening: Floats, period: float) -> None:
        """`to_signals` turns a stream's channels into the bus's signals, which `opening` holds."""
        self.length = length = round(period)
        gains = np.ones(3)
        if bus.voltages and not bus.residual_voltage and opening.shape[1] >= length:
            gains = phase_gains(fit_phasors(opening[:3, :length], period))
        rows = [bus.neutral_weights(gains) @ to_signals]
        for bay, span in zip(bus.feeders, bus.feeder_rows, strict=True):
            phases, residual = np.split(to_signals[span], [len(bay.currents)])
            rows += [*residual, *([phases.sum(axis=0)] if bay.currents else [])]
        self.to_residuals = np.array(rows)
        self._to_phases = gains[:, None] * to_signals[:3] if bus.voltages else None
        angle = 2 * np.pi / period * np.arange(length)
        basis = np.stack([np.cos(angle), -np.sin(angle), np.ones(length)])
        self._to_phasor = np.linalg.solve(basis @ basis.T, basis)[:2].T.copy()
        self._turn = np.exp(-2j * np.pi * length / period)
        self._phasors = np.zeros((len(rows), 0), np.complex128)
        self._floors = np.zeros((len(rows), 0))
        self._changes = np.zeros((len(rows), _REMEMBERED_CYCLES))
        self._displaced = np.zeros(1, np.bool_)
        self.cycles = self.last_live = 0
        """How many were scanned, and how many up to the last with mains on the phases."""

    def scan(self, values: Floats) -> list[Firing]:
        """Take the next whole cycles of every channel."""
        known = self._phasors.shape[1]
        phasors, floors, displaced, live = self._describe(values)
        if live.any():
            self.last_live = self.cycles + int(np.flatnonzero(live)[-1]) + 1
        self.cycles += len(live)
        phasors, floors = np.hstack([self._phasors, phasors]), np.hstack([self._floors, floors])
        now = np.arange(known, phasors.shape[1])
        then = np.maximum(now - 2, 0)
        changes = np.abs(phasors[:, known:] * self._turn ** (now - then) - phasors[:, then])
        history = np.hstack([self._changes, changes])
        # Noise that is not white, and a neutral that is ringing down, show in the recent changes.
        recent = history[:, _REMEMBERED_CYCLES + now - known - _RECENT_LAGS].max(axis=1)
        fired = (changes > np.maximum(floors[:, then], _RECENT_MULTIPLE * recent)).any(axis=0)
        # A neutral that creeps away, or is away from the start, makes no change to fire on.
        fired |= displaced > np.concatenate([self._displaced, displaced[:-1]])
        self._phasors, self._floors = phasors[:, -2:], floors[:, -2:]
        self._changes, self._displaced = history[:, -_REMEMBERED_CYCLES:], displaced[-1:]
        sizes = np.abs(phasors[0])
        return [
            Firing(
                int(k),
                float(max(changes[0, k], _STEADY_SHARE * sizes[now[k]])),
                bool(sizes[now[k]] > sizes[then[k]]),
                float(history[0, k : k + _REMEMBERED_CYCLES - 3].max()),
            )
            for k in np.flatnonzero(fired)
        ]

    def _describe(self, values: Floats) -> tuple[Phasors, Floats, _Flags, _Flags]:
        """Each cycle's phasors, the least change that counts, and whether displaced and live."""
        cycles = (self.to_residuals @ values).reshape(len(self.to_residuals), -1, self.length)
        phasors = (cycles @ self._to_phasor).view(np.complex128)[..., 0]
        # White noise has second differences of 1.95 deviations, and changes of 2 / sqrt(length).
        noise = np.abs(np.diff(cycles[..., :66], 2)).mean(axis=-1) / np.sqrt(self.length)
        sizes = np.abs(phasors)
        floors = _NOISE_MULTIPLE * noise + _STANDING_SHARE * sizes
        if self._to_phases is None:
            return phasors, floors, sizes[0] > LIVE_V, np.ones(sizes.shape[1], np.bool_)
        phases = (self._to_phases @ values).reshape(3, -1, self.length) @ self._to_phasor
        phase_v = np.abs(sequences(phases.view(np.complex128)[..., 0])).max(axis=0)
        floors[0] += _LEAST_SHIFT * phase_v
        noise_v = _NOISE_MULTIPLE * noise[0]
        return phasors, floors, sizes[0] > DISPLACED * phase_v + noise_v, phase_v > noise_v + 1e-9

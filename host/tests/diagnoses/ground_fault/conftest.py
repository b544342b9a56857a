"""Faults from the textbook's equivalent circuit, solved by SciPy and not by our own solver."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.signal import lsim

import cablewatch
from cablewatch.core.recording import Recording, Waveform
from cablewatch.core.signals import Channel

PEAK_V = 8165.0


@dataclass(frozen=True)
class Network:
    """Every capacitance, the coil and the resistor lie in parallel, behind the fault's R and L."""

    earthing: str = "coil"
    farads: tuple = (3e-6, 9e-6, 0.6e-6, 5e-6)
    feeder: int | None = 1
    phase: int = 0
    ohms: float = 100.0
    onset_s: float = 0.1
    duration_s: float = 0.35
    rate_hz: float = 6400.0
    line_hz: float = 50.0
    noise: float = 1.0
    clears: bool = False
    """At the first zero of its current."""

    def columns(self):
        omega, total_f = 2 * np.pi * self.line_hz, sum(self.farads)
        loop_h, loss_s = 8e-3, 0.02 * omega * np.array(self.farads)
        neutral_s = {"coil": 0.03 * omega * total_f, "resistor": 1 / 30}.get(self.earthing, 0)
        per_henry = 1.08 * omega**2 * total_f * (self.earthing == "coil")
        siemens = loss_s.sum() + neutral_s
        time_s = np.arange(round(self.duration_s * self.rate_hz)) / self.rate_hz
        emf = PEAK_V * np.sin(omega * time_s + 1.0 - 2 * np.pi / 3 * np.arange(3)[:, None])
        states = [
            [-self.ohms / loop_h, 1 / loop_h, 0],
            [-1 / total_f, -siemens / total_f, -1 / total_f],
            [0, per_henry, 0],
        ]
        system = (states, [[1 / loop_h], [0], [0]], np.eye(3), np.zeros((3, 1)))
        first = round(self.onset_s * self.rate_hz)
        after = lsim(system, emf[self.phase, first:], time_s[first:] - time_s[first])[1].T
        if self.clears:
            out = 2 + np.flatnonzero(after[0, 2:] * after[0, 1] < 0)[0]
            ringing = (np.array(states)[1:, 1:], np.zeros((2, 1)), np.eye(2), np.zeros((2, 1)))
            after[1:, out:] = lsim(ringing, 0, time_s[: -first - out], after[1:, out])[1].T
            after[0, out:] = 0
        fault_a, neutral_v, coil_a = np.pad(after, ((0, 0), (first, 0)))
        slope = -(fault_a + siemens * neutral_v + coil_a) / total_f
        currents = np.outer(self.farads, slope) + np.outer(loss_s, neutral_v)
        if self.feeder is not None:
            currents[self.feeder] += fault_a
        random = np.random.default_rng(0)
        voltages = emf + neutral_v + random.normal(0, 3 * self.noise, emf.shape)
        currents += random.normal(0, 0.02 * self.noise, currents.shape)
        return dict(zip(("Va", "Vb", "Vc"), voltages, strict=True)) | {
            f"I0_F{k + 1}": current for k, current in enumerate(currents)
        }


@pytest.fixture
def network():
    return Network


@pytest.fixture
def diagnose():
    def findings(columns, rate_hz=6400.0, **options):
        channels, values = tuple(map(Channel, columns)), np.array(list(columns.values()))
        recording = Recording("test", (Waveform(channels, rate_hz, values),), channels=channels)
        return cablewatch.analyze(recording, only="ground_fault", **options)

    return findings

"""A line between two sources, solved by phasors: it shares no code with the transient solver."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import cablewatch
from cablewatch.core.recording import Recording, Waveform
from cablewatch.core.signals import Channel
from cablewatch.core.site import BaySettings, Line, Site

NAMES = ("Ia", "Ib", "Ic", "Va", "Vb", "Vc")
TURNS = np.exp(-2j * np.pi / 3 * np.arange(3))


def coupled(z1, z0):
    return z1 * np.eye(3) + (z0 - z1) / 3


@dataclass(frozen=True)
class System:
    volts: float = 20e3
    line_hz: float = 50.0
    rate_hz: float = 2000.0
    near: tuple = (0.1 + 1.5j, 0.1 + 1.2j)
    far: tuple = (70 + 25j, 1e6)
    far_emf: complex = 0.0
    z_per_km: tuple = (0.12 + 0.35j, 0.3 + 1.2j)
    length_km: float = 10.0
    at: float = 0.4
    ohms: float = 0.3

    but = replace

    @property
    def line(self):
        return Line(self.length_km, *((z.real, z.imag) for z in self.z_per_km))

    @property
    def site(self):
        return Site(bay=(BaySettings("feeder", line=self.line),))

    def phasors(self, kind=None):
        """RMS Ia to Vc at the near end, then at the far end, with currents into the line."""
        emf = self.volts / np.sqrt(3) * TURNS
        line = self.length_km * coupled(*self.z_per_km)
        sources = coupled(*self.near), coupled(*self.far)
        paths = [
            np.linalg.inv(z + k * line)
            for z, k in zip(sources, (self.at, 1 - self.at), strict=True)
        ]
        g = np.array([phase in (kind or "") for phase in "ABC"]) / self.ohms
        star = np.diag(g) - np.outer(g, g) / (g.sum() + ("G" in kind) / self.ohms) if kind else 0
        emfs = emf, self.far_emf * emf
        at_fault = np.linalg.solve(
            sum(paths) + star, sum(y @ e for y, e in zip(paths, emfs, strict=True))
        )
        currents = [y @ (e - at_fault) for y, e in zip(paths, emfs, strict=True)]
        return [np.r_[i, e - z @ i] for i, e, z in zip(currents, emfs, sources, strict=True)]

    def waves(self, *states, duration_s=0.5, end=0, angle=0.3):
        """`states` are pairs of a time and a fault's type, None for health, or six phasors.

        Currents keep their value through a rise, so they begin with a decaying offset.
        """
        time_s = np.arange(round(duration_s * self.rate_hz)) / self.rate_hz

        def wave(phasors, t):
            return (
                np.sqrt(2)
                * np.outer(phasors, np.exp(1j * (2 * np.pi * self.line_hz * t + angle))).real
            )

        last = self.phasors()[end]
        values = wave(last, time_s)
        for start_s, state in states:
            now = state if isinstance(state, np.ndarray) else self.phasors(state)[end]
            later = time_s >= start_s
            values[:, later] = wave(now, time_s[later])
            if np.abs(now[:3]).sum() > np.abs(last[:3]).sum():
                values[:3, later] += wave(last - now, start_s)[:3] * np.exp(
                    (start_s - time_s[later]) / 0.02
                )
            last = now
        noise = np.random.default_rng(0).normal(size=values.shape)
        return values + noise * np.repeat([0.2, 2e-4 * self.volts], 3)[:, None]

    def tripped(self, poles="ABC"):
        """The near end's phasors with these poles open, and its VTs on the bus."""
        return self.phasors()[0] * np.r_[[phase not in poles for phase in "ABC"], 1, 1, 1]

    def recording(self, values, rows=range(6)):
        channels = tuple(Channel(NAMES[k], "A" if k < 3 else "V") for k in rows)
        return Recording("made", (Waveform(channels, self.rate_hz, values[list(rows)]),))

    def diagnose(self, values, rows=range(6), site=None):
        return cablewatch.analyze(self.recording(values, rows), only="short_circuit", site=site)


@pytest.fixture
def feeder():
    """20 kV, radial, with 150 A of load."""
    return System()


@pytest.fixture
def tie():
    """220 kV, with a source at each end."""
    far = {"far": (1 + 20j, 2 + 30j), "far_emf": np.exp(-0.2j)}
    return System(
        220e3,
        near=(1 + 12j, 1 + 9j),
        z_per_km=(0.04 + 0.2j, 0.2 + 0.7j),
        length_km=80.0,
        ohms=4.0,
        **far,
    )

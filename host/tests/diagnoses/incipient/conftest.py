import numpy as np
import pytest

import cablewatch
from cablewatch.core.recording import Recording, Waveform
from cablewatch.core.signals import Channel

NAMES = ("Ia", "Ib", "Ic", "Va", "Vb", "Vc")


class Feeder:
    """A solidly earthed 11 kV feeder in closed form, with 100 A of load and a little noise."""

    SOURCE_OHM = 1.0

    def __init__(self, rate_hz=4800.0, line_hz=50.0, duration_s=0.4):
        self.rate_hz, self.line_hz = rate_hz, line_hz
        self.time_s = np.arange(round(duration_s * rate_hz)) / rate_hz
        self.angles = 2 * np.pi * (line_hz * self.time_s - np.arange(3)[:, None] / 3)
        self.values = np.vstack([141 * np.sin(self.angles - 0.3), 9000 * np.sin(self.angles)])
        noise = np.random.default_rng(0).normal(size=self.values.shape)
        self.values += noise * np.repeat([0.3, 5.0], 3)[:, None]

    def arc(self, phase=0, angle_deg=90.0, half_cycles=1, after_cycles=5, scale_a=4000.0):
        """Strike behind a pure reactance, and go out at a current zero. Returns when and how long.

        The first loop is cos(start) - cos(angle); an arc's resistance ends the offset after it.
        """
        start = 2 * np.pi * after_cycles + np.radians(angle_deg)
        angle = self.angles[phase]
        first_end = 2 * np.pi * (after_cycles + 1) - np.radians(angle_deg)
        end = first_end + np.pi * (half_cycles - 1)
        loop, later = np.cos(start) - np.cos(angle), np.sin(first_end - angle)
        burning = (angle >= start) & (angle < end)
        self.values[phase] += scale_a * np.where(angle < first_end, loop, later) * burning
        self.values[3 + phase] *= np.where(burning, 1 - scale_a * self.SOURCE_OHM / 9000, 1)
        return self.time_s[burning][0], (end - start) / (2 * np.pi)

    def scale_load(self, factor, from_s):
        self.values[:3, self.time_s >= from_s] *= factor


def diagnose(values, rate_hz, names=NAMES, **options):
    channels = tuple(Channel(name, "A" if name[0] == "I" else "V") for name in names)
    waveform = Waveform(channels, rate_hz, np.ascontiguousarray(values))
    recording = Recording("test", (waveform,), channels=channels)
    return cablewatch.analyze(recording, only="incipient", **options)


@pytest.fixture
def feeder():
    return Feeder


@pytest.fixture(name="diagnose")
def diagnose_fixture():
    return diagnose

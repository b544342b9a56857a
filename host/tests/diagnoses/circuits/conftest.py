"""A second model of cross-bonded cables, written as the paper states it. Training never saw it."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.signal import lfilter

import cablewatch
from cablewatch.core.recording import Recording, Trend
from cablewatch.core.signals import Channel


@dataclass
class Clamped:
    phasors: np.ndarray
    names: list
    circuits: list

    def recording(self, angles=True, rate_hz=1.0):
        channels = tuple(Channel(name, "A") for name in self.names)
        phasors = self.phasors.astype(np.complex64) if angles else None
        return Recording(
            "survey", (), trends=(Trend(channels, rate_hz, abs(self.phasors), phasors=phasors),)
        )

    def finding(self, **options):
        (finding,) = cablewatch.analyze(self.recording(**options), only="circuits")
        return finding

    def is_right(self, groups):
        return sorted(map(sorted, groups)) == sorted(map(sorted, self.circuits))

    def columns(self, angle="{}_deg"):
        columns = {}
        for name, row in zip(self.names, self.phasors, strict=True):
            columns[name] = abs(row).round(3)
            if angle:
                columns[angle.format(name)] = np.angle(row, deg=True).round(2)
        return columns

    def add(self, name, row):
        self.phasors, self.names = np.vstack([self.phasors, row]), [*self.names, name]


def paper_model(
    seed=0, circuits=4, points=300, own=1.0, swing=0.05, noise=0.003, load_a=(300, 1000)
):
    random, count = np.random.default_rng(seed), 3 * circuits
    places = np.array([0.3 * phase + 0.6j * rack for rack in range(circuits) for phase in range(3)])
    apart_m = abs(places[:, None] - places) + 0.049 * np.eye(count)
    from_cores, from_sheaths = (2e-7j * 314.16 * np.log(depth / apart_m) for depth in (1, 930))
    t, z = np.zeros((count, count), complex), np.ones((count, count)) + 0.12 * np.eye(count) + 0j
    for section, length_m in enumerate(random.permutation([450, 500, 550])):
        on = [3 * c + (p + section) % 3 for c in range(circuits) for p in range(3)]
        t += from_cores[on] * length_m
        z += from_sheaths[np.ix_(on, on)] * length_m
    drift = lfilter([0.2], [1, -0.98], random.normal(size=(circuits + 1, points)))
    loads_a = 1 + swing * (own * drift[1:] + np.sqrt(1 - own**2) * drift[0])
    loads_a *= random.uniform(*load_a, (circuits, 1))
    phases = np.exp(-2j * np.pi / 3 * np.arange(count))[:, None]
    sheaths = np.linalg.solve(z, t @ (loads_a.repeat(3, axis=0) * phases)) + 2.1j * phases
    sheaths *= 1 + noise * random.normal(size=(count, 2 * points)).view(complex)
    order = random.permutation(count)
    names = [f"CT{k + 1}" for k in range(count)]
    groups = [[names[k] for k in np.flatnonzero(order // 3 == c)] for c in range(circuits)]
    return Clamped(sheaths[order], names, groups)


@pytest.fixture
def clamp():
    return paper_model


@pytest.fixture
def save(tmp_path):
    def write(columns, name="survey.csv", separator=",", above=""):
        rows = [columns, *zip(*columns.values(), strict=True)]
        text = above + "".join(separator.join(map(str, row)) + "\n" for row in rows)
        (tmp_path / name).write_text(text.replace("nan", ""), encoding="utf-8")
        return tmp_path / name

    return write

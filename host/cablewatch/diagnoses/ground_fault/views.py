"""An event's signals in several views: each a band of frequencies over a span of time."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.ground_fault.event import CYCLE, LEAD, Event

CYCLES = 6
TINY = 1e-30
_LENGTH = (CYCLES + 2) * CYCLE
SLOPE, NEUTRAL, DRIVE, FLUX = range(4)
"""The first rows of the products. The drive is the faulted phase's voltage."""


@dataclass(frozen=True, slots=True)
class View:
    name: str
    harmonics: tuple[float, float]
    cycles: tuple[float, float] = (-1.0, CYCLES)
    at_strike: bool = False
    """Whether `cycles` count from the strongest strike, and not from the onset."""


VIEWS = (
    View("first swing", (0, 32), (-1.0, 0.25)),
    View("transients", (2.5, 9)),
    View("first cycle", (0, 4), (-1.0, 1.0)),
    View("whole fault", (0, 4)),
    View("mains frequency", (0.7, 1.4), (1.0, CYCLES)),
    View("slow decay", (0, 0.4)),
    View("strongest strike", (2, 14), (-0.125, 0.125), at_strike=True),
)
SWING, TRANSIENTS, FIRST, WHOLE, MAINS, SLOW, STRIKE = range(len(VIEWS))


@dataclass(frozen=True, slots=True, eq=False)
class Products:
    """Inner products. The first axis is the view, and the feeders' is the last."""

    voltages: Floats
    mixed: Floats
    """Of each voltage with each residual current."""
    currents: Floats
    lopsided: Floats
    """Of each feeder's excess in the faulted phase with the drive, and with its residual."""

    @property
    def voltage_sizes(self) -> Floats:
        return np.asarray(np.sqrt(np.einsum("vkk->vk", self.voltages)) + TINY)

    @property
    def sizes(self) -> Floats:
        return np.asarray(np.sqrt(np.einsum("vkk->vk", self.currents)) + TINY)

    def beyond_capacitance(self, row: int) -> Floats:
        """The currents' products with the part of a voltage that is unlike the neutral's slope."""
        overlap = self.voltages[:, row, :1] / (self.voltages[:, SLOPE, :1] + TINY)
        return np.asarray(self.mixed[:, row] - overlap * self.mixed[:, SLOPE])


def inner_products(event: Event, phase: int | None) -> Products:
    voltages, count = event.phase_voltages, len(event.currents)
    drive, excess = 0 * event.neutral, {}
    if phase is not None and voltages is not None:
        drive = voltages[phase] * (np.arange(len(drive)) >= LEAD)
        excess = {k: event.excess_current(k, phase) for k in event.phase_currents}
    rows = [event.slope, event.neutral, drive, event.flux, event.currents, *excess.values()]
    signals = np.vstack(rows)[:, : LEAD + CYCLES * CYCLE]
    # The same fade on every row keeps them in proportion, and keeps the ends from ringing.
    fade = np.sin(np.linspace(0, np.pi / 2, CYCLE // 2)) ** 2
    signals[:, -len(fade) :] *= fade[::-1]
    if not event.fresh:
        signals[:, : len(fade)] *= fade
    filtered = np.fft.irfft(np.fft.rfft(signals, _LENGTH) * _passbands()[:, None], _LENGTH)
    currents = slice(FLUX + 1, FLUX + 1 + count)
    strike = int(np.square(filtered[STRIKE, currents, : signals.shape[1]]).sum(axis=0).argmax())
    grams = np.empty((len(VIEWS), len(signals), len(signals)))
    for view, seen, gram in zip(VIEWS, filtered, grams, strict=True):
        start, stop = (round(c * CYCLE) + (strike if view.at_strike else LEAD) for c in view.cycles)
        part = seen[:, max(start, 0) : stop]
        gram[:] = part @ part.T
    lopsided = np.zeros((len(VIEWS), 2, count))
    for row, k in enumerate(excess, currents.stop):
        lopsided[..., k] = grams[:, row, [DRIVE, currents.start + k]]
    first = grams[:, : currents.start]
    return Products(
        first[..., : currents.start], first[..., currents], grams[:, currents, currents], lopsided
    )


@lru_cache
def _passbands() -> Floats:
    harmonics = np.fft.rfftfreq(_LENGTH, 1 / CYCLE) + 1e-6
    low, high = np.array([view.harmonics for view in VIEWS]).T[..., None]
    return np.asarray(1 / (1 + (low / harmonics) ** 6) / (1 + (harmonics / high) ** 6))

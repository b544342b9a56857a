"""Weather and load as smooth functions of time, so that any hour has a past to be warmed by."""

from dataclasses import dataclass

import numpy as np

from cablewatch.core.signals import Floats

YEAR_H = 8766.0
_LAGS = np.linspace(0.1, 3.9, 20)


@dataclass(frozen=True, slots=True)
class Climate:
    """Times are hours from midnight on the first of January."""

    seed: int

    def wander(self, name: int, hours: Floats, period_h: float) -> Floats:
        """Noise of unit variance that changes over about `period_h`."""
        random = np.random.default_rng([self.seed, name])
        rates = 2 * np.pi / (period_h * np.exp(random.uniform(-1.2, 1.2, 8)))
        return np.asarray(np.sin(hours[..., None] * rates + random.uniform(0, 7, 8)).sum(-1) / 2)

    def air_c(self, hours: Floats) -> Floats:
        return self._day_mean_c(hours) + 4.5 * _cycle(hours, 24, peak_h=15)

    def sun(self, hours: Floats) -> Floats:
        """From 0 to 1."""
        height = _cycle(hours, 24, peak_h=12.5) + 0.3 * _cycle(hours, YEAR_H, peak_h=4130)
        return np.clip(height, 0, 1) * np.clip(0.6 - 0.35 * self.wetness(hours), 0.1, 1)

    def wetness(self, hours: Floats) -> Floats:
        """Above 1, it rains."""
        return self.wander(1, hours, 90)

    def dew_point_c(self, hours: Floats) -> Floats:
        dew_c = self._day_mean_c(hours) - 5.5 + 2.2 * self.wetness(hours)
        return np.minimum(dew_c, self.air_c(hours))

    def load(self, hours: Floats) -> Floats:
        """Per unit of the rating: morning and evening peaks, weekends, heating and cooling."""
        daily = 0.13 * _cycle(hours, 24, peak_h=15) + 0.08 * _cycle(hours, 12, peak_h=8)
        weekly = 0.05 * _cycle(hours, 168, peak_h=60)
        weather = 0.009 * np.abs(self.air_c(hours) - 16)
        return np.clip(0.42 + daily + weekly + weather + 0.07 * self.wander(2, hours, 9), 0.1, 1.1)

    def heating(self, hours: Floats, time_constant_h: float) -> Floats:
        """The load squared, as a body with this thermal time constant has felt it."""
        return lagged(self.load(past(hours, time_constant_h)) ** 2)

    def _day_mean_c(self, hours: Floats) -> Floats:
        return 13 + 11 * _cycle(hours, YEAR_H, peak_h=4800) + 3 * self.wander(0, hours, 150)


def past(hours: Floats, time_constant_h: float) -> Floats:
    return np.asarray(hours[:, None] - time_constant_h * _LAGS)


def lagged(history: Floats) -> Floats:
    """A first-order lag of what was so at the times that `past` gave."""
    return np.asarray(np.average(history, axis=1, weights=np.exp(-_LAGS)))


def humidity_percent(air_c: Floats, dew_point_c: Floats) -> Floats:
    """Magnus's formula for the vapour pressure over water."""
    vapour, most = (np.exp(17.62 * c / (243.12 + c)) for c in (dew_point_c, air_c))
    return np.asarray(100 * np.minimum(vapour / most, 1))


def _cycle(hours: Floats, period_h: float, *, peak_h: float) -> Floats:
    return np.cos(2 * np.pi * (hours - peak_h) / period_h)

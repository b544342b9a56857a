"""The `tunnel` scenario: twelve clamps on four circuits, as waveforms for the simulated device."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.simulation.sheaths.surveys import Clamps, Conditions, Survey, simulate
from cablewatch.simulation.sheaths.tunnels import Layout

_POINTS = 1800
_CHUNK_S = 0.1
_OFF_NOMINAL_HZ = 0.03  # so that the board's oscillator has something to follow


def tunnel_survey(seed: int) -> Survey:
    """The seed chooses the tunnel, the loads and where each clamp is. The device adds noise."""
    clamps = Clamps(noise_a=(1e-6, 1e-6), noise_share=(1e-6, 1e-6), jitter_s=0)
    conditions = Conditions(Layout(imbalance=0.1), clamps=clamps, points=_POINTS)
    return simulate(np.random.default_rng(seed), conditions)


def waveforms(survey: Survey, line_hz: float, rate_hz: float) -> Iterator[Floats]:
    """Amperes without end, shaped (channels, samples): the survey forwards, backwards and so on."""
    track = np.hstack([survey.phasors, survey.phasors[:, ::-1], survey.phasors[:, :1]])
    size = round(_CHUNK_S * rate_hz)
    for first in count(0, size):
        times_s = (first + np.arange(size)) / rate_hz
        point, part = np.divmod(times_s / survey.step_s % (track.shape[1] - 1), 1)
        before, after = track[:, point.astype(int)], track[:, point.astype(int) + 1]
        carrier = np.sqrt(2) * np.exp(2j * np.pi * (line_hz + _OFF_NOMINAL_HZ) * times_s)
        yield ((before + part * (after - before)) * carrier).real

"""Which side of the measuring point a disturbance lies on. Current counts from bus to feeder."""

from typing import Literal

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.power.phasors import Phasors

type Direction = Literal["forward", "reverse", "unknown"]
_LEAST_AGREEMENT = 0.1


def energy_direction(currents: Floats, voltages: Floats) -> Direction:
    """The direction from superimposed currents and voltages that begin at the onset.

    In the superimposed network the disturbance is the only source, and the side without it can
    only take up energy. So the integral of power stays below zero for a disturbance in front and
    above it for one behind, however the neutral is earthed.
    """
    power = (currents * voltages).sum(axis=0)
    gross = np.cumsum(np.abs(currents * voltages).sum(axis=0)).sum()
    net = np.cumsum(power).sum()
    if abs(net) <= _LEAST_AGREEMENT * gross:
        return "unknown"
    return "forward" if net < 0 else "reverse"


def power_flows_back(currents: Phasors, voltages: Phasors) -> bool:
    """Whether real power clearly flows towards the bus. The voltages' sizes do not count."""
    turned = currents * np.exp(-1j * np.angle(voltages))
    return bool(turned.sum().real < -0.3 * np.abs(turned).sum())

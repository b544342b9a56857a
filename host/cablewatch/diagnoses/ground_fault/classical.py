"""The two methods that earth-fault relays use. Each names a feeder, or None for the bus."""

import numpy as np

from cablewatch.diagnoses.ground_fault.event import CYCLE, LEAD, Event

_POLARITY_CYCLES = 0.25
_CHARGE_CYCLES = 1.0
_STRAIGHT = 0.9


def transient_polarity(event: Event) -> int | None:
    """In the first swing, the faulted feeder's current opposes dU0/dt, and is the largest."""
    span = slice(LEAD + round(_POLARITY_CYCLES * CYCLE))
    products = event.currents[:, span] @ event.slope[span]
    return int(products.argmin()) if products.min() < 0 else None


def charge_voltage(event: Event) -> int | None:
    """A healthy feeder's charge rises with U0 in a straight line. Name the furthest from one."""
    span = slice(LEAD + round(_CHARGE_CYCLES * CYCLE))
    currents, voltage = event.currents[:, span], event.neutral[span]
    charges = np.cumsum(currents, axis=1) - currents / 2
    capacitances = np.maximum(charges @ voltage, 0) / (voltage @ voltage + 1e-30)
    misfits = np.square(charges - np.outer(capacitances, voltage)).sum(axis=1)
    worst = int(misfits.argmax())
    return worst if misfits[worst] > (1 - _STRAIGHT**2) * charges[worst] @ charges[worst] else None

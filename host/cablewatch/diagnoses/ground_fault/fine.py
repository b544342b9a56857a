"""The features that magnify small differences, which alone tell some faults apart.

Behind a reversed CT, an isolated network's faulted feeder looks like a large healthy one. But its
current equals the others' sum to a percent, in size and in shape, and carries the neutral's losses.
A current within the noise still shows in its product with a voltage, over many samples.
"""

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.ground_fault.views import (
    DRIVE,
    FIRST,
    FLUX,
    MAINS,
    NEUTRAL,
    SLOPE,
    SLOW,
    STRIKE,
    SWING,
    TINY,
    TRANSIENTS,
    VIEWS,
    WHOLE,
    Products,
)

_MEASURES = {
    "misfit to a capacitor's current": [SWING, TRANSIENTS, WHOLE, MAINS, STRIKE],
    "misfit to the shape of the others' current": [SWING, TRANSIENTS, WHOLE, MAINS, STRIKE],
    "imbalance against the other feeders together": [SWING, TRANSIENTS, WHOLE, MAINS],
    "capacitive current above the noise": [SWING, WHOLE, STRIKE],
    "loss angle": [SWING, WHOLE, MAINS],
    "loss angle beyond the other feeders'": [SWING, TRANSIENTS, WHOLE, MAINS],
    "capacitance against that of the whole fault": [SWING, TRANSIENTS, MAINS, SLOW],
    "likeness of the unexplained current to a fault's": [SWING, FIRST, WHOLE],
    "fault current above the noise": [SWING, FIRST, WHOLE],
    "current like a coil's": [FIRST, WHOLE],
    "excess current in the faulted phase, against the residual": [SWING, WHOLE],
    "excess current in the faulted phase, above the noise": [SWING, WHOLE],
}
NAMES = tuple(f"{VIEWS[k].name}: {name}" for name, views in _MEASURES.items() for k in views)
_OF_THE_NEUTRAL = {
    "the neutral's share": [TRANSIENTS, MAINS, SLOW],
    "the faulted phase's voltage against the neutral's": [SWING, WHOLE],
    "likeness of the faulted phase's voltage to the neutral's slope": [SWING, WHOLE],
    "likeness of the faulted phase's voltage to the neutral's": [SWING, WHOLE],
}
OF_THE_NEUTRAL = tuple(
    f"{VIEWS[k].name}: {name}" for name, views in _OF_THE_NEUTRAL.items() for k in views
)
"""What shows the earthing, and so what current a faulted feeder would have to carry."""
_PERCENT = 0.02  # about what CTs differ by, in ratio and in angle
_DEVIATIONS = 3.0


def of_the_feeders(
    products: Products, others: Floats, others_size: Floats, alike: Floats, noise: Floats
) -> Floats:
    """Rows in the order of `NAMES`. `others` holds the signs that add up each feeder's others."""
    sizes, voltage_sizes = products.sizes, products.voltage_sizes[..., None]
    charging = products.mixed[:, SLOPE] / voltage_sizes[:, SLOPE]
    unexplained = np.sqrt(np.maximum(sizes**2 - charging**2, 0)) + TINY
    active = products.beyond_capacitance(NEUTRAL) / voltage_sizes[:, NEUTRAL]
    loss = np.arctan2(active * np.sign(charging), np.abs(charging))
    others_loss = np.arctan2(active @ others.T, np.abs(charging @ others.T))
    capacitance = charging / voltage_sizes[:, SLOPE]
    whole = np.where(capacitance[WHOLE] == 0, TINY, capacitance[WHOLE])
    driven = _along_remainder(products, DRIVE)
    excess_driven, excess_residual = products.lopsided.transpose(1, 0, 2)
    measures = (
        _misfit(charging / sizes),
        _misfit(alike),
        _magnified(np.log(sizes / others_size) / _PERCENT),
        _magnified(charging / noise / _DEVIATIONS),
        _magnified(loss / _PERCENT),
        _magnified((loss - others_loss) / _PERCENT),
        _magnified((capacitance / whole - 1) / _PERCENT),
        np.clip(driven / unexplained, -1, 1),
        _magnified(driven / noise / _DEVIATIONS),
        _magnified(_along_remainder(products, FLUX) * np.sign(charging) / sizes / _PERCENT),
        np.tanh(excess_residual / sizes**2 / 2),
        _magnified(excess_driven / voltage_sizes[:, DRIVE] / noise / _DEVIATIONS),
    )
    return np.vstack([m[views] for m, views in zip(measures, _MEASURES.values(), strict=True)])


def of_the_neutral(products: Products) -> Floats:
    sizes = products.voltage_sizes
    likeness = products.voltages[:, DRIVE] / (sizes * sizes[:, DRIVE, None])
    measures = (
        np.sqrt(np.minimum(sizes[:, NEUTRAL] / sizes[WHOLE, NEUTRAL], 1)),
        _magnified(sizes[:, DRIVE] / sizes[:, NEUTRAL] / _PERCENT),
        likeness[:, SLOPE],
        likeness[:, NEUTRAL],
    )
    chosen = zip(measures, _OF_THE_NEUTRAL.values(), strict=True)
    return np.concatenate([measure[views] for measure, views in chosen])


def _along_remainder(products: Products, row: int) -> Floats:
    """The currents' components along the part of a voltage that is unlike the neutral's slope."""
    sizes = products.voltage_sizes
    along = products.voltages[:, row, SLOPE] / sizes[:, SLOPE]
    left = np.sqrt(np.maximum(sizes[:, row] ** 2 - along**2, (_PERCENT * sizes[:, row]) ** 2))
    return np.asarray(products.beyond_capacitance(row) / left[:, None])


def _misfit(likeness: Floats) -> Floats:
    return np.asarray(1 + np.log10(np.clip(1 - likeness**2, 1e-5, 1)) / 2.5)


def _magnified(values: Floats) -> Floats:
    """In proportion up to 1, and then by the logarithm, to about the same range as the rest."""
    return np.asarray(np.arcsinh(np.clip(values, -100, 100)) / 4)

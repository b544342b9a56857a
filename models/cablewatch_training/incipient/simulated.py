"""Simulated records, labelled by what the solver says happened."""

import numpy as np

from cablewatch.diagnoses.incipient import DISTURBANCE, MULTI_CYCLE, PERMANENT, SUB_CYCLE
from cablewatch.simulation import cases
from cablewatch_training.incipient.records import Record

RATES_HZ = (1000, 1200, 1600, 1920, 2400, 3200, 4096, 4096, 4096, 4800, 6400, 10000, 20000)
_DURATION_S = 0.42
_LONGEST_ARC_CYCLES = 7.0
# The monitored feeder's own faults, and the events most like them, are drawn more often.
KINDS = (
    *(kind for kind in cases.KINDS if kind != "quiet"),
    *(kind for kind in cases.KINDS if f"neighbour-{kind}" in cases.KINDS),
    *("sub-cycle-low", "sub-cycle-high", "multi-cycle-low", "persistent-intermittent", "inrush"),
)


def label_of(truth: cases.Truth) -> str | None:
    """None where the monitored feeder's signals cannot tell the classes apart."""
    if not truth.fault:
        return DISTURBANCE
    brief = truth.cycles is not None and truth.cycles < 1
    low_current = truth.earthing in ("isolated", "coil") and len(truth.phases) == 1
    if truth.on_feeder or low_current:
        if truth.cleared_by != "self" or truth.cycles is None:
            return PERMANENT
        if truth.cycles > _LONGEST_ARC_CYCLES:
            return None
        return SUB_CYCLE if brief else MULTI_CYCLE
    # A short circuit on another feeder shows only as a dip, which does not say what ended it.
    if brief:
        return SUB_CYCLE if truth.cleared_by == "self" else None
    return PERMANENT if truth.cleared_by == "none" and truth.to_earth else DISTURBANCE


def simulate(number: int, seed: int) -> tuple[Record, cases.Truth] | None:
    """Case `number` of an endless series. Each has a network of its own, and is its own group."""
    kind = KINDS[number % len(KINDS)]
    random = np.random.default_rng([seed, number])
    rate_hz = float(random.choice(RATES_HZ))
    # Recorders often start while an intermittent fault is already under way.
    late_s = random.uniform(0.15, 0.3) * ("intermittent" in kind and random.random() < 0.4)
    run = cases.simulate(
        cases.draw(kind, int(random.integers(2**62))), rate_hz, _DURATION_S + late_s
    )
    label, truth = label_of(run.truth), run.truth
    if label is None:
        return None
    values = run.values[[0, 1, 2, 4, 5, 6], round(late_s * rate_hz) :]
    if kind in ("breaker", "persistent-high") and truth.inception_s and random.random() < 0.1:
        values[:3, : round(truth.inception_s * rate_hz)] = 0  # closed onto the fault
    return Record(values, rate_hz, label, f"{kind}/{number}"), truth

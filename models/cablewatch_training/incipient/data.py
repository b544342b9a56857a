"""Records to examples for fitting, and to trials for scoring."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from cablewatch.diagnoses.incipient import LABELS
from cablewatch.diagnoses.incipient.diagnosis import unusable
from cablewatch.diagnoses.incipient.features import network_input
from cablewatch.diagnoses.incipient.measure import Measures, measure
from cablewatch.onsets.event import Event, make_event
from cablewatch.onsets.watcher import EventWindow
from cablewatch.simulation.cases import Truth
from cablewatch_training.incipient import augment, simulated
from cablewatch_training.incipient.records import Record, first_window

type Row = tuple[NDArray[Any], int, str]
_CUT_SHORT_SHARE = 0.2


@dataclass(frozen=True, slots=True, eq=False)
class Trial:
    """A record to be scored. Where the trigger stays quiet it has no window and no input."""

    record: Record
    window: EventWindow | None
    truth: Truth | None = None
    event: Event | None = None
    measures: Measures | None = None
    input: NDArray[np.float32] | None = None


def trial(record: Record, truth: Truth | None = None) -> Trial:
    window = first_window(record)
    if window is None or unusable(window):
        return Trial(record, window, truth)
    event = make_event(window)
    return Trial(record, window, truth, event, measure(event, window), network_input(event))


def simulated_trials(numbers: range, seed: int) -> list[Trial]:
    """With all voltages and the whole observation time, through sensors as varied as training's."""
    trials = []
    for number in numbers:
        if case := simulated.simulate(number, seed):
            record = augment.through_sensors(case[0], np.random.default_rng([seed, number, 1]))
            trials.append(trial(record, case[1]))
    return trials


def simulated_rows(numbers: range, seed: int) -> list[Row]:
    rows = []
    for number in numbers:
        if case := simulated.simulate(number, seed):
            rows += _varied(case[0], np.random.default_rng([seed, number, 1]))
    return rows


def copies_of_each(records: Sequence[Record], total: int) -> list[int]:
    """An event's share grows only with the root of how many recorders caught it."""
    sizes = Counter(record.group for record in records)
    weights = np.array([sizes[record.group] ** -0.5 for record in records])
    return [max(round(count), 1) for count in total * weights / weights.sum()]


def measured_rows(records: Sequence[tuple[Record, int]], seed: Sequence[int]) -> list[Row]:
    """So many varied copies of each record."""
    random = np.random.default_rng(seed)
    rows = []
    for record, copies in records:
        for _ in range(copies):
            copy = augment.with_another_load(record, random) if random.random() < 0.5 else record
            copy = augment.at_another_rate(copy, random) if random.random() < 0.5 else copy
            rows += _varied(copy, random)
    return rows


def _varied(record: Record, random: Generator) -> list[Row]:
    record = augment.with_fewer_voltages(augment.through_sensors(record, random), random)
    window = first_window(record)
    if window is None or unusable(window):
        return []
    if random.random() < _CUT_SHORT_SHARE:
        window = augment.cut_short(window, random)
    example = network_input(make_event(window)).astype(np.float16)
    return [(example, LABELS.index(record.label), record.group)]

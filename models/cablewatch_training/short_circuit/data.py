"""Examples for fitting, from the wide family and from the grid."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from cablewatch.core.findings import NONE
from cablewatch.core.signals import Floats
from cablewatch.diagnoses.short_circuit import features, pattern, renamed
from cablewatch.diagnoses.short_circuit.frames import make_frames
from cablewatch.diagnoses.short_circuit.scene import Scene, make_scene
from cablewatch.diagnoses.short_circuit.verdict import LABELS, describe
from cablewatch.onsets.watcher import EventWindow
from cablewatch.simulation import grid
from cablewatch.simulation.plants import pick
from cablewatch_training.short_circuit import grid_records, records
from cablewatch_training.short_circuit.records import INPUTS, ROWS, Inputs

type Row = tuple[NDArray[Any], int, str]
_DURATION_S = 0.145


def scene_at(values: Floats, rate_hz: float, line_hz: float, onset: int, inputs: Inputs) -> Scene:
    """From six rows, with the onset given and not left to the trigger."""
    stream, bay = records.layout(rate_hz, inputs)
    names = tuple(channel.name for channel in stream.channels)
    window = EventWindow(
        diagnosis="",
        bay=bay.name,
        stream=stream,
        names=names,
        values=values[ROWS[inputs]],
        first=0,
        onset=onset,
        layout=bay,
        period=rate_hz / line_hz,
    )
    return make_scene(window)


def only(example: NDArray[Any], inputs: Inputs) -> NDArray[Any]:
    """A bay's input, or several, as if the bay had only these signals."""
    kept = example.copy()
    if inputs != "both":
        absent = features.VOLTAGE_CHANNELS if inputs == "current" else features.CURRENT_CHANNELS
        kept[..., absent] = 0
    return kept


def family_rows(numbers: range, seed: int) -> tuple[list[Row], list[dict[str, float]]]:
    """With what `describe` makes of some of the faults, to tell familiar input from strange."""
    rows: list[Row] = []
    described = []
    for number in numbers:
        random = np.random.default_rng([seed, number, 2])
        for record in records.simulate(number, seed, _DURATION_S):
            labels = {
                k: record.label_for(k) for k in INPUTS if k in record.faint or record.label == NONE
            }
            if not labels:
                continue
            onset = round(record.start_s * record.rate_hz)
            scene = scene_at(record.values, record.rate_hz, record.line_hz, onset - 1, "both")
            rows += _varied(scene, onset, labels, f"family {number}", random)
            if record.plain and number % 3 == 0:
                described.append(_described(scene, onset, pick(random, record.plain)))
    return rows, described


def grid_rows(numbers: range, seed: int) -> list[Row]:
    """Each case as recorded and in noise, at the point that each kind of input would choose."""
    rows: list[Row] = []
    for number in numbers:
        random, case = np.random.default_rng([seed, number, 3]), grid.draw([seed, number])
        clean = grid.simulate(case)
        noise = random.standard_normal(clean.shape, np.float32)
        for snr_db in (None, random.uniform(7.0, 16.0), random.uniform(7.0, 50.0)):
            values = grid_records.with_noise(clean, noise, snr_db)
            points = grid_records.chosen_points(values, grid.RATE_HZ, case.start_s)
            onset = round(case.start_s * grid.RATE_HZ)
            for point in set(points.values()):
                labels = {k: case.label for k in INPUTS if points[k] == point}
                scene = scene_at(values[point], grid.RATE_HZ, grid.LINE_HZ, onset, "both")
                rows += _varied(scene, onset, labels, f"grid {number}", random)
    return rows


def _varied(
    scene: Scene, onset: int, labels: dict[Inputs, str], group: str, random: Generator
) -> Iterator[Row]:
    """Onsets are found a little off, later stages begin without a transient, and some are brief."""
    late = random.uniform(0.0, 0.4) if random.random() < 0.1 else random.normal(0.0, 0.03)
    cycles = random.uniform(0.5, 2.0) if random.random() < 0.1 else features.CYCLES + 1
    start = onset + late * scene.period
    example = features.network_input(scene, start, start + cycles * scene.period)
    for inputs, label in labels.items():
        in_rows = renamed(label, scene.letters)
        for turns in random.permutation(3)[:2]:
            turned, turned_label = _turned(only(example, inputs), in_rows, turns, random)
            yield turned.astype(np.float16), LABELS.index(turned_label), group


def _turned(
    example: NDArray[Any], label: str, turns: int, random: Generator
) -> tuple[NDArray[Any], str]:
    """The same event on other phases, and perhaps half a cycle later."""
    traces = example.reshape(features.LENGTH, 2, -1).copy()
    for first in (0, 3):
        traces[..., first : first + 3] = np.roll(traces[..., first : first + 3], turns, axis=-1)
    traces[..., :-1] *= random.choice([-1, 1])
    return traces.reshape(example.shape), renamed(label, ("ABC" * 2)[turns : turns + 3])


def _described(scene: Scene, onset: int, inputs: Inputs) -> dict[str, float]:
    scene = replace(scene, has_voltages=scene.has_voltages and inputs != "current")
    frames = make_frames(scene, onset + scene.period / 16, onset + 2 * scene.period)
    return describe(scene, frames, pattern.misfits(scene, frames))

"""The surveys that the models are trained and tested on."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from cablewatch.core.errors import InputError
from cablewatch.diagnoses.circuits.traces import Traces
from cablewatch.simulation.sheaths import mishaps
from cablewatch.simulation.sheaths.loads import Loading, Mode
from cablewatch.simulation.sheaths.network import Bonding
from cablewatch.simulation.sheaths.surveys import Clamps, Conditions, Survey, simulate
from cablewatch.simulation.sheaths.tunnels import Layout, log_uniform
from cablewatch_training.circuits.sketches import decoy, sketch

type Maker = Callable[[Generator], Survey]
TRAINING, TUNING, TESTING = range(3)
"""Part of each survey's seed, which keeps the three sets apart."""
LOW_LOAD_A = (20.0, 100.0)
_MISHAPS = {
    mishaps.missing: 0.1,
    mishaps.dead: 0.03,
    mishaps.unrelated: 0.15,
    mishaps.moved: 0.04,
    mishaps.unreferenced: 0.03,
}


def refuse_data(folder: Path | None) -> None:
    if folder:
        raise InputError("circuits is trained on simulated surveys alone: leave out --data")


def traces_of(survey: Survey, *, angles: bool) -> Traces:
    """Each channel is named by its row."""
    names = tuple(map(str, range(len(survey.phasors))))
    measured = np.angle(survey.phasors) if angles else None
    return Traces(names, np.abs(survey.phasors), measured, survey.step_s)


def anything(random: Generator) -> Survey:
    """What training sees: far wider than the paper's ranges, and often with something amiss."""
    kind = random.random()
    conditions = _any_conditions(random)
    survey = (decoy if kind < 0.05 else sketch if kind < 0.15 else simulate)(random, conditions)
    for mishap, share in _MISHAPS.items():
        while random.random() < share and len(survey.phasors) > 5:
            survey = mishap(random, survey)
    if random.random() < 0.15:  # as a logger rounds
        digit_a = random.choice([0.01, 0.1])
        sizes = np.round(np.abs(survey.phasors) / digit_a) * digit_a
        angles = np.radians(np.round(np.angle(survey.phasors, deg=True), 1))
        survey = replace(survey, phasors=np.asarray(sizes * np.exp(1j * angles), complex))
    return survey


def _any_conditions(random: Generator) -> Conditions:
    def sometimes(share: float) -> bool:
        return random.random() < share

    modes: list[Mode] = ["different", "different", "same"]
    modes = [*sorted(modes * 3), "standby"]
    bondings: list[Bonding] = ["solid", "single_point"]
    counts, shares = [2, 3, 4, 5, 6, 8, 12, 16], [0.14, 0.17, 0.48, 0.09, 0.07, 0.04, 0.007, 0.003]
    layout = Layout(
        circuits=int(random.choice(counts, p=shares)),
        imbalance=random.choice([0.0, 0.02, 0.05, 0.1, 0.2]).item() if sometimes(0.3) else None,
        interleaved=sometimes(0.15),
        others=(bondings[random.integers(2)],) * sometimes(0.08),
    )
    if sometimes(0.4):
        layout = replace(
            layout,
            spacing_m=(0.12, 0.6),
            clearance_m=(0.2, log_uniform(random, (0.3, 3))),
            section_m=tuple(random.uniform(250, 800) * np.array([0.8, 1.2])),
            earth_ohms=(0.05, 5),
            varied=sometimes(0.6),
        )
    loading = Loading(modes[random.integers(10)], LOW_LOAD_A if sometimes(0.2) else (100, 1000))
    if sometimes(0.45):
        loading = replace(
            loading,
            current_a=(10, 1200) if sometimes(0.2) else loading.current_a,
            fluctuation=tuple(log_uniform(random, (0.003, 0.2)) * np.array([0.7, 1.4])),
            memory_s=(1, 1000),
            own_share=(0, 0.6 * sometimes(0.8)),
            phase_scatter=(1e-5, 0.03),
            angle_wander_deg=(1e-3, 4),
            unbalance=(1e-5, 0.05),
            voltage_fluctuation=(1e-5, 5e-3),
        )
    if loading.mode == "same" and sometimes(0.25):  # in parallel, so that they share it evenly
        each_a = random.uniform(*loading.current_a)
        loading = replace(loading, current_a=(0.98 * each_a, 1.02 * each_a))
    clamps = Clamps(reversed_share=float(random.choice([0, 0.1, 0.5], p=[0.8, 0.1, 0.1])))
    if sometimes(0.5):
        clamps = replace(
            clamps,
            noise_a=(1e-4, 0.3),
            noise_share=(1e-4, 0.02),
            angle_noise_deg=log_uniform(random, (0.02, 3)) * sometimes(0.5),
            gain_error=random.uniform(0, 0.04),
            angle_error_deg=random.uniform(0, 3),
            drift=log_uniform(random, (1e-6, 3e-3)),
            crosstalk=log_uniform(random, (1e-6, 5e-3)),
            jitter_s=log_uniform(random, (1e-3, 0.5)),
            coaxial=sometimes(0.1),
        )
    points = round(log_uniform(random, (20, 400))) if sometimes(0.25) else random.integers(130, 400)
    return Conditions(layout, loading, clamps, int(points))


def _plain(conditions: Conditions) -> Maker:
    return partial(simulate, conditions=conditions)


def _amiss(mishap: Callable[[Generator, Survey], Survey], random: Generator) -> Survey:
    return mishap(random, simulate(random, Conditions()))


def _decoy(random: Generator) -> Survey:
    return decoy(random, Conditions())


SETTINGS: dict[str, Maker] = {
    "paper_ranges": _plain(Conditions()),
    "low_load": _plain(Conditions(loading=Loading(current_a=LOW_LOAD_A))),
    "same_load": _plain(Conditions(loading=Loading("same"))),
    "standby": _plain(Conditions(loading=Loading("standby"))),
    "equal_sections": _plain(Conditions(Layout(imbalance=0))),
    "sections_20_percent_out": _plain(Conditions(Layout(imbalance=0.2))),
    "interleaved_cables": _plain(Conditions(Layout(interleaved=True))),
    "clamps_either_way_round": _plain(Conditions(clamps=Clamps(reversed_share=0.5))),
    "two_circuits": _plain(Conditions(Layout(circuits=2))),
    "sixteen_circuits": _plain(Conditions(Layout(circuits=16))),
    "one_solidly_bonded": _plain(Conditions(Layout(others=("solid",)))),
    "one_single_point_bonded": _plain(Conditions(Layout(others=("single_point",)))),
    "missing_channel": partial(_amiss, mishaps.missing),
    "dead_channel": partial(_amiss, mishaps.dead),
    "unrelated_channel": partial(_amiss, mishaps.unrelated),
    "clamps_moved": partial(_amiss, mishaps.moved),
    "no_circuits": _decoy,
    "anything": anything,
}
"""What the tests are run on. All but the last are five minutes at one point a second."""

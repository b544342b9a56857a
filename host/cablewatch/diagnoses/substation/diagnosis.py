"""The `substation` diagnosis: a finding for each row of a file, or each change in a live state."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from cablewatch.core.errors import InputError
from cablewatch.core.findings import UNDETERMINED, Finding, undetermined
from cablewatch.core.signals import Stream
from cablewatch.core.site import Site
from cablewatch.diagnoses.substation import CONTRACT, NAME
from cablewatch.diagnoses.substation.columns import Matching
from cablewatch.diagnoses.substation.pointers import pointers, unusual
from cablewatch.diagnoses.substation.profile import Profile, Space
from cablewatch.diagnoses.substation.verdict import (
    Reading,
    decide,
    distrusted_names,
    doubt,
    listed,
    missing_names,
    read_rows,
)
from cablewatch.diagnoses.substation.watcher import RowWatcher, RowWindow
from cablewatch.inference.card import read_card
from cablewatch.inference.model import Model, load_model, model_home
from cablewatch.power.bays import Bay

CONFIRMING_POLLS = 3
_SUREST = 0.99  # a few hundred training rows cannot vouch for more
_STRANGE_SITE = (
    "most rows of this site are unlike the simulation that the model was trained on; "
    "train one on the site's own rows"
)


def load(site: Site) -> Substation:
    home = model_home(NAME, site.models.get(NAME))
    # Each model chooses its own inputs and labels, so only the way they are prepared is fixed.
    model = load_model(NAME, msgspec.structs.replace(read_card(home).contract, name=CONTRACT), home)
    try:
        return Substation(model, Space(msgspec.convert(model.card.inputs, Profile)))
    except (ValueError, IndexError, msgspec.ValidationError) as error:
        raise InputError(f"the model card in {home} is damaged: {error}") from error


class Substation:
    name = NAME

    def __init__(self, model: Model, space: Space) -> None:
        self._model, self._space = model, space
        self._labels = model.card.contract.labels
        self._simulated = not any(data.measured for data in model.card.data)
        self._problems: list[str] = []
        self._state = _LiveState()
        self.model_identity = model.identity

    def warm_up(self) -> None:
        usual = self._space.scale.rows(self._space.usual_mean[None])
        decide(self._space, read_rows(self._space, usual), self._predict)

    def watch(
        self, stream: Stream, bays: tuple[Bay, ...], *, provisional: bool
    ) -> list[RowWatcher]:
        matching = Matching(self._space.profile.columns, stream.channels)
        phasors = 3 * sum(c.name.endswith("_deg") for c in stream.channels) > len(stream.channels)
        if (phasors or not stream.tabular) and not matching.enough:
            return []
        self._problems = matching.problems
        return [RowWatcher(stream, self._space, matching)]

    def diagnose(self, window: RowWindow) -> Finding | None:
        if window.reading is None:
            return replace(undetermined(NAME, window.blind or ""), model=self.model_identity)
        finding = self._judge(window, window.reading)
        if window.stream.kind != "poll":
            return replace(finding, row=window.first + 1)
        return finding if self._state.changes(finding) else None

    def _predict(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.array([self._model.probabilities(example) for example in inputs])

    def _judge(self, window: RowWindow, reading: Reading) -> Finding:
        space, labels = self._space, self._labels
        (verdict,) = decide(space, [reading], self._predict)
        context = {
            "missing": missing_names(space, reading),
            "distrusted": distrusted_names(space, reading),
            "unusable": self._problems,
            "stuck": list(window.stuck),
            "trained_on": "simulation only" * self._simulated,
        }
        evidence = {key: value for key, value in context.items() if value}
        if reason := self._reason(window, doubt(space, labels, reading, verdict)):
            odd = unusual(space, reading) if reading.strange else []
            finding = undetermined(NAME, reason)
            return replace(
                finding,
                summary=f"{finding.summary} {_told(odd)}.".removesuffix(" ."),
                evidence={**finding.evidence, "indicators": odd, **evidence},
                model=self.model_identity,
            )
        faulty = verdict.state != space.profile.healthy
        found = pointers(space, reading, verdict, self._predict) if faulty else []
        chances = dict(zip(labels, verdict.probabilities.round(3).tolist(), strict=True))
        return Finding(
            diagnosis=NAME,
            label=labels[verdict.state],
            summary=_summary(labels[verdict.state] if faulty else None, found, evidence),
            confidence=min(float(verdict.probabilities.max()), _SUREST),
            alarm=faulty,
            evidence={"indicators": found, "probabilities": chances, **evidence},
            model=self.model_identity,
        )

    def _reason(self, window: RowWindow, of_the_row: str | None) -> str | None:
        if window.stuck:
            return f"a sensor is stuck: no change in {listed(window.stuck)}"
        if of_the_row:
            return "; ".join([of_the_row, *self._problems[:2]])
        return _STRANGE_SITE if self._simulated and window.strange_site else None


class _LiveState:
    """A state is announced once it has lasted, so that one odd poll raises no alarm."""

    def __init__(self) -> None:
        self._announced: object = None
        self._run: list[object] = []

    def changes(self, finding: Finding) -> bool:
        state = finding.label, finding.evidence.get("stuck")
        if state == self._announced:
            self._run.clear()
            return False
        # The run is of any other states: a fault whose name wavers has still ended the last one.
        self._run.append(state)
        at_once = self._announced is None and finding.label != UNDETERMINED and not finding.alarm
        if not at_once and self._run.count(state) < CONFIRMING_POLLS:
            return False
        self._announced = state
        self._run.clear()
        return True


def _summary(fault: str | None, found: list[dict[str, Any]], evidence: dict[str, Any]) -> str:
    sentences = [f"The indicators point to {fault}" if fault else "The indicators are normal"]
    if found:
        sentences.append(_told(found))
    if "missing" in evidence:
        sentences.append(f"Missing: {listed(evidence['missing'])}")
    if "distrusted" in evidence:
        sentences.append(f"{evidence['distrusted'][0]} contradicts the rest and was set aside")
    if "trained_on" in evidence:
        sentences.append("The model has seen only simulation")
    return ". ".join(sentences) + "."


def _told(found: list[dict[str, Any]]) -> str:
    def amount(value: str | float, unit: str) -> str:
        return value if isinstance(value, str) else f"{value:g} {unit}".rstrip()

    return "; ".join(
        f"{f['name']} is {amount(f['value'], f['unit'])} "
        f"({amount(f['expected'], f['unit'])} expected)"
        for f in found[:3]
    )

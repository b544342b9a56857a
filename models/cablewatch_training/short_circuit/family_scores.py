"""The whole diagnosis, trigger included, on networks of the family that training did not see."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.findings import NONE, UNDETERMINED, Finding
from cablewatch.core.signals import Floats
from cablewatch.core.site import BaySettings, Line, Site
from cablewatch.diagnoses.short_circuit import TYPES
from cablewatch.diagnoses.short_circuit.diagnosis import ShortCircuit
from cablewatch.inference.model import Classifier, tempered
from cablewatch_training.calibration import calibration_error
from cablewatch_training.metrics import score
from cablewatch_training.short_circuit import records
from cablewatch_training.short_circuit.records import INPUTS, Inputs

DURATION_S = 0.4


@dataclass(frozen=True, slots=True)
class Candidate:
    """A model that has no card yet."""

    content: bytes
    temperature: float
    limits: dict[str, float]

    def findings(
        self, values: Floats, rate_hz: float, inputs: Inputs = "both", line: Line | None = None
    ) -> list[Finding]:
        site = Site(bay=(BaySettings("feeder", line=line),))
        network = partial(_probabilities, self.content, self.temperature)
        found = records.findings_of(
            ShortCircuit(site, network, self.limits), values, rate_hz, inputs
        )
        return [finding for finding in found if "stages" in finding.evidence]


_classifier = cache(Classifier)


def _probabilities(
    content: bytes, temperature: float, example: NDArray[Any]
) -> NDArray[np.float32]:
    return tempered(_classifier(content).probabilities(example), temperature)


def first_label(findings: list[Finding]) -> str:
    return findings[0].label if findings else NONE


@dataclass(frozen=True, slots=True)
class Outcome:
    inputs: Inputs
    group: str
    kind: str
    truth: str
    plain: bool
    fed: bool
    """Whether the bay carried a plain fault current."""
    answers: dict[str, str]
    confidence: float | None
    alarm: bool


def outcomes(numbers: range, seed: int, model: Candidate) -> list[Outcome]:
    results = []
    for record in (r for number in numbers for r in records.simulate(number, seed, DURATION_S)):
        for inputs in INPUTS:
            found = model.findings(record.values, record.rate_hz, inputs)
            label = first_label(found)
            answers = {
                judge: found[0].evidence[judge] if label in TYPES else label
                for judge in ("network", "symmetrical_components")
            }
            outcome = Outcome(
                inputs,
                record.group,
                record.kind,
                record.label_for(inputs),
                inputs in record.plain,
                "current" in record.plain,
                {"diagnosis": label, **answers},
                found[0].confidence if found else None,
                any(finding.alarm for finding in found),
            )
            results.append(outcome)
    return results


def scores(results: list[Outcome]) -> dict[str, Any]:
    return {f"family, {k}": _section([r for r in results if r.inputs == k]) for k in INPUTS}


def _section(results: list[Outcome]) -> dict[str, Any]:
    plain = [r for r in results if r.plain]
    faint = [r for r in results if not r.plain and r.truth != NONE]
    harmless = [r for r in results if r.truth == NONE]
    named = [r for r in results if r.answers["diagnosis"] in TYPES]
    section: dict[str, Any] = {"method": "plain faults, at each end; no answer counts as an error"}
    for judge in ("diagnosis", "network", "symmetrical_components"):
        full = score(*zip(*((r.truth, r.answers[judge], r.group) for r in plain), strict=True))
        section[judge] = {key: full[key] for key in ("records", "accuracy", "accuracy_interval")}
    return section | {
        "plain_faults": _tally(plain),
        "faint_faults": _tally(faint),
        "no_short_circuit": _tally(harmless),
        "alarms_on_the_faulted_line": _alarms([r for r in results if r.kind == "line" and r.fed]),
        "alarms_on_a_sound_line": _alarms([r for r in results if r.kind in ("neighbour", "bus")]),
        "alarms_with_no_short_circuit": _alarms(harmless),
        "calibration_error": calibration_error(
            [r.confidence or 0.0 for r in named], [r.answers["diagnosis"] == r.truth for r in named]
        ),
    }


def _tally(results: list[Outcome]) -> dict[str, int]:
    tally = dict.fromkeys(("right", "wrong", UNDETERMINED, "passed over"), 0)
    for result in results:
        answer = result.answers["diagnosis"]
        other = {NONE: "passed over", UNDETERMINED: UNDETERMINED}.get(answer, "wrong")
        tally["right" if answer == result.truth else other] += 1
    return tally


def _alarms(results: list[Outcome]) -> str:
    return f"{sum(result.alarm for result in results)} of {len(results)}"

"""The paper's method on a survey, as a finding."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from cablewatch.core.errors import InputError
from cablewatch.core.findings import Finding
from cablewatch.diagnoses.circuits import UNCERTAIN
from cablewatch.diagnoses.circuits.paper.method import CONTRACT, MODEL, embed, settle
from cablewatch.diagnoses.circuits.paper.similarity import ZONES, shapes, similarity, zones
from cablewatch.diagnoses.circuits.traces import Traces
from cablewatch.inference.model import load_model


def by_paper(
    default: Finding, traces: Traces, circuits: int | None, folder: Path | None
) -> Finding:
    """Always `uncertain`: the paper's rule is often met by wrong groups, so it is only reported.

    `default` gives the source and times. `circuits` is by default a third of the channels,
    and `folder` holds another autoencoder.
    """
    names = traces.names
    circuits = circuits or round(len(names) / 3)
    if circuits > len(names):
        raise InputError(f"{len(names)} live channels cannot make {circuits} circuits")
    model = load_model(MODEL, CONTRACT, folder)
    labels, met_s = settle(traces, circuits, model.classifier)
    groups = [[names[k] for k in np.flatnonzero(labels == label)] for label in np.unique(labels)]
    errors = embed(shapes(traces.rms_a), model.classifier).errors
    alike = similarity(traces.rms_a)
    zoned = zones(alike)
    rule = "is not met" if met_s is None else f"is met after {met_s:.0f} s"
    return replace(
        default,
        confidence=None,
        label=UNCERTAIN,
        summary=f"By the paper's method: {'; '.join(' + '.join(group) for group in groups)}. "
        f"Its stability rule {rule}. Use this for study only: it is often wrong.",
        evidence={
            "groups": groups,
            "method": "paper",
            "set_aside": default.evidence["set_aside"],
            "stability_rule_met_s": met_s,
            "channels": list(names),
            "similarity": alike.round(3).tolist(),
            "zones": np.array(ZONES)[zoned].tolist(),
            "reconstruction_error": errors.round(4).tolist(),
            "trained_on": "simulation only",
        },
        model=model.identity,
    )

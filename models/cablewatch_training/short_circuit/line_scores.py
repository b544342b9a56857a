"""Times, stages and distances, against what the solver was given."""

from dataclasses import replace
from typing import Any

import numpy as np

from cablewatch.diagnoses.short_circuit.ends import locate
from cablewatch.simulation import family
from cablewatch.simulation.transmission import label_of
from cablewatch_training.short_circuit import records
from cablewatch_training.short_circuit.family_scores import DURATION_S, Candidate


def _line_faults(
    numbers: range, seed: int, *, evolving: bool
) -> list[tuple[family.Case, list[records.Record]]]:
    """Those that draw a plain fault current from the near end."""
    found = []
    for number in numbers:
        case = family.draw_fault([seed, number, 4 + evolving], evolving=evolving)
        if case.place == "line" and case.network.plant.neutral.earthing in ("solid", "resistor"):
            random = np.random.default_rng([seed, number, 6])
            ends = records.records_of(case, "line", "", random, DURATION_S + 0.12 * evolving)
            if "current" in ends[0].plain:
                found.append((case, [records.through_sensors(end, random) for end in ends]))
    return found


def _spread(errors: list[float]) -> dict[str, Any]:
    median, most = np.quantile(np.abs(errors), [0.5, 0.95]) if errors else (0.0, 0.0)
    return {
        "answered": len(errors),
        "median": round(float(median), 3),
        "95%": round(float(most), 3),
    }


def stages(numbers: range, seed: int, model: Candidate) -> dict[str, Any]:
    faults = _line_faults(numbers, seed, evolving=True)
    right, first_errors, later_errors = 0, [], []
    for case, (near, _) in faults:
        assert case.fault
        found = model.findings(near.values, near.rate_hz)
        seen = found[0].evidence["stages"] if found else []
        if [stage["type"] for stage in seen] == [label_of(k) for _, k in case.fault.stages]:
            right += 1
            after_s = case.fault.stages[1][0] - case.start_s
            first_errors.append((seen[0]["start_s"] - near.start_s) * near.line_hz)
            later_errors.append((seen[1]["start_s"] - near.start_s - after_s) * near.line_hz)
    return {
        "method": "faults on the line that take in another phase after 2 to 6 cycles",
        "both_stages_right": f"{right} of {len(faults)}",
        "inception_error_cycles": _spread(first_errors),
        "change_error_cycles": _spread(later_errors),
    }


def places(numbers: range, seed: int, model: Candidate) -> dict[str, Any]:
    one_end, two_ends = [], []
    faults = _line_faults(numbers, seed, evolving=False)
    faults = [(case, ends) for case, ends in faults if not case.network.series_compensation]
    for case, (near, far) in faults:
        line, share = records.line_of(case), case.network.plant.feeder.joint_at
        far = replace(far, values=far.values[:, 3:])  # another clock
        at_near, at_far = (model.findings(r.values, r.rate_hz, line=line) for r in (near, far))
        if at_near and (km := at_near[0].evidence["distance_km"]) is not None:
            one_end.append(100 * (km / line.length_km - share))
        for place in locate(at_near, at_far, line)[:1]:
            two_ends += [] if place.km is None else [100 * (place.km / line.length_km - share)]
    return {
        "method": f"{len(faults)} faults on lines without series capacitors; percent of the length",
        "one_end": _spread(one_end),
        "two_ends": _spread(two_ends),
    }

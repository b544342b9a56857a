"""A verdict as a finding, in words."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from cablewatch.core.findings import Finding
from cablewatch.diagnoses.circuits import NAME, STABLE, UNCERTAIN
from cablewatch.diagnoses.circuits.log import Excerpt
from cablewatch.diagnoses.circuits.screening import DEAD, SOLID, STEADY, STUCK
from cablewatch.diagnoses.circuits.verdict import Verdict

WARNING = "This never replaces proving a cable dead."
PATCHY = "too_few_values"
_WHY_SET_ASIDE = {
    DEAD: "no signal",
    STUCK: "the value never changes",
    SOLID: "too large for a cross-bonded sheath",
    STEADY: "leakage only: bonded at one point, or idle",
    PATCHY: "too few values, or no angle",
}


def in_order(names: Iterable[str], order: Sequence[str]) -> list[str]:
    return sorted(names, key=order.index)


def report(verdict: Verdict, excerpt: Excerpt) -> Finding:
    order = (*excerpt.traces.names, *excerpt.patchy)
    groups = [in_order(members, order) for members in verdict.groups]
    groups.sort(key=lambda members: order.index(members[0]))
    evidence = {
        "groups": groups,
        "group_confidence": [round(verdict.groups[frozenset(members)], 3) for members in groups],
        "doubtful": in_order(verdict.doubtful, order),
        "unassigned": in_order(verdict.loose, order),
        "set_aside": verdict.set_aside | dict.fromkeys(excerpt.patchy, PATCHY),
        "waiting_helps": verdict.waiting_helps,
        **({"reason": verdict.reason} if verdict.reason else {}),
        "used": "phasors" if verdict.used_angles else "rms",
        "duration_s": round(excerpt.traces.duration_s, 1),
        "notes": [*excerpt.notes, *verdict.notes],
    }
    return Finding(
        diagnosis=NAME,
        label=UNCERTAIN if verdict.reason else STABLE,
        confidence=verdict.confidence,
        summary=" ".join(_sentences(verdict, evidence)),
        evidence=evidence,
    )


def _sentences(verdict: Verdict, evidence: dict[str, Any]) -> Iterator[str]:
    groups = evidence["groups"]
    listed = "; ".join(" + ".join(members) for members in groups)
    if verdict.reason is None:
        yield f"{len(groups)} circuit{'s' * (len(groups) > 1)}: {listed}."
    else:
        yield f"Uncertain, because {verdict.reason}."
        if groups:
            yield f"Best grouping: {listed}."
            if verdict.doubtful >= verdict.loose.union(*verdict.groups):
                yield "All are doubtful."
            elif verdict.doubtful:
                yield f"Doubtful: {', '.join(evidence['doubtful'])}."
        yield "Waiting should help." if verdict.waiting_helps else "Waiting alone will not help."
    if groups and verdict.loose:
        yield f"In no circuit: {', '.join(evidence['unassigned'])}."
    for code, words in _WHY_SET_ASIDE.items():
        if names := [name for name, why in evidence["set_aside"].items() if why == code]:
            yield f"Set aside {', '.join(names)} ({words})."
    yield from evidence["notes"]
    if verdict.reason is None:
        yield WARNING

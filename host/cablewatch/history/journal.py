"""Entering findings: which event each belongs to, where it counts, and what alarm it gives."""

import json
import math
import re
import time
from dataclasses import dataclass
from typing import Any

from cablewatch.core.findings import NONE, UNDETERMINED, Finding
from cablewatch.core.site import AlarmSettings
from cablewatch.core.text import harmless
from cablewatch.history import alarms, counters, defects, traces, verdicts
from cablewatch.history.alarms import Alarm, Trouble
from cablewatch.history.counters import DAY_S, Place
from cablewatch.history.database import Db, inserted, interned, marks
from cablewatch.history.verdicts import Said

SAME_EVENT_S = 0.1
_LOOK_BACK = 256  # findings; those of one event arrive within its observation time
_ALARM_KINDS = {"continuous": "fault", "burst": "bursts"}
"""By the kind of stream. What any other gives is a state, not an event in time."""


@dataclass(frozen=True, slots=True)
class Run:
    id: int
    source: str
    began_unix_s: float
    """Stands in for the clock of a file that has none."""


def begin_run(db: Db, source: str) -> Run:
    source, now_s = harmless(source), time.time()
    return Run(inserted(db, "runs", source=source, began_unix_s=now_s), source, now_s)


def is_event(finding: Finding) -> bool:
    """Not a provisional one, one of a crowd, or what a diagnosis says of a source as a whole."""
    about_nothing = finding.window is None and finding.label in (NONE, UNDETERMINED)
    return not (finding.provisional or finding.folded or about_nothing)


@dataclass(frozen=True, slots=True)
class Journal:
    db: Db
    runs: tuple[Run, ...]
    """The sources that watch one network together, and so may see the same event."""
    rules: AlarmSettings

    def add(self, run: Run, finding: Finding) -> tuple[int, list[Alarm]]:
        """Returns the event's number, and the alarms that it touched."""
        db, evidence, said = self.db, finding.evidence, finding.to_dict()
        start_s = 0.0 if math.isnan(finding.start_s) else float(finding.start_s)
        unix_s = run.began_unix_s + start_s if finding.unix_s is None else finding.unix_s
        stream = finding.window.stream.kind if finding.window else "trend"
        bay = harmless(str(evidence.get("feeder") or finding.bay or ""))
        place = interned(
            db, "places", source=run.source, bay=bay, phase=_phase(finding), stream=stream
        )
        counts = bool(finding.alarm) and not verdicts.is_elsewhere(said)
        joined = self._event_for(run, finding, unix_s) if stream in _ALARM_KINDS else None
        event, unix_s = joined or (inserted(db, "events", unix_s=unix_s), unix_s)
        trace = traces.trace_of(finding.window)
        inserted(
            db,
            "findings",
            event=event,
            unix_s=unix_s,
            run=run.id,
            start_s=start_s,
            kind=kind_for(db, place, finding.diagnosis, finding.label, counts=counts),
            waiting=counts,
            peak=_number(evidence, "peak_a", "peak")
            or _number(evidence.get("residual_peak_a", {}), bay),
            angle_deg=_number(evidence, "point_on_wave_deg", "mains_phase_deg"),
            waveform=trace and traces.save(db, trace, event),
            document=json.dumps(said),
        )
        touched = self._superseded(place, finding) if stream == "poll" else []
        if counts and place in recount(db, event):
            trouble = self._trouble(counters.place_of(db, place), said, event, unix_s)
            touched.append(alarms.report(db, trouble, unix_s))
            if touched[-1].acknowledged_unix_s is not None:  # it goes on, and someone knows
                where = "event = ? AND strike = ?"
                db.execute(f"UPDATE findings SET waiting = 0 WHERE {where}", [event, place])
        elif counts and verdicts.is_lasting(said):  # which the diagnosis before may not have seen
            for struck in self._struck(event, run.source, bay):
                trouble = self._trouble(struck, said, event, unix_s)
                touched.append(alarms.report(db, trouble, unix_s, times=0))
        return event, touched

    def _struck(self, event: int, source: str, bay: str) -> list[Place]:
        """Where in a bay an event has been counted as a fault."""
        rows = self.db.execute(
            "SELECT places.* FROM findings JOIN places ON places.id = strike "
            "WHERE event = ? AND source = ? AND bay = ? AND stream = 'continuous'",
            [event, source, bay],
        )
        return [Place(*row) for row in rows]

    def _superseded(self, place: int, finding: Finding) -> list[Alarm]:
        """A poll's latest verdict is the present state, so it clears the alarm for any other."""
        return [
            alarms.clear(self.db, alarm.id)
            for alarm in alarms.open_alarms(self.db)
            if alarm.place == place
            and alarm.active
            and finding.label not in (alarm.subject, UNDETERMINED)
        ]

    def _event_for(self, run: Run, finding: Finding, unix_s: float) -> tuple[int, float] | None:
        """The nearest recent event on which this diagnosis has not yet spoken for this bay."""
        near = self.db.execute(
            "SELECT event, findings.unix_s, run, document FROM findings "
            "JOIN kinds ON kinds.id = kind JOIN places ON places.id = place "
            "WHERE event IN (SELECT event FROM findings "
            f"  WHERE id > (SELECT max(id) FROM findings) - ? AND run IN ({marks(len(self.runs))})"
            "   AND (abs(unix_s - ?) <= ? OR (run = ? AND abs(start_s - ?) <= ?))"
            ") AND stream IN ('continuous', 'burst') ORDER BY abs(findings.unix_s - ?)",
            [
                *(_LOOK_BACK, *(one.id for one in self.runs), unix_s, SAME_EVENT_S),
                *(run.id, finding.start_s, SAME_EVENT_S, unix_s),
            ],
        ).fetchall()
        spoken = {
            row["event"]
            for row in near
            if row["run"] == run.id
            and (said := json.loads(row["document"]))["diagnosis"] == finding.diagnosis
            and said["bay"] == finding.bay
        }
        return next(((row[0], row[1]) for row in near if row["event"] not in spoken), None)

    def _trouble(self, place: Place, said: Said, event: int, unix_s: float) -> Trouble:
        rule, text = "", said["summary"]
        if place.stream == "continuous":
            rule, text = self._judge(place, said, unix_s)
        return Trouble(
            _ALARM_KINDS.get(place.stream, "state"),
            place.source,
            harmless(f"{place.name}: {text}"),
            place.bay if place.stream in _ALARM_KINDS else said["label"],
            place.phase,
            "critical" if rule else "warning",
            rule,
            active=place.stream in ("burst", "poll"),
            place=place.id,
            event=event,
        )

    def _judge(self, place: Place, said: Said, unix_s: float) -> tuple[str, str]:
        """The gravest rule that the place now meets, and the same in words."""
        days = self.rules.window_days
        count = counters.count_since(self.db, place.id, unix_s - days * DAY_S)
        tally = f"{count:,} fault{'s' * (count != 1)} in {days:g} day{'s' * (days != 1)}"
        if verdicts.is_lasting(said):
            return "lasting", f"a fault that did not clear itself; {tally}."
        if rise := counters.rise(self.db, place, unix_s):
            return "rising", f"{rise[0]:,} faults in 24 hours, against {rise[1]:.1f} a day before."
        if count >= self.rules.count:
            return "repeated", f"{tally}; the limit is {self.rules.count}."
        return "", f"{tally}."


def kind_for(db: Db, place: int, diagnosis: str, label: str, *, counts: bool) -> int:
    return interned(db, "kinds", place=place, diagnosis=diagnosis, label=label, counts=counts)


def recount(db: Db, event: int) -> set[int]:
    """Count an event once in each bay that it counts against. Returns the places new to it.

    A correction speaks for its whole bay, whatever the other diagnoses said there. Otherwise the
    event stays on its first phase, by the finding that gives the trends most, whichever came first.
    """
    rows = db.execute(
        "SELECT findings.*, place, counts, source, bay, stream FROM findings "
        "JOIN kinds ON kinds.id = kind JOIN places ON places.id = place WHERE event = :event "
        "ORDER BY corrected DESC, counts DESC, phase = '', "
        "place IN (SELECT coalesce(strike, 0) FROM findings WHERE event = :event) DESC, "
        "peak IS NULL, angle_deg IS NULL, findings.id",
        {"event": event},
    ).fetchall()
    leaders = {(row["source"], row["bay"], row["stream"]): row for row in reversed(rows)}
    new = set()
    for row in rows:
        leader = leaders[row["source"], row["bay"], row["stream"]]
        strike = row["place"] if row is leader and row["counts"] else None
        if strike != row["strike"]:
            trace = traces.load(db, row["waveform"]) if strike else None
            defect = trace and defects.defect_for(
                db, row["place"], row["bay"], trace, row["unix_s"]
            )
            db.execute(
                "UPDATE findings SET strike = ?, defect = ? WHERE id = ?",
                [strike, defect, row["id"]],
            )
            new.add(strike)
    return {place for place in new if place} - {row["strike"] for row in rows}


def _phase(finding: Finding) -> str:
    """From the evidence, or else from a label such as CAG."""
    for text in (finding.evidence.get("phase"), finding.label):
        if isinstance(text, str) and (named := re.fullmatch("([ABC]{1,3})G?", text)):
            return "".join(sorted(named[1]))
    return ""


def _number(evidence: dict[str, Any], *names: str) -> float | None:
    return next((float(x) for n in names if isinstance(x := evidence.get(n), int | float)), None)

"""The `circuits` diagnosis: log, grouping and verdict put together."""

from dataclasses import replace
from typing import Any

from cablewatch.core.findings import Finding
from cablewatch.core.signals import Stream
from cablewatch.core.site import Site
from cablewatch.diagnoses.circuits import LEAST_CHANNELS, NAME
from cablewatch.diagnoses.circuits.columns import find_columns
from cablewatch.diagnoses.circuits.grouping import CONTRACT, Names
from cablewatch.diagnoses.circuits.report import report
from cablewatch.diagnoses.circuits.verdict import decide
from cablewatch.diagnoses.circuits.watcher import HOP_S, Survey, SurveyWatcher
from cablewatch.inference.model import Model, load_model
from cablewatch.power.bays import Bay


def load(site: Site) -> Circuits:
    return Circuits(site, load_model(NAME, CONTRACT, site.models.get(NAME)))


class Circuits:
    name = NAME

    def __init__(self, site: Site, model: Model) -> None:
        self._model = model
        self.model_identity = model.identity
        self._in_bays = {str(ref).removeprefix("-") for bay in site.bay for ref in bay.channels}
        self._surveys: list[Survey] = []
        self._standing: dict[str | None, set[Names]] = {}
        """For each survey, the groups that have been called stable."""

    def warm_up(self) -> None:
        """Nothing here is compiled."""

    def watch(
        self, stream: Stream, bays: tuple[Bay, ...], *, provisional: bool
    ) -> list[SurveyWatcher]:
        """Channels that the site file gives to a feeder are not sheath currents."""
        columns = tuple(
            column
            for column in find_columns(stream.channels)
            if not self._in_bays & {column.name, str(column.row + 1)}
        )
        if len(columns) < LEAST_CHANNELS:
            return []
        names = {column.name for column in columns}
        survey = next((s for s in self._surveys if names & s.log.names.keys()), None)
        if survey is None:
            survey = Survey(next_look_s=stream.start_s + HOP_S)
            self._surveys.append(survey)
        return [SurveyWatcher(survey, stream, columns, live=provisional)]

    def diagnose(self, window: Any) -> Finding | None:
        """A stable answer is given once, and stands unless other groups come to fit better."""
        verdict = decide(window.excerpt.traces, self._model.classifier)
        standing = self._standing.get(window.event_id)
        unused = not (verdict.groups or standing or window.last)  # as a board's spare inputs are
        if unused or standing == verdict.groups.keys():
            return None
        self._standing.pop(window.event_id, None)
        if verdict.reason is None:
            self._standing[window.event_id] = set(verdict.groups)
        if standing:
            verdict = replace(verdict, notes=(*verdict.notes, "The earlier groups are withdrawn."))
        finding = report(verdict, window.excerpt)
        return replace(
            finding,
            evidence=finding.evidence | {"trained_on": "simulation only"},
            model=self.model_identity,
            settling=bool(verdict.reason) and not window.last and not standing,
        )

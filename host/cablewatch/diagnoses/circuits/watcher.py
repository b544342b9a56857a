"""Gathers a trend into its survey's log, and says when to look at it."""

from dataclasses import dataclass, field

from cablewatch.core.findings import SIGNAL_ENDS, Window
from cablewatch.core.signals import Block, Floats, Stream
from cablewatch.diagnoses.circuits import NAME
from cablewatch.diagnoses.circuits.columns import Column
from cablewatch.diagnoses.circuits.log import Excerpt, Log, zero_unix_s
from cablewatch.onsets.watcher import new_event_id

BAY = "tunnel"
HOP_S = 10.0


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class SurveyWindow(Window):
    """Its values are RMS amperes, with any gaps closed up."""

    excerpt: Excerpt
    last: bool

    @property
    def start_s(self) -> float:
        return self.excerpt.start_s

    @property
    def end_s(self) -> float:
        return self.excerpt.end_s


@dataclass(slots=True)
class Survey:
    """What the watchers of one set of clamps share."""

    next_look_s: float
    log: Log = field(default_factory=Log)
    event_id: str | None = None
    zero_unix_s: float | None = None
    """The clock time at the start of the source."""
    open: bool = False


class SurveyWatcher:
    """One window when the source ends and, live, one every HOP_S before that."""

    def __init__(
        self, survey: Survey, stream: Stream, columns: tuple[Column, ...], *, live: bool
    ) -> None:
        self._survey, self._stream, self._columns, self._live = survey, stream, columns, live

    def feed(self, block: Block, values: Floats) -> list[Window]:
        survey = self._survey
        survey.event_id = survey.event_id or self._event_id(block.first, values[:, :1])
        survey.log.add(block, values, self._columns)
        survey.open = True
        survey.zero_unix_s = zero_unix_s(block)
        if not self._live or round(survey.log.end_s, 6) < survey.next_look_s:
            return []
        survey.next_look_s = round(survey.log.end_s + HOP_S, 6)
        return [self._window(last=False)]

    def interrupt(self, reason: str) -> list[Window]:
        """The method needs no unbroken record, so only the end of the source matters."""
        if reason != SIGNAL_ENDS or not self._survey.open:
            return []
        self._survey.open = False
        return [self._window(last=True)]

    def _event_id(self, first: int, point: Floats) -> str:
        return new_event_id(
            Window(
                diagnosis=NAME,
                bay=BAY,
                stream=self._stream,
                names=(),
                values=point,
                first=first,
                onset=0,
            )
        )

    def _window(self, *, last: bool) -> Window:
        survey, excerpt = self._survey, self._survey.log.excerpt()
        return SurveyWindow(
            diagnosis=NAME,
            bay=BAY,
            stream=self._stream,
            names=excerpt.traces.names,
            values=excerpt.traces.rms_a,
            first=round((excerpt.start_s - self._stream.start_s) * self._stream.rate_hz),
            onset=0,
            unix_s=None if survey.zero_unix_s is None else survey.zero_unix_s + excerpt.start_s,
            event_id=survey.event_id,
            excerpt=excerpt,
            last=last,
        )

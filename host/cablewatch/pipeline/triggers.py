"""Maps each stream's channels to bays, and runs every diagnosis's trigger on every bay it fits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cablewatch.core.findings import SIGNAL_ENDS, Window
from cablewatch.core.signals import Block, Channel, Gap, Notice, Stream
from cablewatch.core.site import Site
from cablewatch.diagnoses import OBSTACLES, Diagnosis, Watcher
from cablewatch.onsets.watcher import BayWatcher
from cablewatch.power.bays import Bay
from cablewatch.power.opening import opening_samples
from cablewatch.power.roles import map_bays


@dataclass(slots=True)
class _Route:
    stream: Stream
    held: list[Block] = field(default_factory=list)
    watchers: list[Watcher] | None = None
    next_index: int | None = None


class Triggers:
    def __init__(
        self,
        site: Site,
        names: Sequence[str],
        diagnosis: Callable[[str], Diagnosis],
        *,
        provisional: bool,
    ) -> None:
        self._site, self._names, self._diagnosis = site, names, diagnosis
        self._provisional = provisional
        self._routes: dict[int, _Route] = {}
        self._bays: dict[tuple[Channel, ...], tuple[Bay, ...]] = {}
        self._said: set[str] = set()
        self.watched: set[str] = set()
        """The diagnoses that have run on at least one bay."""
        self.obstacles: dict[str, str] = {}
        """Why a diagnosis could not run, on the stream that came nearest to suiting it."""

    def feed(self, block: Block) -> list[Window | Notice]:
        found: list[Window | Notice] = []
        stream = block.stream
        if stream.id not in self._routes:
            for old in list(self._routes.values()):
                if (old.stream.kind, old.stream.channels) == (stream.kind, stream.channels):
                    found += self._interrupt(self._routes.pop(old.stream.id), "the signal stops")
            self._routes[stream.id] = _Route(stream)
        route = self._routes[stream.id]
        if route.next_index not in (None, block.first):
            found += self._interrupt(route, "samples are missing")
        route.next_index = block.end
        route.held.append(block)
        opened = block.end - route.held[0].first >= opening_samples(stream.rate_hz)
        if route.watchers is not None or stream.tabular or stream.kind == "burst" or opened:
            found += self._release(route)
        return found

    def gap(self, gap: Gap) -> list[Window | Notice]:
        route = self._routes.get(gap.stream.id)
        return self._interrupt(route, "samples are missing") if route else []

    def finish(self) -> list[Window | Notice]:
        return [w for route in self._routes.values() for w in self._interrupt(route, SIGNAL_ENDS)]

    def _interrupt(self, route: _Route, reason: str) -> list[Window | Notice]:
        found = self._release(route) if route.held else []
        for watcher in route.watchers or ():
            found += watcher.interrupt(reason)
        return found

    def _release(self, route: _Route) -> list[Window | Notice]:
        found: list[Window | Notice] = []
        if route.watchers is None:
            route.watchers, notes = self._connect(route.stream, route.held)
            found += [Notice(note) for note in notes if note not in self._said]
            self._said.update(notes)
        for block in route.held if route.watchers else ():
            values = block.values()
            for watcher in route.watchers:
                found += watcher.feed(block, values)
        route.held = []
        return found

    def _connect(self, stream: Stream, blocks: list[Block]) -> tuple[list[Watcher], list[str]]:
        continuous = stream.kind == "continuous"
        bays = self._bays_of(stream, blocks) if continuous else ()
        notes = [f"{bay.name}: {note}" for bay in bays for note in bay.notes]
        watchers: list[Watcher] = []
        reasons = {name: OBSTACLES[name](stream, bays) for name in self._names}
        for name, reason in reasons.items():
            if reason is None:
                own = self._diagnosis(name).watch(stream, bays, provisional=self._provisional)
                for new in own:
                    if not any(isinstance(w, BayWatcher) and w.absorb(new) for w in watchers):
                        watchers.append(new)
                if own:
                    self.watched.add(name)
                else:
                    self.obstacles.setdefault(name, "its model knows too few of the channels")
            elif continuous or name not in self.obstacles:
                self.obstacles[name] = reason
        if continuous and not watchers and not self._is_survey(stream):
            why = "; ".join(f"{name}: {reason}" for name, reason in reasons.items())
            notes.append(f"Nothing can be diagnosed from {stream.start_s:g} s on ({why}).")
        return watchers, notes

    def _is_survey(self, stream: Stream) -> bool:
        """Whether these are a device's sheath currents, which are diagnosed from its trends."""
        declared = all(channel.quantity == "current" for channel in stream.channels)
        trend = replace(stream, kind="trend")
        return declared and "circuits" in self._names and not OBSTACLES["circuits"](trend, ())

    def _bays_of(self, stream: Stream, blocks: list[Block]) -> tuple[Bay, ...]:
        """A later stretch may open in the middle of a fault, so the first one's mapping holds."""
        if not self._bays.get(stream.channels):
            values = np.hstack([block.values() for block in blocks])
            opening = values[:, : opening_samples(stream.rate_hz)]
            self._bays[stream.channels] = map_bays(stream, opening, self._site)
        return self._bays[stream.channels]

"""The analysis of one source, in two halves that a live run puts on separate threads."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cablewatch import diagnoses
from cablewatch.core.errors import InputError
from cablewatch.core.findings import NONE, Finding, Window, undetermined
from cablewatch.core.signals import Block, Gap, Item, Notice, Settings, Skip
from cablewatch.core.site import Site, for_source, site_from_dict, site_to_dict
from cablewatch.pipeline.summary import Summary
from cablewatch.pipeline.triggers import Triggers


class Analysis:
    """`take` and `drain` are cheap and give windows; `diagnose` is the costly half."""

    def __init__(
        self,
        source: str,
        site: Site | None = None,
        only: Sequence[str] = (),
        *,
        provisional: bool = False,
    ) -> None:
        for name in (*only, *(site.models if site else ())):
            if name not in diagnoses.OBSTACLES:
                known = ", ".join(diagnoses.OBSTACLES)
                raise InputError(f"there is no diagnosis {name!r}: choose from {known}")
        self._source, self._only, self._provisional = source, tuple(only), provisional
        self._names = tuple(dict.fromkeys(only or diagnoses.OBSTACLES))
        self._site_given = site is not None
        self._answered: set[str] = set()
        self._skipped: set[str] = set()
        self.summary = Summary(source)
        self._configure(site or Site())

    def _configure(self, site: Site) -> None:
        self._site = site
        self._loaded: dict[str, diagnoses.Diagnosis] = {}
        self._triggers = Triggers(site, self._names, self._diagnosis, provisional=self._provisional)

    def _diagnosis(self, name: str) -> diagnoses.Diagnosis:
        if name not in self._loaded:
            self._loaded[name] = diagnoses.load(name, self._site)
        return self._loaded[name]

    def warm_up(self) -> None:
        for name in self._names:
            self._diagnosis(name).warm_up()

    def settings(self) -> Settings:
        models = {name: self._diagnosis(name).model_identity for name in self._names}
        return Settings(self._source, site_to_dict(self._site), models)

    def take(self, item: Item) -> list[Window | Notice]:
        self.summary.count(item)
        if isinstance(item, Block):
            return self._triggers.feed(item)
        if isinstance(item, Gap):
            return self._triggers.gap(item)
        if isinstance(item, Settings):
            return [*self._adopt(item)]
        if isinstance(item, Skip):
            text = f"The live run skipped the event at {item.start_s:.3f} s; this replay does not."
            return [Notice(text, problem=False)]
        return []

    def drain(self) -> list[Window | Notice]:
        return self._triggers.finish()

    def skip(self, window: Window) -> Skip:
        """Note that a window will not be diagnosed."""
        self.summary.windows_skipped += 1
        self._skipped.add(window.diagnosis)
        return Skip(window.diagnosis, window.bay, window.start_s)

    def diagnose(self, window: Window) -> Finding | None:
        finding = self._diagnosis(window.diagnosis).diagnose(window)
        return finding and self.answer(window, finding)

    def answer(self, window: Window, finding: Finding) -> Finding:
        """Issue a finding, placed where its window is unless it knows its own start."""
        start_s = finding.start_s or window.start_s
        return self._issue(
            replace(
                finding,
                bay=finding.bay or window.bay,
                start_s=start_s,
                end_s=window.end_s,
                unix_s=window.unix_s
                and window.unix_s + (finding.start_s and start_s - window.start_s),
                event_id=window.event_id,
                provisional=window.provisional or finding.settling,
                alarm=finding.alarm and not window.provisional,
                window=window,
            )
        )

    def conclude(self) -> list[Finding]:
        """Speak for the diagnoses that have said nothing, so that silence is never the answer."""
        watched = self._triggers.watched
        owed = (
            self._names if self._only or not watched else [n for n in self._names if n in watched]
        )
        return [self._issue(self._nothing(name)) for name in owed if name not in self._answered]

    def _nothing(self, name: str) -> Finding:
        if name not in self._triggers.watched:
            return undetermined(name, self._triggers.obstacles.get(name, "no samples arrived"))
        if name in self._skipped:
            return undetermined(name, "analysis fell behind and skipped every event")
        lost = self.summary.samples_lost
        nothing = getattr(self._diagnosis(name), "nothing", "Nothing happened")
        return Finding(
            diagnosis=name,
            label=NONE,
            confidence=1.0,
            summary=nothing + (f", but {lost:,} samples are missing." if lost else "."),
            end_s=self.summary.duration_s,
            evidence={"samples_lost": lost},
        )

    def _issue(self, finding: Finding) -> Finding:
        if not finding.provisional:
            self._answered.add(finding.diagnosis)
            self.summary.findings += 1
            self.summary.alarms += finding.alarm
        return replace(finding, source=self._source)

    def _adopt(self, recorded: Settings) -> list[Notice]:
        """Set up as the live run was, unless the user has named a site file."""
        if not self._site_given:
            folders = recorded.site.get("models", {})
            present = {name: folder for name, folder in folders.items() if Path(folder).is_dir()}
            self._configure(site_from_dict({**recorded.site, "models": present}))
        elif len(self._site.source) > 1:
            self._configure(for_source(self._site, recorded.source))
        return [
            Notice(f"This was recorded with the model {identity}; the replay uses {ours}.", False)
            for name, identity in recorded.models.items()
            if name in self._names and (ours := self._diagnosis(name).model_identity) != identity
        ]

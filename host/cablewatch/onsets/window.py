"""What the trigger hands to a diagnosis."""

from dataclasses import dataclass

from cablewatch.core.findings import Window
from cablewatch.core.site import Line, Site
from cablewatch.power.bays import Bay


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class EventWindow(Window):
    """Rows are the bay's currents, then its voltages, then any signals carried along."""

    layout: Bay
    period: float
    """The mains period before the onset, in samples."""
    usual_neutral: complex | None = None
    follows_on: bool = False
    """The previous event had not died away when this one began."""
    cut_short: str | None = None
    """Why the window ends before the observation time, if it does."""
    blind: str | None = None
    """Set on a window that reports no event, but why none could be seen."""
    silent: tuple[str, ...] = ()
    """On a blind window, every signal that carries no mains."""

    def line(self, site: Site) -> Line | None:
        """The bay's line data, unless its currents have no scale that could give a distance."""
        line = next((bay.line for bay in site.bay if bay.name == self.bay), None)
        return line if self.layout.in_amperes else None

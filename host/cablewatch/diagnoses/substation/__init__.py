"""The faulty component of a substation, from rows of indicators."""

from cablewatch.core.signals import Stream
from cablewatch.power.bays import Bay

NAME = "substation"
CONTRACT = "substation-1"


def obstacle(stream: Stream, bays: tuple[Bay, ...]) -> str | None:
    """An evenly timed table of like numbers is read as a trend, so a model may know one too."""
    unexplained = not any(c.quantity or c.name.endswith("_deg") for c in stream.channels)
    if stream.tabular or (stream.kind == "trend" and unexplained):
        return None
    return "it needs a table of indicators"

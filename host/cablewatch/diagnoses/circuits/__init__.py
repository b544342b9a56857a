"""Which cables in a shared tunnel form each circuit, from trends of their sheath currents."""

from cablewatch.core.signals import Stream
from cablewatch.diagnoses.circuits.columns import find_columns, is_feeder, is_plainly_currents
from cablewatch.power.bays import Bay

NAME = "circuits"
STABLE, UNCERTAIN = "stable", "uncertain"
LEAST_CHANNELS = 5  # two circuits, less one clamp
MOST_CHANNELS = 64  # a set of channels is one 64-bit word


def obstacle(stream: Stream, bays: tuple[Bay, ...]) -> str | None:
    if stream.kind not in ("trend", "table"):
        return f"it needs a trend of sheath currents, and this is a {stream.kind} stream"
    count = len(find_columns(stream.channels))
    if count < LEAST_CHANNELS:
        return f"it needs at least {LEAST_CHANNELS} sheath currents, and found {count}"
    if count > MOST_CHANNELS:
        return f"it takes at most {MOST_CHANNELS} sheath currents, and found {count}"
    if is_feeder(stream.channels):
        return "these are a feeder's currents: if they are not, put 'sheath' in their names"
    if stream.kind == "table" and not is_plainly_currents(stream.channels):
        return "the columns may not be currents: give their unit, as in 'North (A)'"
    return None

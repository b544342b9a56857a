"""Arcs that clear themselves, told apart from lasting faults and from harmless events."""

from cablewatch.core.signals import Stream
from cablewatch.power.bays import Bay

NAME = "incipient"
SUB_CYCLE, MULTI_CYCLE, PERMANENT, DISTURBANCE = LABELS = (
    "sub_cycle",
    "multi_cycle",
    "permanent",
    "disturbance",
)
SELF_CLEARING = (SUB_CYCLE, MULTI_CYCLE)

LOWEST_RATE_HZ = 950.0  # admits 16 samples a cycle at 60 Hz, and 20 at a low 50 Hz
HIGHEST_RATE_HZ = 1e6


def obstacle(stream: Stream, bays: tuple[Bay, ...]) -> str | None:
    if stream.kind != "continuous":
        return f"it needs a continuous waveform, and this is a {stream.kind}"
    if not any(bay.currents for bay in bays):
        return "no three phase currents were found: name them with --channels or in a site file"
    if stream.rate_hz < LOWEST_RATE_HZ:
        return f"the rate of {stream.rate_hz:g} S/s is too low: it needs {LOWEST_RATE_HZ:g}"
    if stream.rate_hz > HIGHEST_RATE_HZ:
        return f"the rate of {stream.rate_hz:g} S/s is above the limit of {HIGHEST_RATE_HZ:.0f}"
    return None

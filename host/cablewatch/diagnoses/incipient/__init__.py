"""Arcs that clear themselves, told apart from lasting faults and from harmless events."""

from cablewatch.core.signals import Stream
from cablewatch.power.bays import Bay
from cablewatch.power.needs import waveform_obstacle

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
    return waveform_obstacle(
        stream,
        LOWEST_RATE_HZ,
        HIGHEST_RATE_HZ,
        found=any(bay.currents for bay in bays),
        missing="no three phase currents",
    )

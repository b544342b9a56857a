"""Which feeder of a bus has a fault to earth, where the neutral is not solidly earthed."""

from cablewatch.core.signals import Stream
from cablewatch.power.bays import Bay
from cablewatch.power.needs import waveform_obstacle

NAME = "ground_fault"
FEEDER, BUS = LABELS = ("feeder", "bus")

LOWEST_RATE_HZ = 950.0
HIGHEST_RATE_HZ = 1e6


def shows_neutral(bay: Bay) -> bool:
    return bool(bay.voltages and bay.to_earth) or bay.residual_voltage is not None


def obstacle(stream: Stream, bays: tuple[Bay, ...]) -> str | None:
    return waveform_obstacle(
        stream,
        LOWEST_RATE_HZ,
        HIGHEST_RATE_HZ,
        found=any(map(shows_neutral, bays)),
        missing="neither three voltages to earth nor a residual voltage",
    )

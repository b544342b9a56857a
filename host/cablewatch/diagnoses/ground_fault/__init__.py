"""Which feeder of a bus has a fault to earth, where the neutral is not solidly earthed."""

from cablewatch.core.signals import Stream
from cablewatch.power.bays import Bay

NAME = "ground_fault"
FEEDER, BUS = LABELS = ("feeder", "bus")

LOWEST_RATE_HZ = 950.0
HIGHEST_RATE_HZ = 1e6


def shows_neutral(bay: Bay) -> bool:
    return bool(bay.voltages and bay.to_earth) or bay.residual_voltage is not None


def obstacle(stream: Stream, bays: tuple[Bay, ...]) -> str | None:
    if stream.kind != "continuous":
        return f"it needs a continuous waveform, and this is a {stream.kind}"
    if not any(map(shows_neutral, bays)):
        return (
            "neither three voltages to earth nor a residual voltage were found: name them with "
            "--channels or in a site file"
        )
    if stream.rate_hz < LOWEST_RATE_HZ:
        return f"the rate of {stream.rate_hz:g} S/s is too low: it needs {LOWEST_RATE_HZ:g}"
    if stream.rate_hz > HIGHEST_RATE_HZ:
        return f"the rate of {stream.rate_hz:g} S/s is above the limit of {HIGHEST_RATE_HZ:.0f}"
    return None

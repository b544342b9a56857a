"""Arcs seen by a high-frequency current transformer, told apart from interference."""

from cablewatch.core.signals import Stream
from cablewatch.power.bays import Bay

NAME = "burst"
INCIPIENT, BENIGN = LABELS = ("incipient", "benign")
UNFAMILIAR = "unfamiliar"
CLASSES = (*LABELS, UNFAMILIAR)
"""What the network can answer."""

RATE_HZ = 10e6
SAMPLES = 2048
LOWEST_RATE_HZ = 1.99e6  # admits 2 MS/s worked out from rounded times
HIGHEST_RATE_HZ = 100e9


def obstacle(stream: Stream, bays: tuple[Bay, ...]) -> str | None:
    if stream.kind not in ("burst", "continuous"):
        return f"it needs bursts or a fast waveform, and this is a {stream.kind}"
    if stream.rate_hz < LOWEST_RATE_HZ:
        return f"the rate of {stream.rate_hz:g} S/s is too low: it needs bursts, or 2 MS/s"
    if stream.rate_hz > HIGHEST_RATE_HZ:
        return f"the rate of {stream.rate_hz:g} S/s is above the limit of 100 GS/s"
    return None

"""Short circuits: their type, stages, size, direction and distance."""

from cablewatch.core.signals import Stream
from cablewatch.power.bays import Bay

NAME = "short_circuit"
TYPES = ("AG", "BG", "CG", "AB", "BC", "CA", "ABG", "BCG", "CAG", "ABC")

LOWEST_RATE_HZ = 570.0  # admits 12 samples a cycle at a low 50 Hz
HIGHEST_RATE_HZ = 1e6


def obstacle(stream: Stream, bays: tuple[Bay, ...]) -> str | None:
    if stream.kind != "continuous":
        return f"it needs a continuous waveform, and this is a {stream.kind}"
    if not any(bay.currents or bay.voltages for bay in bays):
        return (
            "no three phase currents or voltages were found: "
            "name them with --channels or in a site file"
        )
    if stream.rate_hz < LOWEST_RATE_HZ:
        return f"the rate of {stream.rate_hz:g} S/s is too low: it needs {LOWEST_RATE_HZ:g}"
    if stream.rate_hz > HIGHEST_RATE_HZ:
        return f"the rate of {stream.rate_hz:g} S/s is above the limit of {HIGHEST_RATE_HZ:.0f}"
    return None


def renamed(label: str, letters: str) -> str:
    """A type once phases A, B and C are given these letters."""
    wanted = set(label.translate(str.maketrans("ABC", letters)))
    return next((kind for kind in TYPES if set(kind) == wanted), label)

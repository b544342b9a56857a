"""Short circuits: their type, stages, size, direction and distance."""

from cablewatch.core.signals import Stream
from cablewatch.power.bays import Bay
from cablewatch.power.needs import waveform_obstacle

NAME = "short_circuit"
TYPES = ("AG", "BG", "CG", "AB", "BC", "CA", "ABG", "BCG", "CAG", "ABC")

LOWEST_RATE_HZ = 570.0  # admits 12 samples a cycle at a low 50 Hz
HIGHEST_RATE_HZ = 1e6


def obstacle(stream: Stream, bays: tuple[Bay, ...]) -> str | None:
    return waveform_obstacle(
        stream,
        LOWEST_RATE_HZ,
        HIGHEST_RATE_HZ,
        found=any(bay.currents or bay.voltages for bay in bays),
        missing="no three phase currents or voltages",
    )


def renamed(label: str, letters: str) -> str:
    """A type once phases A, B and C are given these letters."""
    wanted = set(label.translate(str.maketrans("ABC", letters)))
    return next((kind for kind in TYPES if set(kind) == wanted), label)

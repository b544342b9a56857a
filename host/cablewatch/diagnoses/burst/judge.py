"""One burst's verdict. Training scores its models through this too."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.errors import InputError
from cablewatch.core.findings import UNDETERMINED
from cablewatch.core.signals import Floats
from cablewatch.core.site import BurstSettings
from cablewatch.diagnoses.burst import CLASSES, LABELS, RATE_HZ, UNFAMILIAR, features
from cablewatch.diagnoses.burst.cleaning import prepared
from cablewatch.diagnoses.burst.familiar import Territory, traits
from cablewatch.diagnoses.burst.features import Decomposition
from cablewatch.inference.model import Model

LEAST_SAMPLES = 500
SCREENING = "sure_without_modes"
"""In a card's settings: a burst is not decomposed if the network is this sure without its modes."""
_LEAST_AFTER = 100
_MOST_CLIPPED = 0.25
_UNLIKE = "it is unlike the bursts that the model was trained on"


@dataclass(frozen=True, slots=True)
class Verdict:
    label: str
    confidence: float | None = None
    reason: str | None = None
    probabilities: dict[str, float] = field(default_factory=dict)


def unusable(values: Floats, clipped_share: float, onset: int = 0) -> str | None:
    if len(values) < LEAST_SAMPLES:
        return (
            f"the record lasts {1e6 * len(values) / RATE_HZ:.1f} µs, and a cable's echoes need "
            f"at least {1e6 * LEAST_SAMPLES / RATE_HZ:g}"
        )
    if len(values) - onset < _LEAST_AFTER:
        return "the record ends just after the pulse begins"
    if clipped_share > _MOST_CLIPPED:
        return f"{clipped_share:.0%} of it is clipped: lower the gain"
    if values.min() == values.max():
        return "the channel is flat: check the sensor"
    return None


def decide(probabilities: NDArray[np.float32], distance: float) -> Verdict:
    """From the network's calibrated answer, and the burst's `Territory.distance`."""
    named = {name: round(float(p), 3) for name, p in zip(CLASSES, probabilities, strict=True)}
    best = int(probabilities.argmax())
    if CLASSES[best] == UNFAMILIAR or distance > 1:
        return Verdict(UNDETERMINED, None, _UNLIKE, named)
    return Verdict(LABELS[best], float(probabilities[best]), None, named)


class Judge:
    def __init__(self, model: Model, wishes: BurstSettings | None = None) -> None:
        self.model = model
        card, wishes = model.card, wishes or BurstSettings()
        try:
            self.decomposition = Decomposition(
                wishes.noise or card.settings["noise"],
                wishes.ensemble or round(card.settings["ensemble"]),
            )
            self.territory = Territory.from_card(card.inputs)
            self._sure = None if wishes.noise or wishes.ensemble else card.settings.get(SCREENING)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"the card of the model {model.identity} is incomplete") from error

    def verdict(self, values: Floats, clipped_share: float = 0.0, onset: int = 0) -> Verdict:
        if reason := unusable(values, clipped_share, onset):
            return Verdict(UNDETERMINED, reason=reason)
        signal = prepared(values)
        return decide(self._probabilities(signal), self.territory.distance(traits(signal)))

    def _probabilities(self, signal: Floats) -> NDArray[np.float32]:
        if self._sure and (screened := self._ask(signal, None)).max() >= self._sure:
            return screened
        return self._ask(signal, self.decomposition)

    def _ask(self, signal: Floats, decomposition: Decomposition | None) -> NDArray[np.float32]:
        (taken,) = self.model.card.contract.shape
        return self.model.probabilities(features.network_input(signal, decomposition)[-taken:])

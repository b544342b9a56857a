"""What the diagnoses' labels mean to the history. `said` is a finding as `--json` prints it."""

from collections.abc import Mapping
from typing import Any

from cablewatch.core.findings import NONE, UNDETERMINED
from cablewatch.diagnoses import burst, circuits, ground_fault, incipient, short_circuit

type Said = Mapping[str, Any]
HARMLESS = (NONE, "disturbance", "benign", "normal", "stable", "uncertain")
LABELS: dict[str, tuple[str, ...]] = {
    incipient.NAME: incipient.LABELS,
    burst.NAME: burst.LABELS,
    short_circuit.NAME: short_circuit.TYPES,
    ground_fault.NAME: ground_fault.LABELS,
    circuits.NAME: (circuits.STABLE, circuits.UNCERTAIN),
}
"""Any other diagnosis has the labels of its model."""
TRAINABLE = (incipient.NAME, burst.NAME)
"""Those that learn from labelled waveforms."""
_WORDS = {
    burst.NAME: "{} burst",
    short_circuit.NAME: "short circuit {}",
    ground_fault.NAME: "ground fault: {}",
}


def in_words(diagnosis: str, label: str) -> str:
    """A label that can be read without the name of its diagnosis beside it."""
    plain = label.replace("_", "-")
    return plain if label in (NONE, UNDETERMINED) else _WORDS.get(diagnosis, "{}").format(plain)


def is_fault(label: str) -> bool:
    return label != UNDETERMINED and label not in HARMLESS


def is_elsewhere(said: Said) -> bool:
    """A fault on a bus is behind each of its feeders, but the bus is watched too."""
    on_the_bus = said["label"] == ground_fault.BUS and said["alarm"]
    return said["evidence"].get("direction") == "reverse" and not on_the_bus


def is_lasting(said: Said) -> bool:
    evidence = said["evidence"]
    tripped = evidence.get("cleared_by") == "protection" or evidence.get("aftermath") == "opened"
    return bool(tripped or evidence.get("ongoing"))


def counts_as(said: Said, label: str) -> bool:
    """Whether a finding counts against its bay once it has been corrected to this label."""
    if said["diagnosis"] == ground_fault.NAME:  # whose label says where the fault is
        return label == ground_fault.FEEDER or (label == said["label"] and said["alarm"])
    return is_fault(label) and not is_elsewhere(said)

"""A model's card: what it takes, what it answers, how it was made and how well it did."""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from cablewatch.core.errors import InputError

CARD_FILE, MODEL_FILE = "card.json", "model.tflite"
CARD_VERSION = 1


class Contract(msgspec.Struct, frozen=True):
    """What a diagnosis needs of a model."""

    name: str
    shape: tuple[int, ...]
    channels: tuple[str, ...]
    labels: tuple[str, ...]


class DataSet(msgspec.Struct, frozen=True):
    description: str
    measured: bool
    records: int
    groups: int


class Card(msgspec.Struct, frozen=True, kw_only=True):
    version: int
    diagnosis: str
    sha256: str
    """Of the model file."""
    contract: Contract
    network: str
    quantization: str
    temperature: Annotated[float, msgspec.Meta(gt=0)] = 1.0
    """Calibrates a classifier's probabilities."""
    settings: dict[str, float] = {}
    """Thresholds that were chosen with the model, by the names that its diagnosis knows."""
    seed: int
    data: tuple[DataSet, ...]
    metrics: dict[str, Any]
    inputs: dict[str, Any] = {}
    """What training learned about the inputs, for a diagnosis whose model chooses its own."""


class _Versioned(msgspec.Struct):
    version: int


def read_card(folder: Path) -> Card:
    path = folder / CARD_FILE
    try:
        content = path.read_bytes()
        version = msgspec.json.decode(content, type=_Versioned).version
        if version > CARD_VERSION:
            raise InputError(f"{path} has format version {version}: upgrade cablewatch to use it")
        return msgspec.json.decode(content, type=Card)
    except (OSError, msgspec.MsgspecError) as error:
        raise InputError(f"cannot read the model card {path}: {error}") from error


def write_card(card: Card, folder: Path) -> None:
    (folder / CARD_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(card)) + b"\n")

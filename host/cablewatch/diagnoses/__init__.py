"""One folder a diagnosis. Each offers `obstacle`, and `load` in its module `diagnosis`."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, Protocol

from cablewatch.core.findings import Finding, Window
from cablewatch.core.signals import Block, Floats, Stream
from cablewatch.core.site import Site
from cablewatch.diagnoses import burst, circuits, ground_fault, incipient, short_circuit, substation
from cablewatch.power.bays import Bay

OBSTACLES: dict[str, Callable[[Stream, tuple[Bay, ...]], str | None]] = {
    "incipient": incipient.obstacle,
    "burst": burst.obstacle,
    "short_circuit": short_circuit.obstacle,
    "ground_fault": ground_fault.obstacle,
    "circuits": circuits.obstacle,
    "substation": substation.obstacle,
}
"""For each diagnosis, a function that says why it cannot run on a stream, or None if it can."""


class Watcher(Protocol):
    """One diagnosis's trigger. Its windows do not depend on how blocks are cut."""

    def feed(self, block: Block, values: Floats) -> list[Window]:
        """Take the next contiguous block, with its `values()`."""

    def interrupt(self, reason: str) -> list[Window]:
        """Hand over what is pending: the next block, if any, does not follow on."""


class Diagnosis(Protocol):
    name: str
    model_identity: str

    def warm_up(self) -> None:
        """Do now whatever would make the first verdict late."""

    def watch(
        self, stream: Stream, bays: tuple[Bay, ...], *, provisional: bool
    ) -> Sequence[Watcher]:
        """Its triggers for a stream that has no obstacle: one a bay, or one for them all."""

    def diagnose(self, window: Any) -> Finding | None:
        """Judge its watchers' windows, in order. None means that there is nothing new to say."""


def load(name: str, site: Site) -> Diagnosis:
    diagnosis: Diagnosis = import_module(f"{__name__}.{name}.diagnosis").load(site)
    return diagnosis


def obstacles(stream: Stream, bays: tuple[Bay, ...]) -> dict[str, str | None]:
    """For each diagnosis, why it cannot run on the stream, or None if it can."""
    return {name: obstacle(stream, bays) for name, obstacle in OBSTACLES.items()}

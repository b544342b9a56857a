"""An open monitor that warns of power-cable and feeder faults before they become outages."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cablewatch import dsp
    from cablewatch.core.errors import CablewatchError
    from cablewatch.formats import read
    from cablewatch.pipeline import analyze

__all__ = ["CablewatchError", "analyze", "dsp", "read"]
__version__ = "0.1.0"

_HOMES = {"CablewatchError": "core.errors", "analyze": "pipeline", "read": "formats"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `--help` does not wait for numpy and numba."""
    if name == "dsp":
        return import_module("cablewatch.dsp")
    if name in _HOMES:
        return getattr(import_module(f"cablewatch.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'cablewatch' has no attribute {name!r}")

"""The site file: what the user knows about an installation that its signals do not say."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import msgspec

from cablewatch.core.errors import InputError

Earthing: TypeAlias = Literal["solid", "resistor", "isolated", "coil"]
_Positive: TypeAlias = Annotated[float, msgspec.Meta(gt=0)]


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Source(_Table, frozen=True):
    port: str
    baud: Annotated[int, msgspec.Meta(gt=0)] | None = None
    rate_hz: _Positive | None = None


class Line(_Table, frozen=True):
    length_km: _Positive
    z1_ohm_per_km: tuple[float, float]
    z0_ohm_per_km: tuple[float, float]


class BaySettings(_Table, frozen=True):
    name: str
    currents: tuple[str, ...] = ()
    voltages: tuple[str, ...] = ()
    ct_ratio: str | float | None = None
    line: Line | None = None


class Site(_Table, frozen=True):
    version: Literal[1] = 1
    line_hz: Literal[50, 60] | None = None
    earthing: Earthing | None = None
    observation_s: Annotated[float, msgspec.Meta(ge=0.2, le=5)] = 0.2
    source: tuple[Source, ...] = ()
    bay: tuple[BaySettings, ...] = ()
    models: dict[str, str] = {}
    """For each diagnosis that should not use the shipped model, the folder that holds another."""


def load_site(path: str | Path) -> Site:
    try:
        return msgspec.toml.decode(Path(path).read_bytes(), type=Site)
    except (OSError, msgspec.MsgspecError) as error:
        raise InputError(f"{path}: {error}") from error


def site_to_dict(site: Site) -> dict[str, Any]:
    """The form that a capture stores."""
    return {"version": site.version, **msgspec.to_builtins(site)}


def site_from_dict(stored: dict[str, Any]) -> Site:
    return msgspec.convert(stored, Site)

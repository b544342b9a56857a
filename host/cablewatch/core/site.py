"""The site file: what the user knows about an installation that its signals do not say."""

import math
import re
import tomllib
from collections import Counter
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec

from cablewatch.core.errors import InputError

VERSION = 1
type Earthing = Literal["solid", "resistor", "isolated", "coil"]
type ChannelRef = str | int
"""A channel's name, or its number counted from 1. A minus sign before either reverses it."""
type Ratio = str | float
type _Positive = Annotated[float, msgspec.Meta(gt=0, le=1e12)]
type _Ohms = Annotated[float, msgspec.Meta(ge=0, le=1e6)]
_RATING = re.compile(r"\s*(\d*\.?\d+(?:e[-+]?\d+)?)\s*(?:([kKm]?)[AVav])?\s*")


def ratio_value(ratio: Ratio) -> float:
    """Primary over secondary, from a number or from ratings such as "400/5" and "11 kV:110 V"."""
    ratings = [_RATING.fullmatch(part) for part in re.split("[/:]", str(ratio))]
    sizes = [float(r[1]) * {"k": 1e3, "K": 1e3, "m": 1e-3}.get(r[2], 1) for r in ratings if r]
    if len(sizes) != len(ratings) or len(sizes) > 2 or not all(0 < s < math.inf for s in sizes):
        raise InputError(f'{ratio!r} is not a ratio: write it as "400/5", "400:5" or 80')
    return sizes[0] / math.prod(sizes[1:])


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class ChannelSettings(_Table, frozen=True):
    """One input of a device. Its value becomes (volts − offset_v) × gain ÷ burden_ohm."""

    name: str
    burden_ohm: Annotated[float, msgspec.Meta(ge=1e-6, le=1e9)] | None = None
    gain: Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)] = 1.0
    offset_v: Annotated[float, msgspec.Meta(ge=-1e3, le=1e3)] = 0.0

    def __post_init__(self) -> None:
        if not self.gain:
            raise InputError("gain cannot be zero")


class Register(_Table, frozen=True):
    """Where a Modbus device keeps one indicator. Its value is the number × scale + offset."""

    name: Annotated[str, msgspec.Meta(min_length=1)]
    address: Annotated[int, msgspec.Meta(ge=0, le=65535)]
    """As sent on the wire, counted from 0."""
    unit: str = ""
    table: Literal["holding", "input", "coil", "discrete"] = "holding"
    type: Literal["int16", "uint16", "int32", "uint32", "float32", "float64"] = "int16"
    scale: Annotated[float, msgspec.Meta(ge=-1e12, le=1e12)] = 1.0
    offset: Annotated[float, msgspec.Meta(ge=-1e12, le=1e12)] = 0.0
    bit: Annotated[int, msgspec.Meta(ge=0, le=15)] | None = None
    missing: tuple[float, ...] = ()
    """The numbers by which the device says that it has no value."""
    categories: dict[int, str] = {}
    """The word that each number stands for."""
    device: Annotated[int, msgspec.Meta(ge=0, le=255)] | None = None

    def __post_init__(self) -> None:
        if not self.scale:
            raise InputError("scale cannot be zero")
        if self.bit is not None and not self.type.endswith("16"):
            raise InputError("bit needs a 16-bit type")


class Modbus(_Table, frozen=True):
    register: Annotated[tuple[Register, ...], msgspec.Meta(min_length=1, max_length=1000)]
    device: Annotated[int, msgspec.Meta(ge=0, le=255)] = 1
    poll_s: Annotated[float, msgspec.Meta(ge=0.02, le=86400)] = 10.0
    word_order: Literal["big", "little"] = "big"
    parity: Literal["even", "odd", "none"] = "even"
    stop_bits: Literal[1, 2] = 1

    def __post_init__(self) -> None:
        for name, count in Counter(register.name for register in self.register).items():
            if count > 1:
                raise InputError(f"{count} registers are named {name!r}: give each its own name")


class Source(_Table, frozen=True):
    port: str
    baud: Annotated[int, msgspec.Meta(gt=0)] | None = None
    rate_hz: _Positive | None = None
    name: Annotated[str, msgspec.Meta(min_length=1)] | None = None
    """What the history calls it, so that a change of port does not start its counters afresh."""
    pre_trigger: Annotated[int, msgspec.Meta(ge=0)] | None = None
    threshold: Annotated[int, msgspec.Meta(gt=0)] | None = None
    """Of bursts, in samples and in counts."""
    patience_s: Annotated[float, msgspec.Meta(ge=0.5, le=600)] | None = None
    channel: tuple[ChannelSettings, ...] = ()
    modbus: Modbus | None = None
    """Makes it a Modbus device, whose indicators are polled."""


class BurstSettings(_Table, frozen=True):
    """CEEMDAN's settings, in place of those that the model was trained with."""

    noise: Annotated[float, msgspec.Meta(ge=0.01, le=1)] | None = None
    ensemble: Annotated[int, msgspec.Meta(ge=1, le=1000)] | None = None


class HistorySettings(_Table, frozen=True):
    file: str | None = None
    budget_gb: _Positive = 5.0


class AlarmSettings(_Table, frozen=True):
    count: Annotated[int, msgspec.Meta(ge=1)] = 5
    window_days: Annotated[float, msgspec.Meta(gt=0, le=3660)] = 7.0


class CaptureSettings(_Table, frozen=True):
    folder: str
    budget_gb: _Positive = 20.0
    file_minutes: _Positive = 10.0


class MqttSettings(_Table, frozen=True):
    url: str
    password_file: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None


class HookSettings(_Table, frozen=True):
    command: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    on: tuple[Literal["finding", "alarm"], ...] = ("finding",)
    timeout_s: Annotated[float, msgspec.Meta(gt=0, le=3600)] = 30.0


class Line(_Table, frozen=True):
    length_km: _Positive
    z1_ohm_per_km: tuple[_Ohms, _Ohms]
    """Resistance and reactance."""
    z0_ohm_per_km: tuple[_Ohms, _Ohms]

    def __post_init__(self) -> None:
        if not any(self.z1_ohm_per_km):
            raise InputError("z1_ohm_per_km cannot be zero")


class BaySettings(_Table, frozen=True):
    name: Annotated[str, msgspec.Meta(min_length=1)]
    currents: tuple[ChannelRef, ...] = ()
    """Phases A, B and C; "" for a phase that has no CT."""
    voltages: tuple[ChannelRef, ...] = ()
    line_voltages: tuple[ChannelRef, ...] = ()
    """AB, BC and CA; "" for one that is not measured."""
    residual_current: ChannelRef | None = None
    residual_voltage: ChannelRef | None = None
    ct_ratio: Ratio | None = None
    vt_ratio: Ratio | None = None
    residual_ct_ratio: Ratio | None = None
    residual_vt_ratio: Ratio | None = None
    line: Line | None = None
    source: str | None = None
    """The name or port of the device that its channels belong to, where there are several."""

    def __post_init__(self) -> None:
        for refs, least, rule in (
            (self.currents, 2, 'currents takes phases A, B and C, with "" for one without a CT'),
            (self.voltages, 3, "voltages takes phases A, B and C"),
            (self.line_voltages, 2, 'line_voltages takes AB, BC and CA, with "" for one missing'),
        ):
            if refs and (len(refs) != 3 or 3 - refs.count("") < least):
                raise InputError(
                    f"{rule}, not {list(refs)}; a residual channel goes in residual_current or "
                    "residual_voltage"
                )
        if self.voltages and self.line_voltages:
            raise InputError("give voltages or line_voltages, not both")
        for ratio in (self.ct_ratio, self.vt_ratio, self.residual_ct_ratio, self.residual_vt_ratio):
            if ratio is not None:
                ratio_value(ratio)

    @property
    def channels(self) -> tuple[ChannelRef, ...]:
        phases = (*self.currents, *self.voltages, *self.line_voltages)
        refs = (*phases, self.residual_current, self.residual_voltage)
        return tuple(ref for ref in refs if ref is not None and ref != "")


class Site(_Table, frozen=True):
    version: Literal[1] = 1
    line_hz: Literal[50, 60] | None = None
    earthing: Earthing | None = None
    observation_s: Annotated[float, msgspec.Meta(ge=0.2, le=5)] = 0.2
    source: tuple[Source, ...] = ()
    bay: tuple[BaySettings, ...] = ()
    models: dict[str, str] = {}
    """For each diagnosis that should not use the shipped model, the folder that holds another."""
    burst: BurstSettings = BurstSettings()
    history: HistorySettings = HistorySettings()
    alarms: AlarmSettings = AlarmSettings()
    captures: CaptureSettings | None = None
    mqtt: MqttSettings | None = None
    hook: HookSettings | None = None

    def __post_init__(self) -> None:
        for name, count in Counter(bay.name for bay in self.bay).items():
            if count > 1:
                raise InputError(f"{count} bays are named {name!r}: give each its own name")
        known = [key for source in self.source for key in {source.port, source.name} if key]
        for key, count in Counter(known).items():
            if count > 1:
                raise InputError(f"{count} sources are called {key!r}: list each device once")
        for bay in self.bay:
            if bay.source not in known and (bay.source or len(self.source) > 1):
                choices = ", ".join(repr(source.name or source.port) for source in self.source)
                raise InputError(
                    f"bay {bay.name!r} needs source = one of {choices or '[[source]]'}"
                )


def for_source(site: Site, port: str) -> Site:
    """What the analysis of one device needs, and nothing that a capture should not pass on."""
    own = tuple(source for source in site.source if port in (source.port, source.name))
    if not own and len(site.source) > 1 and site.bay:
        ports = ", ".join(source.port for source in site.source)
        raise InputError(f"the site file has bays for {ports}, and {port} is none of these")
    sources = own or site.source
    keys = {None, *(key for source in sources for key in (source.port, source.name))}
    bays = tuple(bay for bay in site.bay if bay.source in keys)
    return msgspec.structs.replace(for_analysis(site), source=sources, bay=bays)


def for_analysis(site: Site) -> Site:
    """Without the service's settings, which may hold an account's name or a secret."""
    defaults = {"history": HistorySettings(), "alarms": AlarmSettings()}
    return msgspec.structs.replace(site, **defaults, captures=None, mqtt=None, hook=None)


def load_site(path: str | Path) -> Site:
    """Read a site file. The files and folders that it names come back absolute."""
    try:
        site = site_from_dict(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: a site file must be saved as UTF-8 text") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    folder = Path(path).absolute().parent
    models = {name: str(folder / Path(model).expanduser()) for name, model in site.models.items()}
    names = ("history", "captures", "mqtt")
    tables = {name: _anchored(table, folder) for name in names if (table := getattr(site, name))}
    return msgspec.structs.replace(site, models=models, **tables)


def _anchored(table: _Table, folder: Path) -> _Table:
    paths = {
        key: str(folder / Path(value).expanduser())
        for key, value in msgspec.structs.asdict(table).items()
        if value and key.endswith(("file", "folder"))
    }
    return msgspec.structs.replace(table, **paths)


def site_to_dict(site: Site) -> dict[str, Any]:
    """The form that a capture stores."""
    return {"version": site.version, **msgspec.to_builtins(site)}


def site_from_dict(stored: dict[str, Any]) -> Site:
    # First, because a newer file's unknown keys would hide the real cause.
    if isinstance(version := stored.get("version"), int) and version > VERSION:
        raise InputError(f"site version {version} is newer than {VERSION}: upgrade cablewatch")
    if isinstance(earthing := stored.get("earthing"), str):
        stored = {**stored, "earthing": earthing.strip().lower()}
    if stored.get("line_hz") in (50, 60):  # also 50.0
        stored = {**stored, "line_hz": int(stored["line_hz"])}
    try:
        return msgspec.convert(stored, Site, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(_in_users_words(str(error))) from error


def _in_users_words(message: str) -> str:
    """Turn msgspec's "Expected `x` - at `$.bay[0].name`" into "bay 1, name: expected `x`"."""
    problem, _, path = message.partition(" - at `$.")
    place = re.sub(r"\[(\d+)]", lambda m: f" {int(m[1]) + 1}", path[:-1]).replace(".", ", ")
    if unknown := re.fullmatch("Object contains unknown field `(.*)`", problem, re.DOTALL):
        problem = _unknown_key(unknown[1], re.sub(r".*, | \d+", "", place))
    elif place == "earthing":
        problem = f"must be one of {', '.join(get_args(Earthing.__value__))}"
    elif place == "line_hz":
        problem = "must be 50 or 60"
    elif place.endswith(", channel"):
        problem = "begin each one with [[source.channel]], in double brackets"
    elif place in ("bay", "source"):
        problem = f"begin each one with [[{place}]], in double brackets"
    else:
        problem = problem.replace("Object missing required field", "needs").replace(" | null", "")
    return f"{place}: {problem[0].lower()}{problem[1:]}" if place else problem


_SERVICE: dict[str, type[_Table]] = {
    "burst": BurstSettings,
    "history": HistorySettings,
    "alarms": AlarmSettings,
    "captures": CaptureSettings,
    "mqtt": MqttSettings,
    "hook": HookSettings,
}


def _unknown_key(key: str, table: str) -> str:
    tables: dict[str, Any] = {"bay": BaySettings, "source": Source, "channel": ChannelSettings}
    tables |= {"line": Line, "modbus": Modbus, "register": Register}
    known = {**tables, **_SERVICE}.get(table, Site).__struct_fields__
    if key == "channel" and table != "source":
        return "a channel belongs to a source: write [[source.channel]] below its [[source]]"
    if table and key in Site.__struct_fields__:
        return f"{key} belongs at the top of the file, above the first [[{table}]]"
    if close := get_close_matches(key.lower(), known, n=1):
        return f"unknown key {key!r}: did you mean {close[0]}?"
    return f"unknown key {key!r}: the keys are {', '.join(known)}"

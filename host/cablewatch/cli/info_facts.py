"""Read through a file once, in constant memory, and gather what `info` shows."""

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import msgspec
import numpy as np

from cablewatch.cli.info_rows import RowTally
from cablewatch.core.signals import Block, Channel, Floats, Gap, Notice, Settings, Stream
from cablewatch.core.site import BaySettings, Site, site_from_dict
from cablewatch.diagnoses import obstacles
from cablewatch.formats.parts import About, Options
from cablewatch.formats.sources import parts
from cablewatch.power.bays import Bay, Signal, combine
from cablewatch.power.opening import Survey, opening_samples, survey
from cablewatch.power.roles import bay_settings, map_bays
from cablewatch.power.wiring import opening_phasors

_MOST_LISTED = 1000  # gaps, stretches or notes
_Key = tuple[str, str, int]
"""A channel across streams: its name, its unit, and which of those alike it is."""


@dataclass(slots=True)
class _Tally:
    """What has been seen of one stream."""

    stream: Stream
    first: int
    end: int
    samples: int = 0
    blocks: int = 0
    opening: list[Floats] = field(default_factory=list)

    def add(self, block: Block) -> None:
        wanted = opening_samples(self.stream.rate_hz) - self.samples
        unbroken = block.first == self.first + self.samples
        if wanted > 0 and unbroken and self.stream.kind == "continuous":
            self.opening.append(Block(block.stream, 0, block.samples[:, :wanted]).values())
        self.end = block.end
        self.samples += block.end - block.first
        self.blocks += 1

    def opening_values(self) -> Floats:
        return np.hstack([np.empty((len(self.stream.channels), 0)), *self.opening])


@dataclass(slots=True)
class _Scan:
    about: About = field(default_factory=lambda: About(""))
    tallies: dict[int, _Tally] = field(default_factory=dict)
    ranges: dict[_Key, tuple[float, float]] = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)
    gap_count: int = 0
    notes: Counter[str] = field(default_factory=Counter)
    site: Site | None = None
    rows: RowTally = field(default_factory=RowTally)

    def add(self, block: Block) -> None:
        stream = block.stream
        self.tallies.setdefault(stream.id, _Tally(stream, block.first, block.end)).add(block)
        if stream.tabular:
            self.rows.add(block)
        extremes = np.stack([f.reduce(block.samples, axis=1) for f in (np.fmin, np.fmax)], axis=1)
        values = Block(stream, 0, extremes).values().tolist()
        for key, ends in zip(_keys(stream.channels), values, strict=True):
            if not np.isnan(ends[0]):
                ends += self.ranges.get(key, ())
                self.ranges[key] = min(ends), max(ends)


def _keys(channels: tuple[Channel, ...]) -> list[_Key]:
    seen: Counter[tuple[str, str]] = Counter()
    keys = []
    for channel in channels:
        seen[channel.name, channel.unit] += 1
        keys.append((channel.name, channel.unit, seen[channel.name, channel.unit]))
    return keys


def _families(tallies: list[_Tally]) -> list[list[_Tally]]:
    """Streams that share a channel are stretches of one signal, at other rates or times."""
    families: dict[int, list[_Tally]] = {}
    homes: dict[_Key, int] = {}
    for tally in tallies:
        keys = _keys(tally.stream.channels)
        home = next((homes[key] for key in keys if key in homes), len(families))
        homes |= dict.fromkeys(keys, home)
        families.setdefault(home, []).append(tally)
    return list(families.values())


def _scan(path: str, options: Options) -> _Scan:
    scan = _Scan()
    for part in parts(path, options):
        if isinstance(part, Block) and part.samples.size:
            scan.add(part)
        elif isinstance(part, Gap):
            scan.gap_count += 1
            scan.gaps += [part] if scan.gap_count <= _MOST_LISTED else []
        elif isinstance(part, Notice) and len(scan.notes) < _MOST_LISTED:
            scan.notes[part.text] += 1
        elif isinstance(part, About):
            scan.about = part
        elif isinstance(part, Settings):
            scan.site = site_from_dict(part.site)
    return scan


def describe(path: str, site: Site | None, options: dict[str, Any]) -> tuple[dict[str, Any], Site]:
    """The facts about a file, as plain data, and the site with the file's bays filled in."""
    scan = _scan(path, Options(**options))
    site = site or scan.site or Site()
    tallies = list(scan.tallies.values())
    families = _families(tallies)
    # A reader leaves a channel that holds no values out of its streams.
    channels = {
        key: _channel(key, scan.ranges.get(key))
        for key in (*_keys(scan.about.channels), *scan.ranges)
    }
    bays: list[dict[str, Any]] = []
    settings: dict[str, BaySettings] = {}
    reasons: list[dict[str, str | None]] = []
    measured_hz = None
    for family in families:
        lead = next((tally for tally in family if tally.stream.kind == "continuous"), family[0])
        if lead.stream.tabular:
            reasons.append(obstacles(lead.stream, ()))
            continue
        opening = lead.opening_values()
        mapped = map_bays(lead.stream, opening, site)
        settings |= {bay.name: bay for bay in bay_settings(lead.stream, opening, site)}
        measured_hz = measured_hz or _measured_hz(lead.stream, opening, mapped)
        _assign([channels[key] for key in _keys(lead.stream.channels)], mapped)
        seen = survey(opening, lead.stream.rate_hz)
        bays += [_bay(bay, seen) for bay in mapped]
        reasons += [obstacles(tally.stream, mapped) for tally in (lead, *family)]

    streams = [tally.stream for tally in tallies]
    starts_s = [tally.stream.time_s(tally.first) for tally in tallies]
    ends_s = [tally.stream.time_s(tally.end) for tally in tallies]
    stated_hz = [site.line_hz, *(stream.line_hz for stream in streams)]
    facts = {
        "source": path,
        **asdict(replace(scan.about, channels=())),
        "samples": sum(tally.samples for tally in next(iter(families), [])),
        "rate_hz": streams[0].rate_hz if streams else None,
        "duration_s": max(ends_s, default=0) - min(starts_s, default=0),
        "line_hz": next(filter(None, stated_hz), None),
        "measured_hz": measured_hz,
        "stretches": [_stretch(tally) for tally in tallies[:_MOST_LISTED]],
        "gap_count": scan.gap_count,
        "gaps": [
            {"start_s": gap.stream.time_s(gap.first), "samples": gap.count, "cause": gap.cause}
            for gap in scan.gaps
        ],
        "notes": list(scan.notes),
        "channels": list(channels.values()),
        "bays": bays,
        "diagnoses": {
            name: reason if all(each[name] for each in reasons) else None
            for name, reason in (reasons[0] if reasons else {}).items()
        },
    }
    if scan.rows.stream:
        keys = _keys(scan.rows.stream.channels)
        facts |= scan.rows.facts([_channel(key, scan.ranges.get(key)) for key in keys])
    return facts, msgspec.structs.replace(site, bay=tuple(settings.values()))


def _measured_hz(stream: Stream, opening: Floats, bays: tuple[Bay, ...]) -> float | None:
    """A recorder's other inputs hold ripple and noise, which may pass for mains."""
    if signals := tuple(signal for bay in bays for signal in bay.currents + bay.voltages):
        return survey(combine(signals, opening), stream.rate_hz).line_hz
    return None if stream.line_hz and not bays else survey(opening, stream.rate_hz).line_hz


def _stretch(tally: _Tally) -> dict[str, Any]:
    stream = tally.stream
    return {
        "kind": stream.kind,
        "start_s": stream.time_s(tally.first),
        "end_s": stream.time_s(tally.end),
        "rate_hz": stream.rate_hz,
        "samples": tally.samples,
        **({"bursts": tally.blocks} if stream.kind == "burst" else {}),
    }


def _roles(bay: Bay) -> list[tuple[str, Signal]]:
    volts = ("voltage A", "voltage B", "voltage C") if bay.to_earth else ("line voltage",) * 3
    roles = [
        *zip(("current A", "current B", "current C"), bay.currents, strict=False),
        *zip(volts, bay.voltages, strict=False),
        ("residual current", bay.residual_current),
        ("residual voltage", bay.residual_voltage),
    ]
    # A phase that is worked out from two others comes first, so that their own roles replace it.
    return sorted(((r, s) for r, s in roles if s), key=lambda pair: -len(pair[1].terms))


def _channel(key: _Key, extremes: tuple[float, float] | None) -> dict[str, Any]:
    low, high = extremes or (None, None)
    unassigned: dict[str, Any] = {"number": None, "role": None, "bays": [], "to_primary": None}
    return {"name": key[0], "unit": key[1], "min": low, "max": high, **unassigned}


def _assign(rows: list[dict[str, Any]], bays: tuple[Bay, ...]) -> None:
    """Fill in the rows of one stream's channels, numbered as a site file numbers them."""
    for number, row in enumerate(rows, 1):
        row["number"] = number
    for bay in bays:
        for role, signal in _roles(bay):
            for position, weight in signal.terms:
                row = rows[position]
                row["role"] = role
                row["to_primary"] = weight if len(signal.terms) == 1 else None
                row["bays"] = list(dict.fromkeys([*row["bays"], bay.name]))


def _bay(bay: Bay, seen: Survey) -> dict[str, Any]:
    sizes = abs(opening_phasors(bay, seen)).tolist()
    return {
        "name": bay.name,
        "currents": [signal.name for signal in bay.currents],
        "voltages": [signal.name for signal in bay.voltages],
        "to_earth": bay.to_earth,
        "residual_current": bay.residual_current and bay.residual_current.name,
        "residual_voltage": bay.residual_voltage and bay.residual_voltage.name,
        "opening_a": sizes[: len(bay.currents)],
        "opening_v": sizes[len(bay.currents) :],
        "notes": list(bay.notes),
    }

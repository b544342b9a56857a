"""`info`'s facts, laid out for a terminal."""

from typing import Any

from rich.cells import cell_len

from cablewatch.core.text import harmless

_MOST_SHOWN = 12  # of a list that the JSON gives in full
_NO_BAYS = "None found. To name the channels, use --channels or a site file."
_KINDS = {"continuous": "waveform", "burst": "bursts", "trend": "trend, not a waveform"}


def render(facts: dict[str, Any]) -> str:
    diagnoses = [
        [name, f"cannot run: {reason}" if reason else "can run"]
        for name, reason in facts["diagnoses"].items()
    ]
    bays = [line for bay in facts["bays"] for line in _bay(bay)]
    sections = {facts["source"]: _table(_file(facts))}
    if "rows" in facts:
        sections["Indicators"] = _table(_indicators(facts["channels"]))
    else:
        sections["Channels"] = _table(_channels(facts["channels"])) if facts["channels"] else []
        sections["Bays"] = bays or [_NO_BAYS]
    sections["Diagnoses"] = _table(diagnoses)
    return "\n\n".join(
        "\n  ".join(map(harmless, [title, *lines])) for title, lines in sections.items() if lines
    )


def _table(rows: list[list[str]]) -> list[str]:
    rows = [[harmless(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(c + " " * (w - cell_len(c)) for c, w in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]


def _some(lines: list[str], total: int = 0) -> list[str]:
    hidden = (total or len(lines)) - _MOST_SHOWN
    return lines[:_MOST_SHOWN] + ([f"and {hidden} more"] if hidden > 0 else [])


def _scaled(value: float, unit: str) -> str:
    for size, prefix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= 10 * size:
            return f"{value / size:.4g} {prefix}{unit}"
    return f"{value:.4g} {unit}"


def _file(facts: dict[str, Any]) -> list[list[str]]:
    frequency = [
        f"{facts[key]:.4g} Hz {source}"
        for key, source in (("line_hz", "stated"), ("measured_hz", "measured"))
        if facts[key]
    ]
    stretches = [
        f"{s['start_s']:.6g} to {s['end_s']:.6g} s: {_KINDS[s['kind']]}, "
        f"{s['samples']} samples at {_scaled(s['rate_hz'], 'S/s')}"
        for s in facts["stretches"]
    ]
    gaps = [f"{g['samples']} samples at {g['start_s']:.6g} s: {g['cause']}" for g in facts["gaps"]]
    topics = {
        "Format": [facts["format"]],
        "Recorder": [", ".join(filter(None, (facts["station"], facts["device"])))],
        "Duration": [f"{facts['duration_s'] or 0:.6g} s, {facts['samples']} samples"],
        "Trigger": [] if facts["trigger_s"] is None else [f"{facts['trigger_s']:.6g} s"],
        "Line frequency": [", ".join(frequency) or "not stated, and no mains seen at the start"],
        "Stretches": _some(stretches),
        "Gaps": _some(gaps, facts["gap_count"]) or ["none"],
        "Status": _status(facts["status"]),
        "Notes": _some(facts["notes"]),
    }
    if "rows" in facts:
        timed = f"{facts['timed_rows']} with times, over {facts['duration_s'] or 0:.6g} s"
        rows = f"{facts['rows']} rows of indicators, {timed if facts['timed_rows'] else 'untimed'}"
        topics |= {"Format": [facts["format"], rows], "Duration": [], "Line frequency": []}
    return [
        ["" if index else topic, line]
        for topic, lines in topics.items()
        for index, line in enumerate(filter(None, lines))
    ]


def _status(channels: list[dict[str, Any]]) -> list[str]:
    changing = sorted((c for c in channels if c["changes_s"]), key=lambda c: c["changes_s"][0])
    lines = [
        f"{c['name']} goes {'off' if c['initial'] else 'on'} at {c['changes_s'][0]:.6g} s"
        for c in changing
    ]
    return (
        [f"{len(channels)} channels, {len(changing)} changing", *_some(lines)] if channels else []
    )


def _channels(channels: list[dict[str, Any]]) -> list[list[str]]:
    rows = [["#", "Name", "Unit", "Min", "Max", "Taken as", "Bay"]]
    for channel in channels:
        factor, bays = channel["to_primary"], channel["bays"]
        role = (channel["role"] or "-") + ("" if factor in (None, 1) else f" × {factor:.5g}")
        extremes = [
            "none" if channel[key] is None else f"{channel[key]:.5g}" for key in ("min", "max")
        ]
        used_by = f"{len(bays)} bays" if len(bays) > 1 else "".join(bays)
        number = str(channel["number"] or "")
        rows.append([number, channel["name"], channel["unit"], *extremes, role, used_by])
    return rows


def _indicators(channels: list[dict[str, Any]]) -> list[list[str]]:
    rows = [["#", "Name", "Unit", "Missing", "Values"]]
    for c in channels:
        words = c.get("categories", ())
        values = ", ".join(word[:24] for word in words[:6]) + ", …" * (len(words) > 6)
        if c["min"] is not None:
            values = f"{c['min']:.5g} to {c['max']:.5g}"
        rows.append([str(c["number"]), c["name"], c["unit"], str(c["missing"]), values])
    return rows


def _bay(bay: dict[str, Any]) -> list[str]:
    lines = []
    for key, unit in (("currents", "A"), ("voltages", "V")):
        if bay[key]:
            sizes = bay[f"opening_{unit.lower()}"]
            start = f" ({', '.join(_scaled(size, unit) for size in sizes)} at the start)"
            lines.append(f"{key}: {', '.join(bay[key])}{start if any(sizes) else ''}")
    residuals = [bay[key] for key in ("residual_current", "residual_voltage") if bay[key]]
    lines += [f"residual: {', '.join(residuals)}"] if residuals else []
    lines += [f"note: {note}" for note in bay["notes"]]
    return [bay["name"], *(f"  {line}" for line in lines)]

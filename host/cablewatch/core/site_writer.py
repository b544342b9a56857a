"""Writes a site file for its user to correct."""

import json
from pathlib import Path
from typing import Any

from cablewatch.core.files import write_new
from cablewatch.core.site import Site, site_to_dict

_HEADER = """\
# A cablewatch site file. Correct it, then pass it with --site.
# List channels in the order A, B, C, by name or by number. A minus sign reverses one: "-Ib".
# Above the first bay you may add earthing = "solid", "resistor", "isolated" or "coil".
# For values that are not yet primary, add to a bay ct_ratio = "400/5" or vt_ratio = "11000/110".
"""


def write_site(site: Site, path: str | Path) -> None:
    """Write a new file, laid out for correcting by hand."""
    content = site_to_dict(site)
    tables = [(kind, table) for kind in ("source", "bay") for table in content.pop(kind, ())]
    lines = [_HEADER, *_assignments(content)]
    for kind, table in tables:
        lines += ["", f"[[{kind}]]", *_assignments(table)]
    write_new(path, "".join(f"{line}\n" for line in lines).encode())


def _assignments(table: dict[str, Any]) -> list[str]:
    return [
        f"{key if key.isascii() and key.isidentifier() else _toml(key)} = {_toml(value)}"
        for key, value in table.items()
    ]


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_assignments(value))} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    # JSON's numbers and strings are TOML too, once control characters are escaped.
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)

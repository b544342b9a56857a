"""Units as headers spell them."""

import re

_PREFIX = r"(?:[kKMmunpµμкм]|kilo|milli|micro|nano)?"
_UNIT = re.compile(
    rf"{_PREFIX}(?:[AVWАВ](?:rms|pk|ac|dc)?|VA|s|с|Hz|Ω|Ω|Pa|bar"
    r"|(?i:amp(?:ere)?s?|volts?|watts?|var|sec(?:ond)?s?|ohms?|k[av]|m[av]))"
    r"|(?i:p\.?u\.?|%|°[CF]?|deg(?:rees?)?|rad|min(?:ute)?s?|h|hours?|days?|dB\w*|counts?)"
    r"|[pn]C|[mµμu][lL](?:/[lL])?|(?i:pp[mb]|% ?RH|RH|deg ?[CF]|rpm|[km]m|mm/s|mg/kg|years?)|[℃℉]"
)
_BRACKETED = re.compile(r"(.*?)\s*[(\[{（]\s*([^()\[\]{}]*?)\s*[)\]}）]")
_SPELLED_OUT = re.compile(r"(.+?)\s*(?:/|,| in )\s*(\S+)")
# A bare A or V after a space or an underscore is more often a phase or a quantity than a unit.
_SUFFIXED = re.compile(r"(.+?)[ _]([km][AV]|[mnuµμ]s)")
_SECONDS = {"": 1.0, "m": 1e-3, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "n": 1e-9, "p": 1e-12}
_SECONDS |= {"milli": 1e-3, "micro": 1e-6, "nano": 1e-9, "м": 1e-3, "мк": 1e-6}
_LONGER_S = {"min": 60.0, "minute": 60.0, "h": 3600.0, "hour": 3600.0, "day": 86400.0}


def is_unit(text: str) -> bool:
    return _UNIT.fullmatch(text) is not None


def split_unit(header: str) -> tuple[str, str]:
    """The name and unit in a header such as `Ia (kA)`, `Ia [A]`, `Ia/A` or `Ia_kA`."""
    # A lone µs in a Western file is also a valid Chinese character, and is often taken for one.
    header = header.strip().replace(b"\xb5s".decode("gb18030"), "µs")
    for pattern in (_BRACKETED, _SPELLED_OUT, _SUFFIXED):
        match = pattern.fullmatch(header[:200])
        # In U(A) and I(A), as in V(B) and V(out), the bracket may name a phase or a node.
        if match and is_unit(match[2]) and not re.fullmatch(r"[UV] ?\(A\)", header):
            return match[1], match[2]
    return header, ""


def seconds_in(unit: str) -> float | None:
    """How many seconds a unit of time holds; None for any other unit."""
    unit = unit.lower()
    match = re.fullmatch(r"(\w*?)(?:s|с|sec(?:ond)?s?)", unit)
    if match and match[1] in _SECONDS:
        return _SECONDS[match[1]]
    return _LONGER_S.get(unit.removesuffix("s"))

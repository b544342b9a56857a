"""Units as recorders spell them."""

import re
import unicodedata

from cablewatch.core.signals import Quantity

_UNIT = re.compile(
    r"(?P<prefix>kilo|milli|[kmuμкм千毫])? ?"
    r"(?:(?P<current>a|amp(?:[eè]re)?s?|а|ампер|安培?)|v|volts?|в|вольт|伏特?)"
    r"(?:[ _.]?\(?(?:ac|rms|pk|peak|pri|prim|sec)\.?\)?)?",
    re.IGNORECASE,
)
# Recorders write KV and MA in capitals; none measures megavolts or megaamperes.
_PREFIXES = {
    **dict.fromkeys(("kilo", "k", "к", "千"), 1e3),
    **dict.fromkeys(("milli", "m", "м", "毫"), 1e-3),
    **dict.fromkeys(("u", "μ"), 1e-6),
}
_OTHER_UNIT = re.compile(
    r"°.?|deg.*|rad|град.*|度|[km]?(hz|гц|w|вт|var?|ва[р]?|wh|ohms?|ом|ω)|m?s|rpm|bar",
    re.IGNORECASE,
)


def parse_unit(unit: str) -> tuple[Quantity | None, float]:
    """What a unit measures, if it says, and the factor to amperes or volts."""
    text = unicodedata.normalize("NFKC", unit).strip(" ()[]")
    if found := _UNIT.fullmatch(text):
        factor = _PREFIXES.get((found["prefix"] or "").lower(), 1.0)
        return "current" if found["current"] else "voltage", factor
    return "other" if _OTHER_UNIT.fullmatch(text) else None, 1.0

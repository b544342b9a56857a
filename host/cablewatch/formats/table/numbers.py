"""Numbers as tables spell them."""

import math
import re
from collections.abc import Iterable

from cablewatch.core.errors import InputError

_SIGNS = str.maketrans("−–", "--", "'’ \u00a0\u202f\u2009")
_GROUP_SPACE = "['’ \u00a0\u202f\u2009]"


def _spelling(point: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:(?:{group}|{_GROUP_SPACE})\d{{3}})+)"
    digits = rf"(?:{whole}(?:{point}\d+)?|{point}\d+|\d+{point}(?<!,))"
    return re.compile(rf"[-+−–]?{digits}(?:[eE][-+−]?\d+)?", re.ASCII)


_SPELLINGS = {".": _spelling(r"\.", ","), ",": _spelling(",", r"\.")}
_BLANK = re.compile(r"|[-–—?*]+|[-+]?(?:nan|inf|infinity|∞)|#?n/?a|null|none|#\S+[!?]", re.I)


def is_number(cell: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    return any(spelling.fullmatch(cell) for spelling in _SPELLINGS.values())


def is_blank(cell: str) -> bool:
    """Whether a cell is empty, or one of the marks that programs write for no value."""
    return _BLANK.fullmatch(cell) is not None


def number(cell: str, point: str) -> float:
    """A cell's value, or NaN."""
    if not _SPELLINGS[point].fullmatch(cell):
        return math.nan
    group = "," if point == "." else "."
    return float(cell.translate(_SIGNS).replace(group, "").replace(point, "."))


def decimal_mark(cells: Iterable[str]) -> str:
    """The mark that the cells use, where 1,234 and 1.234 could each be read in two ways."""
    numbers = [cell for cell in cells if is_number(cell)]
    fits = {
        mark: sum(spelling.fullmatch(cell) is not None for cell in numbers)
        for mark, spelling in _SPELLINGS.items()
    }
    if fits["."] != fits[","]:
        return max(fits, key=fits.__getitem__)
    with_comma = next((cell for cell in numbers if "," in cell), None)
    if with_comma is None:
        return "."
    raise InputError(
        f"the comma in {with_comma} could mark decimals or thousands; "
        "save the file with one decimal mark and no thousands separator"
    )

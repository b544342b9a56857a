"""Numbers as tables spell them."""

import math
import re
from collections.abc import Iterable

from cablewatch.core.errors import InputError

_SIGNS = str.maketrans("−–", "--", "'’ \u00a0\u202f\u2009")
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．－＋", "0123456789.-+")
_LEDGER_MINUS = re.compile(r"\((\d[^()]*)\)|(\d[^-]*)-")
_USUAL = re.compile(r"-?[0-9]+\.[0-9]+")
_INFINITY = re.compile(r"([-+−]?)(?:inf|infinity|∞)", re.IGNORECASE)
_GROUP_SPACE = "['’ \u00a0\u202f\u2009]"


def _spelling(point: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:(?:{group}|{_GROUP_SPACE})\d{{3}})+)"
    digits = rf"(?:{whole}(?:{point}\d+)?|{point}\d+|\d+{point}(?<!,))"
    return re.compile(rf"[-+−–]?{digits}(?:[eE][-+−]?\d+)?", re.ASCII)


_SPELLINGS = {".": _spelling(r"\.", ","), ",": _spelling(",", r"\.")}
_EITHER = re.compile("|".join(spelling.pattern for spelling in _SPELLINGS.values()), re.ASCII)
_BLANK = re.compile(r"|[-–—?*]+|[-+−]?(?:nan|inf|infinity|∞)|#?n/?a|null|none|#\S+[!?]", re.I)


def _plain(cell: str) -> str:
    """With Latin digits, and a minus sign in front for the spreadsheets' (1.5) and 1.5-."""
    cell = cell if cell.isascii() else cell.translate(_FULL_WIDTH)
    negative = cell.endswith((")", "-")) and _LEDGER_MINUS.fullmatch(cell)
    return f"-{negative[1] or negative[2]}" if negative else cell


def is_number(cell: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    return _EITHER.fullmatch(_plain(cell)) is not None


def is_blank(cell: str) -> bool:
    """Whether a cell is empty, or one of the marks that programs write for no value."""
    return _BLANK.fullmatch(cell) is not None


def number(cell: str, point: str) -> float:
    """A cell's value, which may be infinite, or NaN."""
    if point == "." and _USUAL.fullmatch(cell):
        return float(cell)
    cell = _plain(cell)
    if not _SPELLINGS[point].fullmatch(cell):
        infinity = _INFINITY.fullmatch(cell)
        return float(f"{infinity[1].translate(_SIGNS)}inf") if infinity else math.nan
    group = "," if point == "." else "."
    return float(cell.translate(_SIGNS).replace(group, "").replace(point, "."))


def decimal_mark(cells: Iterable[str]) -> str:
    """The mark that the cells use, where 1,234 and 1.234 could each be read in two ways."""
    numbers = [_plain(cell) for cell in cells if is_number(cell)]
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

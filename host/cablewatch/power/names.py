"""What a channel's name, unit and declared phase suggest that it measures.

One name can mean several things: "VT Ub" holds phases T and B, and B is the second phase of A, B, C
but the third of R, Y, B. So each channel gets a list of readings, and its neighbours choose.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from itertools import permutations

from cablewatch.core.signals import Channel, Quantity
from cablewatch.power.units import parse_unit


class Clue(IntEnum):
    """Where a phase was found, from the most to the least telling."""

    DECLARED = 0
    SYMBOL = 1  # Ia, UL2, V_RS
    WORD = 2  # Current A, Phase 2 volts, A相电流
    NUMBER = 3  # I1, I2, I3, which might be three feeders
    GLUED = 4  # VGERA, IAW
    DOUBTFUL = 5  # Channel A, Io_a


@dataclass(frozen=True, slots=True)
class Reading:
    clue: Clue
    alphabet: str
    """The three phase marks that this one belongs to, such as "rst"."""
    quantity: Quantity
    phase: int
    """0, 1 or 2 for A, B or C; between lines, for AB, BC or CA."""
    circuit: str
    """What is left of the name."""
    between_lines: bool = False
    sign: int = 1
    """-1 for BA, CB and AC."""


@dataclass(frozen=True, slots=True)
class Label:
    """All that one channel says about itself."""

    name: str
    quantity: Quantity | None
    circuit: str
    declared_bay: str
    readings: tuple[Reading, ...] = ()
    residual: bool = False


ALPHABETS = ("abc", "rst", "ryb", "rwb", "uvw", "123", "abv")  # in Brazil, V is for red
_LONGEST_NAME = 256  # twice what COMTRADE allows
_COLOURS = {"red": "r", "yellow": "y", "white": "w", "blue": "b"}
_LOOKALIKES = str.maketrans("АВСавсОо", "ABCabcOo")  # Cyrillic, as typed in "Iв" and "3Iо"

# Chinese characters, digits and a step from lower to upper case all end a word; "kV" is one word.
_LETTER = "[A-Za-zÀ-ɏЀ-ӿ]"
_START = rf"(?:(?<!{_LETTER})|(?-i:(?<=[a-jl-z])(?=[A-Z])))"
_END = rf"(?:(?!{_LETTER})|(?-i:(?<=[a-z])(?=[A-Z])))"
_MARK = r"(?:red|yellow|white|blue|l?[abc]|[rstyuvw]|l?[123](?!\d{2}))"
_PHASE_WORD = r"(?:phase|phs|ph|fase|faza|фаза|фазы|ф|φ|ø)[ _.-]*"
_PHASES = (
    rf"(?P<word>{_PHASE_WORD})?(?P<first>{_MARK})"
    rf"(?:(?:(?<!\d)|(?=-?l?\d))-?(?P<second>{_MARK})|(?:[-_](?!.\d))?(?:n|g|e|pe))?"
    rf"(?:(?<!\d)|(?!\d))(?P<after>相|[ _-]?(?:phase|ph|to[ _-](?:neutral|earth|ground)){_END})?"
    rf"(?:{_END}|(?<=l\d)(?=[abc]{_END}))"  # ABB's second set of inputs is IL1B, IL2B, IL3B.
)


def _pattern(text: str) -> re.Pattern[str]:
    """In any letter case, and with Latin letters allowed for the Cyrillic ones that they mimic."""
    either = re.sub("[авсо]", lambda m: f"[{m[0]}{m[0].translate(_LOOKALIKES)}]", text)
    return re.compile(either, re.IGNORECASE)


def words(latin: str, anywhere: str) -> re.Pattern[str]:
    """A pattern for whole words, and for stems in scripts that inflect or do not space words."""
    return _pattern(rf"{_START}(?:{latin}){_END}|{anywhere}")


# Each is a lookahead, so that matches may overlap.
_SYMBOL = _pattern(rf"{_START}(?=(?P<all>(?P<symbol>[iuv])[ _.(-]?{_PHASES}))")
_LONE_PHASE = _pattern(rf"{_START}(?:(?<!\d)|(?!\d))(?=(?P<all>{_PHASES}))")
_DECLARED_PHASE = _pattern(rf"(?:[iuv](?=.))??(?P<all>{_PHASES})")
_DECLARED_RESIDUAL = _pattern(r"3?[iuvz]?[0onge]|ne|ng|res|н")
_RESIDUAL_SYMBOL = _pattern(
    rf"(?:3\*?|{_START})(?P<symbol>[iuv])[_ ]?"
    rf"(?:0|(?:o|n[esg]?|e[enf]?|g[wxyz]?|sef|res|rsd){_END})"
)
_RESIDUAL_WORD = words(
    r"residual|zero[ _-]?seq(?:uence)?|open[ _-]?delta|cbct|homopolaire",
    r"零序|开口三角|нулев\w*|ттнп",
)
_EARTH_WORD = words(r"neut(?:ral|ro|re)?|earth|ground|(?<![-/])n", r"нейтрал\w*")
_SYNC_VOLTAGE = words(r"[uv]x|[uv]?sync?", r"抽取|同期")
_QUANTITY_WORDS: dict[Quantity, re.Pattern[str]] = {
    "current": words(
        r"currents?|curr?|amps?|strom|courant|corriente|corrente|intensidad|stroom|prąd|ток",
        "电流|電流",
    ),
    "voltage": words(
        r"voltages?|vol(?:ts?)?|phv|spannung|tensi[oó]ne?|tens[aã]o|spanning|napięcie",
        "电压|電壓|電圧|напряжение",
    ),
}
_LONE_SYMBOL = _pattern(rf"{_START}(?:[iu]|(?<!\d )(?<!\d)v)(?:abc)?{_END}")
_THREE_PHASE = re.compile(r"(?<=[IV]-)3ph")  # SIPROTEC 5's "I-3ph" is not phase 3
_FIRST_LETTER = _pattern(r"[\W\d_]*([iuv])")
# Values that a relay works out, or receives from the far end of its line.
_NOT_AN_INPUT = words(
    r"i?diff?(?:erential)?|i?bias|i?restr(?:aint?)?|(?:[iuv][abcn])?(?:rms|mag)|magnitude|angle|ang"
    r"|phasor|thd|harm(?:onic)?|freq(?:uency)?|avg|rem|remote",
    r"差动|差流|制动|直流|高频|对侧|同步|有效值|幅值|相角|谐波|диф|торм|угол",
)


def label_channels(channels: tuple[Channel, ...], trust_units: bool = False) -> list[Label]:
    """Where a name and its unit disagree, the name decides, unless `trust_units`."""
    names = {channel.name for channel in channels}
    # A channel with an angle beside it holds a magnitude; GE relays give all such the phase "_".
    angles = {name[:-5].strip(" _") for name in names if name.lower().endswith("angle")}
    labels = []
    for channel in channels:
        worked_out = angles and (channel.name in angles or channel.phase == "_")
        quantity = "other" if worked_out else channel.quantity
        unscaled = Channel(channel.name, channel.unit, quantity, channel.phase, channel.bay)
        label = _label(unscaled, trust_units)
        # After Id, Ie is the fifth input and not the earth current.
        fifth = label.residual and channel.name[-1:] in "eE" and f"{channel.name[:-1]}d" in names
        labels.append(replace(label, residual=False) if fifth else label)
    return labels


@lru_cache(maxsize=1024)  # all of a recorder's files have the same channels, but for scale
def _label(channel: Channel, trust_units: bool) -> Label:
    name = unicodedata.normalize("NFKC", channel.name).strip()[:_LONGEST_NAME]
    folded = _THREE_PHASE.sub("___", name.translate(_LOOKALIKES))
    by_name, by_unit = _named_quantity(folded), parse_unit(channel.unit)[0]
    bay = (channel.bay or "").strip()
    if bay.isdecimal() or parse_unit(bay)[0]:  # some recorders keep other things in this field
        bay = ""
    if "other" in (channel.quantity, by_unit) or _NOT_AN_INPUT.search(folded):
        return Label(channel.name, "other", name, bay)
    first_letter = _FIRST_LETTER.match(folded)
    clues = [by_unit, by_name] if trust_units else [by_name, by_unit]
    hint = _quantity(first_letter[1]) if first_letter else None
    quantity = next(filter(None, [channel.quantity, *clues, hint]), None)
    if not quantity:
        return Label(channel.name, None, name, bay)

    symbols = [
        reading
        for match in _SYMBOL.finditer(folded)
        if _quantity(match["symbol"]) == by_name
        for reading in _readings(match, Clue.SYMBOL, quantity, _rest(name, match.span("all")))
    ]
    symbols.sort(key=lambda reading: (reading.clue, ALPHABETS.index(reading.alphabet)))
    mark = _residual_mark(folded, quantity, symbols)
    loose = list(_loose_readings(name, folded, quantity, bool(by_name), bool(mark)))
    phased = symbols or [reading for reading in loose if reading.clue == Clue.WORD]
    declared = (channel.phase or "").strip().translate(_LOOKALIKES)
    hinted = _EARTH_WORD.search(folded) and not phased
    declared_residual = _DECLARED_RESIDUAL.fullmatch(declared) and not _SYNC_VOLTAGE.search(folded)
    residual = bool(mark or hinted or (declared_residual and not symbols))
    if phased and not residual:
        circuit = phased[0].circuit
    else:
        circuit = _rest(name, mark.span() if mark else (0, 0), lone=not mark)

    # Recorders mark their inputs A, B, C whatever is wired to them: Uab and 3I0 know better.
    match = _DECLARED_PHASE.fullmatch(declared)
    if match and not mark and not any(reading.between_lines for reading in phased):
        symbols += _readings(match, Clue.DECLARED, quantity, circuit)
    return Label(channel.name, quantity, circuit, bay, (*symbols, *loose), residual)


def _residual_mark(folded: str, quantity: Quantity, symbols: list[Reading]) -> re.Match[str] | None:
    """What plainly makes a name a residual's. A phase voltage, too, may be "to earth"."""
    if any(s.clue == Clue.SYMBOL and s.alphabet in ("abc", "123") for s in symbols):
        return None
    mark = _RESIDUAL_SYMBOL.search(folded) or _RESIDUAL_WORD.search(folded)
    return mark or (_EARTH_WORD.search(folded) if quantity == "current" and not symbols else None)


def _quantity(symbol: str) -> Quantity:
    return "current" if symbol[0] in "Ii" else "voltage"


def _named_quantity(folded: str) -> Quantity | None:
    """By a tight symbol such as "Ub", else a word, else a looser symbol, which may be a numeral."""
    symbols = list(_SYMBOL.finditer(folded))
    for match in symbols:
        if re.fullmatch(r"[iuv](l?[abc]{1,2}[nge]?|l[123].*)", match["all"], re.IGNORECASE):
            return _quantity(match["symbol"])
    for quantity, pattern in _QUANTITY_WORDS.items():
        if pattern.search(folded):
            return quantity
    if residual_symbol := _RESIDUAL_SYMBOL.search(folded):
        return _quantity(residual_symbol["symbol"])
    if symbols:
        return _quantity(min(symbols, key=lambda match: not match["all"].isalnum())["symbol"])
    lone = _LONE_SYMBOL.search(folded)
    return _quantity(lone[0]) if lone else None


def _readings(match: re.Match[str], clue: Clue, quantity: Quantity, rest: str) -> Iterator[Reading]:
    marks = [mark.lower() for mark in (match["first"], match["second"]) if mark]
    if marks[0].isdecimal() and not (match["word"] or match["after"]):
        # "Current 1" may be a phase, but "Feeder 1 current" hardly.
        plain = clue <= Clue.SYMBOL or (clue == Clue.WORD and not rest)
        clue = Clue.NUMBER if plain else Clue.DOUBTFUL
    letters = tuple(_COLOURS.get(mark, mark[-1]) for mark in marks)
    for alphabet in ALPHABETS:
        if letters not in permutations(alphabet, len(letters)):
            continue
        first, last = alphabet.index(letters[0]), alphabet.index(letters[-1])
        if first == last:
            yield Reading(clue, alphabet, quantity, first, rest)
        elif quantity == "voltage":
            phase, sign = (first, 1) if (last - first) % 3 == 1 else (last, -1)
            yield Reading(clue, alphabet, quantity, phase, rest, between_lines=True, sign=sign)


def _loose_readings(
    name: str, folded: str, quantity: Quantity, quantity_named: bool, residual: bool
) -> Iterator[Reading]:
    """Phases that stand apart from the symbol, or inside a longer word."""
    for match in _LONE_PHASE.finditer(folded):
        marked = match["word"] or match["after"] or match["first"][0] in "Ll"
        clue = Clue.WORD if (quantity_named or marked) and not residual else Clue.DOUBTFUL
        yield from _readings(match, clue, quantity, _rest(name, match.span("all"), lone=True))
    if not residual and (quantity_named or _FIRST_LETTER.match(folded)):
        for match in re.finditer("[abc]", folded, re.IGNORECASE):
            rest = name[: match.start()] + name[match.end() :]
            rest = re.sub(r"^([\W\d_]*)[IUViuv]", r"\1", rest)
            yield Reading(Clue.GLUED, "abc", quantity, "abc".index(match[0].lower()), tidy(rest))


def _rest(name: str, span: tuple[int, int], lone: bool = False) -> str:
    """The name without `span` and without the words that only say what is measured."""
    rest = f"{name[: span[0]]} {name[span[1] :]}"
    for pattern in (
        *_QUANTITY_WORDS.values(),
        _RESIDUAL_WORD,
        _EARTH_WORD,
        *([_LONE_SYMBOL] if lone else []),
    ):
        for match in reversed(list(pattern.finditer(rest.translate(_LOOKALIKES)))):
            rest = f"{rest[: match.start()]} {rest[match.end() :]}"
    return tidy(rest)


def tidy(text: str) -> str:
    return re.sub(r"[\s_]*\s[\s_]*", " ", text).strip(" _-.,:;/()[]")

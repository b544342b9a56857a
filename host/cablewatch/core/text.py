"""Other people's text, made safe for where it is going."""

FORMULA_MARKS = "=+-@"


def harmless(text: str) -> str:
    """The text on one line, with anything that a terminal would act on spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def inert(cell: str) -> str:
    """A cell that a spreadsheet will not run as a formula, whichever separator it expects."""
    cell = " ".join(cell.replace(";", ",").split())
    return "'" + cell if cell.startswith(tuple(FORMULA_MARKS)) else cell

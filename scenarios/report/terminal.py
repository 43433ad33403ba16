"""A result as text for the terminal."""

from collections.abc import Iterable, Sequence

Rows = Sequence[Sequence[str]]


def text(parts: Iterable[str | Rows]) -> str:
    """Join the parts into text. A string is one line, and a list of rows is an aligned table."""
    lines = []
    for part in parts:
        if isinstance(part, str):
            lines.append(_printable(part))
        else:
            lines += _aligned([list(map(_printable, row)) for row in part])
    return "\n".join(lines)


def _printable(line: str) -> str:
    """The line without control codes, which a user's names could otherwise send to the terminal."""
    return "".join(c if c.isprintable() else " " for c in line).replace("±", "+/-")


def _aligned(rows: Rows) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows]

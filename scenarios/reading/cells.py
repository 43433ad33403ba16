"""Converts text cells to numbers, with a decimal point or comma, or to a factor's levels."""

import numpy as np
import pandas as pd

from scenarios.command import UsageError
from scenarios.reading import Doubt
from scenarios.reading.names import key
from scenarios.report.spreadsheet import from_text

NO_VALUE = r"(?i)na|n/a|<na>|nan|null|none|missing|-+|–|—|\.|\*|•|\?|#n/a|#div/0!|#num!|#value!"
_SPACES = " '’\u00a0\u202f\u2009"
_THOUSANDS = {".": "," + _SPACES, ",": "." + _SPACES}
# A number may follow an apostrophe, which spreadsheets use to mark text. MLflow puts one before
# "-".
_NUMBER = {
    mark: rf"(?i)'?[-+−]?((([0-9]+|[1-9][0-9]{{0,2}}([{groups}][0-9]{{3}})+)([{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+)(e[-+]?[0-9]+)?|inf|infinity) ?%?"
    for mark, groups in _THOUSANDS.items()
}


def where(column: pd.Series, text: str) -> str:
    return f"column {column.name!r}, row {(column == text).idxmax()}"


def is_number(texts: pd.Series) -> pd.Series:
    return texts.str.fullmatch(_NUMBER["."]) | texts.str.fullmatch(_NUMBER[","])


def is_word(texts: pd.Series) -> pd.Series:
    """Whether each cell holds text that is neither a number nor a sign for no value."""
    return texts.notna() & ~is_number(texts) & ~texts.str.fullmatch(NO_VALUE)


def has_numbers(column: pd.Series) -> bool:
    """Whether there is a number among the first thousand cells that hold anything."""
    texts = column.dropna().head(1_000)
    return texts.empty or bool(is_number(texts).any())


def decimal_mark(table: pd.DataFrame, delimiter: str) -> str:
    """Whether these columns use a decimal point or comma. A number such as 1,234 may be either."""
    has_commas = any(cells.str.contains(",", regex=False).any() for _, cells in table.items())
    if delimiter in ("", ",") and not has_commas:
        return "."
    shown: dict[str, str] = {}
    doubt = ""
    for _, cells in table.items():
        point, comma = (cells.str.fullmatch(_NUMBER[mark]) for mark in ".,")
        for mark, only in ((".", cells[point & ~comma]), (",", cells[comma & ~point])):
            if len(only) and mark not in shown:
                shown[mark] = f"{only.iloc[0]!r} in {where(cells, only.iloc[0])}"
        either = cells[point & comma & cells.str.contains("[.,]")]
        # Files with semicolons come from countries where 1.250 usually means 1250.
        is_foreign = has_commas or delimiter == ";"
        if len(either) and not doubt and (is_foreign or _closer_as_thousands(cells[point & comma])):
            doubt = f"{either.iloc[0]!r} in {where(cells, either.iloc[0])}"
    if len(shown) == 2:
        raise UsageError(f"the decimal marks differ: {shown['.']}, but {shown[',']}")
    if doubt and not shown:
        likely = "comma" if delimiter == ";" else "point"
        raise Doubt(
            f"{doubt} can be read two ways, with --decimal point or --decimal comma",
            f"If the decimal mark is a {likely}",
            ("--decimal", likely),
        )
    return next(iter(shown), ".")


def _closer_as_thousands(texts: pd.Series) -> bool:
    """Whether the numbers are closer in size if their points are read as thousands separators.

    This is true of 900 and 1.250, but not of 1 and 1.414, nor of 1.250 and 2.375.
    """
    texts = texts.str.replace("[^0-9.]", "", regex=True)
    texts = texts[texts.str.contains("[1-9]")]
    as_decimals, as_thousands = (
        np.ptp(np.log10(_floats(reading))) for reading in (texts, texts.str.replace(".", ""))
    )
    return not texts.str.contains(".", regex=False).all() and as_thousands < as_decimals


def numbers(column: pd.Series, mark: str, is_factor: bool = False) -> pd.Series:
    """The column as floats, with every digit kept. Empty cells and NA are NaN, and true is 1."""
    is_plain = column.str.fullmatch(_NUMBER[mark])
    words = column[~is_plain].dropna()
    truths = words.str.lower().map({"true": 1.0, "false": 0.0})
    if len(bad := words[truths.isna() & ~words.str.fullmatch(NO_VALUE)]):
        advice = "; if the column holds names, give it to --categorical" * is_factor
        word = bad.iloc[0]
        raise UsageError(f"{where(column, word)}: {word[:40]!r} is not a number{advice}")
    texts = column.where(is_plain).str.replace(f"[{_THOUSANDS[mark]}%]", "", regex=True)
    values = _floats(texts.str.replace("−", "-").str.replace(",", "."))
    return (values / np.where(column.str.endswith("%"), 100, 1)).fillna(truths)


def _floats(texts: pd.Series) -> pd.Series:
    return texts.astype("float64[pyarrow]").astype(float)


def whole_numbers(column: pd.Series) -> np.ndarray | None:
    """Exact integers, such as ids, if every cell is one."""
    is_whole = column.str.fullmatch("-?[0-9]{1,18}").all()
    return column.astype("int64[pyarrow]").to_numpy(np.int64) if is_whole else None


def levels(column: pd.Series, exact: bool = False) -> pd.Series:
    """The column as a categorical, with sorted levels so that the rows' order does not matter.

    Unless `exact`, spellings that differ only in case or spacing become the most common of them.
    """
    counts = column.value_counts()
    names = {text: from_text(text) for text in counts.index}
    if not exact:
        rarest_first = sorted(zip(counts, names.values(), strict=True))
        usual = {key(name): name for _, name in rarest_first}
        names = {text: usual[key(name)] for text, name in names.items()}
    return column.map(names).astype("category")

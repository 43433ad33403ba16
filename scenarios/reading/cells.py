"""Cells as numbers, whichever way the decimals are marked, or as the levels of a factor."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from scenarios.command import UsageError
from scenarios.reading.sheets import LONG, Sheet, key
from scenarios.report.spreadsheet import from_text

NO_VALUE = r"(?i)na|n/a|nan|null|missing|-+|–|—|\.|\?|#n/a|#div/0!|#num!|#value!"
_SPACES = " '’\u00a0\u202f\u2009"
_THOUSANDS = {".": "," + _SPACES, ",": "." + _SPACES}
_NUMBER = {
    mark: rf"(?i)[-+−]?((([0-9]+|[1-9][0-9]{{0,2}}([{groups}][0-9]{{3}})+)([{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+)(e[-+]?[0-9]+)?|inf|infinity) ?%?"
    for mark, groups in _THOUSANDS.items()
}


def texts_of(column: pd.Series) -> pd.Series:
    """The texts that a column holds: none, if the file stored it as numbers."""
    if column.dtype == "category":
        return pd.Series(column.cat.categories, dtype="string[pyarrow]")
    return pd.Series([], dtype="string[pyarrow]") if column.dtype == float else column


def _examples(column: pd.Series) -> pd.Series:
    """Enough of a column's texts to show how it writes numbers. Reading them checks the rest."""
    texts = texts_of(column)
    first = texts.iloc[:LONG].dropna()
    if len(texts) > LONG and not first.str.contains("[.,]").any():
        return pd.concat([first, texts[texts.str.contains("[.,]", na=False)].iloc[:LONG]])
    return first


def where(column: pd.Series, text: str) -> str:
    return f"column {column.name!r}, row {(column == text).fillna(False).idxmax()}"


def has_numbers(column: pd.Series) -> bool:
    texts = _examples(column)
    return texts.empty or any(texts.str.fullmatch(pattern).any() for pattern in _NUMBER.values())


def decimal_mark(sheet: Sheet, names: Sequence[str]) -> str:
    """The mark that these columns show. A number such as 1,234 shows neither."""
    texts = {name: _examples(sheet.cells[name]) for name in names}
    has_commas = any(cells.str.contains(",").any() for cells in texts.values())
    if sheet.delimiter in ("", ",") and not has_commas:
        return "."
    shown: dict[str, str] = {}
    doubt = ""
    for name, cells in texts.items():
        point, comma = (cells.str.fullmatch(_NUMBER[mark]) for mark in ".,")
        for mark, only in ((".", cells[point & ~comma]), (",", cells[comma & ~point])):
            if len(only) and mark not in shown:
                shown[mark] = f"{only.iloc[0]!r} in {where(sheet.cells[name], only.iloc[0])}"
        either = cells[point & comma & cells.str.contains("[.,]")]
        # Semicolons delimit where commas are decimal, and so where points separate thousands.
        is_foreign = has_commas or sheet.delimiter == ";"
        if len(either) and not doubt and (is_foreign or _closer_as_thousands(cells[point & comma])):
            doubt = f"{either.iloc[0]!r} in {where(sheet.cells[name], either.iloc[0])}"
    if len(shown) == 2:
        raise UsageError(f"the decimal marks differ: {shown['.']}, but {shown[',']}")
    if doubt and not shown:
        raise UsageError(f"{doubt} can be read two ways; give --decimal point or --decimal comma")
    return next(iter(shown), ".")


def _closer_as_thousands(texts: pd.Series) -> bool:
    """True of 900 and 1.250, but not of 1 and 1.414, nor of 1.250 and 2.375."""
    texts = texts.str.replace("[^0-9.]", "", regex=True)
    texts = texts[texts.str.contains("[1-9]")]
    as_decimals, as_thousands = (
        np.ptp(np.log10(_floats(reading))) for reading in (texts, texts.str.replace(".", ""))
    )
    return not texts.str.contains(".", regex=False).all() and as_thousands < as_decimals


def numbers(column: pd.Series, mark: str, is_factor: bool = False) -> pd.Series:
    """Floats, to the last digit written. An empty cell, or one such as NA, is NaN; true is 1."""
    if column.dtype == float:
        return column
    texts = texts_of(column)
    values = _bare(texts, mark)
    if values is None:
        values = _floats(_plain(column, mark, is_factor))
        values = values / np.where(texts.str.endswith("%", na=False), 100, 1)
    if column.dtype == "category":
        values = np.append(values, np.nan)[column.cat.codes]
    return pd.Series(values, column.index, copy=False)


def _bare(texts: pd.Series, mark: str) -> np.ndarray | None:
    """The values, if every text is a number with no separators or signs to take out."""
    if mark == ",":
        if texts.str.contains(".", regex=False).any():
            return None
        texts = texts.str.replace(",", ".", regex=False)
    try:
        return _floats(texts)
    except pa.ArrowInvalid:
        return None


def _plain(column: pd.Series, mark: str, is_factor: bool) -> pd.Series:
    texts = texts_of(column)
    is_word = ~texts.str.fullmatch(_NUMBER[mark], na=True)
    words = texts[is_word].str.lower().replace({"true": "1", "false": "0"})
    absent = words.str.fullmatch(NO_VALUE + "|none" * (not is_factor))  # None can be a setting
    if (bad := ~absent & ~words.isin(["0", "1"])).any():
        word = texts[bad.idxmax()]
        advice = "; if the column holds names, give it to --categorical" * is_factor
        raise UsageError(f"{where(column, word)}: {word[:40]!r} is not a number{advice}")
    texts = texts.copy()
    texts[is_word] = words.mask(absent, "nan")
    if texts.str.contains(f"[{_THOUSANDS[mark]}%−]").any():
        texts = texts.str.replace(f"[{_THOUSANDS[mark]}%]", "", regex=True).str.replace("−", "-")
    return texts.str.replace(",", ".") if mark == "," else texts


def _floats(texts: pd.Series) -> np.ndarray:
    return np.asarray(pa.array(texts).cast(pa.float64()))


def whole_numbers(column: pd.Series) -> np.ndarray | None:
    """Exact integers, such as ids, if every cell is one."""
    try:
        return None if column.hasnans else np.asarray(pa.array(column).cast(pa.int64()))
    except pa.ArrowInvalid:
        return None


def levels(column: pd.Series, exact: bool = False) -> pd.Series:
    """Categorical text in sorted order, so that the order of the rows does not matter.

    Unless `exact`, spellings that differ only in case or spacing give way to the commonest.
    """
    column = column.astype("category").cat.remove_unused_categories()
    names = [
        from_text(level) if isinstance(level, str) else repr(level).removesuffix(".0")
        for level in column.cat.categories
    ]
    if not exact:
        rarest_first = sorted(zip(column.value_counts(sort=False), names, strict=True))
        usual = {key(name): name for _, name in rarest_first}
        names = [usual[key(name)] for name in names]
    codes, distinct = pd.factorize(pd.Index(names), sort=True)
    codes = np.append(codes, -1)[column.cat.codes]
    return pd.Series(pd.Categorical.from_codes(codes, distinct), column.index)

"""The columns of a file of choices: which is which, what they hold, and which trials are missed."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scenarios.command import UsageError
from scenarios.reading import Doubt
from scenarios.reading.cells import NO_VALUE, decimal_mark, is_number, is_word, levels, numbers
from scenarios.reading.formats import read_sheet
from scenarios.reading.names import key
from scenarios.reading.sheets import Sheet, without_summary, without_units

FIELDS = ("state", "action", "reward", "next_state", "episode", "terminated", "truncated", "trial")
"""A column with one of these names needs no flag."""
NO_CHOICE = re.compile(
    r"miss(ed|ing)?|time[d _-]*out|too[ _-]?(slow|late)|no[ _-]?(resp|choice).*|\[\]"
)
NO_REWARD = "no-reward"
"""Among the codes for missed trials, this word stands for any choice whose reward is empty."""
RARE = 1 / 3
"""A choice is rare if it has under this much of an even share."""


@dataclass(frozen=True)
class ChoiceTable:
    """A user's table, indexed by row number. `names` gives each field's column, if it has one."""

    sheet: Sheet
    names: Mapping[str, str]
    mark: str

    def numbers(self, name: str) -> pd.Series:
        column = self.sheet.cells[name]
        if pd.api.types.is_numeric_dtype(column):
            return column.astype(float)
        return numbers(column, self.mark)

    def values(self, name: str) -> pd.Series:
        """Numbers if the column has only those, and otherwise text in its commonest spelling."""
        column = self.sheet.cells[name]
        if pd.api.types.is_numeric_dtype(column):
            return self.numbers(name)
        spellings = pd.Series(column.dropna().unique(), dtype=str)
        if not (is_word(spellings) & ~spellings.str.lower().isin(["true", "false"])).any():
            return self.numbers(name)
        return _labels(column)

    def further(self, name: str) -> pd.Series:
        """The `values` of a column that may never be used, and so is not refused."""
        try:
            texts = self.sheet.cells[[name]].select_dtypes(str)
            return replace(self, mark=decimal_mark(texts, self.sheet.delimiter)).values(name)
        except UsageError:
            return _labels(self.sheet.cells[name])

    def identities(self, name: str) -> pd.Series:
        """A column of subjects or blocks. It may give each only in the first of its rows."""
        column = self.sheet.cells[name]
        if column.isna().any():
            if pd.isna(column.iloc[0]) or (column == column.shift()).any():
                raise UsageError(f"column {name!r}, row {column.isna().idxmax()} is empty")
            column = column.ffill()
        if pd.api.types.is_numeric_dtype(column):
            return column.astype(int) if (column % 1 == 0).all() else column
        spellings = pd.Series(column.unique(), dtype=str)
        if spellings.str.fullmatch(r"(0|[1-9][0-9]{0,14})([.,]0)?").all():
            return column.str.replace("[.,]0$", "", regex=True).astype(int)
        if len(alike := spellings[spellings.map(key).duplicated(keep=False)]):
            first, second = alike[alike.map(key) == key(alike.iloc[0])][:2]
            raise UsageError(
                f"column {name!r} has both {first!r} and {second!r}. Spell them alike if they are "
                "the same, and rename one if they are not."
            )
        return levels(column, exact=True).astype(str)


def _labels(column: pd.Series) -> pd.Series:
    return levels(column.mask(column.str.fullmatch(NO_VALUE))).astype(str)


def read_choices(
    source: Any,
    groups: Sequence[str],
    columns: Mapping[str, str],
    sheet_name: str | None = None,
    decimal: str | None = None,
) -> ChoiceTable:
    """Reads a file or a DataFrame. `groups` are its columns of subjects and blocks."""
    if isinstance(source, str | Path):
        whole = read_sheet(Path(source), [*groups, *columns.values(), *FIELDS], sheet_name)
        cells = without_summary(without_units(whole.cells))
        repeats_header = (cells == cells.columns).all(axis=1)  # where files were joined end to end
        sheet = Sheet(cells[~repeats_header], whole.delimiter)
    else:
        sheet = Sheet(_as_cells(pd.DataFrame(source)))
    names = {field: sheet.find(field, name) for field, name in columns.items()}
    spelled = {re.sub("[ .-]", "_", key(name)): name for name in sheet.cells}
    for field in FIELDS:
        if field not in names and field in spelled and spelled[field] not in names.values():
            names[field] = sheet.find(field, spelled[field])
    if "action" not in names:
        raise UsageError(
            "no column is called action. Name the column of choices with --column action=NAME. "
            f"The columns are {', '.join(filter(None, sheet.cells))}."
        )
    measured = sheet.cells[[names[field] for field in names.keys() & {"reward"}]]
    mark = {"point": ".", "comma": ","}.get(decimal or "")
    mark = mark or decimal_mark(measured.select_dtypes(str), sheet.delimiter)
    return ChoiceTable(sheet, names, mark)


def _as_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """Columns of numbers stay as they are, and the others become text, as in a file."""
    if frame.empty:
        raise UsageError("the table has no rows")
    cells = frame.reset_index(drop=True).rename(columns=str)
    for name in cells.select_dtypes(exclude=["number", "bool"]):
        cells[name] = cells[name].astype(str).str.strip().replace("", None)
    return cells


def actions_made(table: ChoiceTable, missed: Iterable[Any] | None, is_labelled: bool) -> pd.Series:
    """The column of actions, with NaN for each missed trial.

    `missed` lists codes for those. The usual ones are recognised too, unless it includes "none".
    """
    name, codes = table.names["action"], list(missed or ())
    column, words = table.sheet.cells[name], {key(str(each)) for each in codes}
    is_open = "none" not in words
    if NO_REWARD in words and "reward" in table.names:
        column = column.mask(table.numbers(table.names["reward"]).isna())
    if not pd.api.types.is_numeric_dtype(column):
        spellings = pd.Series(column.dropna().unique(), dtype=str)
        is_missed = spellings.map(key).isin(words)
        if is_open:
            is_missed |= spellings.map(key).str.fullmatch(NO_CHOICE.pattern)
        column = column.mask(column.isin(spellings[is_missed]))
    actions = ChoiceTable(Sheet(column.to_frame()), {}, table.mark).values(name)
    is_numeric = pd.api.types.is_numeric_dtype(actions)
    if is_numeric:
        actions = actions.mask(actions.isin(pd.to_numeric(pd.Series(codes), errors="coerce")))
    if is_labelled or not is_open:
        return actions
    if is_numeric:
        actions = actions.mask(actions.isin(_missed_codes(table, actions)))
    else:
        _require_no_strays(name, actions)
    _require_no_idle(table, actions)
    return actions


def _require_no_strays(name: str, actions: pd.Series) -> None:
    """A word among numbers, a number among words or a very rare word may well be no choice."""
    counts = actions.value_counts()
    is_numeral = is_number(counts.index.to_series()).to_numpy()
    for strays in counts[is_numeral], counts[~is_numeral], counts[counts < counts.mean() / 100]:
        if 0 < strays.sum() < counts.sum() / 2:
            raise _doubt(name, strays.index[0], "is unlike the other choices")


def _require_no_idle(table: ChoiceTable, actions: pd.Series) -> None:
    """In a bandit, a rare choice that never pays may well be a lab's own code for no answer."""
    counts = actions.value_counts()
    if len(counts) <= 2 or "reward" not in table.names or "state" in table.names:
        return
    after = table.numbers(table.names["reward"]).fillna(0).groupby(actions)
    pays = (after.max() > 0) | (after.nunique() > 1)
    for code in counts.index[counts < RARE * counts.mean()]:
        if pays.any() and not pays[code]:
            raise _doubt(table.names["action"], _spelled(code), "is rare, and never rewarded")


def _missed_codes(table: ChoiceTable, actions: pd.Series) -> list[float]:
    """Codes such as -1 and 99 beside 1 and 2, and any code after which no reward is recorded."""
    counts = actions.value_counts().sort_index()
    codes, name = counts.index.tolist(), table.names["action"]
    rewards = table.numbers(table.names["reward"]) if "reward" in table.names else actions * 0
    missed = [code for code, told in rewards.groupby(actions).count().items() if not told]
    if len(codes) <= 2:
        return missed
    after = rewards.fillna(0).groupby(actions)
    never_pays = (after.max() <= 0) & (after.nunique() == 1)
    is_rare = counts < RARE * counts.mean()
    is_empty = (never_pays & ("reward" in table.names)) | (after.min() == counts.index)
    odd = [codes[-1]] if codes[-1] in (9, 99, 999, 9999) and codes[-2] < codes[-1] - 1 else []
    if codes == [-1, 0, 1]:  # may be left, straight on and right
        if is_rare[-1] or (never_pays[-1] and counts[-1] < counts[0]):
            odd.append(-1)
    elif codes[0] < 0 <= codes[1]:
        odd.append(codes[0])
    for code in sorted({*odd} - {*missed}):
        if not (is_empty[code] or is_rare[code]):  # as with the keys 1 and 9
            raise _doubt(name, f"{code:g}", "is common, but looks like a code for no answer")
        missed.append(code)
    left = {*codes} - {*missed}
    is_suspect = len(left) > 2 and 0 in left and never_pays[0]
    if is_suspect and (is_rare[0] or _others_pay(table, actions)):
        raise _doubt(name, "0", "is never rewarded")
    return missed


def _others_pay(table: ChoiceTable, actions: pd.Series) -> bool:
    """Whether every choice but 0 is often rewarded, as in a bandit."""
    if "reward" not in table.names or "state" in table.names:
        return False
    pays = table.numbers(table.names["reward"]).ne(0).groupby(actions).mean()
    return bool((pays.drop(0) > 0.1).all())


def _doubt(name: str, code: str, why: str) -> Doubt:
    return Doubt(
        f"in column {name!r}, {code!r} {why}. If it is a choice like the others, add --missed none",
        "If it marks a missed trial",
        ("--missed", code),
    )


def coded(
    columns: Sequence[pd.Series], labels: Iterable[Any] | None, least: float = 0.5
) -> tuple[list[np.ndarray], list[Any]]:
    """The columns as codes from 0, with -1 for an empty cell, and the label of each code.

    Whole numbers count from 0 or from 1 if over the share `least` of that range occurs. One that
    never occurs then keeps its place. So 1, 2 and 4 are four codes, but 1 and 9 are two.
    """
    is_numeric = all(map(pd.api.types.is_numeric_dtype, columns))
    if not is_numeric:
        columns = [column.map(_spelled, na_action="ignore") for column in columns]
    if labels is not None:
        known = list(labels)
    else:
        known = sorted({each for column in columns for each in column.dropna().unique()})
        if is_numeric and known and all(each % 1 == 0 for each in known):
            known = [int(each) for each in known]
            first = min(known[0], 1)
            if first >= 0 and len(known) > least * (known[-1] + 1 - first):
                known = list(range(first, known[-1] + 1))
    index = pd.Index(known if is_numeric else [*map(_spelled, known)])
    codes = [index.get_indexer(column) for column in columns]
    for column, found in zip(columns, codes, strict=True):
        if len(strays := column[(found < 0) & column.notna()]):
            raise UsageError(
                f"column {column.name!r}, row {strays.index[0]}: {_spelled(strays.iloc[0])} is "
                "not one of its labels"
            )
    return codes, known


def _spelled(label: Any) -> str:
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)

"""Turns a column, as a user gives it, into the values of a field."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from streams.errors import GraphError, suggest
from streams.graph.feedback import ENDINGS

POSITIONS = {
    "state": "states",
    "next_state": "states",
    "action": "actions",
    "next_action": "actions",
}
"""The fields that index tables, and their dimensions. Where a source gives none, there is one."""
UNKNOWN = -1
"""What an integer field holds where its column has a gap. A float field holds NaN."""
NUMERIC = "biuf"

Labels = Mapping[str, np.ndarray]
"""For each labelled field, the labels in the order of their codes. `next_x` shares those of `x`."""


def field_values(
    field: str, name: str, column: Any, labels: Labels
) -> tuple[np.ndarray, np.ndarray | None]:
    """The column's numbers, with the rows on the first axis, and flags for any rows with gaps.

    States, actions and labelled fields become integers, and the endings become flags.
    """
    known = labels.get(field.removeprefix("next_"))
    if known is not None:
        values = codes(name, column, known)
        return values, values == UNKNOWN
    values, gaps = numbers(name, column), None
    is_single = field in POSITIONS or field in ENDINGS
    if is_single and values.ndim != 1:
        raise GraphError(f"Column {name!r} must have one number in each row, as it is the {field}.")
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        gaps = ~finite.reshape(len(values), -1).all(axis=1)
    if field in ENDINGS:
        require(name, values, gaps is None or ~gaps, "a number; fill or drop such rows")
        return values.astype(bool, copy=False), None
    if field in POSITIONS and values.dtype.kind == "f":
        values = values if gaps is None else np.where(gaps, UNKNOWN, values)
        require(name, values, values == np.floor(values), "a whole number from 0")
    return values.astype(int, copy=False) if field in POSITIONS else values, gaps


def require(name: str, values: np.ndarray, holds: Any, rule: str) -> None:
    """Refuses the column, and names the first row, unless the rule holds in every row."""
    if holds is not True and not holds.all():
        raise GraphError(broken_rule(name, values, int(np.argmin(holds)), rule))


def broken_rule(name: str, values: np.ndarray, row: int, rule: str) -> str:
    return f"Column {name!r} has {values[row] * 1.0} in row {row}, which is not {rule}."


def cells(column: Any) -> np.ndarray:
    """The column as an array. If its cells hold arrays, they make the further axes."""
    try:
        values = np.asarray(column)
    except ValueError:  # the cells differ in shape
        values = np.fromiter(column, object)
    if values.dtype != object or values.ndim != 1:
        return values
    first = next((cell for cell in values if not _is_gap(cell)), None)
    if not isinstance(first, np.ndarray | list | tuple):
        return values
    blank = np.full(np.shape(first), np.nan)
    try:
        return np.array([blank if _is_gap(cell) else cell for cell in values])
    except ValueError:
        return values


def numbers(name: str, column: Any) -> np.ndarray:
    """The column as an array of numbers, in which a gap is NaN."""
    values = cells(column)
    if values.dtype.kind in NUMERIC:
        return values
    if values.dtype.kind in "mMc":
        raise GraphError(f"Column {name!r} must be one column of numbers.")
    try:
        filled = [np.nan if _is_gap(cell) else cell for cell in values.ravel().tolist()]
        return np.array(filled, float).reshape(values.shape)
    except (TypeError, ValueError) as error:
        raise GraphError(
            f"Column {name!r} must hold numbers, or arrays of one shape: {error}. "
            "If it holds labels, list them in labels=."
        ) from None


def is_numeric(column: Any) -> bool:
    """Whether the column holds numbers or arrays of numbers, perhaps with gaps."""
    values = cells(column)
    if values.dtype != object:
        return values.dtype.kind in NUMERIC
    present = (cell for cell in values.flat if not _is_gap(cell))
    return all(isinstance(cell, int | float | np.number | np.bool_) for cell in present)


def holds_text(column: Any) -> bool:
    """Whether the column has cells that cannot be read as numbers."""
    try:
        numbers("", column)
    except GraphError:
        return True
    return False


def found_labels(columns: Sequence[Any]) -> np.ndarray:
    """The labels in these columns: a categorical column's own, and then the others, sorted."""
    categories = [getattr(getattr(each, "dtype", None), "categories", ()) for each in columns]
    listed = dict.fromkeys(_tidy(label) for each in categories for label in each)
    seen = {cell for column in columns for cell in set(np.asarray(column, object).tolist())}
    others = {_tidy(cell) for cell in seen if not _is_gap(cell)} - listed.keys()
    is_mixed = len({isinstance(label, str) for label in others}) > 1
    return listed_labels("", [*listed, *sorted(others, key=str if is_mixed else None)])


def listed_labels(field: str, labels: Iterable[Any]) -> np.ndarray:
    """The labels as a read-only array, in which text stays text and numbers stay numbers."""
    if isinstance(labels, str | set | Mapping) or not isinstance(labels, Iterable):
        raise GraphError(f"The labels of {field!r} must be a list, in the order of their codes.")
    tidy = [_tidy(label) for label in labels]
    if len(set(tidy)) != len(tidy):
        raise GraphError(f"The labels of {field!r} must differ from each other.")
    are_numbers = all(isinstance(label, int | float) for label in tidy)
    array = np.array(tidy) if are_numbers else np.fromiter(tidy, object)
    array.setflags(write=False)
    return array


def codes(name: str, column: Any, labels: np.ndarray) -> np.ndarray:
    """Each cell's position among the labels."""
    positions = {label: code for code, label in enumerate(labels.tolist())}
    entries = np.asarray(column, object).tolist()
    for cell in set(entries) - positions.keys():
        if not _is_gap(cell) and _tidy(cell) not in positions:
            raise GraphError(
                f"Column {name!r} has {cell!r} in row {entries.index(cell)}, which is not one of "
                f"its labels. {suggest(str(cell), map(str, labels))}"
            )
        positions[cell] = UNKNOWN if _is_gap(cell) else positions[_tidy(cell)]
    return np.fromiter(map(positions.__getitem__, entries), int, len(entries))


def _tidy(label: Any) -> Any:
    """Spaces around a label, as a spreadsheet may leave them, do not make another label."""
    label = label.item() if isinstance(label, np.number | np.bool_) else label
    return label.strip() if isinstance(label, str) else label


def _is_gap(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    if isinstance(cell, float | np.floating):
        return bool(np.isnan(cell))
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")  # those of pandas

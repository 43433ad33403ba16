"""A recorded table as a stream."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from streams.errors import GraphError, suggest
from streams.feedback import ENDINGS
from streams.fields import data, option, writes
from streams.loop import Loop, closed_loop
from streams.records import POSITIONS
from streams.stage import Stage


def _play(self: Any) -> None:
    self.value = self.column[self.t]


@cache
def _player(dtype: np.dtype) -> type[Stage]:
    kind = dtype.type
    body = {"rows": option(1), "column": data("rows"), "value": writes(), "step": _play}
    return type("Column", (Stage,), body | {"__annotations__": {"column": kind, "value": kind}})


def from_frame(
    frame: Any,
    *,
    runs: Any = None,
    seed: int = 0,
    sizes: Mapping[str, int] | None = None,
    debug: bool = False,
    **columns: str,
) -> Loop:
    """An Observable with a step for each row of a DataFrame, or of a dict of columns.

    Keywords map fields to columns, as in `reward="light"`; with none, every numeric column is the
    field of its name, as those named like a transition's fields always are.
    Without `state` or `action` there is one of each. Without `next_state` or
    `next_action`, each is the next row's. Every run sees the same rows.
    """
    if not hasattr(frame, "keys") or getattr(frame, "ndim", 2) != 2:
        raise GraphError('from_frame takes a DataFrame or a dict, such as {"reward": series}.')
    names = [str(name) for name in frame]
    table = dict(zip(names, (frame[name] for name in frame), strict=True))
    if "run" in table and len(np.unique(table["run"])) > 1:
        raise GraphError("The table holds several runs. Select one: frame[frame.run == 0].")
    if not columns:
        numeric = (name for name in names if np.asarray(table[name]).dtype.kind in "biuf")
        columns = {name: name for name in numeric if name not in ("t", "run") and "." not in name}
    unmapped = [name for name in names if name not in columns.values()]
    columns = {name: name for name in unmapped if name in (*POSITIONS, *ENDINGS)} | columns
    for column in set(columns.values()) - set(names):
        raise GraphError(f"The table has no column {column!r}. {suggest(str(column), names)}")
    fields = {field: _numbers(field, name, table[name]) for field, name in columns.items()}
    lengths = {len(values) for values in fields.values()}
    if len(lengths) != 1 or 0 in lengths:
        raise GraphError("The table needs numeric columns of one length, and at least one row.")
    (rows,) = lengths
    for now in ("state", "action"):
        present = fields.setdefault(now, np.zeros(rows, int))
        if f"next_{now}" not in fields:
            if present.any() and np.any(fields.get("truncated", False)):
                raise GraphError(
                    f"A truncated episode's next_{now} is not the next row's. Give it."
                )
            fields[f"next_{now}"] = np.append(present[1:], present[-1])
    seen = {
        size: 1 + max(int(fields[name].max()) for name in POSITIONS if POSITIONS[name] == size)
        for size in POSITIONS.values()
    }
    padded = max(4096, 1 << (rows - 1).bit_length())  # so that few lengths need compiling
    players = [
        _player(values.dtype)(rows=padded, column=np.resize(values, padded), value=field)
        for field, values in fields.items()
    ]
    sizes = seen | dict(sizes or {})
    return closed_loop(*players, steps=rows, runs=runs, seed=seed, sizes=sizes, debug=debug)


def _numbers(field: str, name: str, column: Any) -> np.ndarray:
    try:
        values = np.asarray(column, dtype=float)
    except (TypeError, ValueError) as error:
        raise GraphError(f"Column {name!r} must hold numbers: {error}") from None
    if values.ndim != 1 or np.asarray(column).dtype.kind in "mM":
        raise GraphError(f"Column {name!r} must be one column of numbers.")
    rules = {"a number; fill or drop such rows": np.isfinite(values)}
    if field in POSITIONS:
        rules["a whole number from 0"] = (values >= 0) & (values == np.floor(values))
    for rule, holds in rules.items():
        if not holds.all():
            row = int(np.argmin(holds))
            raise GraphError(
                f"Column {name!r} has {values[row]} in row {row}, which is not {rule}."
            )
    if field in ENDINGS:
        return values.astype(bool)
    return values.astype(int) if field in POSITIONS else np.asarray(column, _kind(column))


def _kind(column: Any) -> type:
    return {"b": bool, "i": int, "u": int}.get(np.asarray(column).dtype.kind, float)

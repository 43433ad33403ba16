"""A recorded table as a stream."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from streams.errors import GraphError, suggest
from streams.fields import data, option, whole_number, writes
from streams.graph.feedback import ENDINGS
from streams.loop import Loop, closed_loop
from streams.plain_values import POSITIONS
from streams.stage import Stage
from streams.step import Gap

UNKNOWN = -1


def _play(self: Any) -> None:
    self.value = self.column[self.t]


def _begin(self: Any) -> None:
    self.value = self.present[self.t]


@cache
def _player(dtype: np.dtype, is_next: bool) -> type[Stage]:
    """A stage that plays a column. As in a loop, `next_x` is an episode's first `x` at a reset."""
    kinds = dict.fromkeys(("column", "present", "value"), dtype.type)
    body = {"rows": option(1), "column": data("rows"), "value": writes(), "step": _play}
    body |= {"present": data("rows"), "reset": _begin} if is_next else {}
    return type("Column", (Stage,), body | {"__annotations__": kinds})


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
    Without `state` or `action` there is one of each. Every run sees the same rows.

    Without `next_state` or `next_action`, each is the next row's. A `terminated` row leads instead
    to a terminal state, which is numbered after all the others. No row follows the last, so there
    they are -1, and stages that read them end one row earlier.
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
    if "episode" in table:
        _mark_truncations(fields, np.asarray(table["episode"]), rows)
    for now in ("state", "action"):
        fields.setdefault(now, np.zeros(rows, int))
    counts = {
        size: 1
        + max(int(fields[n].max()) for n in POSITIONS.keys() & fields if POSITIONS[n] == size)
        for size in POSITIONS.values()
    } | {name: whole_number(name, size) for name, size in (sizes or {}).items()}
    gaps = _add_successors(fields, counts)
    padded = max(4096, 1 << (rows - 1).bit_length())  # so that few lengths need compiling
    players = []
    for field, values in fields.items():
        played: dict[str, Any] = {"column": np.resize(values, padded)}
        if is_next := field in POSITIONS and field.startswith("next_"):
            played["present"] = np.resize(fields[field.removeprefix("next_")], padded)
        players.append(_player(values.dtype, is_next)(rows=padded, value=field, **played))
    loop = closed_loop(*players, steps=rows, runs=runs, seed=seed, sizes=counts, debug=debug)
    return loop.with_gaps(gaps)


def _mark_truncations(fields: dict[str, np.ndarray], episode: np.ndarray, rows: int) -> None:
    """An episode that gives way to another without having terminated was cut short."""
    if episode.shape != (rows,):
        raise GraphError("Column 'episode' must have one entry for each row.")
    cut = np.append(episode[1:] != episode[:-1], False) & ~fields.get("terminated", np.False_)
    if cut.any():
        fields["truncated"] = cut | fields.get("truncated", False)


def _add_successors(fields: dict[str, np.ndarray], sizes: dict[str, int]) -> dict[str, Gap]:
    """Adds `next_state` and `next_action` where they are missing, and tells where they are unknown.

    A terminal state, if one is needed, is added to `sizes`.
    """
    rows = len(fields["state"])
    terminated, truncated = (fields.get(name, np.zeros(rows, bool)) for name in ENDINGS)
    broken = np.append(truncated[:-1], True)  # the rows that the next row does not continue
    if "next_state" in fields:
        broken[:-1] |= fields["next_state"][:-1] != fields["state"][1:]
    broken &= ~terminated
    gaps = {}
    for now, final in {"state": sizes["states"], "action": 0}.items():
        name, present = f"next_{now}", fields[now]
        if name in fields or sizes[POSITIONS[now]] == 1:
            fields.setdefault(name, present)
            continue
        fields[name] = np.select([terminated, broken], [final, UNKNOWN], np.roll(present, -1))
        if broken.any():
            gaps[name] = Gap(row := int(broken.argmax()), row == rows - 1)
        if now == "state":
            sizes["states"] += int(terminated.any())
            if broken[:-1].any():
                raise GraphError(
                    f"The episode is truncated in row {broken.argmax()}, so its next_state is not "
                    "the next row's. Give next_state as a column."
                )
    return gaps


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

"""The stages that play the rows of a table, one at each step."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any, Self

import numpy as np

from streams.errors import GraphError
from streams.fields import Role, data, memory, option, parameter, reads, writes
from streams.graph.feedback import ENDINGS
from streams.graph.layout import stored_as
from streams.stage import Neighbours, Stage, ports

NO_OFFSET = ".offset"
"""A name that no column or stage can write."""
LEAST_ROWS = 4096
"""Columns are padded to this or a larger power of two, so that few lengths need compiling."""


class Groups(Stage):
    """Tells the players at which row each run's group begins."""

    first_row: int = parameter()
    offset: int = memory()

    def start(self) -> None:
        self.offset = self.first_row

    def step(self) -> None:
        pass


class GroupEnd(Stage):
    """Ends each run at the last row of its group."""

    rows: int = parameter()
    run_ended: bool = writes()

    def __init__(self, rows: np.ndarray, unknown: Mapping[str, np.ndarray]) -> None:
        """`unknown` flags, for some fields, the runs whose last row does not tell the field."""
        super().__init__(rows=rows)
        self._rows, self._unknown = rows, unknown

    def among(self, neighbours: Neighbours) -> Self:
        """A run ends a row earlier if its last row lacks a field that a stage reads."""
        later = range(neighbours.position + 1, len(neighbours.operators) if self._unknown else 0)
        stages = [neighbours.suited_at(at) for at in later]
        read = self._unknown.keys() & {port for each in stages for port in ports(each, Role.READS)}
        if not read:
            return self
        rows = self._rows - np.any([self._unknown[field] for field in read], axis=0)
        if not rows.all():
            raise GraphError(
                f"A stage reads {min(read)!r}, which is taken from the next row, but the group of "
                f"run {rows.argmin()} has only one row. Drop that group, or give such a column."
            )
        return self.changed(rows=rows)

    def step(self) -> None:
        self.run_ended = self.t + 1 >= self.rows


def _play(self: Any) -> None:
    self.value = self.column[(self.offset + self.t) % self.rows]


def _begin(self: Any) -> None:
    self.value = self.present[(self.offset + self.t) % self.rows]


def _play_cells(self: Any) -> None:
    first = (self.offset + self.t) % self.rows * len(self.value.flat)
    for cell in range(len(self.value.flat)):
        self.value.flat[cell] = self.column.flat[first + cell]


def _begin_cells(self: Any) -> None:
    first = (self.offset + self.t) % self.rows * len(self.value.flat)
    for cell in range(len(self.value.flat)):
        self.value.flat[cell] = self.present.flat[first + cell]


@cache
def _player(kind: type, shape: tuple[int, ...], is_next: bool, is_ending: bool) -> type[Stage]:
    """A stage that plays a column. As in a loop, `next_x` is an episode's first `x` at a reset."""
    kinds = {"offset": int} | dict.fromkeys(("column", "present", "value"), kind)
    play, begin = (_play_cells, _begin_cells) if shape else (_play, _begin)
    column = replace(data("rows", *shape), in_place=True)
    body = {
        "rows": option(1),
        "offset": reads(field=NO_OFFSET, default=0),
        "column": column,
        "value": writes(*shape, initial=np.nan if kind is float else 0),  # so that it may be NaN
        "step": play,
        "__init__": _hold,
        "plays_a_column": True,
    }
    body |= {} if is_ending else {"start": play}  # a flag set at the start would reset a run twice
    body |= {"present": column, "reset": begin} if is_next else {}
    return type("Column", (Stage,), body | {"__annotations__": kinds})


def _hold(self: Any, **settings: Any) -> None:
    """Takes the columns as they are: they have been checked, and are not to be copied."""
    self._settings, self.name = settings, f"Column[{settings['value']}]"


def padded(values: np.ndarray, rows: int) -> np.ndarray:
    """A copy of the column with that many rows, in the type in which kernels read it."""
    column = np.zeros((rows, *values.shape[1:]), stored_as(values.dtype))
    column[: len(values)] = values
    return column


def players(fields: Mapping[str, np.ndarray], grouped: bool = False) -> list[Stage]:
    """A stage for each column. Past its last row, a player begins again at its first."""
    rows = max(LEAST_ROWS, *(1 << (len(values) - 1).bit_length() for values in fields.values()))
    columns = {field: padded(values, rows) for field, values in fields.items()}
    stages = []
    for field, values in fields.items():
        settings: dict[str, Any] = {"rows": rows, "value": field, "column": columns[field]}
        settings["offset"] = "Groups.offset" if grouped else NO_OFFSET
        now = field.removeprefix("next_")
        if now != field and now in fields and _form(fields[now]) == _form(values):
            settings["present"] = columns[now]
        player = _player(*_form(values), "present" in settings, field in ENDINGS)
        stages.append(player(**settings))
    return stages


def _form(values: np.ndarray) -> tuple[type, tuple[int, ...]]:
    return {"b": bool, "i": int, "u": int}.get(values.dtype.kind, float), values.shape[1:]

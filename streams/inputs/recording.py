"""A table's columns as fields, with each group's rows together and in their order."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from streams.errors import GraphError
from streams.graph.feedback import ENDINGS
from streams.inputs.columns import POSITIONS, UNKNOWN, Labels, field_values, require
from streams.step import Gap


class Recording:
    """The `fields` of a table, its `sizes`, and the `gaps` at which a field is not known.

    Args:
        columns: For each field, the name of its column and the column.
        labels: The labels of the labelled fields.
        by: The fields whose values tell the groups apart.
    """

    def __init__(
        self, columns: Mapping[str, tuple[str, Any]], labels: Labels, by: Sequence[str]
    ) -> None:
        self.fields: dict[str, np.ndarray] = {}
        self.gaps: dict[str, Gap] = {}
        self.unknown_last: dict[str, np.ndarray] = {}
        """For the fields that only last rows lack, a flag for each group whose last row does."""
        self._labels, self._missing = labels, dict[str, np.ndarray]()
        for field, (name, column) in columns.items():
            self._add(field, name, column, is_needed=field in by)
        lengths = {len(values) for values in self.fields.values()}
        if len(lengths) != 1 or 0 in lengths:
            raise GraphError("The table needs numeric columns of one length, and at least one row.")
        (self.rows,) = lengths
        self._order: np.ndarray | None = None
        """The table's row number for each row here, unless they are the same."""
        self._is_last = np.zeros(self.rows, bool)
        self._group(by)
        self._last_rows = np.flatnonzero(self._is_last)
        self.first_rows = np.append(0, self._last_rows[:-1] + 1)
        self.lengths = self._last_rows + 1 - self.first_rows
        for now in ("state", "action"):
            self.fields.setdefault(now, np.zeros(self.rows, int))

    def _add(self, field: str, name: str, column: Any, is_needed: bool) -> None:
        values, missing = field_values(field, name, column, self._labels)
        if field in POSITIONS:
            allowed = values >= 0 if missing is None else (values >= 0) | missing
            require(name, values, allowed, "a whole number from 0")
        self.fields[field] = values
        if missing is not None and missing.any():
            row = int(missing.argmax())
            shown = values[row] if values.dtype.kind == "f" else np.nan
            fault = f"Column {name!r} has {shown} in row {row}; fill or drop such rows."
            if is_needed:
                raise GraphError(fault)
            self.gaps[field], self._missing[field] = Gap(row, False, fault), missing

    def _group(self, by: Sequence[str]) -> None:
        self._is_last[-1] = True
        if not by:
            return
        self._order = order = np.lexsort([self.fields[field] for field in reversed(by)])
        self.fields = {field: values[order] for field, values in self.fields.items()}
        self._missing = {field: flags[order] for field, flags in self._missing.items()}
        for field in by:
            self._is_last[:-1] |= self.fields[field][1:] != self.fields[field][:-1]

    def _table_row(self, flags: np.ndarray) -> int:
        """The number that the first flagged row has in the user's table."""
        return int(flags.argmax() if self._order is None else self._order[flags].min())

    def sizes(self) -> dict[str, int]:
        """The numbers of states and of actions, from the whole table."""
        sizes = dict.fromkeys(POSITIONS.values(), 1)
        for field in POSITIONS.keys() & self.fields:
            least = len(self._labels.get(field, ()))
            size = POSITIONS[field]
            sizes[size] = max(sizes[size], least, int(self.fields[field].max()) + 1)
        return sizes

    def mark_truncations(self, episode: np.ndarray) -> None:
        """An episode that gives way to another without having terminated was cut short."""
        if episode.shape != (self.rows,):
            raise GraphError("Column 'episode' must have one entry for each row.")
        episode = episode if self._order is None else episode[self._order]
        cut = np.append(episode[1:] != episode[:-1], False) & ~self._is_last
        cut &= ~self.fields.get("terminated", np.False_)
        if cut.any():
            self.fields["truncated"] = cut | self.fields.get("truncated", False)

    def add_successors(self, sizes: dict[str, int]) -> None:
        """Takes `next_state`, `next_action` and each vector's `next_x` from the next row, where
        the table does not give them. A terminal state, if one is needed, is added to `sizes`.
        """
        fields = self.fields
        terminated, truncated = (fields.get(name, np.zeros(self.rows, bool)) for name in ENDINGS)
        broken = truncated | self._is_last  # the rows that the next row does not continue
        if "next_state" in fields:
            jumps = fields["next_state"] != np.roll(fields["state"], -1)
            broken |= jumps & (fields["next_state"] != UNKNOWN)
        broken &= ~terminated
        inside = broken & ~self._is_last
        if "next_state" not in fields and sizes["states"] > 1 and inside.any():
            raise GraphError(
                f"The episode is truncated in row {self._table_row(inside)}, so its next_state is "
                "not the next row's. Give next_state as a column."
            )
        vectors = [n for n, values in fields.items() if values.ndim > 1 and n[:5] != "next_"]
        finals = {"state": sizes["states"], "action": 0} | dict.fromkeys(vectors, 0)
        for now, final in finals.items():
            name = f"next_{now}"
            if name not in fields and now in POSITIONS and sizes[POSITIONS[now]] == 1:
                fields[name] = fields[now]
            elif name not in fields or name in self._missing:
                needs_final = terminated & self._missing.get(name, True)
                self._fill_successor(now, final, terminated, broken)
                sizes["states"] += int(now == "state" and needs_final.any())

    def _fill_successor(
        self, now: str, final: int, terminated: np.ndarray, broken: np.ndarray
    ) -> None:
        name = f"next_{now}"
        following = np.roll(self.fields[now], -1, axis=0)
        following[terminated] = final
        following[broken] = np.nan if following.dtype.kind == "f" else np.int64(UNKNOWN)
        unknown = broken
        if now in self._missing:
            unknown = broken | (np.roll(self._missing[now], -1) & ~terminated)
        if name in self._missing:
            given = ~self._missing[name]
            following[given], unknown = self.fields[name][given], unknown & ~given
        self.fields[name] = following
        self.gaps.pop(name, None)
        if (inside := unknown & ~self._is_last).any():
            self.gaps[name] = Gap(self._table_row(inside), False)
        elif unknown.any():
            self.unknown_last[name] = unknown[self._last_rows]
            known_rows = self.lengths - self.unknown_last[name]
            self.gaps[name] = Gap(int(known_rows.max()), True, is_ragged=np.ptp(known_rows) > 0)

"""A table as a stage sees it under `debug=True`: a NumPy array that checks indices and writes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from streams.errors import GraphError
from streams.graph.binding import Slot
from streams.graph.faults import Faults, checked_on_write, may_be_infinite
from streams.table import SMALL_TABLE, Table


class CheckedTable(Table[Any]):
    """Some cells of one run's field. `flag` fails the run, for one of the reasons in `Faults`."""

    def __init__(self, cells: np.ndarray, slot: Slot, flag: Callable[[Any], None]) -> None:
        self._cells, self._slot, self._flag, self.shape = cells, slot, flag, cells.shape

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        cells = self._cells.astype(bool) if np.dtype(self._slot.kind) == bool else self._cells
        return np.array(cells, dtype, copy=copy)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        target = options.pop("out")[0] if isinstance(options.get("out", [0])[0], Table) else None
        plain = [np.asarray(each) if isinstance(each, Table) else each for each in inputs]
        result = getattr(ufunc, method)(*plain, **options)
        if target is None:
            return result
        target[...] = result
        return target

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in ("T", "reshape", "ravel", "transpose"):
            found = getattr(self._cells, name)
            return self._result(found) if name == "T" else partial(self._call, found)
        found = getattr(np.asarray(self), name)
        return partial(self._call, found) if callable(found) else found

    def _call(self, method: Any, *arguments: Any, **options: Any) -> Any:
        return self._result(method(*arguments, **options))

    def _result(self, found: Any) -> Any:
        """A view stays checked, and a single number becomes one of Python's."""
        if isinstance(found, np.ndarray) and np.may_share_memory(found, self._cells):
            return CheckedTable(found, self._slot, self._flag)
        is_plain = isinstance(found, np.generic) and not isinstance(found, np.uint64)
        return found.item() if is_plain else found

    @property
    def flat(self) -> "CheckedTable":  # type: ignore[override]
        return CheckedTable(self._cells.reshape(-1, copy=False), self._slot, self._flag)

    def sum(self, axis: Any = None, **options: Any) -> Any:
        """A small table is added up from first to last, as compiled code does."""
        if axis is None and self._cells.size <= SMALL_TABLE and not any(options.values()):
            return self._result(self._cells.cumsum()[-1])
        return self._result(np.asarray(self).sum(axis, **options))

    def _clamped(self, index: Any) -> tuple[Any, ...]:
        """The index, with 0 in place of each integer that lies outside the table."""
        items = list(index) if isinstance(index, tuple) else [index]
        axis = 0
        for at, item in enumerate(items):
            if item is ...:
                axis = len(self.shape) - sum(each is not None for each in items[at + 1 :])
            elif isinstance(item, slice):
                axis += 1
            elif item is not None:
                given = np.asarray(item)
                if given.ndim and given.dtype == bool:
                    items[at], axis = given, axis + given.ndim
                    continue
                given = given.astype(int) if given.dtype == bool else given
                outside = (given < 0) | (given >= self.shape[axis])
                if outside.any():
                    self._flag(Faults.outside)
                    given = np.where(outside, 0, given)
                items[at], axis = given if given.ndim else given.item(), axis + 1
        return tuple(items)

    def _checked(self, index: Any) -> Any:
        is_usual = type(index) is int and 0 <= index < len(self)
        return index if is_usual else self._clamped(index)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        found = self._cells[self._checked(index)]
        kind = self._slot.kind if self._slot.shape else self._slot.field.kind
        if isinstance(found, np.ndarray):
            found = self._result(found)
            return found.astype(bool) if kind is bool and not isinstance(found, Table) else found
        if kind is np.uint64:
            return kind(found)
        return {"b": bool, "f": float}.get(np.dtype(kind).kind, int)(found)

    def __setitem__(self, index: Any, value: Any) -> None:
        slot = self._slot
        if not slot.writable:
            raise GraphError(f"{slot.key} cannot be assigned: only writes() and memory() can.")
        given = "i" if type(value) is int else np.asarray(value).dtype.kind
        held = np.dtype(slot.kind).kind
        if given == "c":
            raise ValueError(f"{slot.key} cannot hold the complex number {value}.")
        if given not in {"b": "b", "f": "biuf"}.get(held, "biu"):
            raise GraphError(f"{slot.key} holds {slot.kind.__name__}, and cannot take {value!r}.")
        if isinstance(value, Table | np.ndarray | list | tuple):
            value = np.asarray(value)
            for end in (value.min(), value.max()) if held in "iu" and value.size else ():
                slot.kind(int(end))  # NumPy raises if an integer of Python's does not fit
            value = value.astype(slot.kind)
        else:
            value = slot.kind(int(value) if held in "iu" else value)
        self._cells[self._checked(index)] = value
        if not checked_on_write(slot):
            return
        if np.any(np.isnan(value) if may_be_infinite(slot) else ~np.isfinite(value)):
            self._flag(Faults.diverged)

    def __repr__(self) -> str:
        return f"Table({self._cells.tolist()})"

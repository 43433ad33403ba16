"""The array type of stages."""

from collections.abc import Iterator
from typing import Any, Generic

from numpy.lib.mixins import NDArrayOperatorsMixin
from typing_extensions import TypeVar

Cell = TypeVar("Cell", default=float)
SMALL_TABLE = 16
"""Up to this many cells, a computed index becomes selects. A larger table lies in one piece."""


class Table(NDArrayOperatorsMixin, Generic[Cell]):
    """One run's array: `Table` holds floats, `Table[int]` integers and `Table[bool]` flags.

    `table[s, a]` is a cell, `table[s]` a row, and `table.flat` all cells in one dimension.
    An index outside the table, a negative one included, fails the run.
    A table also takes NumPy's notation, as in `self.w += alpha * self.z` and `self.w @ x`.
    """

    shape: tuple[int, ...]
    flat: "Table[Cell]"

    # The compiler and the interpreter each supply these three.
    def __len__(self) -> int:
        raise NotImplementedError

    def __getitem__(self, index: Any) -> Any:
        raise NotImplementedError

    def __setitem__(self, index: Any, value: Any) -> None:
        raise NotImplementedError

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __getattr__(self, name: str) -> Any:
        """NumPy's other attributes, such as `sum`, `argmax` and `T`."""
        raise AttributeError(name)

    def fill(self, value: Any) -> None:
        self[...] = value

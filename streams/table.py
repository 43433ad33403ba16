"""The array type of stages."""

from collections.abc import Iterator
from typing import Any, Generic

from typing_extensions import TypeVar

Cell = TypeVar("Cell", default=float)
SMALL_TABLE = 16
"""Up to this many cells, a computed index becomes selects. A larger table lies in one piece."""


class Table(Generic[Cell]):
    """One run's array: `Table` holds floats, `Table[int]` integers and `Table[bool]` flags.

    `table[s, a]` is a cell, `table[s]` a row, and `table.flat` all cells in one dimension.
    An index outside the table, a negative one included, fails the run.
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

    def max(self) -> Any:
        largest = self.flat[0]
        for cell in range(1, len(self.flat)):
            largest = max(largest, self.flat[cell])
        return largest

    def min(self) -> Any:
        smallest = self.flat[0]
        for cell in range(1, len(self.flat)):
            smallest = min(smallest, self.flat[cell])
        return smallest

    def sum(self) -> Any:
        total = +self.flat[0]  # a flag becomes an integer
        for cell in range(1, len(self.flat)):
            total += self.flat[cell]
        return total

    def fill(self, value: Any) -> None:
        for cell in range(len(self.flat)):
            self.flat[cell] = value

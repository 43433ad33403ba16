"""Turns blocks of logged rows into flat tables, with a column for each cell of an array field."""

from collections import Counter
from itertools import product

import numpy as np

from streams import Block, GraphError, Write, uninterrupted

MAX_CELLS = 2**24
"""A `Gatherer` writes its rows once they hold this many numbers, even if the rows are few."""


def column_names(block: Block) -> list[str]:
    """The flat table's column names. For example, the cell `values[0, 2]` becomes `values_0_2`."""
    names = [
        "_".join(parts)
        for name, column in block.items()
        for parts in product([name], *(map(str, range(size)) for size in column.shape[1:]))
    ]
    if len(set(names)) < len(names):
        ((name, _),) = Counter(names).most_common(1)
        raise GraphError(f"A log would have two columns called {name}. Rename one of the fields.")
    return names


def matrices(block: Block) -> list[np.ndarray]:
    """Each field as a matrix, with a row for each logged row and a column for each cell."""
    return [column.reshape(len(column), -1) for column in block.values()]


def width(block: Block) -> int:
    return sum(column.size for column in block.values()) // len(block["t"])


def joined(blocks: list[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


class Gatherer:
    """Collects small blocks, such as single events, and writes them once they total `rows` rows."""

    def __init__(self, write: Write, rows: int) -> None:
        self._write, self._rows = write, rows
        self._waiting: list[Block] = []

    def add(self, block: Block) -> None:
        if not self._waiting:
            self._room = min(self._rows, MAX_CELLS // width(block))
        self._waiting.append(block)
        self._room -= len(block["t"])
        if self._room <= 0 or len(self._waiting) >= 4096:
            self.flush()

    @uninterrupted()
    def flush(self) -> None:
        blocks, self._waiting = self._waiting, []
        if blocks:
            self._write(joined(blocks))

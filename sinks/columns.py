"""Blocks of logged rows as flat tables."""

import numpy as np

from streams.tap import Block, Write


def flattened(block: Block) -> Block:
    """A column for each cell of a table: `values[0, 2]` becomes `values_0_2`."""
    return {
        "_".join([name, *map(str, cell)]): column[:, *cell]
        for name, column in block.items()
        for cell in np.ndindex(column.shape[1:])
    }


def joined(blocks: list[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


class Gatherer:
    """Joins small blocks, such as single events', until they have `rows` rows."""

    def __init__(self, write: Write, rows: int) -> None:
        self._write, self._rows, self._count = write, rows, 0
        self._waiting: list[Block] = []

    def add(self, block: Block) -> None:
        self._waiting.append(block)
        self._count += len(block["t"])
        if self._count >= self._rows or len(self._waiting) >= 4096:
            self.flush()

    def flush(self) -> None:
        blocks, self._waiting, self._count = self._waiting, [], 0
        if blocks:
            self._write(joined(blocks))

"""Blocks of logged rows as flat tables."""

from collections.abc import Iterator
from contextlib import contextmanager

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


@contextmanager
def gathered(write: Write, rows: int) -> Iterator[Write]:
    """Joins small blocks until they have `rows` rows, and writes what is left at the end."""
    waiting: list[Block] = []
    count = 0

    def flush() -> None:
        nonlocal waiting, count
        blocks, waiting, count = waiting, [], 0
        if blocks:
            write(joined(blocks))

    def add(block: Block) -> None:
        nonlocal count
        waiting.append(block)
        count += len(block["t"])
        if count >= rows or len(waiting) >= 4096:
            flush()

    try:
        yield add
    finally:
        flush()

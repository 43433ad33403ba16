"""Steps as a Parquet file."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from sinks.columns import flattened, gathered
from sinks.files import FilePath, reserved
from streams import Tap
from streams.tap import Block, Write

ROW_GROUP = 50_000
INDEX_BYTES = 512
"""More than one column of one row group takes in the file's closing index, its name aside."""


class LogParquet(Tap):
    """Writes a row for each chosen step and run to the file at `path`.

    A Parquet file is unreadable without its closing index, so room for that is claimed before
    each group of rows. When the disk is full, the file ends after the last group that fitted.
    """

    def __init__(self, path: FilePath, **chosen: Any) -> None:
        super().__init__(**chosen)
        self.path = path

    @contextmanager
    def open(self) -> Iterator[Write]:
        import pyarrow as pa
        from pyarrow.parquet import ParquetWriter

        writer: Any = None
        index = 0

        def write(block: Block) -> None:
            nonlocal writer, index
            table = pa.table(flattened(block))
            entry = sum(INDEX_BYTES + 4 * len(name.encode()) for name in table.column_names)
            if writer is None:
                index = 4096 + entry
                file.reserve(index)
                # Dictionaries pay for whole numbers only: floats seldom repeat.
                whole = [field.name for field in table.schema if pa.types.is_integer(field.type)]
                writer = closing.enter_context(
                    ParquetWriter(file, table.schema, use_dictionary=whole)
                )
            index += entry
            file.reserve(index + entry + 12 * table.num_rows * table.num_columns)
            writer.write_table(table, row_group_size=table.num_rows)

        with reserved(self.path) as file, ExitStack() as closing, gathered(write, ROW_GROUP) as add:
            yield add

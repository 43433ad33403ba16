"""Steps as a Parquet file."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from sinks.columns import Gatherer, flattened
from sinks.files import FilePath, LogFile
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
        index = 4096

        def reserve(size: int) -> None:
            spare.write(bytes(max(0, file.tell() + size - spare.tell())))

        def write(block: Block) -> None:
            nonlocal writer, index
            table = pa.table(flattened(block))
            entry = sum(INDEX_BYTES + 4 * len(name.encode()) for name in table.column_names)
            index += entry
            if writer is None:
                reserve(index)
                # Dictionaries pay for whole numbers only: floats seldom repeat.
                whole = [field.name for field in table.schema if pa.types.is_integer(field.type)]
                writer = ParquetWriter(file, table.schema, use_dictionary=whole)
                closing.enter_context(writer)
            reserve(index + 2 * entry + 12 * table.num_rows * table.num_columns)
            writer.write_table(table, row_group_size=table.num_rows)

        # `spare` fills the file with zeros ahead of Arrow, which writes without calling back into
        # Python, where a Ctrl-C would leave it unable to write the index.
        with (
            LogFile(self.path) as spare,
            pa.OSFile(spare.name, "w") as file,
            ExitStack() as closing,
        ):
            closing.callback(lambda: spare.truncate(file.tell()))
            gatherer = Gatherer(write, ROW_GROUP)
            try:
                yield gatherer.add
            finally:
                gatherer.flush()

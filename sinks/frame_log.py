"""Steps as a pandas DataFrame."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sinks.columns import Gatherer, column_names, joined, matrices
from streams import Block, GraphError, Tap, Write

if TYPE_CHECKING:
    import pandas as pd


class LogFrame(Tap):
    """A log in memory, read as the pandas DataFrame `frame`.

    It has a row for each chosen step and run, and a column for each cell of a table.
    """

    keeps = True
    _blocks: list[Block] | None = None

    @contextmanager
    def open(self) -> Iterator[Write]:
        self._blocks = []
        self._gatherer = Gatherer(self._blocks.append, rows=4096)
        yield self._gatherer.add

    @property
    def frame(self) -> "pd.DataFrame":
        """The rows of the latest subscription, in order of step and then of run."""
        import pandas as pd

        if self._blocks is None:
            raise GraphError("This log is empty, as its graph has not run. Call run(...) first.")
        self._gatherer.flush()
        if not self._blocks:
            return pd.DataFrame(columns=["run", "t"])
        self._blocks[:] = [whole := joined(self._blocks)]
        fields = [pd.DataFrame(matrix, copy=False) for matrix in matrices(whole)]
        return pd.concat(fields, axis=1).set_axis(column_names(whole), axis=1)

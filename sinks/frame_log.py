"""Steps as a pandas DataFrame."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sinks.columns import Gatherer, flattened, joined
from streams import GraphError, Tap
from streams.tap import Block, Write

if TYPE_CHECKING:
    import pandas as pd


class LogFrame(Tap):
    """Keeps a row for each chosen step and run in memory, as `frame`."""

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
        self._blocks[:] = [joined(self._blocks)]
        return pd.DataFrame(flattened(self._blocks[0]), copy=False)

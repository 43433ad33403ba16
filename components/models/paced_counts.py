"""Counts whose rate of forgetting changes during a run."""

from math import log1p

from components.models.counts import Counts
from streams import Table, memory


class PacedCounts(Counts):
    """`Counts` with a varying rate of forgetting.

    `Counts` decays at a fixed rate for each unit of time. To forget twice as fast, this class lets
    each step take twice as much time, which is its `pace`.
    """

    pace: float = memory(initial=1.0)  # type: ignore[assignment]
    now: float = memory()  # type: ignore[assignment]
    arrived_at: Table = memory("states")  # type: ignore[assignment]
    tried_at: Table = memory("states", "actions")  # type: ignore[assignment]
    seen_at: Table = memory("entries")  # type: ignore[assignment]

    def forget_at(self, rate: float) -> None:
        """From now on, each step takes away this share of every count."""
        self.kept_once, self.log_kept = 1 - rate, self.log_kept or log1p(-rate)
        self.pace = log1p(-rate) / self.log_kept if self.log_kept else 1.0

"""Draws an outcome from one of many discrete distributions."""

import numpy as np

from streams import Part, Table, data, option

SHORT = 4
"""If no row is longer than this, a draw simply scans its row, with a loop of fixed length."""


class Lottery(Part):
    """Many discrete distributions, called rows, stored end to end in one array.

    A draw finds the first entry of its row whose cumulative probability exceeds a uniform number. A
    guide table says where to start looking (Chen and Asau, 1974), so a draw takes constant time on
    average, however long the row is.
    """

    edges: int = option()
    entries: int = option()
    passes: int = option()
    """One less than the longest row, up to `SHORT`."""
    first: Table[int] = data("edges")
    """Row r has the entries from first[r] up to first[r + 1]."""
    cumulative: Table = data("entries")
    guide: Table[int] = data("entries")
    """In a row of n entries, guide[k] is the first whose cumulative probability is > k / n."""

    def __init__(self, probability: np.ndarray, lengths: np.ndarray) -> None:
        first = np.concatenate([[0], lengths.cumsum()])
        cumulative = probability.copy()
        cumulative[first[1:-1]] -= 1  # or the running sum would grow, and lose rare outcomes
        cumulative.cumsum(out=cumulative)
        cumulative -= (cumulative[first[:-1]] - probability[first[:-1]]).repeat(lengths)
        cumulative.clip(0, 1, out=cumulative)
        cumulative[first[1:] - 1] = 1
        passed = np.ceil(cumulative * lengths.repeat(lengths)).astype(int)
        passed += first[:-1].repeat(lengths)
        super().__init__(
            edges=len(first),
            entries=len(cumulative),
            passes=min(lengths.max(), SHORT + 1) - 1,
            first=first,
            cumulative=cumulative,
            guide=np.bincount(passed).cumsum()[:-1],
        )

    def draw(self, row: int, uniform: float) -> int:
        """The entry that a number in [0, 1) picks from the row."""
        entry = self.first[row]
        if self.passes < SHORT:
            for _ in range(self.passes):
                entry += self.cumulative[entry] <= uniform
            return entry
        entry = self.guide[entry + int(uniform * (self.first[row + 1] - entry))]
        while self.cumulative[entry] <= uniform:
            entry += 1
        return entry

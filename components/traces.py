"""Eligibility traces for tables, replacing (Singh and Sutton, 1996) or accumulating."""

from collections.abc import Mapping

from streams import Part, Table, memory

NEGLIGIBLE = 1e-12
LEAST_SCALE = 0.05
FEW_PAIRS = 16
"""Up to this many state-action pairs, updating them all is quicker than listing eligible ones."""


class Trace(Part):
    """How much credit each state and action gets for the present error.

        e(s, a) ← 1;  Q ← Q + change × e;  e ← decay × e

    Ady and Pilarski, Eqs. 3, 5 and 6. A trace that accumulates adds 1 to e(s, a).
    A large table gets a `SparseTrace` instead.
    """

    eligibility: Table = memory("states", "actions")

    def sized(self, sizes: Mapping[str, int]) -> Part:
        pairs = sizes.get("states", 1) * sizes.get("actions", 1)
        return SparseTrace() if pairs > FEW_PAIRS else self

    def update(
        self, values: Table, state: int, action: int, change: float, decay: float, accumulates: bool
    ) -> None:
        self.eligibility[state, action] = (
            1 + self.eligibility[state, action] if accumulates else 1.0
        )
        for cell in range(len(values.flat)):
            values.flat[cell] += change * self.eligibility.flat[cell]
            self.eligibility.flat[cell] *= decay

    def clear(self) -> None:
        self.eligibility.fill(0.0)


class SparseTrace(Part):
    """A `Trace` for a large table, which lists the eligible cells and updates only those.

    All traces decay by the same factor, so the decay is kept in one number, `scale`. The trace of
    the cell `listed[i]` is `scale` times `credit[i]`.
    """

    length: int = memory()
    scale: float = memory(initial=1.0)
    listed: Table[int] = memory("states", "actions")
    credit: Table = memory("states", "actions")
    place: Table[int] = memory("states", "actions")
    """Each cell's last index in `listed`. Another cell may have taken that index since."""

    def update(
        self, values: Table, state: int, action: int, change: float, decay: float, accumulates: bool
    ) -> None:
        if not (self.length or decay):  # one-step learning needs no list
            values[state, action] += change
            return
        listed, credit = self.listed.flat, self.credit.flat
        cell, at = state * values.shape[1] + action, self.place[state, action]
        if at >= self.length or listed[at] != cell:
            self.place[state, action] = at = self.length
            self.length += 1
            credit[at] = 0.0
        listed[at] = cell
        credit[at] = credit[at] + 1 / self.scale if accumulates else 1 / self.scale
        if change:  # until a sparse reward is found, most errors are 0
            scaled = change * self.scale
            for at in range(min(self.length, len(listed))):  # so that `at` needs no check
                values.flat[listed[at]] += scaled * credit[at]
        self.scale *= decay
        if self.scale < LEAST_SCALE:
            self.prune()

    def prune(self) -> None:
        """Multiply `scale` into the credits, and drop the cells whose traces have become
        negligible.
        """
        listed, credit, kept = self.listed.flat, self.credit.flat, 0
        for at in range(min(self.length, len(listed))):
            cell, left = listed[at], credit[at] * self.scale
            listed[kept], credit[kept], self.place.flat[cell] = cell, left, kept
            kept += left > NEGLIGIBLE
        self.length, self.scale = kept, 1.0

    def clear(self) -> None:
        self.length, self.scale = 0, 1.0

"""Replacing eligibility traces (Singh and Sutton, 1996)."""

from collections.abc import Mapping

from streams import Part, Table, memory

DENSE_CELLS = 16
NEGLIGIBLE = 1e-12
LEAST_SCALE = 0.05


class Trace(Part):
    """How much credit each state and action gets for the present error."""

    eligibility: Table = memory("states", "actions")

    def sized(self, sizes: Mapping[str, int]) -> Part:
        cells = sizes.get("states", 1) * sizes.get("actions", 1)
        return self if cells <= DENSE_CELLS else SparseTrace()

    def visit(self, state: int, action: int) -> None:
        self.eligibility[state, action] = 1.0

    def update(self, values: Table, change: float, decay: float) -> None:
        """Moves each value by `change` times its eligibility, which then decays."""
        for cell in range(len(values.flat)):
            values.flat[cell] += change * self.eligibility.flat[cell]
            self.eligibility.flat[cell] *= decay

    def clear(self) -> None:
        self.eligibility.fill(0.0)


class SparseTrace(Trace):
    """Lists the eligible cells, so that a step's cost does not grow with the table.

    All cells decay alike, so a cell's trace is `scale` times its `eligibility`.
    """

    listed: Table[int] = memory("states", "actions")
    length: int = memory()
    scale: float = memory(initial=1.0)

    def visit(self, state: int, action: int) -> None:
        if self.eligibility[state, action] == 0:
            self.listed.flat[self.length] = state * self.eligibility.shape[1] + action
            self.length += 1
        self.eligibility[state, action] = 1 / self.scale

    def update(self, values: Table, change: float, decay: float) -> None:
        if change:  # until a sparse reward is found, most errors are 0
            for entry in range(self.length):
                cell = self.listed.flat[entry]
                values.flat[cell] += change * self.scale * self.eligibility.flat[cell]
        self.scale *= decay
        if self.scale < LEAST_SCALE:
            self.prune()

    def prune(self) -> None:
        """Multiplies the scale into the cells, and drops those that have faded."""
        kept = 0
        for entry in range(self.length):
            cell = self.listed.flat[entry]
            left = self.eligibility.flat[cell] * self.scale
            self.eligibility.flat[cell] = left if left > NEGLIGIBLE else 0.0
            self.listed.flat[kept] = cell
            kept += left > NEGLIGIBLE
        self.length, self.scale = kept, 1.0

    def clear(self) -> None:
        for entry in range(self.length):
            self.eligibility.flat[self.listed.flat[entry]] = 0.0
        self.length, self.scale = 0, 1.0

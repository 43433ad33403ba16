"""The weights w of a linear function, with their eligibility trace z.

Each part here takes a state's features x and an action, and has the same methods. `w[x, action]` is
the value w · x. An event shows such a part as a table, with a row for each feature.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from components.traces import NEGLIGIBLE
from streams import Part, Table, memory, option

LEAST_SCALE = 1e-4
"""Between settlements, rounding errors grow by at most the inverse of this."""
TINY = 1e-200


def _transposed(weights: ArrayLike) -> np.ndarray:
    """In memory, the weights of one action lie together. Users see a row for each feature."""
    array = np.asarray(weights)
    return array.swapaxes(-1, -2) if array.ndim > 1 else array


class Weights(Part):
    """The base of the parts that hold weights. `states` is the number of features."""


class DenseWeights(Weights):
    """Weights for dense features. Every step visits all of them."""

    weights: Table = memory("actions", "states")
    trace: Table = memory("actions", "states")

    @staticmethod
    def as_array(read: Callable[[str], np.ndarray]) -> np.ndarray:
        return _transposed(read("weights"))

    @staticmethod
    def from_array(weights: ArrayLike) -> tuple[str, np.ndarray]:
        return "weights", _transposed(weights)

    @property
    def flat(self) -> Table:
        return self.weights.flat

    def __getitem__(self, pair: tuple[Table, int]) -> float:
        x, action = pair
        return self.weights[action] @ x

    def fill(self, value: float) -> None:
        self.weights.fill(value)

    def add(self, x: Table, action: int, amount: float) -> None:
        """w ← w + amount × x"""
        self.weights[action] += amount * x

    def follow_trace(self, amount: float) -> None:
        """w ← w + amount × z"""
        self.weights += amount * self.trace

    def trace_of(self, x: Table, action: int) -> float:
        """z · x"""
        return self.trace[action] @ x

    def along_trace(self) -> float:
        """z · w"""
        return self.trace.flat @ self.weights.flat

    def accumulate(self, x: Table, action: int, amount: float) -> None:
        """z ← z + amount × x"""
        self.trace[action] += amount * x

    def replace(self, x: Table, action: int) -> None:
        """z ← x, wherever x is not 0"""
        self.trace[action] = np.where(x != 0, x, self.trace[action])

    def fade(self, decay: float) -> None:
        """z ← decay × z"""
        self.trace *= decay


class LazyWeights(Weights):
    """Weights for sparse binary features. A step visits only the active ones.

        w = base + credit × total;  z = credit × scale

    All traces fade alike, and all weights follow their traces alike, so `scale` and `total` can
    stand for those changes until they are settled (after Wiering and Schmidhuber, 1998).
    """

    active: int = option(1)
    room: int = option(1)
    base: Table = memory("actions", "states")
    credit: Table = memory("actions", "states")
    total: float = memory()
    scale: float = memory(initial=1.0)
    listed: Table[int] = memory("room")
    """The first `length` entries are the cells whose credit is not 0."""
    length: int = memory()

    @staticmethod
    def as_array(read: Callable[[str], np.ndarray]) -> np.ndarray:
        return _transposed(read("base") + read("credit") * read("total")[:, None, None])

    @staticmethod
    def from_array(weights: ArrayLike) -> tuple[str, np.ndarray]:
        return "base", _transposed(weights)

    @property
    def flat(self) -> Table:
        """The weights, before the first step."""
        return self.base.flat

    def sized(self, sizes: Mapping[str, int]) -> Part:
        states, actions = (
            getattr(self, name, None) or sizes.get(name, 1) for name in ("states", "actions")
        )
        return type(self)(room=states * actions + 1)

    def features(self, x: Any) -> Any:
        return x

    def __getitem__(self, pair: tuple[Any, int]) -> float:
        x, action = pair
        base, credit = 0.0, 0.0
        for i in self.features(x):
            base, credit = base + self.base[action, i], credit + self.credit[action, i]
        return base + credit * self.total

    def fill(self, value: float) -> None:
        """Gives every state this value, before the first step."""
        self.base.fill(value / self.active)

    def add(self, x: Any, action: int, amount: float) -> None:
        for i in self.features(x):
            self.base[action, i] += amount

    def follow_trace(self, amount: float) -> None:
        self.total += amount * self.scale

    def trace_of(self, x: Any, action: int) -> float:
        credit = 0.0
        for i in self.features(x):
            credit += self.credit[action, i]
        return credit * self.scale

    def along_trace(self) -> float:
        """This alone visits every feature that has a trace."""
        base, credit, product = self.base.flat, self.credit.flat, 0.0
        for at in range(self.length):
            cell = self.listed[at]
            product += credit[cell] * (base[cell] + credit[cell] * self.total)
        return product * self.scale

    def accumulate(self, x: Any, action: int, amount: float) -> None:
        self.mark(x, action, amount, replaces=False)

    def replace(self, x: Any, action: int) -> None:
        self.mark(x, action, 1.0, replaces=True)

    def mark(self, x: Any, action: int, amount: float, replaces: bool) -> None:
        """Changes the active features' traces, and leaves their weights as they are."""
        credit, total, length = amount / self.scale, self.total, self.length
        for i in self.features(x):
            before = self.credit[action, i]
            after = credit if replaces else before + credit or TINY  # 0 would mean unlisted
            self.base[action, i] = self.base[action, i] + before * total - after * total
            self.credit[action, i] = after
            self.listed[length] = action * self.base.shape[1] + i
            length += before == 0
        self.length = length

    def fade(self, decay: float) -> None:
        self.scale *= decay
        if not LEAST_SCALE < self.scale < 1 / LEAST_SCALE:
            self.settle()

    def settle(self) -> None:
        """Multiplies `total` and `scale` in, and drops the traces that have faded."""
        base, credit, listed, kept = self.base.flat, self.credit.flat, self.listed, 0
        total, scale = self.total, self.scale
        for at in range(self.length):
            cell = listed[at]
            base[cell] += credit[cell] * total
            left = credit[cell] * scale
            is_kept = abs(left) > NEGLIGIBLE
            credit[cell], listed[kept] = left if is_kept else 0.0, cell
            kept += is_kept
        self.length, self.total, self.scale = kept, 0.0, 1.0


class TableWeights(LazyWeights):
    """The same for a table: the one active feature is the state."""

    def features(self, x: Any) -> Any:
        return (x,)


class FeatureTrace(Part):
    """Takes the place of a table's `Trace` where the weights hold their own."""

    is_cut: bool = memory()

    def update(
        self, values: Any, x: Any, action: int, change: float, decay: float, accumulates: bool
    ) -> None:
        if self.is_cut:
            values.fade(0.0)
            self.is_cut = False
        if accumulates:
            values.accumulate(x, action, 1.0)
        else:
            values.replace(x, action)
        values.follow_trace(change)
        values.fade(decay)

    def clear(self) -> None:
        self.is_cut = True

"""The weights of many linear predictions from the same features, with their eligibility traces.

These parts are `LazyWeights` with a vector, of one number for each prediction, wherever that takes
or gives one number. An event shows such a part as a table with a row for each feature.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from components.features.representation import Coding, Features
from components.features.weights import LEAST_SCALE, TINY
from components.traces import NEGLIGIBLE
from streams import Part, Table, memory, option, part


class ManyWeights(Part):
    """A step visits only the active features, and a group of predictions shares one trace.

        w = base + credit × total;  z = credit × scale

    Each prediction has a column of `base`, and the columns of a group lie side by side.
    """

    width: int = option(1)
    groups: int = option(1)
    coding: Coding = part()
    base: Table = memory("states", "width")
    total: Table = memory("width")
    credit: Table = memory("states", "groups")
    scale: Table = memory("groups", initial=1.0)
    listed: Table[int] = memory("groups", "states")
    """For each group, the first `lengths` entries are the features whose credit is not 0."""
    lengths: Table[int] = memory("groups")
    row: Table = memory("width")
    credits: Table = memory("groups")

    # `many_weights` sets these arrays.
    owners: np.ndarray
    """The prediction in each column."""
    edges: np.ndarray
    """The first column of each group, and then the width."""

    def as_array(self, read: Callable[[str], np.ndarray]) -> np.ndarray:  # type: ignore[override]
        credit = read("credit").repeat(np.diff(self.edges), axis=2)
        return (read("base") + credit * read("total")[:, None])[..., np.argsort(self.owners)]

    def columns(self, group: int) -> range:
        # The limits change nothing, but spare the compiler a check of every index.
        return range(max(self.edges[group], 0), min(self.edges[group + 1], self.width))

    def shared(self, amounts: Table, group: int) -> float:
        """The amount that is the same for all the predictions of a group."""
        return amounts[self.owners[self.edges[group]]]

    def evaluate(self, x: Any, values: Table) -> None:
        """values ← w · x"""
        self.row.fill(0.0)
        self.credits.fill(0.0)
        for place in range(self.coding.count(x)):
            i, value = self.coding.entry(x, place)
            for column in range(self.width):
                self.row[column] += value * self.base[i, column]
            for group in range(self.groups):
                self.credits[group] += value * self.credit[i, group]
        for group in range(self.groups):
            for column in self.columns(group):
                owed = self.credits[group] * self.total[column]
                values[self.owners[column]] = self.row[column] + owed

    def add(self, x: Any, amounts: Table) -> None:
        """w ← w + amounts × x"""
        for column in range(self.width):
            self.row[column] = amounts[self.owners[column]]
        self.add_row(x)

    def add_row(self, x: Any) -> None:
        for place in range(self.coding.count(x)):
            i, value = self.coding.entry(x, place)
            for column in range(self.width):
                self.base[i, column] += value * self.row[column]

    def follow_trace(self, step_size: float, errors: Table) -> None:
        """w ← w + step_size × errors × z"""
        for group in range(self.groups):
            for column in self.columns(group):
                self.total[column] += step_size * self.scale[group] * errors[self.owners[column]]

    def accumulate(self, x: Any, amounts: Table) -> None:
        """z ← z + amounts × x"""
        for group in range(self.groups):
            credit = self.shared(amounts, group) / self.scale[group]
            for column in self.columns(group):
                self.row[column] = -credit * self.total[column]
            if credit:
                self.mark(x, group, credit)
        self.add_row(x)  # so that the new credit leaves the weights as they are

    def mark(self, x: Any, group: int, credit: float) -> None:
        for place in range(self.coding.count(x)):
            i, value = self.coding.entry(x, place)
            if self.credit[i, group] == 0:
                self.listed[group, self.lengths[group]] = i
                self.lengths[group] += 1
            self.credit[i, group] = self.credit[i, group] + value * credit or TINY

    def fade(self, decays: Table) -> None:
        """z ← decays × z"""
        for group in range(self.groups):
            self.scale[group] *= self.shared(decays, group)
            if not LEAST_SCALE < self.scale[group] < 1 / LEAST_SCALE:
                self.settle(group)

    def settle(self, group: int) -> None:
        """Multiplies the group's `total` and `scale` in, and drops the traces that have faded."""
        kept = 0
        for at in range(self.lengths[group]):
            i = self.listed[group, at]
            credit = self.credit[i, group]
            for column in self.columns(group):
                self.base[i, column] += credit * self.total[column]
            left = credit * self.scale[group]
            is_kept = abs(left) > NEGLIGIBLE
            self.credit[i, group], self.listed[group, kept] = left if is_kept else 0.0, i
            kept += is_kept
        for column in self.columns(group):
            self.total[column] = 0.0
        self.lengths[group], self.scale[group] = kept, 1.0


class ManyCorrections(ManyWeights):
    """Weights h that also keep `along_trace`, which is z · h, without visiting the traces.

    Call `look(x)` first. `accumulate` and `add` must then be given the same x, in that order.
    """

    values: Table = memory("width")
    """h · x"""
    along_trace: Table = memory("width")
    squares: Table = memory("groups")
    """z · z"""
    overlaps: Table = memory("groups")
    """z · x"""

    def look(self, x: Any) -> None:
        self.evaluate(x, self.values)
        for group in range(self.groups):
            self.overlaps[group] = self.credits[group] * self.scale[group]

    def fade(self, decays: Table) -> None:
        ManyWeights.fade(self, decays)
        for group in range(self.groups):
            self.squares[group] *= self.shared(decays, group) ** 2
            self.overlaps[group] *= self.shared(decays, group)
        for k in range(self.width):
            self.along_trace[k] *= decays[k]

    def accumulate(self, x: Any, amounts: Table) -> None:
        ManyWeights.accumulate(self, x, amounts)
        square = 0.0
        for place in range(self.coding.count(x)):
            square += self.coding.entry(x, place)[1] ** 2
        for group in range(self.groups):
            amount = self.shared(amounts, group)
            self.squares[group] += amount * (2 * self.overlaps[group] + amount * square)
            self.overlaps[group] += amount * square
        for k in range(self.width):
            self.along_trace[k] += amounts[k] * self.values[k]

    def add(self, x: Any, amounts: Table) -> None:
        ManyWeights.add(self, x, amounts)
        self.move_along_trace(1.0, amounts, self.overlaps)

    def follow_trace(self, step_size: float, errors: Table) -> None:
        ManyWeights.follow_trace(self, step_size, errors)
        self.move_along_trace(step_size, errors, self.squares)

    def move_along_trace(self, step_size: float, amounts: Table, products: Table) -> None:
        for group in range(self.groups):
            for column in self.columns(group):
                k = self.owners[column]
                self.along_trace[k] += step_size * products[group] * amounts[k]


def many_weights(kind: type[ManyWeights], features: Features | None, groups: np.ndarray) -> type:
    """The part for these features, and for predictions whose groups are numbered from 0."""
    sizes = {"width": len(groups), "groups": int(groups.max()) + 1}
    sizes |= {"states": features.count} if features else {}
    return type(
        kind().redeclared(
            **{name: (int, option(size)) for name, size in sizes.items()},
            coding=(features.coding if features else Coding, part()),
            owners=np.argsort(groups, kind="stable"),
            edges=np.append(0, np.bincount(groups).cumsum()),
        )
    )

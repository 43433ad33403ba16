"""The weights of many linear predictions from the same features, with their eligibility traces.

These parts work as `LazyWeights` does, but take and give vectors with a cell for each prediction.
An event shows such a part as a table with a row for each feature.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from components.features.representation import Coding, Features
from components.features.weights import LEAST_SCALE, TINY
from components.traces import NEGLIGIBLE
from streams import Part, Table, data, memory, option, part

ROWS = 4


class ManyWeights(Part):
    """A step visits only the active features, and a group of predictions shares one trace.

        w = base + credit × total;  z = credit × scale

    Each prediction has a column of `base`, and the columns of a group lie side by side.
    """

    width: int = option(1)
    groups: int = option(1)
    block: int = option(1)
    """The greatest number that divides the size of every group."""
    coding: Coding = part()
    owner: Table[int] = data("width")
    """The prediction in each column."""
    column: Table[int] = data("width")
    """The column of each prediction."""
    group: Table[int] = data("width")
    """The group of each column."""
    first: Table[int] = data("groups")
    """The first column of each group."""
    base: Table = memory("states", "width")
    total: Table = memory("width")
    credit: Table = memory("states", "groups")
    scale: Table = memory("groups", initial=1.0)
    listed: Table[int] = memory("groups", "states")
    """For each group, the first `lengths` entries are the features whose credit is not 0."""
    lengths: Table[int] = memory("groups")

    def as_array(self, read: Callable[[str], np.ndarray]) -> np.ndarray:
        owed = read("credit").take(self.group, axis=2) * read("total")[:, None]
        return (read("base") + owed).take(self.column, axis=2)

    def shared(self, amounts: Any) -> Any:
        """For each group, the amount that all its predictions have."""
        return amounts[self.owner[self.first]]

    def __getitem__(self, x: Any) -> Any:
        """w · x"""
        base = np.zeros(self.width)
        for first in range(0, self.coding.count(x), ROWS):
            self.read_rows(x, first, base)
        return self.with_credit(base, x)

    def read_rows(self, x: Any, first: int, base: Any) -> None:
        """Adds four features' rows to `base`. Memory delivers them faster together than in turn."""
        if first + ROWS <= self.coding.count(x):
            (i, a), (j, b) = self.coding.entry(x, first), self.coding.entry(x, first + 1)
            (k, c), (m, d) = self.coding.entry(x, first + 2), self.coding.entry(x, first + 3)
            base += a * self.base[i] + b * self.base[j] + c * self.base[k] + d * self.base[m]
            return
        for place in range(first, self.coding.count(x)):
            i, value = self.coding.entry(x, place)
            base += value * self.base[i]

    def with_credit(self, base: Any, x: Any) -> Any:
        """w · x, given base · x"""
        return (base + self.credit_of(x)[self.group] * self.total)[self.column]

    def credit_of(self, x: Any) -> Any:
        credit = np.zeros(self.groups)
        for place in range(self.coding.count(x)):
            i, value = self.coding.entry(x, place)
            credit += value * self.credit[i]
        return credit

    def add(self, x: Any, amounts: Any) -> None:
        """w ← w + amounts × x"""
        row = amounts[self.owner]
        for place in range(self.coding.count(x)):
            i, value = self.coding.entry(x, place)
            self.base[i] += value * row

    def follow_trace(self, amounts: Any) -> None:
        """w ← w + amounts × z"""
        self.total += amounts[self.owner] * self.scale[self.group]

    def visit(self, x: Any, amounts: Any) -> Any:
        """z ← z + amounts × x. It returns w · x, which is read from the same rows."""
        added = self.shared(amounts) / self.scale
        unearned = added[self.group] * self.total  # taken from `base`, so that w stays as it is
        base = np.zeros(self.width)
        for place in range(self.coding.count(x)):
            if place % ROWS == 0:
                self.read_rows(x, place, base)
            i, value = self.coding.entry(x, place)
            self.base[i] -= value * unearned
        values = self.with_credit(base, x)
        for group in range(self.groups):
            if added[group]:
                self.mark(x, group, added[group])
        return values

    def mark(self, x: Any, group: int, added: float) -> None:
        for place in range(self.coding.count(x)):
            i, value = self.coding.entry(x, place)
            if self.credit[i, group] == 0:
                self.listed[group, self.lengths[group]] = i
                self.lengths[group] += 1
            self.credit[i, group] = self.credit[i, group] + value * added or TINY  # 0 is unlisted

    def fade(self, decays: Any) -> None:
        """z ← decays × z"""
        self.scale *= self.shared(decays)
        for group in range(self.groups):
            if not LEAST_SCALE < self.scale[group] < 1 / LEAST_SCALE:
                self.settle(group)

    def settle(self, group: int) -> None:
        """Multiplies the group's `total` and `scale` in, and drops the traces that have faded."""
        end = self.first[group + 1] if group + 1 < self.groups else self.width
        first, kept = self.first[group], 0
        for at in range(self.lengths[group]):
            i = self.listed[group, at]
            credit = self.credit[i, group]
            for block in range(first // self.block, end // self.block):
                # These limits change nothing, but let the compiler vectorise the loop.
                start = min(max(block, 0), self.width // self.block - 1) * self.block
                for cell in range(self.block):
                    self.base[i, start + cell] += credit * self.total[start + cell]
            left = credit * self.scale[group]
            is_kept = abs(left) > NEGLIGIBLE
            self.credit[i, group], self.listed[group, kept] = left if is_kept else 0.0, i
            kept += is_kept
        for column in range(first, end):
            self.total[column] = 0.0
        self.lengths[group], self.scale[group] = kept, 1.0


class ManyCorrections(ManyWeights):
    """Weights h that also keep `along_trace`, which is z · h, without visiting the traces.

    `add` must be given the features of the latest `visit`.
    """

    along_trace: Table = memory("width")
    square: Table = memory("width")
    """z · z"""
    overlap: Table = memory("width")
    """z · x"""

    def fade(self, decays: Any) -> None:
        ManyWeights.fade(self, decays)
        self.along_trace *= decays
        self.square *= decays**2

    def visit(self, x: Any, amounts: Any) -> Any:
        length = 0.0
        for place in range(self.coding.count(x)):
            length += self.coding.entry(x, place)[1] ** 2
        before = (self.credit_of(x) * self.scale)[self.group][self.column]
        values = ManyWeights.visit(self, x, amounts)
        self.overlap = before + amounts * length
        self.square += amounts * (before + self.overlap)
        self.along_trace += amounts * values
        return values

    def add(self, x: Any, amounts: Any) -> None:
        ManyWeights.add(self, x, amounts)
        self.along_trace += amounts * self.overlap

    def follow_trace(self, amounts: Any) -> None:
        ManyWeights.follow_trace(self, amounts)
        self.along_trace += amounts * self.square


def many_weights(kind: type[ManyWeights], features: Features | None, groups: np.ndarray) -> Any:
    """The declaration of a part for these features, and for predictions in these `groups`."""
    owner = np.argsort(groups, kind="stable")
    first = np.unique(groups[owner], return_index=True)[1]
    weights = kind(
        width=len(groups),
        groups=len(first),
        block=np.gcd.reduce(np.bincount(groups)),
        coding=features.coding() if features else Coding(),
        owner=owner,
        column=np.argsort(owner),
        group=groups[owner],
        first=first,
    )
    weights = weights.redeclared(states=(int, option(features.count))) if features else weights
    return kind, part(weights)

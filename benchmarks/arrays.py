"""Stages in array notation, against the better of NumPy and plain numba loops.

NumPy runs the very same `step`. The loops for numba are in `plain_arrays`.
"""

from collections.abc import Callable, Iterator
from time import process_time
from timeit import repeat
from types import SimpleNamespace
from typing import Any

import numpy as np

from benchmarks import plain_arrays
from benchmarks.measuring import Row, one_core
from streams import Stage, Table, closed_loop, memory, run

BATCH = 32
WORK = 20_000_000
"""Weights times steps, in one timing."""


def td(self: Any) -> None:
    error = 1 - self.w @ self.x
    self.z = 0.9 * self.z + self.x
    self.w += 1e-7 * error * self.z


def softmax(self: Any) -> None:
    chances = np.exp(self.w - self.w.max())
    self.w += 1e-3 * (self.x - chances / chances.sum())


def least_squares(self: Any) -> None:
    gain = self.m @ self.x
    self.m -= np.outer(gain / (1e9 + self.x @ gain), gain)


def network(self: Any) -> None:
    hidden = np.tanh(self.m @ self.x)
    change = 1e-6 * (1 - self.w @ hidden)
    self.m += np.outer(change * self.w * (1 - hidden**2), self.x)
    self.w += change * hidden


def product(self: Any) -> None:
    self.m = self.mixing @ self.m


def row(self: Any) -> None:
    action = self.t % len(self.m)
    self.m[action] += 1e-7 * (1 - self.m[action] @ self.x) * self.x


def sparse(self: Any) -> None:
    self.w[self.active] += 1e-3 * (1 - self.w[self.active].sum())


def cases() -> Iterator[tuple[str, Callable[[Any], None], int, dict[str, np.ndarray]]]:
    """A name, a step, the work in one step, and the first values of the step's tables."""
    cells = np.random.default_rng(0).random
    for n in (10, 100, 1000, 10_000, 100_000):
        side, columns = round(n**0.5), n // 4
        square, x, w = cells((side, side)) / side, cells(side), cells(side)
        active = np.arange(min(n // 2, 32)) * (n // min(n // 2, 32))
        mixing = square / square.sum(axis=1, keepdims=True)
        for name, step, work, tables in [
            ("TD(λ)", td, n, {"w": cells(n), "z": cells(n), "x": cells(n)}),
            ("Softmax", softmax, 4 * n, {"w": cells(n), "x": cells(n) / n}),
            ("Least squares", least_squares, n, {"m": square, "x": x}),
            ("Two layers", network, n + 40 * side, {"m": square, "x": x, "w": w}),
            ("Matrix product", product, n * side // 4, {"m": square, "mixing": mixing}),
            ("One row", row, columns, {"m": cells((4, columns)), "x": cells(columns)}),
            ("`w[active]`", sparse, 100, {"w": cells(n), "active": active}),
        ]:
            yield f"{name}, {n:,} weights", step, work, tables


def nanoseconds(action: Callable[[], object], steps: int) -> float:
    action()
    return min(repeat(action, timer=process_time, number=1, repeat=3)) / steps * 1e9


def ours(step: Any, tables: dict[str, np.ndarray], runs: int, steps: int, **how: Any) -> float:
    """The time that further steps take, so that making the runs' tables is left out."""
    body = {name: memory(*cells.shape, initial=cells) for name, cells in tables.items()}
    kinds = {name: Table[int] if name == "active" else Table for name in tables}
    stage = type("Dense", (Stage,), body | {"step": step, "__annotations__": kinds})()
    long, short = (closed_loop(stage, runs=runs, steps=n, workers=1, **how) for n in (steps + 1, 1))
    return nanoseconds(lambda: run(long), runs * steps) - nanoseconds(
        lambda: run(short), runs * steps
    )


def baselines(step: Any, tables: dict[str, np.ndarray], steps: int) -> dict[str, float]:
    def by_numpy() -> None:
        for plain.t in range(few):
            step(plain)

    plain, few = SimpleNamespace(**{n: c.copy() for n, c in tables.items()}), min(steps, 2000)
    loops = getattr(plain_arrays, step.__name__)
    return {
        "NumPy": nanoseconds(by_numpy, few),
        "plain numba": nanoseconds(lambda: loops(steps, *map(np.copy, tables.values())), steps),
    }


def measure() -> Iterator[Row]:
    with one_core():
        for name, step, work, tables in cases():
            steps = max(2, WORK // (work + 20))
            against, theirs = min(baselines(step, tables, steps).items(), key=lambda b: b[1])
            for runs, label in (1, "one run"), (BATCH, f"{BATCH} runs"):
                time = ours(step, tables, runs, max(steps // runs, min(steps, 50)))
                yield Row(f"{name}, {label}", time, theirs, "ns per step", against, at_most=1.25)

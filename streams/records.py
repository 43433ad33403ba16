"""Turns plain values from any Observable into steps."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import reactivex
from reactivex import Observable
from reactivex import operators as ops

from streams.errors import GraphError
from streams.fields import whole_number
from streams.step import Batch, Step, per_run

POSITIONS = {
    "state": "states",
    "next_state": "states",
    "action": "actions",
    "next_action": "actions",
}
"""The fields that index tables, and their dimensions. Where a source gives none, there is one."""


def debugging() -> bool:
    return os.environ.get("CURIOSITY_DEBUG", "0") not in ("", "0")


class Records:
    """Numbers the events of one subscription. A mapping gives fields; a number is the `reward`."""

    def __init__(self, runs: int = 1, seed: int = 0, **sizes: int) -> None:
        self._sizes = {"states": 1, "actions": 1} | sizes
        self._batch = Batch(per_run("", np.arange(runs), runs), seed, self._sizes, debugging())
        self._zero, self._t = per_run("", 0, runs), -1

    def step(self, record: Any) -> Step:
        self._t += 1
        if hasattr(record, "_asdict"):
            record = record._asdict()
        fields = record if isinstance(record, Mapping) else {"reward": record}
        held = {name: self._zero for name, size in POSITIONS.items() if self._sizes[size] == 1}
        for name, value in fields.items():
            if name not in ("t", "run"):
                held[name] = array = per_run(name, value, len(self._zero))
                if array.dtype.kind in "iu" and name not in POSITIONS and name != "terminated":
                    held[name] = per_run(name, array.astype(float), len(array))  # 0, then 0.5
        if "reward" in held and held["reward"].dtype.kind not in "bf":
            raise GraphError(f"Event {self._t} must be a number or a dict of them: {record!r:.60}")
        return Step(self._t, self._batch, held)


def as_steps(*, runs: int = 1, seed: int = 0, **sizes: int) -> Any:
    """An operator from numbers or dicts to steps, for sizes such as `states=4, actions=2`.

    Stages convert such events by themselves, with one state and one action.
    """
    runs, seed = whole_number("runs", runs), whole_number("seed", seed, 0, 2**128)
    sizes = {name: whole_number(name, size) for name, size in sizes.items()}

    def convert(source: Observable[Any]) -> Observable[Step]:
        return reactivex.defer(lambda _: source.pipe(ops.map(Records(runs, seed, **sizes).step)))

    return convert

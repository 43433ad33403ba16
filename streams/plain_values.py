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
from streams.graph.feedback import ENDINGS
from streams.step import MAX_RUNS, Batch, Step, per_run

POSITIONS = {
    "state": "states",
    "next_state": "states",
    "action": "actions",
    "next_action": "actions",
}
"""The fields that index tables, and their dimensions. Where a source gives none, there is one."""


def debugging() -> bool:
    return os.environ.get("CURIOSITY_DEBUG", "0") not in ("", "0")


class StepMaker:
    """Numbers the events of one subscription. A mapping gives fields; a number is the `reward`."""

    def __init__(self, runs: int = 1, seed: int = 0, **sizes: int) -> None:
        self._sizes = {"states": 1, "actions": 1} | sizes
        self.batch = Batch(per_run("", np.arange(runs), runs), seed, self._sizes, debugging())
        self._t = -1

    def step(self, record: Any) -> Step:
        self._t += 1
        if hasattr(record, "_asdict"):
            record = record._asdict()
        fields = record if isinstance(record, Mapping) else {"reward": record}
        given = {name: 0 for name, size in POSITIONS.items() if self._sizes[size] == 1}
        given |= dict.fromkeys(ENDINGS, False) | dict(fields)
        held = {}
        for name, value in given.items():
            array = np.asarray(value)
            if name == "reward" and array.dtype.kind not in "biuf":
                raise GraphError(
                    f"Event {self._t} must be a number or a dict of them: {record!r:.60}"
                )
            if array.dtype.kind in "biuf" and array.ndim < 2 and name not in POSITIONS:
                # The first event fixes each field's type, and a 0 may be followed by a 0.5.
                array = array.astype(bool if name in ENDINGS else float)
            if name not in ("t", "run"):
                held[name] = per_run(name, array, len(self.batch.run))
        return Step(self._t, self.batch, held)


def as_steps(*, runs: int = 1, seed: int = 0, **sizes: int) -> Any:
    """An operator from numbers or dicts to steps, for sizes such as `states=4, actions=2`.

    Stages convert such events by themselves, with one state and one action.
    """
    runs, seed = whole_number("runs", runs, 1, MAX_RUNS), whole_number("seed", seed, 0, 2**128)
    sizes = {name: whole_number(name, size) for name, size in sizes.items()}

    def convert(source: Observable[Any]) -> Observable[Step]:
        return reactivex.defer(lambda _: source.pipe(ops.map(StepMaker(runs, seed, **sizes).step)))

    return convert

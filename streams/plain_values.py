"""Turns plain values from any Observable into steps."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import reactivex
from reactivex import Observable
from reactivex import operators as ops

from streams.errors import GraphError
from streams.fields import whole_number
from streams.graph.feedback import ENDINGS
from streams.inputs.columns import NUMERIC, POSITIONS, Labels, cells, field_values, listed_labels
from streams.step import MAX_RUNS, Batch, Step, per_run


def debugging() -> bool:
    return os.environ.get("CURIOSITY_DEBUG", "0") not in ("", "0")


class Rows(Step):
    """A block of consecutive steps. As an event, it shows the last of them."""

    __slots__ = ("columns", "first")

    def __init__(self, first: int, batch: Batch, columns: dict[str, np.ndarray]) -> None:
        last = {name: values[-1:].copy() for name, values in columns.items()}
        super().__init__(first + len(next(iter(columns.values()))) - 1, batch, last)
        self.first, self.columns = first, columns

    def steps(self) -> Iterator[Step]:
        """The same steps, one by one."""
        for at in range(self.t + 1 - self.first):
            row = {name: per_run(name, self.columns[name][at : at + 1], 1) for name in self.columns}
            yield Step(self.first + at, self._batch, row)


class StepMaker:
    """Numbers the events of one subscription. A mapping gives fields; a number is the `reward`.

    A DataFrame or a dict of arrays is a block of events, unless there are several `runs`: then an
    array holds a value for each run.
    """

    def __init__(self, runs: int, seed: int, labels: Labels, sizes: Mapping[str, int]) -> None:
        counted = {POSITIONS[name]: len(labels[name]) for name in POSITIONS.keys() & labels}
        sizes = {"states": 1, "actions": 1} | counted | dict(sizes)
        ids = per_run("", np.arange(runs), runs)
        self.batch = Batch(ids, seed, sizes, debugging(), labels=labels)
        self._in_blocks = replace(self.batch, skips_steps=True)
        self._implied: dict[str, type] = {
            name: int for name, size in POSITIONS.items() if sizes[size] == 1
        }
        self._implied |= dict.fromkeys(ENDINGS, bool)
        self._t = 0
        self._state: np.ndarray | None = None

    def step(self, record: Any) -> Step | None:
        """The record as a step or a block of steps, or None if it is a block with no rows."""
        runs = len(self.batch.run)
        given = {name: cells(value) for name, value in _fields_of(record).items()}
        is_table = bool(given) and all(values.ndim for values in given.values())
        is_block = is_table and (runs == 1 or hasattr(record, "columns"))
        if is_block and runs > 1:
            raise GraphError("A block is one series of events. Leave runs= out of as_steps.")
        rows = len(next(iter(given.values()))) if is_block else runs
        if not rows:
            return None
        fields: dict[str, np.ndarray] = {
            n: np.zeros(rows, kind) for n, kind in self._implied.items()
        }
        for name, values in given.items():
            if is_block and len(values) != rows:
                raise GraphError(f"The columns of a block must have one length; see {name!r}.")
            if values.ndim and runs > 1 and len(values) != runs:
                raise GraphError(f"{name} needs an entry for each of {runs} runs.")
            if not values.ndim or len(values) != rows:  # the same number or vector for every run
                values = values[None].repeat(rows, axis=0)
            fields[name] = self._converted(name, values, record)
        if "next_state" in fields:
            self._carry_state(fields, is_block)
        first = self._t
        self._t += rows if is_block else 1
        if is_block:
            return Rows(first, self._in_blocks, fields)
        return Step(first, self.batch, {name: per_run(name, fields[name], runs) for name in fields})

    def _converted(self, name: str, values: np.ndarray, record: Any) -> np.ndarray:
        labels = self.batch.labels
        is_whole = name in POSITIONS or name.removeprefix("next_") in labels
        if values.dtype.kind not in NUMERIC and not is_whole and name not in ENDINGS:
            if name == "reward":
                raise GraphError(
                    f"Event {self._t} must be a number or a dict of them: {record!r:.60}"
                )
            return values  # no stage can read it, but events show it
        if is_whole or name in ENDINGS:
            return field_values(name, name, values, labels)[0]
        # The first event fixes each field's type, and a 0 may be followed by a 0.5.
        return values.astype(float, copy=False) if values.ndim < 2 else values

    def _carry_state(self, fields: dict[str, np.ndarray], is_block: bool) -> None:
        """Within an episode, `state` may be left out: it is the `next_state` before."""
        upcoming, ended = fields["next_state"], fields["terminated"] | fields["truncated"]
        if "state" not in fields:
            if self._state is None or (is_block and ended[:-1].any()):
                raise GraphError(
                    f"An episode begins without a state, in or after event {self._t}. Give "
                    "`state` as well as `next_state` in the first event of each episode."
                )
            fields["state"] = np.append(self._state, upcoming[:-1]) if is_block else self._state
        if is_block:
            upcoming, ended = upcoming[-1:], ended[-1:]
        self._state = None if ended.any() else upcoming.copy()


def _fields_of(record: Any) -> dict[str, Any]:
    """What a record gives for each field."""
    if hasattr(record, "columns"):  # a DataFrame
        table = record.to_numpy()  # which is much quicker than taking out the columns one by one
        is_plain = table.dtype.kind in NUMERIC
        columns = table.T if is_plain else [column.to_numpy() for _, column in record.items()]
        record = dict(zip(record.columns, columns, strict=True))
    elif hasattr(record, "_asdict"):
        record = record._asdict()
    if not isinstance(record, Mapping):
        return {"reward": record}
    return {str(name): values for name, values in record.items() if name not in ("t", "run")}


def as_steps(
    *, runs: int = 1, seed: int = 0, labels: Mapping[str, Iterable[Any]] | None = None, **sizes: int
) -> Any:
    """An operator from numbers, dicts or blocks to steps, for sizes such as `states=4, actions=2`.

    `labels={"action": ["left", "right"]}` lets events give labels in place of codes.
    Stages convert such events by themselves, with one state and one action.
    """
    runs, seed = whole_number("runs", runs, 1, MAX_RUNS), whole_number("seed", seed, 0, 2**128)
    sizes = {name: whole_number(name, size) for name, size in sizes.items()}
    known = {field: listed_labels(field, each) for field, each in (labels or {}).items()}

    def convert(source: Observable[Any]) -> Observable[Any]:
        def steps(_: Any) -> Observable[Any]:
            maker = StepMaker(runs, seed, known, sizes)
            return source.pipe(ops.map(maker.step), ops.filter(lambda step: step is not None))

        return reactivex.defer(steps)

    return convert

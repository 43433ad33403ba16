"""The event that flows between operators."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any, NamedTuple, Protocol

import numpy as np

from streams.cards import step_card
from streams.errors import GraphError, suggest

MAX_RUNS = 50_000_000
MOST_PRINTED_CELLS = 10**7
"""Reading a field copies it, so `repr` gives only the shape of a larger one."""
_LENGTHS = ".lengths"


class Gap(NamedTuple):
    """The first row for which a recorded table does not tell a field."""

    row: int
    is_last: bool
    fault: str = ""
    """What is wrong with the field's column, if the table has one."""
    is_ragged: bool = False
    """Whether groups of rows lack the field from different steps on."""


class Change(NamedTuple):
    """From step `t` on, the `parameter` had this `value`: one number, or one for each run."""

    t: int
    parameter: str
    value: Any


class Resumed(NamedTuple):
    """What a loop's logs must know of the saved loop that it goes on from."""

    steps: int = 0
    logs: Sequence[tuple[str, Any]] = ()
    """The class of each log that can go on, and what its `state_dict` gave."""
    shorter: Mapping[int, int] = {}
    """The number of steps of each run that had ended before the others, by its id."""

    def first_step(self, run: int) -> int:
        """The step from which the run goes on."""
        return self.shorter.get(run, self.steps)


@dataclass(frozen=True, eq=False)
class Batch:
    """The runs that a stream's events carry, and what a later stage must know to join them."""

    run: np.ndarray
    seed: int = 0
    sizes: Mapping[str, int] = field(default_factory=dict)
    debug: bool = False
    on_failure: str = "raise"
    workers: int = 1
    changes: tuple[Sequence[Change], int] = ((), 0)
    """A growing record of the values that Observables gave to parameters, and its length so far."""
    environments: int | None = None
    """How many consecutive entries of `run` are one learner's environments. None means all."""
    skips_steps: bool = False
    """Whether the source emits only some of its steps."""
    resumed: Resumed = field(default_factory=Resumed)
    rows: int | None = None
    """The most steps that a recorded table can give a run."""
    gaps: Mapping[str, Gap] = field(default_factory=dict)
    """The fields that are unknown in some of the source's steps."""
    labels: Mapping[str, np.ndarray] = field(default_factory=dict)
    """For each labelled field, the labels in the order of their codes."""
    by: tuple[str, ...] = ()
    """The fields that tell a recorded table's groups apart. Events show their labels."""
    settings: int = 0
    """The runs that each of those groups has."""
    unanswered: Mapping[str, str] = field(default_factory=dict)
    """The fields for which an earlier piped stage, named here, has found no later writer."""

    def repeated(self, name: str, values: np.ndarray) -> np.ndarray:
        """A parameter's values. If each is for a setting or a learner, all its runs get it."""
        runs = len(self.run)
        if not values.ndim or len(values) == runs:
            return values
        if self.environments and len(values) * self.environments == runs:
            return values.repeat(self.environments)
        if self.settings and len(values) != self.settings:
            raise GraphError(
                f"{name} has {len(values)} values for {runs} runs, which are "
                f"{runs // self.settings} groups times settings={self.settings}. Give one number, "
                f"one for each setting or one for each run. To try all {len(values)} values on "
                f"every group, use from_frame(..., settings={len(values)})."
            )
        return np.tile(values, runs // self.settings) if self.settings else values


class Source(Protocol):
    """Where an event finds the fields that it has not been asked for yet."""

    def read(self, name: str, *, rows: np.ndarray | None = None) -> np.ndarray: ...

    def failures(self) -> dict[int, str]: ...

    def lengths(self) -> np.ndarray | None:
        """Each ended run's number of steps, and 0 for the others. None if no run can end."""


class Step:
    """One timestep of a batch of runs: an immutable snapshot.

    A field is a read-only array with an entry per run, read as `step.reward` or `step["reward"]`.
    A stage's private state is `step["UDE.xi"]`, and the field `return` is also `step.return_`.
    """

    __slots__ = ("_batch", "_held", "_offered", "_parent", "_source", "_t")

    def __init__(
        self,
        t: int,
        batch: Batch,
        held: Mapping[str, np.ndarray],
        parent: "Step | None" = None,
        source: Source | None = None,
        offered: Mapping[str, Any] = {},
    ) -> None:
        self._t, self._batch, self._held = t, batch, held
        self._parent, self._source, self._offered = parent, source, offered

    @property
    def t(self) -> int:
        """The timestep, from 0."""
        return self._t

    @property
    def run(self) -> np.ndarray:
        """The ids of the runs."""
        return self._batch.run

    @property
    def loop_seed(self) -> int:
        """The seed of the loop that made this step."""
        return self._batch.seed

    @property
    def fields(self) -> tuple[str, ...]:
        """The names of the public fields."""
        return tuple(name for name in self._names() if "." not in name)

    @property
    def failures(self) -> dict[int, str]:
        """Why each failed run failed, by id. Empty unless the loop has `on_failure="flag"`."""
        own = self._source.failures() if self._source else {}
        return own | self._parent.failures if self._parent else own

    @property
    def parameter_changes(self) -> list[Change]:
        """The values that Observables have given to parameters so far. `replaying` repeats them."""
        record, length = self._batch.changes
        earlier = self._parent.parameter_changes if self._parent else []
        if self._parent and self._parent._batch.changes[0] is record:
            return earlier
        return sorted([*earlier, *record[:length]], key=lambda change: change.t)

    @property
    def steps_taken(self) -> np.ndarray:
        """Each run's number of steps so far. It is `t + 1`, unless the run has ended earlier."""
        lengths = self._lengths()
        taken = self._t + 1 if lengths is None else np.where(lengths, lengths, self._t + 1)
        return per_run("steps_taken", taken, len(self.run))

    def _lengths(self) -> np.ndarray | None:
        own = self._source.lengths() if self._source else self._held.get(_LENGTHS)
        earlier = self._parent._lengths() if self._parent else None
        if own is None or earlier is None:
            return earlier if own is None else own
        return np.where(own, own, earlier)

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the loop's whole state to a file, for `closed_loop(..., resume=path)`."""
        self._checkpoint(copy=False).save(path)

    def _checkpoint(self, copy: bool) -> Any:
        if self._source is None and self._parent is not None:
            return self._parent._checkpoint(copy)
        if not hasattr(self._source, "checkpoint"):
            raise GraphError(
                "This event does not come straight from a closed loop, so it has no state to save "
                "or resume. A pickled event, for one, keeps only its public fields."
            )
        return self._source.checkpoint(self, copy)  # type: ignore[union-attr]

    def replace(self, **changes: Any) -> "Step":
        """A copy with fields changed or added. Give a number, or an entry per run."""
        runs = len(self._batch.run)
        held = {name: per_run(name, value, runs) for name, value in changes.items()}
        return Step(self._t, self._batch, held, self)

    def select_runs(self, rows: slice) -> "Step":
        """The same step for only some of its runs, such as `slice(0, 1)` for the first.

        Reading a field of it copies only those runs' cells.
        """
        batch = replace(self._batch, run=self.run[rows])
        held = {name: values[rows] for name, values in self._held.items()}
        parent = self._parent and self._parent.select_runs(rows)
        chosen = np.arange(*rows.indices(len(self.run)))
        source = self._source and _Selection(self._source, chosen, batch.run)
        return Step(self._t, batch, held, parent, source, self._offered)

    def __getitem__(self, name: str) -> np.ndarray:
        step: Step | None = self
        while step is not None:
            if name in step._held:
                return step._held[name]
            if step._source and name in step._offered:
                return step._read(name)
            step = step._parent
        raise KeyError(f"The step has no field {name!r}. {suggest(str(name), self._names())}")

    def _read(self, name: str) -> np.ndarray:
        """A field from the source. A part is worked out from its own fields."""
        assert self._source is not None
        read, part = self._source.read, self._offered[name]
        if name in self._batch.by and name in self._batch.labels:
            return per_run(name, self._batch.labels[name][read(name)], len(self.run))
        if part is None:
            return read(name)
        array = part.as_array(lambda member: read(f"{name}.{member}"))
        array.setflags(write=False)
        return array

    def __getattr__(self, name: str) -> np.ndarray:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self["return" if name == "return_" else name]
        except KeyError as missing:
            raise AttributeError(*missing.args) from None

    def __contains__(self, name: str) -> bool:
        return name in self._names()

    def __reduce__(self) -> tuple[Any, ...]:
        held = {name: self[name] for name in self.fields}
        if (lengths := self._lengths()) is not None:
            held[_LENGTHS] = lengths
        return Step, (self._t, self._batch, held)

    def __repr__(self) -> str:
        runs = f"run={self.run[0]}" if len(self.run) == 1 else f"runs={len(self.run)}"
        shown = (f"{name}={self._printed(name)}" for name in self.fields)
        return f"Step({', '.join([f't={self._t}', runs, *shown])})"

    def _printed(self, name: str) -> str:
        first, runs = self.select_runs(slice(1))[name], len(self.run)
        if runs * first.size > MOST_PRINTED_CELLS:
            return f"<an array of shape {(runs, *first.shape[1:])}>"
        values = first[0] if runs == 1 else self[name]
        return " ".join(np.array2string(values, precision=4, threshold=6, edgeitems=2).split())

    def _repr_html_(self) -> str:
        return step_card(self)

    def _names(self, since: "Step | None" = None) -> Mapping[str, Any]:
        """Every name, private ones too, oldest first; or just those set after the event `since`."""
        own = {**self._offered, **self._held} if self._offered else self._held
        if self._parent is None or self._parent is since:
            return own
        return {**self._parent._names(since), **own}


class _Selection(NamedTuple):
    """The `Source` of `Step.select_runs`."""

    whole: Source
    rows: np.ndarray
    ids: np.ndarray

    def read(self, name: str, *, rows: np.ndarray | None = None) -> np.ndarray:
        return self.whole.read(name, rows=self.rows if rows is None else self.rows[rows])

    def failures(self) -> dict[int, str]:
        return {run: why for run, why in self.whole.failures().items() if run in self.ids}

    def lengths(self) -> np.ndarray | None:
        lengths = self.whole.lengths()
        return None if lengths is None else lengths[self.rows]


RESERVED = ("t", "run", "fields", "failures", "parameter_changes", "replace")


def per_run(name: str, value: Any, runs: int) -> np.ndarray:
    """A read-only copy of `value` with an entry for each run."""
    array = np.array(value)
    if name in RESERVED:
        raise GraphError(f"{name!r} is part of every step, and cannot be set as a field.")
    if not array.ndim:
        array = array.repeat(runs)
    elif len(array) != runs:
        raise GraphError(f"{name} needs an entry for each of {runs} runs, but has {len(array)}.")
    array.setflags(write=False)
    return array

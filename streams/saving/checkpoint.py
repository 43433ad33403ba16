"""A loop's whole state between two steps, by field name, and forks of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np

from streams.errors import GraphError, suggest
from streams.graph.episodes import EPISODE, LENGTH, TALLY
from streams.graph.faults import FAULTS, run_lengths
from streams.saving.archive import FilePath, read_archive, write_archive
from streams.step import Resumed, Step


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """All that a loop needs to go on. `checkpoint["values"]` is a field, with an entry per run.

    `Checkpoint.of(source)` takes one from an event, or reads one from a file.
    """

    steps: int
    """The number of steps that the loop had taken."""
    seed: int
    run: np.ndarray
    """The ids of the runs."""
    fields: Mapping[str, np.ndarray]
    stages: Mapping[str, list[str]]
    """The stages that have a state, each with the names of the fields that it owns."""
    attributes: Mapping[str, Any]
    """What each batch stage's `state_dict` gave."""
    first_settings: Mapping[str, np.ndarray]
    """Each run's values of the parameters that only a stage's `start` uses."""
    reasons: list[str]
    """The reasons for failure that the runs' flags refer to."""
    logs: list[tuple[str, Any]]
    """The class of each log that can go on, and what its `state_dict` gave."""
    changes: Sequence[tuple[int, str, Any]] = ()
    """The loop's `parameter_changes`."""
    label: str = "the saved loop"
    """How messages name the checkpoint."""
    same_future: bool = False
    """Whether forks of a run keep that run's random streams."""

    @classmethod
    def of(cls, source: "Source") -> "Checkpoint":
        if isinstance(source, Checkpoint):
            return source
        if isinstance(source, Step):
            return source._checkpoint(copy=True)
        if not isinstance(source, str | PathLike):
            raise GraphError(f"Give an event or the path of a saved file, not {source!r:.60}.")
        content, fields = read_archive(source)
        if "run" not in fields:
            raise GraphError(f"{source} holds only what some stages learned, and not a whole loop.")
        return cls(run=fields.pop("run"), fields=fields, label=str(source), **content)

    def save(self, path: FilePath) -> None:
        names = "steps", "seed", "stages", "attributes", "first_settings", "reasons", "logs"
        content = {name: getattr(self, name) for name in names} | {"changes": [*self.changes]}
        write_archive(path, content, [("run", self.run), *self.fields.items()])

    @property
    def steps_taken(self) -> np.ndarray:
        """Each run's number of steps. It is `steps`, unless the run had ended earlier."""
        lengths = run_lengths(self[LENGTH], self[FAULTS]) if LENGTH in self else 0 * self.run
        return np.where(lengths, lengths, self.steps)

    @property
    def episodes(self) -> np.ndarray | None:
        """Each run's number of finished episodes, if the loop counted them."""
        return self.fields.get(EPISODE, self.fields.get(TALLY))

    def for_logs(self) -> Resumed:
        taken = self.steps_taken
        early = taken < self.steps
        shorter = dict(zip(self.run[early].tolist(), taken[early].tolist(), strict=True))
        return Resumed(self.steps, self.logs, shorter)

    def of_rows(self, rows: np.ndarray | slice) -> "Checkpoint":
        """The checkpoint of the runs at these positions."""
        return replace(
            self,
            run=self.run[rows],
            fields={name: values[rows] for name, values in self.fields.items()},
            first_settings={name: values[rows] for name, values in self.first_settings.items()},
            changes=[(t, name, v[rows] if np.ndim(v) else v) for t, name, v in self.changes],
        )

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self.fields:
            raise KeyError(f"{self.label} has no field {name!r}. {suggest(name, self.fields)}")
        return self.fields[name]

    def __contains__(self, name: str) -> bool:
        return name in self.fields


Source = Checkpoint | Step | FilePath


def rows_for(ids: np.ndarray, saved: np.ndarray, label: str) -> np.ndarray | slice:
    """The saved run from which each run takes its state: the one with its id, or the only one."""
    if np.array_equal(ids, saved):
        return slice(None)
    if len(saved) == 1:
        return np.zeros(len(ids), int)
    if len(missing := np.setdiff1d(ids, saved)):
        raise GraphError(
            f"There is no run {missing[0]} among the {len(saved):,} runs of {label}. Use the saved "
            "ids, or choose one run to start them all from, with fork(saved, run=...)."
        )
    order = saved.argsort()
    return order[saved.searchsorted(ids, sorter=order)]


def fork(source: Source, run: int | None = None, *, same_future: bool = False) -> Checkpoint:
    """One run of an event or a saved file, from which `resume=` can start any number of runs.

    Args:
        source: An event, or the path of a saved file.
        run: The id of the run. It can be left out if there is only one.
        same_future: Whether all the forks draw the random numbers that this run would have drawn.
            Otherwise only the fork with the run's own id does, and the others get fresh streams.
    """
    saved = Checkpoint.of(source)
    if run is None and len(saved.run) == 1:
        run = saved.run.item()
    if not len(rows := np.flatnonzero(saved.run == run)):
        raise GraphError(
            f"Choose one of the {len(saved.run):,} runs of {saved.label} by its id, such as "
            f"fork(saved, run={saved.run[0]}), and not run={run!r}."
        )
    if len(saved.run) > 1:
        require_no_shared_state(saved)
    return replace(saved.of_rows(rows), same_future=same_future)


def require_no_shared_state(saved: Checkpoint) -> None:
    """A batch stage's attributes cover all its runs, so they fit no other set of runs."""
    for name, state in saved.attributes.items():
        if state["own"]:
            raise GraphError(
                f"{name} keeps one state for all the runs of {saved.label}, so it can go on only "
                "with those same runs."
            )

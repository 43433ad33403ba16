"""Where a loop begins: at a checkpoint, with given first values, or with both."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np

from streams.errors import GraphError, suggest
from streams.graph.binding import Binding, Slot
from streams.graph.episodes import EPISODE, LENGTH, RUN_ENDED, TALLY
from streams.graph.faults import can_diverge, may_be_infinite
from streams.graph.feedback import ENDINGS
from streams.graph.wiring import Wiring
from streams.numerics.randomness import seeded
from streams.saving import inventory
from streams.saving.checkpoint import Checkpoint, require_no_shared_state, rows_for
from streams.step import Batch, Step

_FLAGS = (*ENDINGS, RUN_ENDED)


@dataclass(frozen=True)
class Beginning:
    """The `resume` and `initial` of a loop. Files are read, and events copied, as it is made."""

    resume: Checkpoint | None
    initial: Mapping[str, Any]

    @classmethod
    def of(cls, resume: Any, initial: Mapping[str, Any] | None) -> "Beginning | None":
        if resume is None and initial is None:
            return None
        if not isinstance(initial, Mapping | None):
            raise GraphError('initial is a dict by field or stage, such as {"values": last}.')
        sources = {name: _source(each) for name, each in (initial or {}).items()}
        return cls(None if resume is None else Checkpoint.of(resume), sources)

    def run_ids(self, runs: Any, per_run: int, environments: int) -> Any:
        """The loop's `runs`. `per_run` is the number of values that its parameters have."""
        if self.resume is None:
            return runs
        saved = self.resume.run[::environments] // environments
        if runs is None and len(saved) == 1:
            runs = per_run
        return saved if runs is None or (type(runs) is int and runs == len(saved)) else runs

    def episodes(self, given: int | None) -> int | None:
        """A loop that counted episodes goes on counting them, even with no limit."""
        could_end = self.resume and EPISODE in self.resume and LENGTH in self.resume
        return given or (2**40 if could_end else None)

    def require_fit(self, wiring: Wiring, batch: Batch, is_whole: bool) -> None:
        """Refuses a checkpoint of another graph. Until `is_whole`, more stages may be piped on."""
        if (saved := self.resume) is None:
            return
        inventory.require_memoryless_operators(wiring)
        stages = inventory.required_stages(wiring)
        advice = f"To take only some of what {saved.label} holds, use initial=... instead."
        for stage, names in stages.items():
            if stage not in saved.stages:
                raise GraphError(
                    f"{stage} is not among the stages of {saved.label}, which are "
                    f"{', '.join(saved.stages)}. {advice}"
                )
            for name in (name for name in names if name in saved):
                values, port = saved[name], wiring.ports[name]
                if values.shape[1:] != port.shape or values.dtype != port.kind:
                    raise GraphError(
                        f"{name} is {values.dtype} of shape {values.shape[1:]} in {saved.label}, "
                        f"but {np.dtype(port.kind)} of shape {port.shape} in this graph."
                    )
            for name in sorted({*names} ^ {*saved.stages[stage]}):
                has, lacks = ("this graph", saved.label)[:: 1 if name in names else -1]
                raise GraphError(f"{stage} has the field {name} in {has}, but not in {lacks}.")
        for stage in sorted(saved.stages.keys() - stages.keys()) if is_whole else ():
            raise GraphError(f"This graph lacks the stage {stage} of {saved.label}. {advice}")
        if EPISODE in wiring.ports and saved.episodes is None:
            raise GraphError(
                f"This loop counts episodes, and {saved.label} did not, so their number is "
                "unknown. Give episodes= to the loop that is saved, too."
            )
        rows = rows_for(batch.run, saved.run, saved.label)
        if not isinstance(rows, slice):
            require_no_shared_state(saved)
        for name, values in inventory.first_settings(wiring, len(batch.run)).items():
            if name in saved.first_settings and np.any(values != saved.first_settings[name][rows]):
                raise GraphError(
                    f"{name} differs from its value in {saved.label}. It is used only as a run "
                    "starts, so a fork cannot change it."
                )

    def for_runs(self, wiring: Wiring, batch: Batch) -> Checkpoint | None:
        """The checkpoint with a row for each of these runs. New forks get fresh random streams."""
        if (saved := self.resume) is None:
            return None
        saved = saved.of_rows(rows_for(batch.run, saved.run, saved.label))
        fields = dict(saved.fields)
        if saved.episodes is not None:
            fields[EPISODE] = fields[TALLY] = saved.episodes
        ids = saved.run if saved.same_future else batch.run
        is_fresh = (ids != saved.run) | (batch.seed != saved.seed)
        for _, stage in wiring.bindings() if is_fresh.any() else ():
            for stream in inventory.random_streams(stage):
                key = f"{stream.key} from step {saved.steps}"
                for word, fresh in seeded(batch.seed, key, ids).items():
                    name = f"{stream.key}.{word}"
                    fields[name] = np.where(is_fresh, fresh, fields.get(name, fresh))
        return replace(saved, fields=fields)

    def first_values(self, wiring: Wiring, batch: Batch) -> dict[str, np.ndarray]:
        """The fields that `initial` sets, each with an entry per run."""
        slots = {slot.key: slot for slot in wiring.slots() if slot.writable}
        stages = {stage.key: stage for _, stage in wiring.bindings()}
        found: dict[str, np.ndarray] = {}
        for key, source in self.initial.items():
            members = [name for name in slots if name.startswith(f"{key}.")]
            if key in stages:
                members = _learned(stages[key])
            elif key in slots:
                members = [key]
            elif not members:
                hint = suggest(str(key), [*slots, *stages])
                raise GraphError(f"initial: the graph has no field or stage {key!r}. {hint}")
            is_array = not isinstance(source, Checkpoint | Step)
            part: Any = wiring.shown().get(key)
            if is_array and hasattr(part, "from_array"):
                name, source = part.from_array(source)
                key, members = f"{key}.{name}", [f"{key}.{name}"]
            if members != [key] and is_array:
                raise GraphError(
                    f"initial: {key} has several fields, so it needs an event or a saved file. "
                    f"An array can fill one of {', '.join(members)}."
                )
            found |= {name: _first_value(slots[name], source, batch) for name in members}
        return found

    def first_attributes(self, stage: str, batch: Batch) -> dict[str, Any] | None:
        """What `resume` or `initial` holds for a batch stage, beside its fields."""
        if isinstance(source := self.initial.get(stage), Checkpoint | Step):
            saved = Checkpoint.of(source)
            if stage not in saved.attributes:
                raise GraphError(f"initial: {saved.label} has no batch stage {stage}.")
            if len(saved.run) != len(batch.run):
                require_no_shared_state(replace(saved, attributes={stage: saved.attributes[stage]}))
            return {"own": saved.attributes[stage]["own"]}
        if self.resume is None or stage not in self.resume.attributes:
            return None
        state = self.resume.attributes[stage]
        if batch.seed == self.resume.seed and np.array_equal(batch.run, self.resume.run):
            return state
        return {"own": state["own"]}  # a fork keeps the new generator


def _source(given: Any) -> Any:
    return Checkpoint.of(given) if isinstance(given, str | PathLike) else given


def _learned(stage: Binding) -> list[str]:
    """A stage's fields, but for its random streams and the flags that end an episode."""
    streams = [stream.key + "." for stream in inventory.random_streams(stage)]
    names = inventory.owned_fields(stage)
    return [name for name in names if not name.startswith(tuple(streams)) and name not in _FLAGS]


def _first_value(slot: Slot, source: Any, batch: Batch) -> np.ndarray:
    label, shape = f"initial: {slot.key}", (len(batch.run), *slot.shape)
    is_earlier_run = isinstance(source, Checkpoint | Step)
    if is_earlier_run:
        try:
            source = source[slot.key][rows_for(batch.run, source.run, "the earlier loop")]
        except KeyError as missing:
            raise GraphError(f"initial: {missing.args[0]}") from None
    values = replace(slot.field, kind=slot.kind).numbers(label, source)
    allowed = [shape] if is_earlier_run else [shape, slot.shape, (1, *slot.shape), ()]
    if values.shape not in allowed:
        raise GraphError(
            f"{label} needs values of shape {slot.shape}, or {shape} to give each run its own, "
            f"and not {values.shape}."
        )
    if can_diverge(slot) and not (is_earlier_run and batch.on_failure == "flag"):
        is_bad = np.isnan(values) if may_be_infinite(slot) else ~np.isfinite(values)
        if is_bad.any():
            raise GraphError(f"{label} must be finite, not {values[is_bad][0]}.")
    return np.broadcast_to(values, shape)

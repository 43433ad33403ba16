"""The two kinds of stage."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import singledispatch
from hashlib import sha256
from typing import Any, ClassVar, Self

import numpy as np
from reactivex import Observable

from streams.cards import stage_card
from streams.errors import GraphError, refuse_old_rx
from streams.fields import Role, whole_number
from streams.parts import Part
from streams.step import Step


class Operator:
    """An Rx operator that the engine can run together with its neighbours."""

    def __call__(self, source: Observable[Any]) -> Observable[Step]:
        return attach(source, [self])


@singledispatch
def attach(source: Any, operators: Sequence[Operator]) -> Observable[Step]:
    """The stream of `source` followed by the operators.

    Stages know nothing of how they are run, so `pipeline.py` registers what to do for each kind of
    Observable. Any other source is refused here.
    """
    refuse_old_rx(source)
    raise GraphError(f"{operators[0]!r} is an Rx operator: give it an Observable, or use pipe().")


@dataclass(frozen=True)
class Neighbours:
    """A stage's view of its graph: all the `operators`, and its own `position` among them."""

    operators: Sequence[Any]
    position: int
    upstream: Step | None = None
    """The source's first event, unless the graph is a loop."""
    sizes: Mapping[str, int] = field(default_factory=dict)
    """The dimensions that the source and the stages declare, before any stage suits itself."""
    writers: Mapping[str, int] = field(default_factory=dict, repr=False)
    """The position of each field's writer."""
    _suited: dict[int, Any] = field(default_factory=dict, repr=False)

    def suited_at(self, position: int) -> Any:
        """The operator at this position, as its own `among` leaves it."""
        if position not in self._suited:
            operator = self.operators[position]
            if isinstance(operator, Declared) and operator._defines("among"):
                graph = self.operators, position, self.upstream, self.sizes, self.writers
                operator = operator.among(Neighbours(*graph, self._suited))
            self._suited[position] = operator
        return self._suited[position]

    def writer(self, field: str) -> "Declared | None":
        """The stage that writes the field."""
        return self.operators[self.writers[field]] if field in self.writers else None

    def suited(self, field: str) -> "Declared | None":
        """The stage that writes the field, as its own `among` leaves it."""
        return self.suited_at(self.writers[field]) if field in self.writers else None

    def cells(self, field: str) -> tuple[Any, tuple[int, ...]]:
        """The type and the shape of a field that the graph `has`."""
        if (writer := self.suited(field)) is None:
            assert self.upstream is not None
            return self.upstream[field].dtype.type, self.upstream[field].shape[1:]
        outputs = (each for each in writer._fields.values() if each.role is Role.WRITES)
        declared = next(each for each in outputs if writer._settings[each.name] == field)
        shape = [
            getattr(writer, str(n), None) or self.sizes.get(str(n), n) for n in declared.dimensions
        ]
        return declared.kind, tuple(whole_number(f"{writer.name}: a dimension", n) for n in shape)

    def has(self, field: str) -> bool:
        """Whether a stage or the source supplies the field."""
        return field in (self.upstream or ()) or self.writer(field) is not None

    def is_recorded(self, field: str) -> bool:
        """Whether the field comes from a table or from the source, and so is not ours to decide."""
        return field in (self.upstream or ()) or field in recorded(self.operators)

    def writes_later(self, field: str) -> bool:
        """Whether the field's writer comes after this stage."""
        return self.writers.get(field, -1) >= self.position


class Declared(Part, Operator):
    """What compiled stages and batch stages have in common.

    `name` labels a stage's errors, private state and random stream. It defaults to the class's
    name, followed by the first renamed output if there is one: `TDLambda[slow_error]`.
    """

    needs_every_step: ClassVar[bool] = True
    """False for a stage that has no memory, and so can follow a stream that skips steps."""
    follows_recordings: ClassVar[bool] = False
    """True for a stage whose `among` gives up any output that a recording supplies."""

    def __init__(self, *, name: str | None = None, **settings: Any) -> None:
        super().__init__(**settings)
        own, usual = self._settings, self._defaults
        renamed = [f"[{own[key]}]" for key in self._roles[Role.WRITES] if own[key] != usual[key]]
        self.name = name or "".join([type(self).__name__, *renamed[:1]])

    def among(self, neighbours: Neighbours) -> Self:
        """The stage to use in this graph. One that suits itself to others returns `changed`."""
        return self

    def has_uneven_steps(self) -> bool:
        """Whether most of a step is loops whose length differs from run to run, as in planning.

        The processor foresees such loops best if one run takes many steps in a row. So if the stage
        has a large table, the engine steps the runs one after the other. No result depends on this.
        """
        return False

    def changed(self, **settings: Any) -> Self:
        """A copy of the stage with some other settings, for `among`. No constructor is called."""
        other, owner = copy(self), type(self).__name__
        accepted = {key: self._fields[key].accept(owner, value) for key, value in settings.items()}
        other._settings = self._settings | accepted
        return other

    def start(self) -> None:
        """Called once, before a run's first episode."""

    def step(self) -> None:
        """Called at every timestep."""
        raise NotImplementedError

    def _defines(self, hook: str) -> bool:
        return getattr(type(self), hook).__module__ != __name__

    def _repr_html_(self) -> str:
        return stage_card(self, self._shown_settings())


class Stage(Declared):
    """An operator whose `step` is written for one run, and compiled to work on many at once."""

    def reset(self) -> None:
        """Called before each episode's first step, the run's first included."""


class BatchStage(Declared):
    """An operator in plain Python, for what cannot be compiled. Each step is one call.

    Every field is an array whose first axis is the runs. Each subscription works on its own copy
    of the stage, so `start` may put any object on `self`.
    """

    run: np.ndarray
    """The ids of the runs."""
    seed: int
    """The graph's seed."""
    random: np.random.Generator
    """One generator for the whole batch, keyed by the seed, the runs and the stage's name."""
    has_ended: np.ndarray
    """A flag for each run that has ended. What the stage writes for such a run is ignored."""
    pools_runs: ClassVar[bool] = False
    """True for a stage that learns one thing from all its runs, and so needs each at every step."""

    _given: dict[str, Any]
    """The attributes that the stage had before `start`, and that `start` left alone."""

    runs_per_learner: int
    """How many consecutive runs share a learner: the loop's `Environments`, or else all."""
    can_stack: ClassVar[bool] = False
    """True for a stage that keeps learners apart, so that a study may put many in one loop."""
    _stream_key: list[int]
    _failed_runs: list[tuple[np.ndarray, str]]

    def generator(self, runs: np.ndarray) -> np.random.Generator:
        """A new generator that depends only on the seed, these run ids and the stage's name."""
        ids = int.from_bytes(sha256(runs.tobytes()).digest())
        return np.random.default_rng([*self._stream_key, ids])

    def fail(self, runs: np.ndarray, reason: str) -> None:
        """Fails the runs that are flagged, and lets the others go on."""
        self._failed_runs.append((runs, reason))

    def reset(self, starting: np.ndarray) -> None:
        """Called before a step in which some runs begin an episode; `starting` flags them."""

    def close(self) -> None:
        """Called when the subscription ends, for whatever reason."""

    def state_dict(self) -> dict[str, Any]:
        """What a saved loop keeps beside the fields: by default, all that was put on `self`."""
        given = self._given
        return {
            name: value
            for name, value in vars(self).items()
            if name not in (*self._fields, "t", "random", "has_ended", "_given")
            if name not in given or given[name] is not value
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Takes back what `state_dict` gave. It is called after `start`."""
        vars(self).update(state)


def ports(operator: Any, role: Role) -> list[str]:
    """The fields that an operator declares that it reads, or writes."""
    if not isinstance(operator, Declared):
        return []
    return [operator._settings[name] for name in operator._roles[role]]


def recorded(operators: Sequence[Any]) -> set[str]:
    """The fields that the operators play from a table."""
    players = (each for each in operators if hasattr(type(each), "plays_a_column"))
    return {port for each in players for port in ports(each, Role.WRITES)}

"""An agent as one table of trials needs it: its list of parameters, and its stages at any values.

The search works in the unit cube. A *point* there has a coordinate for each parameter, which goes
from 0 at the lower bound to 1 at the upper.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from inspect import signature
from typing import Any

import numpy as np

from components import Policy
from scenarios.command import UsageError, unknown
from scenarios.command.blame import users_code
from scenarios.fitting.definition import Agent, Free
from scenarios.fitting.trials import Trials, field_name
from streams import (
    Declared,
    Role,
    Stage,
    declarations,
    option,
    parameter,
    parameters,
    reads,
    unpacked,
    with_parameters,
    writes,
)

MAX_PARAMETERS = 100
WIDEST = 30.0
"""Where a stage sets no bound, the search goes so many times as far as the default, or as 1."""


class Level(Stage):
    """From one `level` of a condition on, a parameter has this `value`."""

    level: float = option(0.0)
    value: float = parameter()
    condition: float = reads()
    otherwise: float = reads()
    chosen: float = writes()

    def start(self) -> None:
        self.step()

    def reset(self) -> None:
        self.step()

    def step(self) -> None:
        self.chosen = self.value if self.condition >= self.level else self.otherwise


@dataclass(frozen=True)
class Argument:
    """A `free` argument of the agent, which has the coordinates from `first` on, one per level."""

    name: str
    free: Free
    first: int
    levels: np.ndarray
    column: str | None = None
    of_learners: np.ndarray | None = None
    """Each learner's level, unless some learner has several."""


class Model:
    """An agent, ready for these trials. `settings` fix some of its arguments."""

    def __init__(self, agent: Agent, trials: Trials, settings: Mapping[str, Any]) -> None:
        self.agent, self.trials = agent, trials
        takes = signature(agent.build).parameters
        for name in settings.keys() - takes.keys():
            raise unknown("setting", name, list(takes))
        self._fixed = {n: size for n, size in trials.sizes.items() if n in takes}
        self._fixed |= {**agent.fixed(trials.sizes), **settings}
        defaults = {name: each.default for name, each in takes.items()}
        declared = {n: free for n, free in defaults.items() if isinstance(free, Free)}
        self.arguments: list[Argument] = []
        self.names: list[str] = []
        self.frees: list[Free] = []
        for name, free in (declared or self._inferred(defaults)).items():
            if name not in self._fixed:
                self._add(name, free)
        if len(self.names) > MAX_PARAMETERS:
            raise UsageError(f"{len(self.names)} parameters are too many; at most {MAX_PARAMETERS}")
        self._is_log = np.array([free.scale == "log" for free in self.frees], bool)
        self._bounds = np.array([(free.low, free.high) for free in self.frees]).reshape(-1, 2).T
        self._low, self._high = self._scaled(self._bounds)
        self.sample = self.stages(self.values(self.start[None]), np.zeros(1, int))
        self.columns = self._columns()

    def _inferred(self, defaults: Mapping[str, Any]) -> dict[str, Free]:
        """In a function with no `Free`, each float is free, within its stage's own bounds."""
        floats = {n: v for n, v in defaults.items() if type(v) is float and n not in self._fixed}

        def settings(**changes: float) -> dict[str, Any]:
            with users_code():
                stages = unpacked(list(self.agent.build(**self._fixed, **changes)))
            return {each.name: each for each in parameters(stages)}

        found, usual = {}, settings()
        for name, default in floats.items():
            other, reach = default * 0.999 or 0.001, WIDEST * max(abs(default), 1)
            bounds = [
                each.bounds
                for each in settings(**{name: other}).values()
                if np.all(each.setting == other) and np.all(usual[each.name].setting == default)
            ]
            if not bounds:
                raise UsageError(
                    f"the bounds of {name} are not known, as no stage takes it as it is. Declare "
                    f"each parameter's, as in {name}=Free(0, 1), with Free from scenarios.fitting."
                )
            lows, highs = zip(*bounds, strict=True)
            found[name] = Free(max(*lows, -reach), min(*highs, reach), start=default)
        return found

    def _add(self, name: str, free: Free) -> None:
        argument, names = Argument(name, free, len(self.names), np.zeros(1)), [name]
        if free.by:
            column, trials = field_name(free.by), self.trials
            if column not in trials.frame or column == "subject":
                raise unknown(f"column for the levels of {name},", free.by, list(trials.frame))
            values = trials.column(column)
            levels = np.unique(values)[: free.levels]
            places = np.searchsorted(levels, values).clip(max=len(levels) - 1)
            own = places[trials.first_rows]
            is_constant = column != "episode" and np.array_equal(own.repeat(trials.lengths), places)
            argument = replace(argument, levels=levels, column=column)
            argument = replace(argument, of_learners=own if is_constant else None)
            labels = trials.labels.get(column)
            names = [f"{name}[{labels[int(each)] if labels else f'{each:g}'}]" for each in levels]
        self.arguments.append(argument)
        self.names += names
        self.frees += [free] * len(names)

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        return np.log(values, out=values.astype(float), where=self._is_log)

    @property
    def start(self) -> np.ndarray:
        """The point with each parameter at its `start`, or else in the middle."""
        given = np.array([np.nan if free.start is None else free.start for free in self.frees])
        return np.nan_to_num((self._scaled(given) - self._low) / (self._high - self._low), nan=0.5)

    def values(self, points: np.ndarray) -> np.ndarray:
        """The parameters at these points."""
        scaled = self._low + points * (self._high - self._low)
        return np.exp(scaled, out=scaled, where=self._is_log).clip(*self._bounds)

    def slopes(self, points: np.ndarray) -> np.ndarray:
        """How fast each parameter grows with its coordinate."""
        return (self._high - self._low) * np.where(self._is_log, self.values(points), 1)

    def log_prior(self, points: np.ndarray) -> np.ndarray:
        """A parameter with no prior has a flat one."""
        values, total = self.values(points.clip(1e-12, 1 - 1e-12)), np.zeros(len(points))
        for at, free in enumerate(self.frees):
            total += free.prior.logpdf(values[:, at]) if free.prior else 0
        return total

    def stages(self, values: np.ndarray, learners: np.ndarray) -> list[Any]:
        """The agent, with a run for each row of parameter `values` and its learner."""
        low, high = self._bounds  # a stage may exclude the bound itself, as in 0 < alpha
        values = values.clip(np.nextafter(low + 1e-300, high), np.nextafter(high, low))
        given, switches = dict[str, Any](), dict[str, list[Level]]()
        for each in self.arguments:
            own = values[:, each.first : each.first + len(each.levels)]
            if len(each.levels) == 1:
                given[each.name] = own[:, 0]
            elif each.of_learners is not None:
                given[each.name] = own[np.arange(len(own)), each.of_learners[learners]]
            else:
                coming = each.column if each.column == "episode" else f"next_{each.column}"
                for when, column in ("present", each.column), ("coming", coming):
                    field = f"{when}_{each.name}"
                    switches[field] = _switch(field, str(column), each.levels, own)
                given[each.name] = f"present_{each.name}"
        with users_code():
            stages = list(unpacked(list(self.agent.build(**self._fixed, **given))))
        if not switches:
            return stages
        stages = [_looking_ahead(stage, switches) if _chooses(stage) else stage for stage in stages]
        used = inputs(stages)
        return [each for field in switches if field in used for each in switches[field]] + stages

    def _columns(self) -> list[str]:
        """The fields that the agent takes from the recording, beyond those of a transition."""
        if "next_action" not in fields(self.sample, Role.WRITES):
            raise UsageError("it needs a policy, such as Logit, among its stages")
        wanted = inputs(self.sample) - fields(self.sample, Role.WRITES).keys() - {"episode", "t"}
        if "reward" in wanted and not self.trials.has_rewards:
            raise UsageError("it learns from rewards. Name their column with --column reward=NAME")
        usual = {"state", "action", "reward", "next_state", "terminated", "truncated"}
        return sorted(n for n in wanted - usual if n.removeprefix("next_") in self.trials.frame)

    @property
    def signals(self) -> list[str]:
        if self.agent.signals is not None:
            return list(self.agent.signals)
        written = fields([each for each in self.sample if type(each) is not Level], Role.WRITES)
        return [
            name for name, each in written.items() if each.kind is float and not each.dimensions
        ]


def fields(stages: Sequence[Any], role: Role) -> dict[str, Any]:
    """The declaration of each field that the stages read, or write."""
    return {
        getattr(stage, name): declared
        for stage in stages
        if isinstance(stage, Declared)
        for name, declared in declarations(stage).items()
        if declared.role is role
    }


def inputs(stages: Sequence[Any]) -> set[str]:
    """The fields that the stages read, or that their parameters follow."""
    followed = {getattr(each.setting, "field", "") for each in parameters(stages)}
    return fields(stages, Role.READS).keys() | followed - {""}


def _switch(field: str, condition: str, levels: np.ndarray, values: np.ndarray) -> list[Level]:
    """Stages that leave in `field` the value for the condition's present level."""
    outputs = [*(f"{field}_{at}" for at in range(len(levels) - 1)), field]
    return [
        Level(level=float(level), value=value, condition=condition, otherwise=before, chosen=after)
        for level, value, before, after in zip(
            levels, values.T, [condition, *outputs], outputs, strict=False
        )
    ]


def _chooses(stage: Any) -> bool:
    """Whether the stage prepares the coming choice: a policy, or one that only combines tables."""
    read = fields([stage], Role.READS)
    combines = any(each.dimensions for each in read.values()) and "action" not in read
    return isinstance(stage, Policy) or combines


def _looking_ahead(stage: Any, switches: Mapping[str, Any]) -> Any:
    """The stage, with each parameter following the condition of the coming trial."""
    followed = {each.name: getattr(each.setting, "field", "") for each in parameters([stage])}
    ahead = {n: f.replace("present", "coming", 1) for n, f in followed.items() if f in switches}
    return with_parameters([stage], ahead)[0]

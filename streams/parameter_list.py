"""Lists the parameters of a graph, and gives them other settings."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from streams.constructors import remade, with_settings
from streams.errors import GraphError, suggest
from streams.fields import Field, Role, whole_number
from streams.parts import Part
from streams.stage import Declared
from streams.step import Batch
from streams.varying import Followed, Observed, Replayed, Schedule


@dataclass(frozen=True, eq=False)
class Parameter:
    """One parameter of a stage, or of one of its parts, with a `name` such as `TDLambda.alpha`.

    The `setting` is an array with one number or one per run, or else a `Varying`.
    """

    name: str
    setting: Any
    declared: Field

    @property
    def kind(self) -> type:
        """`float`, `int` or `bool`."""
        return self.declared.kind

    @property
    def default(self) -> Any:
        """The value in the declaration, or None."""
        return self.declared.default

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest value allowed. Where there is no limit, it is infinite."""
        return self.declared.allowed()

    @property
    def is_observed(self) -> bool:
        """Whether an Observable sets it."""
        return isinstance(self.setting, Observed)

    def per_run(self) -> dict[str, np.ndarray]:
        """The arrays in the setting that hold a value for each run, by a name for messages."""
        found = {self.declared.name: self.setting}
        if isinstance(self.setting, Schedule):
            found = {f"{n} in {self.declared.name}": v for n, v in self.setting.numbers.items()}
        return {name: values for name, values in found.items() if getattr(values, "ndim", 0)}


def parameters(operators: Iterable[Any]) -> list[Parameter]:
    """The parameters of a graph's stages, in order. For a loop, give its `operators`."""
    stages = (each for each in operators if isinstance(each, Declared))
    return [found for stage in stages for found in _within(stage.name, stage)]


def uneven(operators: Iterable[Any]) -> list[Parameter]:
    """The parameters that are not one fixed number: they vary, or have a value for each run."""
    found = []
    pending: list[tuple[str, Part]] = [(s.name, s) for s in operators if isinstance(s, Declared)]
    for label, part in pending:
        settings, roles = part._settings, part._roles
        for name in roles[Role.PARAMETER]:
            if getattr(settings[name], "ndim", 1):
                found.append(Parameter(f"{label}.{name}", settings[name], part._fields[name]))
        for name in roles[Role.PART]:
            pending.append((f"{label}.{name}", settings[name]))
    return found


def with_parameters(operators: Iterable[Any], settings: Mapping[str, Any]) -> list[Any]:
    """A copy of the graph in which some parameters have other `settings`, given by name.

    A setting is anything that the parameter takes: numbers, a schedule, a field or an Observable.
    For example, `with_parameters(graph, {"EpsilonGreedy.epsilon": slider})`. What a stage's
    constructor had worked out from an old setting is worked out again.
    """
    known = []

    def new_setting(name: str, field: Field, old: Any) -> Any:
        known.append(name)
        return field.accept(name.rpartition(".")[0], settings[name]) if name in settings else old

    operators = _with_settings(operators, new_setting, remade)
    for name in settings.keys() - known:
        raise GraphError(f"The graph has no parameter {name!r}. {suggest(str(name), known)}")
    return operators


def for_each_run(operators: Sequence[Any], batch: Batch) -> Sequence[Any]:
    """The graph, with values for each setting or each learner repeated for the batch's runs."""
    if not (batch.settings or batch.environments):
        return operators

    def repeated(name: str, _: Field, old: Any) -> Any:
        if isinstance(old, Schedule):
            numbers = {n: batch.repeated(f"{n} in {name}", v) for n, v in old.numbers.items()}
            return replace(old, numbers=numbers)
        return batch.repeated(name, old) if isinstance(old, np.ndarray) else old

    return _with_settings(operators, repeated, with_settings)


def count_runs(operators: Iterable[Any], runs: int | None = None) -> int:
    """The number of runs, which every parameter with a value per run must agree on."""
    for parameter in uneven(operators):
        for key, values in parameter.per_run().items():
            runs = runs or max(len(values), 1)
            if len(values) != runs:
                raise GraphError(
                    f"{parameter.name.rpartition('.')[0]}: {key} has {len(values)} values for "
                    f"{runs} runs. Give one number, or one for each run."
                )
    return runs or 1


def replaying(operators: Iterable[Any], changes: Iterable[Any]) -> list[Any]:
    """A copy of the graph that repeats an earlier event's `parameter_changes`, step for step.

    The copy does not subscribe to the Observables that gave those values.
    """
    operators, histories = list(operators), defaultdict(list)
    for t, name, value in changes:
        histories[name].append((whole_number(f"The step at which {name} changes", t, 0), value))
    for history in histories.values():
        history.sort(key=lambda change: change[0])
    return with_parameters(operators, {n: Replayed(tuple(h)) for n, h in histories.items()})


def followed(operator: Any) -> dict[str, Field]:
    """The fields that an operator's parameters follow, each with a parameter's declaration."""
    found = uneven([operator])
    return {p.setting.field: p.declared for p in found if isinstance(p.setting, Followed)}


def _within(label: str, part: Part) -> Iterator[Parameter]:
    for name, field in part._fields.items():
        if field.role is Role.PARAMETER:
            yield Parameter(f"{label}.{name}", part._settings[name], field)
        elif field.role is Role.PART:
            yield from _within(f"{label}.{name}", part._settings[name])


def _with_settings(
    operators: Iterable[Any], new: Callable[[str, Field, Any], Any], copied: Callable[..., Part]
) -> list[Any]:
    """The graph, in which each parameter has the setting `new(name, declaration, old setting)`."""

    def changed(label: str, part: Part) -> Part:
        changes = {}
        for name in part._roles[Role.PARAMETER]:
            old = part._settings[name]
            if (setting := new(f"{label}.{name}", part._fields[name], old)) is not old:
                changes[name] = setting
        for name in part._roles[Role.PART]:
            old = part._settings[name]
            if (inner := changed(f"{label}.{name}", old)) is not old:
                changes[name] = inner
        return copied(part, changes) if changes else part

    return [changed(each.name, each) if isinstance(each, Declared) else each for each in operators]

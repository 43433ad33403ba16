"""Lets a signal that was written for one prediction's error follow many predictions."""

from math import prod
from types import GenericAlias
from typing import Any, Self

from streams import (
    GraphError,
    Neighbours,
    Role,
    Stage,
    Table,
    declarations,
    is_part,
    memory,
    option,
    part,
    reads,
    writes,
)


class ErrorSignal(Stage):
    """The base of signals that turn a predictor's `td_error` into `curiosity`.

    A subclass's `step` is written for one error. Given a vector of errors, the stage takes that
    step for each, with separate memory. `curiosities` then holds the results, and `curiosity` their
    mean. In a graph without a `state`, a table of states and actions has one row.
    """

    td_error: float = reads()
    curiosity: float = writes()

    def among(self, neighbours: Neighbours) -> Self:
        stage = self
        for name, size in ("state", "states"), ("action", "actions"):
            if getattr(self, name, None) == name and _is_absent(name, neighbours):
                stage = stage.redeclared(**{name: 0, size: (int, option(1))})
        shape = _shape(str(self.td_error), neighbours)
        return _for_each(stage, prod(shape), neighbours) if shape else stage


def _is_absent(field: str, neighbours: Neighbours) -> bool:
    is_written = neighbours.has(field) or neighbours.has(f"next_{field}")
    return not is_written and f"{field}s" not in neighbours.sizes


def _shape(field: str, neighbours: Neighbours) -> tuple[int, ...]:
    return neighbours.cells(field)[1] if neighbours.has(field) else ()


def _for_each(signal: Any, count: int, neighbours: Neighbours) -> Any:
    """A stage that holds the signal as the part `one`, and hands it each prediction in turn.

    The part's numbers are copied in and out. Its tables get a block of rows for each prediction.
    """
    states = getattr(signal, "states", None) or neighbours.sizes.get("states", 1)
    inner: dict[str, Any] = {"states": (int, option(count * states))}
    outer: dict[str, Any] = {}
    before, after = [], []
    for name, field in declarations(signal).items():
        setting, vector = getattr(signal, name), GenericAlias(Table, field.kind)
        if field.role is Role.OPTION:
            inner.setdefault(name, (field.kind, option(setting)))
        elif field.role is Role.MEMORY and field.dimensions[:1] == ("states",):
            outer[name] = None
        elif field.dimensions or is_part(field.kind):
            raise GraphError(
                f"{signal.name} cannot keep {name} for each of {count} errors. It can keep "
                'numbers, and tables whose first dimension is "states".'
            )
        elif field.role in (Role.MEMORY, Role.WRITES):
            inner[name] = field.kind, memory()
            kept = "curiosities" if name == "curiosity" else name
            port = "curiosities" if setting == "curiosity" else f"{setting}_of_each"
            outer[kept] = (
                vector,
                (
                    memory(count, initial=field.default)
                    if field.role is Role.MEMORY
                    else writes(
                        count, field=port if kept != name else setting, initial=field.default
                    )
                ),
            )
            before.append(f"one.{name} = self.{kept}[k]")
            after.append(f"self.{kept}[k] = one.{name}")
        elif field.role is not Role.SIZE:
            inner[name] = field.kind, memory()
            is_vector = field.role is Role.READS and _shape(setting, neighbours)
            if is_vector:
                outer[name] = vector, reads(count, field=setting)
            before.append(f"one.{name} = self.{name}{'[k]' if is_vector else ''}")
    if hasattr(signal, "state"):
        inner["state"] = int, memory()
        before.append(f"one.state = k * {states} + self.state")
    scope: dict[str, Any] = {"__name__": __name__}
    loop = "\n  ".join([f"for k in range({count}):", *before, "one.step()", *after])
    mean = f"self.curiosity = self.curiosities.sum() / {count}"
    exec("\n ".join(["def step(self):", "one = self.one", loop, mean]), scope)
    one = signal.redeclared(**inner)
    return signal.redeclared(**outer, one=(type(one), part(one)), step=scope["step"])

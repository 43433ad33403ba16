"""How a parameter varies: a small stage, just before the parameter's own, keeps its value.

So a schedule is compiled, fused, debugged and cached as any stage is, and the stage that has the
parameter reads it like an input.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import floor, nan
from typing import Any, ClassVar

import numpy as np

from streams.captures import with_arguments
from streams.fields import Field, Role, data, memory, option, parameter, reads
from streams.graph.binding import Binding, Slot, bind
from streams.stage import Stage
from streams.varying import Followed, Observed, Schedule, Varying

LARGE_ARRAY = 10**6
"""Bytes. numba does not compile an array of this size into the code."""


class Driver(Stage):
    """Holds a parameter's present `setting`. This base is for values that come from outside."""

    declared: Field
    varying: Varying
    needs_every_step: ClassVar[bool] = False

    def step(self) -> None:
        pass

    def is_shared(self) -> bool:
        """Whether the setting is one number for all runs."""
        return isinstance(self.varying, Observed) and self.varying.is_shared

    def is_per_run(self) -> bool:
        """Whether the runs have their own values, even at a step at which these are equal."""
        varying = self.varying
        if isinstance(varying, Schedule):
            return "episode" in varying.clocks or any(n.ndim for n in varying.numbers.values())
        return isinstance(varying, Followed)


class Checking(Driver):
    """Takes each value that is allowed. The first that is not fails the run."""

    least: float = option()
    most: float = option()
    refused: float = memory(initial=nan)
    alarm: float = memory()
    """NaN once a value is `refused`. The engine looks for NaN anyway, at no further cost."""
    setting: Any
    is_whole: ClassVar[bool]

    def allows(self, value: float) -> bool:
        return self.least <= value <= self.most and (not self.is_whole or value == floor(value))

    def take(self, value: float) -> None:
        """Stores to every field, as a vector store that skips some runs is slow."""
        setting, refused, alarm = float(self.setting), self.refused, self.alarm
        is_allowed = self.allows(value)
        self.keep(value if is_allowed else setting)
        self.refused = value if alarm == 0 else refused
        self.alarm = alarm if is_allowed else nan

    def keep(self, value: float) -> None:
        raise NotImplementedError


class Scheduling(Checking):
    """Calls the schedule. `value` is written for each one, as their arguments differ."""

    needs_every_step: ClassVar[bool] = True

    def value(self) -> float:
        raise NotImplementedError

    def step(self) -> None:
        self.take(float(self.value()))


class Following(Checking):
    """Copies a field. Before the field's first step, a value that is not allowed is passed over."""

    is_late: bool = option(False)
    field: float = reads(delayed=True)

    def start(self) -> None:
        if self.allows(self.field):
            self.keep(self.field)

    def reset(self) -> None:
        self.start()

    def step(self) -> None:
        field, setting = self.field, float(self.setting)
        is_early = self.is_late and self.t == 0
        self.take(setting if is_early and not self.allows(field) else field)


def _keep_float(self: Any, value: float) -> None:
    self.setting = value


def _keep_int(self: Any, value: float) -> None:
    self.setting = int(value)


def _keep_bool(self: Any, value: float) -> None:
    self.setting = value != 0


def _drivers(stage: Binding, written_later: set[str]) -> Iterator[Binding]:
    """A driver for each of the stage's varying parameters, which then become inputs."""
    for owner in [each for each in stage.walk() if isinstance(each, Binding)]:
        for name, slot in list(owner.members.items()):
            if isinstance(slot, Slot) and isinstance(slot.value, Varying):
                owner.members[name] = replace(slot, role=Role.READS, value=None)
                bound = bind(slot.key, _driver(slot, stage, written_later), {})
                bound.members["setting"] = replace(bound.members["setting"], key=slot.key)
                yield bound


def with_drivers(nodes: Sequence[Any]) -> list[Any]:
    """The nodes of a graph, with each stage's drivers just before it."""
    stages = {at: node for at, node in enumerate(nodes) if isinstance(node, Binding)}
    if not any(isinstance(s.value, Varying) for stage in stages.values() for s in stage.slots()):
        return list(nodes)
    writers = {s.key: at for at, stage in stages.items() for s in stage.slots() if s.writable}
    found: list[Any] = []
    for at, node in enumerate(nodes):
        if at in stages:
            found += _drivers(node, {field for field, writer in writers.items() if writer >= at})
        found.append(node)
    return found


def is_driver(node: Any) -> bool:
    return isinstance(node, Binding) and isinstance(node.part, Driver)


def only_holds(stage: Binding) -> bool:
    """Whether the stage is a driver of values from outside, which has nothing to do in a step."""
    return isinstance(stage.part, Driver) and not isinstance(stage.part, Checking)


def _driver(slot: Slot, stage: Binding, written_later: set[str]) -> Driver:
    declared, varying, kind = slot.field, slot.value, np.dtype(slot.kind).kind
    default = declared.default if np.isscalar(declared.default) else 0
    body: dict[str, Any] = {
        "__annotations__": {"setting": slot.kind},
        "setting": memory(initial=default),
        "is_whole": kind != "f",
        "keep": {"f": _keep_float, "b": _keep_bool}.get(kind, _keep_int),
    }
    settings: dict[str, Any] = dict(zip(("least", "most"), _limits(declared), strict=True))
    base: type[Driver]
    if isinstance(varying, Schedule):
        base = Scheduling
        settings |= _add_schedule(varying, body)
        body |= dict.fromkeys(["start", "reset"][: 1 + stage.defines("reset")], Scheduling.step)
    elif isinstance(varying, Followed):
        base = Following
        settings |= {"field": varying.field, "is_late": varying.field in written_later}
    else:
        base, settings = Driver, {}
    driver = type("Driver", (base,), body)(name=slot.key, **settings)
    driver.declared, driver.varying = declared, varying
    return driver


def _limits(declared: Field) -> np.ndarray:
    """The least and the greatest value that the parameter allows, and its type can hold."""
    kind = np.dtype(declared.kind)
    if kind.kind in "iu":  # a float holds every integer up to 2⁵³
        held = max(np.iinfo(kind).min, -(2**53)), min(np.iinfo(kind).max, 2**53)
        return np.clip(declared.allowed(), *held)
    largest = float(np.finfo(kind).max) if kind.kind == "f" else 1.0
    return np.clip(declared.allowed(), -largest, largest)


def _add_schedule(schedule: Schedule, body: dict[str, Any]) -> dict[str, Any]:
    """Declares what the schedule needs in the `body` of its driver, and returns the settings."""
    large = {n: v for n, v in schedule.fixed.items() if getattr(v, "nbytes", 0) >= LARGE_ARRAY}
    given = schedule.numbers | large
    for name, value in given.items():
        body[f"{name}_"] = data(*value.shape) if name in large else parameter()
        body["__annotations__"][f"{name}_"] = {"f": float, "b": bool}.get(value.dtype.kind, int)
    if "episode" in schedule.clocks:
        body["episode"], body["__annotations__"]["episode"] = reads(delayed=True), int
    fixed = {name: value for name, value in schedule.fixed.items() if name not in large}
    function = with_arguments(schedule.function, [*schedule.clocks, *given], fixed)
    arguments = [f"self.{name}" for name in schedule.clocks] + [f"self.{n}_" for n in given]
    code, scope = schedule.function.__code__, {"__name__": __name__, "function": function}
    source = f"def value(self): return function({', '.join(arguments)})"
    exec(compile("\n" * (code.co_firstlineno - 1) + source, code.co_filename, "exec"), scope)
    body["value"] = scope["value"]
    return {f"{name}_": value for name, value in given.items()}

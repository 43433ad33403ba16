"""A stage with its dimensions worked out, and each field given a name in the graph."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from streams.errors import GraphError, suggest
from streams.fields import PORTS, Field, Role, whole_number
from streams.parts import Part, is_part
from streams.stage import Declared
from streams.table import SMALL_TABLE


@dataclass(frozen=True, eq=False)
class Slot:
    """One number or table of a stage. Slots with the same key are the same field.

    A public key is the field's name, such as `reward`. A private key looks like `UDE.xi`.
    """

    key: str
    role: Role
    kind: Any
    shape: tuple[int, ...]
    value: Any
    """The setting, the initial value, or for an input its default."""
    field: Field

    @property
    def cells(self) -> int:
        return prod(self.shape)

    @property
    def start(self) -> Any:
        """What the cells hold before anything is written."""
        return 0 if self.value is None else self.value

    @property
    def is_large(self) -> bool:
        """Whether each run has a table here that is large enough to lie in one piece."""
        return self.cells > SMALL_TABLE and self.field.role is not Role.DATA

    @property
    def writable(self) -> bool:
        return self.role in (Role.WRITES, Role.MEMORY)


@dataclass(frozen=True, eq=False)
class Binding:
    """A stage or part as one graph uses it, with its sizes known and its fields named."""

    key: str
    part: Part
    constants: dict[str, Any]
    members: dict[str, "Slot | Binding"]

    def walk(self) -> Iterator["Slot | Binding"]:
        """This binding and all within it, depth first."""
        yield self
        for member in self.members.values():
            yield from member.walk() if isinstance(member, Binding) else (member,)

    def slots(self) -> Iterator[Slot]:
        return (member for member in self.walk() if isinstance(member, Slot))

    def defines(self, hook: str) -> bool:
        return isinstance(self.part, Declared) and self.part._defines(hook)

    def borrowed(self) -> "Binding":
        """A read-only copy of a shared part, for a stage that reads the part."""
        members: dict[str, Slot | Binding] = {
            name: member.borrowed()
            if isinstance(member, Binding)
            else replace(member, role=Role.READS)
            for name, member in self.members.items()
        }
        return replace(self, members=members)


def bind(key: str, part: Part, sizes: Mapping[str, int]) -> Binding:
    """Works out the part's sizes and slots. `Wiring` connects its inputs afterwards."""
    constants = {name: value for name, value in vars(part).items() if hasattr(type(part), name)}
    for name, field in part._fields.items():
        if field.role in (Role.OPTION, Role.SIZE):
            value = part._settings[name]
            constants[name] = _dimension(key, name, sizes) if value is None else value
    members: dict[str, Slot | Binding] = {}
    for name, field in part._fields.items():
        if name in constants or (field.role is Role.READS and is_part(field.kind)):
            continue
        setting = part._settings[name]
        label = setting if field.role in PORTS else f"{key}.{name}"
        if is_part(field.kind):
            inner = setting if field.role is Role.PART else field.kind()
            members[name] = bind(label, inner.sized(sizes), sizes)
            continue
        shape = tuple(_dimension(key, each, {**sizes, **constants}) for each in field.dimensions)
        if field.role is Role.DATA and np.shape(setting) != shape:
            raise GraphError(
                f"{key}: {name} must have shape {shape}, for {field.dimensions}, "
                f"not {np.shape(setting)}."
            )
        value = field.default if field.role in PORTS else setting
        if field.role in (*PORTS, Role.MEMORY) and np.ndim(value):
            if np.shape(value) != shape[max(0, len(shape) - np.ndim(value)) :]:
                raise GraphError(
                    f"{key}: {name} has shape {shape}, so it cannot start from values of shape "
                    f"{np.shape(value)}."
                )
            value = np.broadcast_to(value, shape)
        members[name] = Slot(label, field.role, field.kind, shape, value, field)
    return Binding(key, part, constants, members)


def _dimension(owner: str, dimension: str | int, sizes: Mapping[str, int]) -> int:
    if not isinstance(dimension, str):
        return whole_number(f"{owner}: a table's dimension", dimension)
    if dimension not in sizes:
        hint = suggest(dimension, sizes) if sizes else "Begin the loop with a domain."
        raise GraphError(f"{owner} needs the size {dimension!r}, which no stage declares. {hint}")
    return whole_number(f"{owner}: the dimension {dimension!r}", sizes[dimension])

"""Joins operators by field name, and refuses a graph that does not fit together."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from streams.errors import GraphError, suggest
from streams.fields import Role
from streams.graph.binding import Binding, Slot, bind
from streams.graph.drivers import Driver, is_driver, with_drivers
from streams.graph.episodes import (
    EpisodeCount,
    episode_stages,
)
from streams.graph.feedback import carry
from streams.graph.freezing import Hold, with_holds
from streams.numerics.randomness import Random
from streams.parts import is_part
from streams.stage import BatchStage, Declared, Stage
from streams.step import RESERVED, Gap, Step
from streams.tap import Tap

Node = Binding | Tap | Callable[..., Any]
UPSTREAM, EVERYWHERE = -1, -2
"""The positions of a field from the source, and of one that can be read before its writer."""


@dataclass(frozen=True)
class Port:
    """A field, or a piece of private state, and the position of the stage that owns it."""

    position: int
    owner: str
    kind: Any
    shape: tuple[int, ...]


class Wiring:
    """A checked graph. With an `upstream` event it continues that stream; else it is a loop.

    The `operators` and `sizes` are those that `suited` gives. A loop's runs may end after a
    number of `episodes`.
    """

    def __init__(
        self,
        operators: Sequence[Any],
        sizes: Mapping[str, int],
        upstream: Step | None = None,
        episodes: int | None = None,
    ) -> None:
        self.sizes = sizes
        self.nodes: list[Node] = [
            self._node(each) if isinstance(each, Declared) else each for each in operators
        ]
        self.carried = self._close_loop(upstream)
        self.nodes = [each for node in with_drivers(self.nodes) for each in with_holds(node)]
        self.nodes += map(self._node, episode_stages(self.nodes, upstream, episodes))
        self.ports: dict[str, Port] = {}
        self.expected: dict[str, Slot] = {}
        """Inputs that no stage writes, which a Python operator before their reader may add."""
        self.defaulted: list[tuple[int, str, Slot]] = []
        """Inputs whose default stands in, each with its reader's position and name."""
        self._upstream = upstream
        self._parts: dict[str, Binding] = {}
        names: set[str] = set()
        for position, binding in self.bindings():
            self._add_outputs(position, binding)
            if binding.key in names:
                raise GraphError(f"Two stages are called {binding.key}. Give one a name=...")
            names.add(binding.key)
        for position, binding in self.bindings():
            self._connect_inputs(position, binding)
        members = (each for _, binding in self.bindings() for each in binding.walk())
        parts = {each.key: each.part for each in members if isinstance(each, Binding)}
        self.streams = [key for key, part in parts.items() if isinstance(part, Random)]
        """The names of the random streams."""
        self._shown = {
            key: part
            for key, part in parts.items()
            if hasattr(part, "as_array") and not isinstance(part, Declared)
        }
        self._inputs = [
            (stage.key, slot.key)
            for _, stage in self.bindings()
            for slot in stage.slots()
            if slot.role is Role.READS
        ]
        if not upstream and not any(map(is_python, self.nodes)):
            for position, node in enumerate(self.nodes):
                if isinstance(node, Tap):
                    self.logged(node, position)

    def bindings(self) -> Iterator[tuple[int, Binding]]:
        return ((at, node) for at, node in enumerate(self.nodes) if isinstance(node, Binding))

    def drivers(self) -> list[Driver]:
        """The stages that keep the values of the varying parameters."""
        return [node.part for _, node in self.bindings() if isinstance(node.part, Driver)]

    def place_of(self, position: int) -> int:
        """The index, among the operators that the user gave, of the node at this position."""
        return (
            position
            - self.carried
            - sum(
                isinstance(n.part, Driver | Hold)
                for n in self.nodes[:position]
                if isinstance(n, Binding)
            )
        )

    def slots(self) -> Iterator[Slot]:
        return (slot for _, binding in self.bindings() for slot in binding.slots())

    def visible(self, position: int) -> dict[str, Port]:
        """The fields that an event shows just before this position.

        A number that a later stage writes is hidden, because it still has the last step's value.
        """
        return {
            name: port
            for name, port in self.ports.items()
            if port.position != UPSTREAM and (port.position < position or port.shape)
        }

    def shown(self) -> dict[str, Any]:
        """The parts that events show as arrays."""
        return self._shown

    def logged(self, tap: Tap, position: int) -> list[str]:
        return tap.choose({name: port.shape for name, port in self.visible(position).items()})

    def unanswered(self, first: int = 0) -> dict[str, str]:
        """The defaulted inputs that a later stage could have written, and their readers' names.

        Only the readers from the operator at position `first` on count.
        """
        return {
            slot.key: reader
            for position, reader, slot in self.defaulted
            if (slot.field.delayed or slot.shape) and self.place_of(position) >= first
        }

    def known_steps(self, gaps: Mapping[str, Gap], steps: int) -> int:
        """How many of a recorded table's `steps` have all that the stages read."""
        for reader, name in self._inputs:
            if gap := gaps.get(name):
                if gap.fault:
                    raise GraphError(f"{reader} reads {name!r}. {gap.fault}")
                if not (gap.is_last and gap.row):
                    raise GraphError(
                        f"{reader} reads {name!r}, which the table does not tell for "
                        f"row {gap.row}, as no later row continues it. Give it as a column."
                    )
                steps = min(steps, gap.row)
        return steps

    def _node(self, stage: Declared) -> Binding:
        if not stage._defines("step"):
            raise GraphError(f"{stage.name} has no step method. Give it one.")
        return bind(stage.name, stage, self.sizes)

    def _close_loop(self, upstream: Step | None) -> int:
        """Carries each `next_x` into `x`, unless a stage or the source gives `x`."""
        written = {
            slot.key: (slot, binding.part)
            for _, binding in self.bindings()
            for slot in binding.slots()
            if slot.role is Role.WRITES
        }
        # What a compiled stage reads lies in compiled memory anyway, so no Python call moves it.
        compiled = {s.key for _, node in self.bindings() if is_compiled(node) for s in node.slots()}
        carriers = [
            self._node(carry(slot, isinstance(writer, Stage) or key in compiled))
            for key, (slot, writer) in written.items()
            if key.startswith("next_") and key.removeprefix("next_") not in written
            if isinstance(writer, Declared) and key.removeprefix("next_") not in (upstream or ())
        ]
        self.nodes[:0] = carriers
        return len(carriers)

    def _add_outputs(self, position: int, binding: Binding) -> None:
        for name, member in binding.members.items():
            if isinstance(member, Binding) and isinstance(binding.part, BatchStage):
                raise GraphError(f"{binding.key}: a batch stage cannot hold a part ({name}).")
            if binding.part._fields[name].role is not Role.WRITES:
                continue
            if member.key in RESERVED or "." in member.key:
                raise GraphError(
                    f"{binding.key} cannot write a field called {member.key!r}. A dot marks "
                    f"private state, and every step has {', '.join(RESERVED)}."
                )
            if rival := self._port(member.key):
                raise GraphError(
                    f"{rival.owner} and {binding.key} both write {member.key!r}. Rename one: "
                    f'{type(binding.part).__name__}({name}="other_{member.key}").'
                )
            if isinstance(member, Binding):
                if self._parts.setdefault(member.key, member) is not member:
                    raise GraphError(f"{binding.key} is the second writer of {member.key!r}.")
            else:
                at = EVERYWHERE if isinstance(binding.part, EpisodeCount) else position
                self.ports[member.key] = Port(at, binding.key, member.kind, member.shape)
        for slot in binding.slots():
            if slot.role is Role.MEMORY:
                self.ports[slot.key] = Port(position, binding.key, slot.kind, slot.shape)

    def _port(self, name: str) -> Port | None:
        if name not in self.ports and self._upstream and name in self._upstream:
            array = self._upstream[name]
            kind = {"b": bool, "i": int, "u": int, "f": float}.get(array.dtype.kind, object)
            self.ports[name] = Port(UPSTREAM, "the source", kind, array.shape[1:])
        return self.ports.get(name)

    def _connect_inputs(self, position: int, binding: Binding) -> None:
        for name, field in binding.part._fields.items():
            if field.role is not Role.READS:
                continue
            key = binding.part._settings[name]
            if is_part(field.kind):
                shared = self._parts.get(key)
                if shared is None or not isinstance(shared.part, field.kind):
                    raise GraphError(
                        f"{binding.key} reads {key!r}, a {field.kind.__name__}, which no stage "
                        "of this pipeline writes. Add one that does."
                    )
                binding.members[name] = shared.borrowed()
                continue
            slot = binding.members[name]
            assert isinstance(slot, Slot)
            if port := self._port(key):
                _check_fit(position, binding.key, slot, port)
                binding.members[name] = replace(slot, kind=port.kind)
            elif any(map(is_python, self.nodes[:position])):
                binding.members[name] = replace(slot, kind=self.expected.setdefault(key, slot).kind)
            elif slot.value is None or key != (field.port or name):  # a misspelling, if renamed
                known = [*self.ports, *(self._upstream.fields if self._upstream else ())]
                raise GraphError(nobody_writes(binding, slot, known, self._upstream is None))
            else:
                self.defaulted.append((position, binding.key, slot))


def nobody_writes(reader: Binding, slot: Slot, known: list[str], in_loop: bool) -> str:
    key, name = slot.key, slot.field.name
    if is_driver(reader):
        return f"{reader.key} follows the field {key!r}, which nobody writes. {suggest(key, known)}"
    writer = f"{key!r} or {'next_' + key!r}" if in_loop and key in ("state", "action") else "it"
    return (
        f"{reader.key} reads {key!r}, which nobody writes. Add a stage that writes {writer}, or "
        f'read another field: {type(reader.part).__name__}({name}="..."). {suggest(key, known)}'
    )


def is_python(node: Node) -> bool:
    """Whether the node is a plain Rx operator, and neither a stage nor a log."""
    return not isinstance(node, Binding | Tap)


def is_compiled(node: Node) -> bool:
    return isinstance(node, Binding) and isinstance(node.part, Stage)


def _check_fit(position: int, reader: str, slot: Slot, port: Port) -> None:
    if port.shape != slot.shape or not np.can_cast(port.kind, slot.kind, "same_kind"):
        raise GraphError(
            f"{reader} reads {slot.key!r} as {_described(slot.kind, slot.shape)}, but {port.owner} "
            f"gives {_described(port.kind, port.shape)}. Change one, or read another field."
        )
    if port.position >= position and not (slot.shape or slot.field.delayed):
        raise GraphError(
            f"{reader} reads {slot.key!r} before {port.owner} writes it. Put {port.owner} first, "
            "or declare reads(delayed=True) to get the previous step's value."
        )


def _described(kind: Any, shape: tuple[int, ...]) -> str:
    return f"a table of {kind.__name__} with shape {shape}" if shape else f"one {kind.__name__}"

"""General value functions: the questions that a `Horde` answers."""

import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from numbers import Integral
from typing import Any

import numpy as np

from components.arrays import indices, numbers
from streams import GraphError, Neighbours, Role, Table, data, declarations, memory, reads, suggest

Signal = str | Callable[..., Any]
MAX_SOURCES = 500
ROLES = "cumulants", "continuations", "targets"
FOLLOWED = 0
"""The cell of `signals` for the chance of the action under the policy followed."""


@dataclass(frozen=True, repr=False)
class GVF:
    """A question: how much of the `cumulant` is to come, if the target `policy` is followed?

        v(s) = E[c₁ + γ₁ c₂ + γ₁ γ₂ c₃ + …], where γ is the `continuation`

    Sutton et al., 2011. A *signal* is a field's name, one cell of a field such as
    `"next_observation[2]"`, or a function whose arguments are named after fields.

    - `cumulant`: a signal or a number. A vector field asks the question of each of its cells.
    - `continuation`: γ, as a number or a signal. A list asks the question at each timescale.
    - `policy`: an action that is always taken, a list with the chance of each action, or a signal
      that gives the target's chance of the `action` taken. By default it is the policy followed.
    """

    cumulant: Signal | float
    continuation: Signal | float | Sequence[Signal | float] = 0.9
    policy: Signal | int | Sequence[float] | None = None

    def __post_init__(self) -> None:
        if not _is_signal(self.cumulant) and numbers("A cumulant", self.cumulant).ndim:
            raise GraphError("A GVF has one cumulant. Give the Horde a GVF for each.")
        given: Any = self.continuation
        is_list = isinstance(given, list | tuple | np.ndarray)
        gammas: tuple[Any, ...] = tuple(given) if is_list else (given,)
        object.__setattr__(self, "continuation", gammas)
        if not gammas:
            raise GraphError("A GVF needs at least one continuation.")
        for gamma in gammas:
            if not (_is_signal(gamma) or (np.ndim(gamma) == 0 and 0 <= numbers("γ", gamma) <= 1)):
                raise GraphError(f"A continuation must be from 0 to 1, not {gamma}.")
        if not (
            self.policy is None or _is_signal(self.policy) or isinstance(self.policy, Integral)
        ):
            chances = numbers("A target policy", self.policy)
            if chances.ndim != 1 or (chances < 0).any() or abs(chances.sum() - 1) > 1e-6:
                raise GraphError(
                    "A target policy is an action's number, or a list of chances that add up to "
                    f"1, not {self.policy}."
                )
            object.__setattr__(self, "policy", tuple(chances.tolist()))

    def __repr__(self) -> str:
        def shown(value: Any) -> str:
            if isinstance(value, tuple):
                return f"[{', '.join(map(shown, value))}]"
            return getattr(value, "__name__", None) or repr(value)

        policy = "" if self.policy is None else f", policy={shown(self.policy)}"
        return f"GVF({shown(self.cumulant)}, {shown(self.continuation)}{policy})"


def _is_signal(given: Any) -> bool:
    return isinstance(given, str) or callable(given)


class Questions:
    """GVFs as the fields and the method of a stage.

    The method `sense` copies all that the GVFs mention into one table, `signals`. A row of `cells`
    says where in that table a prediction finds its cumulant, continuation and target's chance;
    its columns become the tables named in `ROLES`.
    """

    def __init__(self, gvfs: Sequence[GVF], owner: str, neighbours: Neighbours) -> None:
        self.owner, self.neighbours = owner, neighbours
        self.inputs: dict[str, Any] = {}
        self.lines: list[str] = []
        self.scope: dict[str, Any] = {"__name__": __name__}
        self.initial = [1.0]
        self.places: dict[Any, range] = {}
        self.cells = np.array([cells for gvf in gvfs for cells in self._predictions(gvf)])

    def members(self) -> dict[str, Any]:
        """The declarations to add to the stage."""
        exec("\n ".join(["def sense(self):", *(self.lines or ["pass"])]), self.scope)
        signals = Table, memory(len(self.initial), initial=self.initial)
        roles = {role: (Table[int], data(len(self.cells))) for role in ROLES}
        return self.inputs | roles | {"sense": self.scope["sense"], "signals": signals}

    def _predictions(self, gvf: GVF) -> Iterator[tuple[int, int, int]]:
        continuations: Any = gvf.continuation
        gammas = [self._one(each, "continuation") for each in continuations]
        chance = self._chance(gvf.policy)
        for gamma, cumulant in product(gammas, self._cells(gvf.cumulant)):
            yield cumulant, gamma, chance

    def _chance(self, policy: Any) -> int:
        """The cell with the target's chance of the action."""
        if policy is None or _is_signal(policy):
            return FOLLOWED if policy is None else self._one(policy, "target policy")
        actions = self.neighbours.sizes.get("actions", 1)
        if isinstance(policy, Integral):
            action = indices(f"{self.owner}: a target policy's action", policy, actions)
            policy = tuple(float(each == action) for each in range(actions))
        if len(policy) != actions:
            raise GraphError(
                f"{self.owner}: a target policy has {len(policy)} chances for {actions} actions."
            )
        if policy not in self.places:
            self._work_out(policy, np.array(policy), f"[{self._input('action')[0]}]")
        return self.places[policy][0]

    def _one(self, signal: Any, role: str) -> int:
        if len(cells := self._cells(signal)) > 1:
            raise GraphError(
                f"{self.owner}: a {role} is one number, but {signal!r} is a vector. Name one of "
                f'its cells, as in "{signal}[0]".'
            )
        return cells[0]

    def _cells(self, signal: Any) -> range:
        if isinstance(signal, str) and (match := re.fullmatch(r"(.+)\[(\d+)\]", signal)):
            cells, cell = self._cells(match[1]), int(match[2])
            if cell >= len(cells):
                raise GraphError(f"{self.owner}: there is no {signal}, of {len(cells)} cells.")
            return cells[cell : cell + 1]
        if signal in self.places:
            return self.places[signal]
        if isinstance(signal, str):
            value, shape = self._input(signal)
            first = self._reserve(signal, [0.0] * prod(shape))
            copy = f"for i in range({prod(shape)}): self.signals[{first} + i] = {value}.flat[i]"
            self.lines.append(copy if shape else f"self.signals[{first}] = {value}")
        elif callable(signal):
            self._work_out(signal, signal, f"({', '.join(self._arguments(signal))})")
        else:
            self._reserve(signal, [float(signal)])
        return self.places[signal]

    def _arguments(self, function: Callable[..., Any]) -> Iterator[str]:
        """An argument is a field, or `t`. One with a default, as in `lambda x, i=i`, keeps it."""
        for name, argument in inspect.signature(function).parameters.items():
            if argument.default is argument.empty:
                yield "self.t" if name == "t" else self._input(name)[0]
            else:
                self.scope[constant := f"constant_{len(self.scope)}"] = argument.default
                yield constant

    def _work_out(self, key: Any, source: Any, use: str) -> None:
        cell = self._reserve(key, [0.0])
        self.scope[f"source_{cell}"] = source
        self.lines.append(f"self.signals[{cell}] = source_{cell}{use}")

    def _reserve(self, key: Any, values: list[float]) -> int:
        if len(self.lines) >= MAX_SOURCES:
            raise GraphError(
                f"{self.owner} reads more than {MAX_SOURCES} fields and functions. Let a stage "
                "write the cumulants to one vector, and give a GVF its name."
            )
        self.places[key] = range(len(self.initial), len(self.initial) + len(values))
        self.initial += values
        return self.places[key][0]

    def _input(self, field: str) -> tuple[str, tuple[int, ...]]:
        """The expression that reads a field, and the field's shape."""
        graph = self.neighbours
        written = field if graph.has(field) else f"next_{field}"
        if not graph.has(written):
            known = [*graph.writers, *(graph.upstream.fields if graph.upstream else ())]
            raise GraphError(
                f"A GVF of {self.owner} reads {field!r}, which nobody writes. "
                + suggest(field, known)
            )
        kind, shape = _number(graph.writer(written), written) or graph.cells(written)
        if graph.writes_later(field):
            raise GraphError(f"{self.owner} reads {field!r} too early. Put its writer first.")
        name = f"input_{len(self.inputs)}"
        self.inputs[name] = Table[kind] if shape else kind, reads(*shape, field=field)  # type: ignore[valid-type]
        return f"self.{name}", shape


def _number(writer: Any, field: str) -> tuple[type, tuple[()]] | None:
    """The type of an output that is one number. A policy's `among` would consult the horde's."""
    for name, each in declarations(writer).items() if writer else ():
        if each.role is Role.WRITES and getattr(writer, name) == field and not each.dimensions:
            return each.kind, ()
    return None

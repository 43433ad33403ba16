"""Wires a loop and lays it out, or reuses that work if only parameter values are new."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import is_dataclass
from threading import Lock
from typing import Any

import numpy as np

from streams.fields import Role
from streams.graph.binding import Binding, Slot
from streams.graph.layout import Layout
from streams.graph.suiting import suited
from streams.graph.wiring import Wiring
from streams.parts import Part
from streams.stage import Stage
from streams.tap import Tap
from streams.varying import Followed

KEPT_PLANS = 32
KEPT_CELLS = 2**20
"""A plan keeps its first stages alive. If they hold more values, only its kernels are kept."""
_VALUES = (Role.PARAMETER, Role.DATA)
_PLAIN = (str, int, bool, type(None))
_Plan = tuple[Wiring, Layout, list[int | None]]
_plans: OrderedDict[Any, tuple[_Plan | None, dict[Any, Any]]] = OrderedDict()
"""For each form of graph, its plan and its loaded kernels."""
_lock = Lock()


class _UnusualError(Exception):
    """The graph cannot be compared with earlier ones, so it is wired every time."""


def planned(
    operators: Sequence[Any],
    sizes: Mapping[str, int],
    episodes: int | None,
    *batch: Any,
) -> tuple[Wiring, Layout]:
    """The loop's wiring and layout. `batch` is the runs, the workers and the tile's width."""
    stages, all_sizes = suited(operators, sizes)
    values: dict[str, np.ndarray] = {}
    try:
        key: Any = tuple(_operator_form(each, all_sizes, values) for each in stages)
        key = key, *all_sizes.items(), episodes, *batch
    except _UnusualError:
        key = None
    plan, kernels = _plans.get(key) or (None, {})
    if plan:
        return _revalued(*plan, stages, values)
    wiring = Wiring(stages, all_sizes, episodes=episodes)
    layout = Layout(wiring, *batch)
    layout.kernels = kernels
    if key:
        is_small = sum(value.size for value in values.values()) <= KEPT_CELLS
        with _lock:
            _plans[key] = _plan(wiring, layout, stages) if is_small else None, kernels
            if len(_plans) > KEPT_PLANS:
                _plans.popitem(last=False)
    return wiring, layout


def _plan(wiring: Wiring, layout: Layout, stages: Sequence[Any]) -> _Plan:
    """Notes which operator each node comes from, unless the wiring has added the node itself."""
    places = {getattr(each, "name", None): at for at, each in enumerate(stages)}
    logs = (at for at, each in enumerate(stages) if isinstance(each, Tap))
    origins = [places.get(n.key) if isinstance(n, Binding) else next(logs) for n in wiring.nodes]
    kept: Any = copy(wiring)
    kept.nodes = [node if isinstance(node, Binding) else None for node in wiring.nodes]
    return kept, layout, origins


def _operator_form(operator: Any, sizes: Mapping[str, int], values: dict[str, Any]) -> Any:
    if isinstance(operator, Tap):
        return type(operator), operator.fields and tuple(operator.fields), operator.when
    if not isinstance(operator, Stage) or "_idles" in vars(operator):  # or is frozen
        raise _UnusualError
    form = _form(operator.name, operator, sizes, values)
    return operator.name, operator.has_uneven_steps(), form


def _form(key: str, part: Part, sizes: Mapping[str, int], values: dict[str, Any]) -> Any:
    """The part's form: all that its wiring depends on. Its parameters and data go to `values`."""
    kind, settings = type(part), part._settings
    form: list[Any] = [kind]
    for name, value in vars(part).items():
        if name != "_settings" and (type(value) in _PLAIN or hasattr(kind, name)):
            form += name, _constant(value)
    for name, value in settings.items():
        if type(value) is str:
            form.append(value)
        elif type(value) is Followed:
            form.append((Followed, value.field))
        elif (role := part._fields[name].role) in _VALUES:
            if type(value) is not np.ndarray:
                raise _UnusualError
            values[f"{key}.{name}"] = value
            form.append(value.shape)
        elif role is Role.PART:
            form.append(_form(f"{key}.{name}", value.sized(sizes), sizes, values))
        elif role is not Role.MEMORY:
            form.append(_constant(value))
    return tuple(form)


def _constant(value: Any) -> Any:
    """Plain data counts by value. Other objects count by identity, and kernels watch them."""
    kind = type(value)
    if kind in _PLAIN:
        return kind, value
    if kind in (tuple, list):
        return kind, *map(_constant, value)
    if is_dataclass(kind) and kind.__dataclass_params__.frozen and hasattr(value, "__dict__"):  # type: ignore[attr-defined]
        return kind, _constant([*vars(value).items()])
    return value.hex() if kind is float else _Same(value)


class _Same:
    """An object that is equal only to itself."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.value is self.value


def _revalued(
    wiring: Wiring,
    layout: Layout,
    origins: list[int | None],
    stages: Sequence[Any],
    values: dict[str, np.ndarray],
) -> tuple[Wiring, Layout]:
    wiring, layout, nodes = copy(wiring), copy(layout), wiring.nodes
    wiring.nodes = [
        node if at is None else _rebound(node, stages[at], wiring.sizes) if node else stages[at]  # type: ignore[arg-type]
        for node, at in zip(nodes, origins, strict=True)
    ]
    layout.initial = layout.initial | {k: v for k, v in values.items() if k in layout.initial}
    return wiring, layout


def _rebound(binding: Binding, part: Part, sizes: Mapping[str, int]) -> Binding:
    """The binding, for a part of the same form."""
    if part is binding.part:
        return binding
    members = binding.members.copy()
    for name in (*part._roles[Role.PARAMETER], *part._roles[Role.DATA]):
        old: Any = members[name]
        if (value := part._settings[name]) is not old.value and type(value) is not Followed:
            members[name] = Slot(old.key, old.role, old.kind, old.shape, value, old.field)
    for name in part._roles[Role.PART]:
        old = members[name]
        members[name] = _rebound(old, part._settings[name].sized(sizes), sizes)
    constants = {
        name: old if type(old) in _PLAIN else getattr(part, name)
        for name, old in binding.constants.items()
    }
    return Binding(binding.key, part, constants, members)

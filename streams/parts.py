"""Classes made of declared fields: the base of stages and of their parts."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, ClassVar, Self, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

from streams.constructors import keep_arguments
from streams.errors import GraphError, suggest
from streams.fields import PORTS, Field, Role
from streams.table import Table


class Part:
    """Fields and the methods that work on them, written for one run.

    A stage holds a part privately with `part()`, or shares it with `writes()` and `reads()`.
    Keyword arguments set parameters and options, and rename the fields read and written.

    A part with a static method `as_array(read)` appears in events as the array that this returns.
    `read(name)` gives one of the part's fields, with the runs on its first axis. Its
    `from_array(array)` gives the field, and the value, with which `initial=` starts it from an
    array.
    """

    t: int
    """The number of steps that this stage has taken before the present one."""

    _fields: ClassVar[dict[str, Field]] = {}
    _roles: ClassVar[dict[Role, list[str]]] = {role: [] for role in Role}
    """The names of the fields of each role."""
    _defaults: ClassVar[dict[str, Any]] = {}
    """Each field's setting if none is given, or `...` if that must be made for each instance."""
    _settings: dict[str, Any]

    def __init_subclass__(cls) -> None:
        annotations = inspect.get_annotations(cls, eval_str=True)
        for name, field in list(vars(cls).items()):
            if isinstance(field, Field):
                setattr(cls, name, _complete(cls, name, field, annotations.get(name)))
            elif isinstance(field, Part) and is_part(annotations.get(name)):
                kind = annotations[name].__name__
                raise GraphError(f"In {cls.__name__}, declare the part: `{name}: {kind} = part()`.")
        members = {name: None for base in reversed(cls.__mro__) for name in vars(base)}
        found = {name: inspect.getattr_static(cls, name) for name in members}
        cls._fields = {name: field for name, field in found.items() if isinstance(field, Field)}
        cls._roles = {role: [n for n, f in cls._fields.items() if f.role is role] for role in Role}
        cls._defaults = {name: _shared_default(field) for name, field in cls._fields.items()}
        keep_arguments(cls)

    def __init__(self, **settings: Any) -> None:
        settings |= vars(self).get("_imposed", {})  # by `with_parameters`
        owner, fields = type(self).__name__, self._fields
        for name in settings:
            if name not in fields or fields[name].role is Role.MEMORY:
                hint = suggest(name, _keywords(self))
                raise GraphError(f"{owner} has no setting {name!r}. {hint}")
        self._settings = self._defaults.copy()
        for name, default in self._defaults.items():
            if name in settings:
                self._settings[name] = _accepted(owner, fields[name], settings[name])
            elif default is ...:
                self._settings[name] = _accepted(owner, fields[name], _default(fields[name]))

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def sized(self, sizes: Mapping[str, int]) -> "Part":
        """The part to use in a graph of these dimensions; large ones may want another method."""
        return self

    def redeclared(self, **members: Any) -> Self:
        """A copy that declares some fields anew, each given as (annotation, declaration).

        For example, `redeclared(state=(Table, reads(8, field="features")))`. Any other value
        becomes a plain attribute or method of the copy's class.
        """
        fields = {name for name, pair in members.items() if isinstance(pair, tuple)}
        try:
            subclass = _known_subclass(type(self), **{n: _Array.of(v) for n, v in members.items()})
        except TypeError:  # a member cannot be hashed
            subclass = _subclass(type(self), **members)
        other: Any = object.__new__(subclass)
        vars(other).update(vars(self))
        other._settings = {
            name: _default(field) if name in fields else self._settings[name]
            for name, field in other._fields.items()
        }
        return other

    def __repr__(self) -> str:
        shown = (
            f"{name}={_brief(value)}"
            for name, value in self._settings.items()
            if _is_notable(self._fields[name], value)
        )
        return f"{type(self).__name__}({', '.join(shown)})"

    def _shown_settings(self) -> dict[str, str]:
        """A short text for each setting, but for unset options that a constructor does not name."""
        arguments = inspect.signature(type(self)).parameters
        is_plain = type(self).__init__.__module__.startswith("streams.")
        return {
            name: _brief(value)
            for name, value in self._settings.items()
            if (field := self._fields[name]).role not in PORTS
            if _is_notable(field, value)
            or (field.role is Role.OPTION and (is_plain or name in arguments))
        }


@dataclass(frozen=True)
class _Array:
    """An array in a form that can be hashed."""

    dtype: np.dtype
    shape: tuple[int, ...]
    content: bytes

    @classmethod
    def of(cls, member: Any) -> Any:
        """The member in this form if it is a small array of numbers, and else as it is."""
        if type(member) is not np.ndarray or member.dtype.hasobject or member.size > 4096:
            return member
        return cls(member.dtype, member.shape, member.tobytes())


def _subclass(owner: type, /, **members: Any) -> type:
    fields = {name: pair for name, pair in members.items() if isinstance(pair, tuple)}
    for name, each in members.items():
        if isinstance(each, _Array):
            members[name] = np.frombuffer(each.content, each.dtype).reshape(each.shape).copy()
    body = members | {name: field for name, (_, field) in fields.items()}
    body["__annotations__"] = {name: annotation for name, (annotation, _) in fields.items()}
    return type(owner.__name__, (owner,), body | {"__module__": owner.__module__})


_known_subclass: Any = lru_cache(256, typed=True)(_subclass)
"""With the same class, a graph that is built again can reuse its wiring."""


def declarations(part: Part | type[Part]) -> Mapping[str, Field]:
    """The fields that a stage or part declares, by the names of their attributes."""
    return part._fields


def is_part(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Part)


def _keywords(part: Part) -> list[str]:
    """What the part's maker may have meant to set: its constructor's own arguments come first."""
    own = inspect.signature(type(part)).parameters.values()
    named = [each.name for each in own if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
    roles = Role.PARAMETER, Role.OPTION, *PORTS, Role.SIZE, Role.PART, Role.DATA
    return named + [n for role in roles for n, field in part._fields.items() if field.role is role]


def _complete(owner: type, name: str, field: Field, annotation: Any) -> Field:
    """The declaration with its name, and its type taken from the annotation."""
    label = f"{owner.__name__}.{name}"
    if name in ("t", "name", "step", "start", "reset", "sized"):
        raise GraphError(f"{label}: every stage already has a {name}. Choose another name.")
    kind: Any = annotation or {Role.SIZE: int, Role.OPTION: type(field.default)}.get(
        field.role, float
    )
    origin = get_origin(kind) or kind
    if origin is Table:
        if not field.dimensions:
            raise GraphError(f'{label} is a Table, so it needs dimensions, such as "actions".')
        kind = (get_args(kind) or (float,))[0]
    elif origin is NDArray:  # from NumPy 2.5 on, it does not expand to an ndarray
        kind = (get_args(kind) or (float,))[0]
    elif origin is np.ndarray:
        scalars = [scalar for dtype in get_args(kind)[1:] for scalar in get_args(dtype)]
        kind = scalars[0] if scalars else float
    kind = {np.float64: float, np.int64: int, np.bool_: bool}.get(kind, kind)
    if is_part(kind):
        if field.role not in (Role.PART, *PORTS):
            raise GraphError(f"{label} is a {kind.__name__}: declare it with part().")
    elif field.role is Role.PART:
        raise GraphError(f"{label} needs its part's class as annotation: `random: Random`.")
    elif field.role is not Role.OPTION and not (
        kind in (float, int, bool) or (isinstance(kind, type) and issubclass(kind, np.number))
    ):
        raise GraphError(f"{label} must be annotated float, int, bool or Table, not {kind}.")
    field = replace(field, name=name, kind=kind)
    if field.role in (*PORTS, Role.MEMORY) and field.default is not None and not is_part(kind):
        return replace(field, default=field.starting(label))
    return field


def _default(field: Field) -> Any:
    if field.role in PORTS:
        return field.port or field.name
    if field.role is Role.PART and field.default is None:
        return field.kind()
    return field.default


def _shared_default(field: Field) -> Any:
    if field.role in (*PORTS, Role.MEMORY):
        return _default(field)
    if type(field.default) in (int, float, bool, str) or field.role is Role.SIZE:
        with suppress(GraphError):  # it is refused only if it is used
            return _accepted("", field, field.default)
    return ...


def _accepted(owner: str, field: Field, value: Any) -> Any:
    if value is None and field.role is not Role.SIZE:
        raise GraphError(f"{owner} needs a value for {field.name}.")
    return None if value is None else field.accept(owner, value)


def _has_default(field: Field) -> bool:
    try:
        _default(field)
    except (TypeError, GraphError):
        return False
    return True


def _is_notable(field: Field, value: Any) -> bool:
    if field.role is Role.PART:
        # A part that cannot be made without arguments has been made by its owner.
        return _has_default(field) and repr(value) != repr(_default(field))
    if field.role in (Role.OPTION, *PORTS):
        return bool(value != _default(field))
    return field.role is Role.PARAMETER


def _brief(value: Any) -> str:
    if isinstance(value, np.ndarray) and value.ndim:
        return f"<{value.size} values, {value.min():g} to {value.max():g}>" if value.size else "[]"
    if isinstance(value, np.ndarray):
        return f"{value:g}"
    return value.__name__ if inspect.isroutine(value) else repr(value)

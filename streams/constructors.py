"""Gives a part other settings, and redoes what its constructor had worked out from the old ones.

A constructor that mentions a parameter keeps its arguments. It is then called again with the old
settings and with the new, and whatever differs between those two results follows from the settings.
"""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from functools import cache, wraps
from inspect import getgeneratorstate, signature
from io import BytesIO
from itertools import tee
from typing import Any

import numpy as np

from streams.errors import GraphError
from streams.fields import Role
from streams.mentions import used_from

_OWN = ("_settings", "_arguments", "_imposed")


def keep_arguments(kind: Any) -> None:
    """Makes a class's constructor keep its arguments, unless the constructor is the engine's."""
    constructor = kind.__init__
    if getattr(constructor, "__globals__", {}).get("__name__", "").startswith("streams."):
        return

    @wraps(constructor)
    def keeping(self: Any, /, *arguments: Any, **keywords: Any) -> None:
        if "_arguments" in vars(self) or not _used_by_constructor(self.__class__):
            constructor(self, *arguments, **keywords)
        else:
            _construct(constructor, self, dict(enumerate(arguments)) | keywords)

    kind.__init__ = keeping


class _Items(list[Any]):
    """All that an iterator gave."""


def _construct(constructor: Callable[..., None], part: Any, given: dict[Any, Any]) -> None:
    """`given` has the arguments by position and by name. An iterator is kept as its items."""
    iterators, copies = [key for key, each in given.items() if hasattr(type(each), "__next__")], {}
    for key in iterators:
        if type(given[key]).__module__ in ("builtins", "itertools"):
            items, copies[key] = tee(given[key])
            given[key] = (each for each in items)
    part._arguments = None
    keywords = {key: each for key, each in given.items() if type(key) is str}
    constructor(part, *[given[at] for at in range(len(given) - len(keywords))], **keywords)
    if all(key in copies and getgeneratorstate(given[key]) == "GEN_CLOSED" for key in iterators):
        part._arguments = given | {key: _Items(items) for key, items in copies.items()}


@cache
def _used_by_constructor(kind: Any) -> set[str]:
    return used_from(kind, "__init__") & {*kind._roles[Role.PARAMETER], *kind._roles[Role.PART]}


def with_settings(part: Any, changes: Mapping[str, Any]) -> Any:
    """A copy of the part in which nothing differs but these settings."""
    part = copy(part)
    part._settings = part._settings | changes
    return part


def remade(part: Any, changes: dict[str, Any]) -> Any:
    """A copy of the part with these settings, and with all that its constructor makes of them."""
    used = sorted(changes.keys() & _used_by_constructor(part.__class__))
    if not used or "_arguments" not in vars(part):
        return with_settings(part, changes)

    def refusal(cause: str) -> GraphError:
        return GraphError(
            f"{type(part).__name__} uses {' and '.join(used)} in its constructor, which {cause}. "
            "Make a new stage with the value, or move that calculation to `step`."
        )

    if part._arguments is None:
        raise refusal("was given an iterator, and so cannot be called again")
    try:
        old, new = _made(part, {}), _made(part, {name: changes[name] for name in used})
    except Exception as error:
        raise refusal(f"fails with the new value ({error})") from error
    shared = [*part._arguments.values(), *changes.values()]
    if derived := [name for name in _differences(old, new, shared) if name not in changes]:
        if any(_pickled(new._settings[n], shared) != _pickled(changes[n], shared) for n in used):
            raise refusal(f"alters the value, and also works out {derived[0]} from it")
        for name in set(derived) & set(_differences(old, _made(part, {}), shared)):
            if _pickled(_members(new).get(name), shared):
                raise refusal(f"gives another {name} each time that it is called")
    part = with_settings(part, {n: new._settings[n] for n in derived if n in new._fields} | changes)
    vars(part).update({n: v for n, v in vars(new).items() if n in (*derived, *_OWN[1:])})
    return part


def _made(part: Any, changes: Mapping[str, Any]) -> Any:
    """What the constructor makes of the part's arguments, with some of them changed.

    If the constructor sets one of the `changes` itself, that one is imposed in `Part.__init__`.
    """
    constructor, given, places = type(part).__init__, dict(part._arguments), _places(part.__class__)
    imposed = dict(vars(part).get("_imposed", {}))
    for name, value in changes.items():
        value = value.item() if isinstance(value, np.ndarray) and not value.ndim else value
        key = places[name] if places.get(name) in given else name
        (imposed if name in imposed else given)[key] = value
    while True:
        other = object.__new__(type(part))
        other._imposed = imposed
        fed = {key: iter(each) if type(each) is _Items else each for key, each in given.items()}
        try:
            _construct(constructor, other, fed)
        except TypeError as error:
            refused = [n for n in changes if n in given and f"keyword argument {n!r}" in str(error)]
            if not refused:
                raise
            imposed[refused[0]] = given.pop(refused[0])
        else:
            return other


@cache
def _places(kind: Any) -> dict[str, int]:
    """The position of each of the constructor's arguments that can be given by position."""
    listed = list(signature(kind.__init__).parameters.values())[1:]
    return {p.name: at for at, p in enumerate(listed) if p.kind <= p.POSITIONAL_OR_KEYWORD}


def _members(part: Any) -> dict[str, Any]:
    return {name: each for name, each in vars(part).items() if name not in _OWN} | part._settings


def _differences(first: Any, second: Any, shared: list[Any]) -> Iterator[str]:
    """The settings and attributes that differ between two parts, or cannot be compared."""
    before = _members(first)
    for name, value in _members(second).items():
        if name not in before:
            yield name
        elif value is not before[name]:
            content = _pickled(value, shared)
            if content is None or content != _pickled(before[name], shared):
                yield name


def _pickled(value: Any, shared: list[Any]) -> bytes | None:
    """The value's content, if it can be had. The `shared` objects stand for themselves."""
    import cloudpickle

    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return f"{value.dtype}{value.shape}".encode() + value.tobytes()
    items = (item for each in shared for item in (each if type(each) is _Items else [each]))
    known = {id(each) for each in items if not isinstance(each, int | float | str)}

    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, thing: Any) -> int | None:
            return id(thing) if id(thing) in known else None

    try:
        Pickler(content := BytesIO()).dump(value)
    except Exception:  # a lock, an open file or the like
        return None
    return content.getvalue()

"""The one format of saved files: a NumPy archive of arrays, with a header in JSON.

Nothing is pickled, so opening a file runs no code from it.
"""

import json
import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from secrets import token_hex
from typing import Any
from zipfile import ZipFile

import numpy as np

from streams.errors import GraphError

FilePath = str | os.PathLike[str]
FORMAT, VERSION = "curiosity-streams", 1
HEADER = ".header"
_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


def write_archive(
    path: FilePath, content: Any, named: Iterable[tuple[str, np.ndarray]] = ()
) -> None:
    """Saves `content`, which is plain data, and arrays that `numpy.load` will find by their names.

    The file is replaced in one step, so an earlier file stands until the new one is whole.
    """
    unnamed: list[np.ndarray] = []
    header = {"format": FORMAT, "version": VERSION, "content": _encoded(content, unnamed)}
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise GraphError(f"Cannot save to {path}, which is a folder or a device. Name a file.")
    draft = target.with_name(f"{target.name}.{token_hex(4)}.draft")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            with ZipFile(file, "w") as archive:
                header["named"] = [_add(archive, name, array) for name, array in named]
                for number, array in enumerate(unnamed):
                    _add(archive, f".{number}", array)
                _add(archive, HEADER, np.array(json.dumps(header).encode()))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _add(archive: ZipFile, name: str, array: np.ndarray) -> str:
    with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
        np.lib.format.write_array(entry, array, allow_pickle=False)
    return name


def read_archive(path: FilePath, *keys: str) -> tuple[Any, dict[str, np.ndarray]]:
    """The content and the named arrays of a file that passes its checksums.

    With `keys`, it reads only `content[keys[0]][keys[1]]...`, which is None if it is missing.
    """
    with open(path, "rb") as file:
        try:
            return _contents(ZipFile(file), path, keys)
        except (MemoryError, GraphError):
            raise
        except Exception as error:  # zipfile has a different error for each field that is wrong
            raise GraphError(
                f"{path} is damaged, or is not a checkpoint of this program: {error}"
            ) from None


def _contents(
    archive: ZipFile, path: FilePath, keys: Sequence[str]
) -> tuple[Any, dict[str, np.ndarray]]:
    def array(name: str) -> np.ndarray:
        with archive.open(f"{name}.npy") as entry:
            values = np.lib.format.read_array(entry, allow_pickle=False)
            if entry.read(1):  # the checksum is compared only at the entry's end
                raise ValueError(f"{name} is longer than its shape")
        return values

    if f"{HEADER}.npy" not in archive.namelist():
        raise ValueError("it has no header")
    header = json.loads(array(HEADER).item())
    if header["format"] != FORMAT:
        raise ValueError("its header is of another program")
    if header["version"] != VERSION:
        raise GraphError(
            f"{path} has version {header['version']} of the file format, and this program reads "
            f"version {VERSION}. Upgrade curiosity-streams."
        )
    encoded = header["content"]
    for key in keys:
        encoded = encoded and dict(encoded[1]).get(key)
    content = _decoded(encoded, lambda number: array(f".{number}"))
    return content, {name: array(name) for name in header["named"] if not keys}


def plain_copy(value: Any) -> Any:
    """A copy, as a file would give it back. Raises `TypeError` for what is not plain data."""
    arrays: list[np.ndarray] = []
    return _decoded(_encoded(value, arrays), lambda number: arrays[number].copy())


def _encoded(value: Any, arrays: list[np.ndarray]) -> Any:
    """The value for JSON. A list names a type first, and an array goes to `arrays`."""
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if (kind is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
        arrays.append(np.asarray(value))
        return ["array" if kind is np.ndarray else "scalar", len(arrays) - 1]
    if kind is bytes:
        return ["bytes", value.hex()]
    if kind in _COLLECTIONS.values():
        return [kind.__name__, [_encoded(each, arrays) for each in value]]
    if kind is dict:
        return ["dict", [[_encoded(each, arrays) for each in item] for item in value.items()]]
    if kind is deque:
        return ["deque", _encoded((list(value), value.maxlen), arrays)]
    if kind is np.random.Generator and type(value.bit_generator).__name__ in _GENERATORS:
        return ["generator", _encoded(value.bit_generator.state, arrays)]
    raise TypeError(f"an object of type {kind.__name__}")


def _decoded(value: Any, array: Callable[[int], np.ndarray]) -> Any:
    match value:
        case ["array", number]:
            return array(number)
        case ["scalar", number]:
            return array(number)[()]
        case ["bytes", digits]:
            return bytes.fromhex(digits)
        case ["dict", items]:
            return {_decoded(key, array): _decoded(each, array) for key, each in items}
        case ["deque", arguments]:
            return deque(*_decoded(arguments, array))
        case ["generator", encoded]:
            state = _decoded(encoded, array)
            bits = {name: getattr(np.random, name) for name in _GENERATORS}[
                state["bit_generator"]
            ]()
            bits.state = state
            return np.random.Generator(bits)
        case [kind, items]:
            return _COLLECTIONS[kind](_decoded(each, array) for each in items)
    return value

"""A folder of results: it belongs to one study, one process at a time, and is never half-written.

::

    with open_folder(out, "cci", settings) as folder:
        folder.write({"runs.csv": csv_bytes(table)}, replicates=20)
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scenarios.command import UsageError

FORMAT_VERSION = 1
RECORD = "study.json"
_LOCK, _DRAFT, _RECORD_DRAFT = ".lock", ".draft", ".study.json"
# The entries of study.json, and the kinds that they may have.
_ENTRIES: dict[str, Any] = {
    "command": str,
    "settings": dict,
    "complete": bool,
    "files": list,
    **dict.fromkeys(("details", "inputs"), dict | None),
    **dict.fromkeys(("source", "directory", "runs_in"), str | None),
}


@dataclass(frozen=True)
class Folder:
    """An open, locked folder."""

    path: Path

    def note(self, **entries: Any) -> None:
        """Set entries of ``study.json``."""
        _write_record(self.path, read_record(self.path) | entries)

    def write(self, files: Mapping[str, bytes], **details: Any) -> None:
        """Write files, given by their paths in the folder, aside; then move them all in.

        ``details`` say what the files show beyond the study's settings, such as the number of
        replicates. Earlier results with other details are removed; a user's own files stay.
        """
        draft, record = self.path / _DRAFT, read_record(self.path)
        old, new = set(record["files"]), set(files)
        is_same = record["complete"] and record.get("details") == _as_stored(details)
        try:
            draft.mkdir(exist_ok=True)
            for index, content in enumerate(files.values()):
                (draft / str(index)).write_bytes(content)
            self.note(complete=False, files=sorted(old | new))
            if not is_same:
                for path in list(self.path.rglob("*")):
                    if path.relative_to(self.path).as_posix() in old:
                        path.unlink()
            for index, name in enumerate(files):
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / str(index)).replace(self.path / name)
            self.note(complete=True, details=details, files=sorted(old | new if is_same else new))
        finally:
            shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def open_folder(
    out: Path | str | None, command: str, settings: Mapping[str, Any]
) -> Iterator[Folder]:
    """Make or reopen the folder of the study that ``settings`` identify, and lock it.

    ``settings`` is JSON data: all that decides the results, fingerprints of code or input
    included. Without ``out`` the folder is ``results/COMMAND-DIGEST``.
    """
    from filelock import FileLock, Timeout

    identity = _as_stored({"command": command, "settings": settings})
    path = _default_path(identity) if out is None else Path(out).expanduser()
    label = f"the folder {path}" if out is None else f"--out {path}"
    with ExitStack() as stack:
        try:
            _own_record(path, identity, label)  # before the lock leaves a file there
            path.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path / _LOCK, timeout=0))
            record = _own_record(path, identity, label)
            if out is not None and (changed := _changed_inputs(record)):
                raise UsageError(
                    f"{label} holds a different study: its runs read {min(changed)}, which has "
                    "changed since. Choose another folder."
                )
            _write_record(path, record)
        except Timeout:
            raise UsageError(f"{label} is in use by another process; wait for it to end") from None
        except OSError as error:
            raise UsageError(f"{label} cannot be written: {error.strerror}") from None
        yield Folder(path)


def read_record(path: Path | str) -> dict[str, Any]:
    """The content of a folder's ``study.json``."""
    file = Path(path, RECORD)
    if not file.is_file():
        raise UsageError(f"{path} is not a study's folder: it has no {RECORD}")
    damaged = UsageError(
        f"{file} is damaged, or was written by another program. Restore it, or use another folder."
    )
    try:
        record = json.loads(file.read_bytes())
        version = record["format_version"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise damaged from None
    if version != FORMAT_VERSION:
        raise UsageError(f"{file} has format version {version}; this release reads version 1")
    if not (
        all(isinstance(record.get(name), kind) for name, kind in _ENTRIES.items())
        and all(isinstance(name, str) for name in record["files"])
        and record.get("digest", study_digest(record)) == study_digest(record)
    ):
        raise damaged
    return record


def study_digest(record: Mapping[str, Any]) -> str:
    """What names the study of a record."""
    return _digest({name: record[name] for name in ("command", "settings")})


def file_digest(path: str) -> str | None:
    """None for a file that cannot be read."""
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except (OSError, ValueError):
        return None


def _digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:10]


def _changed_inputs(record: Mapping[str, Any]) -> dict[str, str | None]:
    """The data files that are not as the study's runs read them, with their digests now."""
    inputs = record.get("inputs") or {}
    return {path: now for path in inputs if (now := file_digest(path)) != inputs[path]}


def _default_path(identity: dict[str, Any]) -> Path:
    """Only its runs can tell which files a study reads, so a folder with other data leads on."""
    digest = study_digest(identity)
    while True:
        path = Path("results", f"{identity['command']}-{digest}")
        if not ((path / RECORD).is_file() and (changed := _changed_inputs(read_record(path)))):
            return path
        digest = _digest([digest, changed])


def _write_record(path: Path, record: Mapping[str, Any]) -> None:
    """In one step, and for good: without it, the saved runs would be of no use."""
    with (path / _RECORD_DRAFT).open("w", encoding="utf-8") as draft:
        draft.write(json.dumps(record, indent=2) + "\n")
        draft.flush()
        os.fsync(draft.fileno())
    (path / _RECORD_DRAFT).replace(path / RECORD)


def _own_record(path: Path, identity: dict[str, Any], label: str) -> dict[str, Any]:
    """The record of this study in ``path``, which is new if the folder is missing or empty."""
    if path.is_file():
        raise UsageError(f"{label} is a file, not a folder")
    names = {p.name for p in path.iterdir()} - {_LOCK, _RECORD_DRAFT} if path.exists() else set()
    # A study that ended before it had made anything has no claim on the folder.
    if not names or (names == {RECORD} and not read_record(path)["complete"]):
        new = {"digest": study_digest(identity), "complete": False, "files": []}
        return {"format_version": FORMAT_VERSION, **identity, **new}
    if RECORD not in names:
        raise UsageError(f"{label} holds other files, such as {min(names)}; choose an empty folder")
    record = read_record(path)
    for name, wanted in identity.items():
        if record[name] != wanted:
            difference = _difference(name, record[name], wanted)
            raise UsageError(
                f"{label} holds a different study: {difference}. Choose another folder."
            )
    return record


def _difference(name: str, held: Any, wanted: Any) -> str:
    if isinstance(held, dict) and isinstance(wanted, dict):
        key = next(key for key in wanted | held if held.get(key, ...) != wanted.get(key, ...))
        inner = key if name == "settings" else f"{name}.{key}"
        return _difference(inner, held.get(key), wanted.get(key))
    if len(f"{held}{wanted}") > 60:
        return f"it differs in {name}"
    return f"it has {name} {held!r}, not {wanted!r}"


def _as_stored(data: Mapping[str, Any]) -> dict[str, Any]:
    """The data as it reads back from JSON, where tuples are lists."""
    return json.loads(json.dumps(data))

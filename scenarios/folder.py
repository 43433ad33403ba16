"""A folder of results: it belongs to one study, one process at a time, and is never half-written.

::

    with open_folder(out, "cci", settings) as folder, folder.publish(replicates=20) as draft:
        table.to_csv(draft / "runs.csv")
"""

import hashlib
import json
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


@dataclass
class Folder:
    """An open, locked folder, and the content of its ``study.json``."""

    path: Path
    record: dict[str, Any]

    def note(self, **entries: Any) -> None:
        """Set entries of ``study.json``, which is replaced in one step."""
        self.record |= _as_stored(entries)
        draft = self.path / _RECORD_DRAFT
        draft.write_text(json.dumps(self.record, indent=2) + "\n", encoding="utf-8")
        draft.replace(self.path / RECORD)

    @contextmanager
    def publish(self, **details: Any) -> Iterator[Path]:
        """Yield an empty directory, whose files move into the folder once all are written.

        ``details`` say what the files show beyond the study's settings, such as the number of
        replicates. Earlier results with other details are removed; a user's own files stay.
        """
        draft = self.path / _DRAFT
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            yield draft
            new = {p.relative_to(draft).as_posix() for p in draft.rglob("*") if p.is_file()}
            old = set(self.record["files"])
            is_same = self.record["complete"] and self.record["details"] == _as_stored(details)
            self.note(complete=False, files=sorted(old | new))
            if not is_same:
                for path in list(self.path.rglob("*")):
                    if path.relative_to(self.path).as_posix() in old:
                        path.unlink()
            for name in new:
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).replace(self.path / name)
            self.note(complete=True, details=details, files=sorted(old | new if is_same else new))
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def write(self, files: Mapping[str, bytes], **details: Any) -> None:
        """`publish` these files, given by their paths in the folder."""
        with self.publish(**details) as draft:
            for name, content in files.items():
                (draft / name).parent.mkdir(exist_ok=True)
                (draft / name).write_bytes(content)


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
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:10]
    path = Path("results", f"{command}-{digest}") if out is None else Path(out).expanduser()
    label = f"the folder {path}" if out is None else f"--out {path}"
    with ExitStack() as stack:
        try:
            _own_record(path, identity, label)  # before the lock leaves a file there
            path.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path / _LOCK, timeout=0))
            folder = Folder(path, _own_record(path, identity, label))
            folder.note()
        except Timeout:
            raise UsageError(f"{label} is in use by another process; wait for it to end") from None
        except OSError as error:
            raise UsageError(f"{label} cannot be written: {error.strerror}") from None
        yield folder


def read_record(path: Path | str) -> dict[str, Any]:
    """The content of a folder's ``study.json``."""
    file = Path(path, RECORD)
    if not file.is_file():
        raise UsageError(f"{path} is not a study's folder: it has no {RECORD}")
    try:
        record = json.loads(file.read_bytes())
        version = record["format_version"]
    except (ValueError, KeyError, TypeError):
        raise UsageError(f"{file} is damaged, or was written by another program") from None
    if version != FORMAT_VERSION:
        raise UsageError(f"{file} has format version {version}; this release reads version 1")
    return record


def _own_record(path: Path, identity: dict[str, Any], label: str) -> dict[str, Any]:
    """The record of this study in ``path``, which is new if the folder is missing or empty."""
    if path.is_file():
        raise UsageError(f"{label} is a file, not a folder")
    names = {p.name for p in path.iterdir()} - {_LOCK, _RECORD_DRAFT} if path.exists() else set()
    # A study that ended before it had made anything has no claim on the folder.
    if not names or (names == {RECORD} and read_record(path).get("complete") is False):
        return {"format_version": FORMAT_VERSION, **identity, "complete": False, "files": []}
    if RECORD not in names:
        raise UsageError(f"{label} holds other files, such as {min(names)}; choose an empty folder")
    record = read_record(path)
    for name, wanted in identity.items():
        if record.get(name) != wanted:
            difference = _difference(name, record.get(name), wanted)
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

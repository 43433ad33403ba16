"""A results folder, which belongs to one study and is locked by one process at a time.

Result files are moved into the folder only when they are complete.

::

    with open_folder(out, "cci", settings) as folder:
        folder.write({"runs.csv": csv_bytes(table)}, replicates=20)
"""

import filecmp
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from scenarios.command import UsageError
from scenarios.storage.record import (
    RECORD,
    RECORD_DRAFT,
    Record,
    as_stored,
    continued,
    difference,
    new_record,
    read_record,
    short_digest,
    write_record,
)

SAVED, CHECKPOINTS = "saved", "checkpoints"
_LOCK, _DRAFT, _EARLIER = ".lock", ".draft", "earlier"
_RESULTS = Path("results")

PartIn = Callable[[Mapping[str, Any]], tuple[Mapping[str, Any], str]]


class Folder:
    """An open, locked folder. See `open_folder`."""

    def __init__(self, path: Path, wanted: Record, locks: ExitStack, rivals: list[Path]) -> None:
        self.path, self._wanted, self._locks = path, wanted, locks
        # Other folders with finished results of the same study, whose runs are being made again in
        # this folder.
        self.rivals = rivals

    def note(self, **entries: Any) -> None:
        """Set entries of ``study.json``."""
        write_record(self.path, continued(read_record(self.path), self._wanted) | entries)

    def settle(self, tables: Mapping[str, bytes]) -> None:
        """Avoid a duplicate folder: if a rival has identical results, keep only one of the two.

        ``tables`` are the new result files. ``path`` may change to the rival's.
        """
        rivals, self.rivals = self.rivals, []
        for rival in rivals:
            if not self._is_repeated_in(rival, tables):
                continue
            if rival.parent == self.path:  # set aside by `fresh`
                shutil.rmtree(rival)
                return
            with suppress(UsageError):  # another process has it
                self._move_into(rival)
                return
        if rivals:
            say(f"These results differ from the earlier ones, which are kept in {rivals[0]}.")

    def _is_repeated_in(self, rival: Path, tables: Mapping[str, bytes]) -> bool:
        """Whether the rival has identical copies of these tables and of the runs' other files."""
        tops = [top for top in self.path.iterdir() if top.name not in (RECORD, _LOCK, SAVED)]
        if rival.parent == self.path:
            tops = [top for top in tops if (rival / top.name).exists()]
        files = [file for top in tops for file in (top, *top.rglob("*")) if file.is_file()]
        try:
            return all((rival / name).read_bytes() == t for name, t in tables.items()) and all(
                filecmp.cmp(file, rival / file.relative_to(self.path), False) for file in files
            )
        except OSError:
            return False

    def _move_into(self, rival: Path) -> None:
        mine, lock = self.path, _locked(rival, str(rival))
        with self._locks.pop_all():  # the lock on this folder
            self._locks.enter_context(lock)
            record, theirs = read_record(mine), read_record(rival)
            if (mine / SAVED).exists():
                shutil.rmtree(rival / SAVED, ignore_errors=True)
                (mine / SAVED).replace(rival / SAVED)
            self.path = rival
            self.note(**record | {key: theirs.get(key) for key in ("complete", "files", "details")})
            shutil.rmtree(mine, ignore_errors=True)
        with suppress(OSError):  # Windows deletes a lock's file only when the lock is released
            mine.rmdir()

    def write(self, files: Mapping[str, bytes], **details: Any) -> None:
        """Write the files, which are keyed by their paths in the folder.

        The files go to a draft folder first, and are moved into place when all are written.
        ``details`` records what they depend on besides the study's settings, such as the number of
        replicates. Earlier result files with other details are removed. Files that the user added
        are left alone.
        """
        self.settle({name: files[name] for name in files if name.endswith((".csv", ".json"))})
        draft, record = self.path / _DRAFT, read_record(self.path)
        old, new = set(record["files"]), set(files)
        is_same = record["complete"] and record.get("details") == as_stored(details)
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
    out: Path | str | None,
    command: str,
    settings: Mapping[str, Any],
    code: str = "",
    fresh: bool = False,
    adds_runs: Callable[[Mapping[str, Any]], bool] = lambda details: False,
    part_in: PartIn | None = None,
) -> Iterator[Folder]:
    """Make or reopen a folder for the study that ``settings`` and ``code`` identify, and lock it.

    Without ``out``, the study's latest folder under ``results/`` is reopened in two cases: its
    study is unfinished, or ``adds_runs(details)`` says that more runs are now wanted. Otherwise,
    and always with ``fresh``, a new folder is made. With both ``out`` and ``fresh``, the earlier
    results move to a subfolder such as ``earlier``.

    ``part_in`` is for a study that can grow, as a comparison does when an agent is added. It is
    called with the folder's settings, and returns the settings and code of the part of the study
    that the folder should already hold.
    """
    wanted = new_record(command, settings, code)
    path, rivals = (Path(out).expanduser(), []) if out else _default(wanted, fresh, adds_runs)
    label = f"--out {path}" if out else f"the folder {path}"
    with ExitStack() as locks:
        try:
            _held(path, label)  # before the lock leaves a file there
            path.mkdir(parents=True, exist_ok=True)
            locks.enter_context(_locked(path, label))
            if (held := _held(path, label)) and fresh:
                rivals, held = [_set_aside(path, held)], None
            if not held:
                write_record(path, wanted)
            elif found := difference(
                held, new_record(command, *part_in(held["settings"])) if part_in else wanted
            ):
                raise UsageError(
                    f"{label} holds a different study: {found}. Choose another folder, or add "
                    "--fresh to set its results aside."
                )
        except OSError as error:
            raise UsageError(f"{label} cannot be written: {error.strerror}") from None
        yield Folder(path, wanted, locks, rivals)


def say(message: str) -> None:
    """Tell the user what is happening to their saved runs or results."""
    print(message, file=sys.stderr)


def _locked(path: Path, label: str) -> AbstractContextManager[Any]:
    from filelock import FileLock, Timeout

    try:
        return FileLock(path / _LOCK, timeout=0).acquire()
    except Timeout:
        raise UsageError(f"{label} is in use by another process; wait for it to end") from None


def _default(
    wanted: Record, fresh: bool, adds_runs: Callable[[Mapping[str, Any]], bool]
) -> tuple[Path, list[Path]]:
    """The folder to use, and the study's other folders with finished results, newest first."""
    prefix, own = f"{wanted['command']}-", {}
    for path in _RESULTS.glob("*"):
        with suppress(UsageError, OSError):
            if path.name.startswith(prefix) and not difference(held := read_record(path), wanted):
                own[path] = held, (path / RECORD).stat().st_mtime_ns
    paths = sorted(own, key=lambda path: (own[path][1], len(path.name), path), reverse=True)
    finished = [path for path in paths if own[path][0]["complete"]]
    if paths and not fresh:
        if paths[0] not in finished:
            return paths[0], finished
        if adds_runs(own[paths[0]][0].get("details") or {}):
            return paths[0], []
    name = prefix + short_digest([wanted["digest"], wanted["code"]])
    return _unused(_RESULTS / name), finished


def _unused(path: Path) -> Path:
    """The first of NAME, NAME-2, NAME-3, ... that does not exist."""
    numbered = (path.with_name(f"{path.name}-{n}") if n > 1 else path for n in count(1))
    return next(each for each in numbered if not each.exists())


def _held(path: Path, label: str) -> Record | None:
    """The record of the study that the folder holds, or None if the folder is free to use."""
    if path.is_file():
        raise UsageError(f"{label} is a file, not a folder")
    names = {each.name for each in path.glob("*")} - {_LOCK, RECORD_DRAFT}
    if names and RECORD not in names:
        raise UsageError(f"{label} holds other files, such as {min(names)}; choose an empty folder")
    if not names:
        return None
    # A study that stopped before it saved anything does not keep the folder.
    record, made = read_record(path), [n for n in names - {RECORD} if not n.startswith(_EARLIER)]
    return record if made or record["complete"] else None


def _set_aside(path: Path, record: Record) -> Path:
    """Move a study's results and saved runs into a subfolder. The user's own files stay."""
    (aside := _unused(path / _EARLIER)).mkdir()
    shutil.copy(path / RECORD, aside)
    ours = {SAVED, CHECKPOINTS, record.get("runs_in"), *(n.split("/")[0] for n in record["files"])}
    for each in list(path.iterdir()):
        if each.name in ours:
            each.replace(aside / each.name)
    return aside

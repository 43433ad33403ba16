"""Reads and writes ``study.json``, which says what a folder holds and whether it is finished."""

import hashlib
import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scenarios.command import UsageError

FORMAT_VERSION = 2
RECORD, RECORD_DRAFT = "study.json", ".study.json"
# Each version of Python has its own bytecode, and so its own digest of the user's code.
PYTHON = sys.implementation.cache_tag
# The entries of study.json, and the types that they may have.
_ENTRIES: dict[str, Any] = {
    "command": str,
    "settings": dict,
    "complete": bool,
    "files": list,
    "code": dict,
    "earlier_digests": list,
    "details": dict | None,
    **dict.fromkeys(("source", "directory", "runs_in"), str | None),
}

Record = dict[str, Any]


def new_record(command: str, settings: Mapping[str, Any], code: str) -> Record:
    """The record of a new study. ``settings`` is JSON data, and ``code`` is the code's digest."""
    identity = as_stored({"command": command, "settings": settings})
    return {
        "format_version": FORMAT_VERSION,
        **identity,
        "digest": _study_digest(identity),
        "earlier_digests": [],
        "code": {PYTHON: code},
        "complete": False,
        "files": [],
    }


def read_record(path: Path | str) -> Record:
    """The content of a folder's ``study.json``, in the present format."""
    file = Path(path, RECORD)
    if not file.is_file():
        raise UsageError(f"{path} is not a study's folder: it has no {RECORD}")
    damaged = UsageError(
        f"{file} is damaged, or was written by another program. Restore it, or use another folder."
    )
    try:
        record = json.loads(file.read_bytes())
        if (version := record["format_version"]) in (1, FORMAT_VERSION):
            if record.setdefault("digest", _study_digest(record)) != _study_digest(record):
                raise damaged
            record = _from_version_1(record) if version == 1 else record
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise damaged from None
    if version not in (1, FORMAT_VERSION):
        raise UsageError(
            f"{file} has format version {version}; this release reads versions 1 and "
            f"{FORMAT_VERSION}"
        )
    if not (
        all(isinstance(record.get(name), kind) for name, kind in _ENTRIES.items())
        and all(isinstance(name, str) for name in record["files"])
    ):
        raise damaged
    return record


def _from_version_1(record: Record) -> Record:
    """Convert a version 1 record, whose settings included digests of this project's own code."""
    for settings in (record["settings"], *record["settings"].get("cases", {}).values()):
        for name in ("engine", "version", "code", "parameters"):
            settings.pop(name, None)
    record.pop("inputs", None)
    if source := record.get("source"):
        old, new = "scenarios.motivation.rewards:", "scenarios.catalog.rewards.spaces:"
        record["source"] = source.replace(old, new)
    return record | {
        "format_version": FORMAT_VERSION,
        "digest": _study_digest(record),
        "earlier_digests": [record["digest"]],
        "code": {},
    }


def continued(held: Record, wanted: Record) -> Record:
    """Update a folder's ``held`` record with the ``wanted`` description of the same study.

    The old digest is remembered, because the runs that are already saved carry it.
    """
    earlier = {*map(str, held["earlier_digests"]), held["digest"]} - {wanted["digest"]}
    return held | {
        "settings": wanted["settings"],
        "digest": wanted["digest"],
        "earlier_digests": sorted(earlier),
        "code": held["code"] | wanted["code"],
    }


def write_record(path: Path, record: Record) -> None:
    """Replace ``study.json`` atomically, and sync it, since saved runs are useless without it."""
    with (path / RECORD_DRAFT).open("w", encoding="utf-8") as draft:
        draft.write(json.dumps(record, indent=2) + "\n")
        draft.flush()
        os.fsync(draft.fileno())
    (path / RECORD_DRAFT).replace(path / RECORD)


def difference(held: Record, wanted: Record) -> str | None:
    """A phrase that says how two records' studies differ, or None if they are the same study."""
    code = wanted["code"][PYTHON]
    if found := _difference(
        (), *({"command": r["command"], **r["settings"]} for r in (held, wanted))
    ):
        return found
    return None if held["code"].get(PYTHON, code) == code else "your code has changed"


def _difference(path: tuple[str, ...], held: Any, wanted: Any) -> str | None:
    if isinstance(held, dict) and isinstance(wanted, dict):
        # Ignore an agent's setting that only one record has, since an upgrade may add a setting. If
        # the new setting changes results, the check of the saved runs will show that.
        is_agents = len(path) == 3 and (path[0], path[2]) == ("cases", "settings")
        keys = [key for key in wanted | held if not is_agents or (key in held and key in wanted)]
        found = (_difference((*path, key), held.get(key), wanted.get(key)) for key in keys)
        return next(filter(None, found), None)
    if held == wanted:
        return None
    if path[:-1] == ("cases",) and wanted is None:
        return f"it has {path[-1]} (to add to a folder, name all that it has as well)"
    if len(f"{held}{wanted}") > 60:
        return f"it differs in {'.'.join(path)}"
    return f"it has {'.'.join(path)} {held!r}, not {wanted!r}"


def short_digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:10]


def _study_digest(record: Mapping[str, Any]) -> str:
    return short_digest({name: record[name] for name in ("command", "settings")})


def as_stored(data: Mapping[str, Any]) -> dict[str, Any]:
    """The data as it reads back from JSON, where tuples are lists."""
    return json.loads(json.dumps(data))

"""Finding the study that a user's file defines."""

import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NoReturn

import cloudpickle

from scenarios.command import UsageError
from scenarios.study.blame import users_code
from scenarios.study.definition import Study, on_run

_MODULE = "__study__"


class _AboutToRun(BaseException):
    """Ends the reading of a file where it calls `Study.run`."""


def studies_in(file: Path) -> list[Study]:
    """Execute a file, up to any call of `Study.run`, and give its studies, the likeliest first.

    That is the one named ``study``, or else the one that the file runs.
    """
    if not file.is_file():
        raise UsageError(f"there is no file {file}")
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = str(file.resolve())
    cloudpickle.register_pickle_by_value(module)  # no other process could import it
    sys.path.insert(0, str(file.resolve().parent))  # as `python FILE` does
    running: list[Study] = []

    def stop(study: Study) -> NoReturn:
        running.append(study)
        raise _AboutToRun

    token = on_run.set(stop)
    try:
        with users_code(), suppress(_AboutToRun):
            exec(compile(file.read_bytes(), module.__file__, "exec"), vars(module))
    finally:
        on_run.reset(token)
    found = {name: value for name, value in vars(module).items() if isinstance(value, Study)}
    if not (found or running):
        raise UsageError(f"{file} defines no Study at its top level; add: study = Study(...)")
    ranked = [*([found["study"]] if "study" in found else []), *running, *found.values()]
    if len(found) > 1 and not running and "study" not in found:
        raise UsageError(f"{file} defines the studies {', '.join(found)}; name one of them 'study'")
    return ranked


def studies_at(source: str) -> list[Study]:
    """The studies that a `Study.source` may mean."""
    module, _, function = source.partition(":")
    if module.startswith("scenarios.") and function.isidentifier():
        return [getattr(import_module(module), function)()]
    return studies_in(Path(source))

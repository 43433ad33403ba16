"""What every study, comparison and search does around its runs: claim a folder, run, and publish.

::

    with open_workspace(name, source, settings, options) as workspace:
        with workspace.runner(recipe) as runner:
            outcomes = runner.run(jobs)
        workspace.folder.write(files)
"""

import platform
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from scenarios.command import MAX_WORKERS, require_count, shell_line
from scenarios.folder import Folder, open_folder
from scenarios.study.recipes import Recipe, source_digest
from scenarios.study.runner import Runner, open_runner
from scenarios.study.store import Store


@dataclass(frozen=True)
class Options:
    """The arguments of a ``run`` that change no result. ``command`` is the way to repeat it."""

    out: Path | str | None
    report: bool
    workers: int | None
    scheduler: str | None
    command: str

    def __post_init__(self) -> None:
        if self.workers is not None:
            require_count("workers", self.workers, 1, MAX_WORKERS)


@dataclass(frozen=True)
class Workspace:
    """One command's hold on a folder."""

    folder: Folder
    store: Store
    seed: int
    options: Options

    def runner(self, recipe: Recipe) -> AbstractContextManager[Runner]:
        workers, scheduler = self.options.workers, self.options.scheduler
        return open_runner(recipe, self.seed, self.store, workers, scheduler)


@contextmanager
def open_workspace(
    name: str, source: str | None, settings: Mapping[str, Any], options: Options
) -> Iterator[Workspace]:
    """``settings`` is all that decides the runs, ``seed`` included, but for this project's code."""
    release = {"engine": source_digest("streams"), "version": version("curiosity-streams")}
    with open_folder(options.out, name, {**settings, **release}) as folder:
        try:
            folder.note(source=source, directory=str(Path.cwd()))
            yield Workspace(folder, Store(folder.path), settings["seed"], options)
        except (KeyboardInterrupt, MemoryError, OSError) as error:
            if not hasattr(error, "__notes__"):  # one folder may lie within another
                error.add_note(
                    f"Finished runs are kept in {folder.path}; the same command goes on."
                )
            raise


def library_versions(*libraries: str) -> dict[str, str]:
    """The versions to record beside results."""
    names = ("curiosity-streams", "numpy", "numba", *libraries)
    return {"python": platform.python_version()} | {name: version(name) for name in names}


def trace_command(folder: Path, run: int) -> str:
    return shell_line("python", "-m", "scenarios.trace", "--study", folder, "--run", run)

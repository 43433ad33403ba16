"""Chooses a results folder and checks its saved runs, for a study, a comparison or a search.

::

    with open_workspace(identity, options, lambda folder: recipe) as (folder, runner):
        outcomes = runner.run(jobs)
        folder.write(files)
"""

import platform
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from scenarios.command import MAX_WORKERS, UsageError, require_count, shell_line
from scenarios.runs.checking import Changed
from scenarios.runs.recipe import Recipe
from scenarios.runs.runner import Runner, open_runner
from scenarios.runs.store import Store
from scenarios.storage.folder import Folder, PartIn, open_folder, say


@dataclass(frozen=True)
class Options:
    """The arguments of ``run`` that change no result. ``command`` is shown in the report."""

    out: Path | str | None
    report: bool
    workers: int | None
    scheduler: str | None
    command: str
    fresh: bool = False
    unchecked: bool = False

    def __post_init__(self) -> None:
        if self.workers is not None:
            require_count("workers", self.workers, 1, MAX_WORKERS)


@dataclass(frozen=True)
class Identity:
    """What identifies a study, and so decides which folders are its own.

    ``settings`` is JSON data that includes the ``seed``. ``code`` is the digest of the user's code.
    ``adds_runs(details)`` says whether the study wants more runs than earlier results with those
    details had. ``part_in`` is for a study that can grow, as `open_folder` describes.
    """

    command: str
    source: str | None
    settings: Mapping[str, Any]
    code: str
    adds_runs: Callable[[Mapping[str, Any]], bool]
    part_in: PartIn | None = None


@contextmanager
def open_workspace(
    identity: Identity,
    options: Options,
    recipe: Callable[[Path], Recipe],
    order: Sequence[str] = (),
) -> Iterator[tuple[Folder, Runner]]:
    """Yield a folder whose saved runs, if any, have passed their check, and a runner for it.

    ``recipe`` is called with the folder's path. ``order`` lists the settings' names in the order in
    which the user's function gets them.
    """
    with ExitStack() as stack:
        folder, runner = _open(stack, identity, options, recipe, options.fresh)
        try:
            if not _can_go_on(runner, order, options):
                stack.close()
                folder, runner = _open(stack, identity, options, recipe, fresh=True)
            folder.note(source=identity.source, directory=str(Path.cwd()))
            yield folder, runner
        except (KeyboardInterrupt, MemoryError, OSError) as error:
            if not hasattr(error, "__notes__"):  # one folder may lie within another
                same = "the same command without --fresh" if options.fresh else "the same command"
                error.add_note(f"Finished runs are kept in {folder.path}; {same} goes on.")
            raise
        if reuse := runner.reuse():
            say(reuse)


def _open(
    stack: ExitStack, it: Identity, options: Options, recipe: Callable[[Path], Recipe], fresh: bool
) -> tuple[Folder, Runner]:
    folder = stack.enter_context(
        open_folder(options.out, it.command, it.settings, it.code, fresh, it.adds_runs, it.part_in)
    )
    where = Store(folder.path), options.workers, options.scheduler, options.unchecked
    runner = open_runner(recipe(folder.path.absolute()), it.settings["seed"], *where)
    return folder, stack.enter_context(runner)


def _can_go_on(runner: Runner, order: Sequence[str], options: Options) -> bool:
    """Whether the folder's saved runs can be reused. If not, the study needs a new folder."""
    folder = runner.store.folder
    try:
        runner.check(order)
    except Changed as change:
        if options.out is None:
            say(f"The runs in {folder} are not reused: {change}.")
            return False
        raise UsageError(
            f"the runs in {folder} cannot be continued: {change}. Something that they depend on "
            "has changed: your code, its data, or a library (the changelog names the agents whose "
            "numbers an upgrade changes). Choose another folder, or add --fresh."
        ) from None
    # Finished results whose saved runs have been deleted cannot be checked, so start again.
    return runner.has_saved_runs or not runner.store.record["complete"]


def library_versions(*libraries: str) -> dict[str, str]:
    """The versions to record beside results."""
    names = ("curiosity-streams", "numpy", "numba", *libraries)
    return {"python": platform.python_version()} | {name: version(name) for name in names}


def trace_command(folder: Path, run: int) -> str:
    return shell_line("python", "-m", "scenarios.trace", "--study", folder, "--run", run)

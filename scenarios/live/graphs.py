"""Finds the loop to watch, in a user's file or in a study's folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from reactivex import Observable

import streams
from scenarios.command import UsageError
from scenarios.command.blame import users_code
from scenarios.command.source import AboutToRun, Definition, executed
from streams import Declared, Loop, Tap, closed_loop, parameters

RUNS = 100


def loop_in(file: str | Path) -> Loop:
    """The loop of a Python file, which is executed up to its first call of `run`.

    That is what the file calls `loop`, or else the loop that it runs, or else its `graph`, or else
    its only loop or list of stages. `loop` and `graph` may be functions that return one.
    """
    with _stopping_at_run():
        names, about_to_run = executed(Path(file), "__graph__")
    is_study = any(isinstance(each, Definition) for each in [*about_to_run, *names.values()])
    graph = None if is_study else names.get("graph")  # a study's graph needs its factors
    with users_code():
        for named in (names.get("loop"), *about_to_run, graph):
            if (loop := _as_loop(named() if callable(named) else named)) is not None:
                return loop
        loops = {name: value for name, value in names.items() if _is_loop(value)}
        found = loops or {name: value for name, value in names.items() if _are_stages(value)}
        if len(found) == 1:
            return _as_loop(*found.values())
    if found:
        raise UsageError(f"{file} defines {', '.join(found)}; name one of them 'loop'")
    raise UsageError(
        f"{file} defines no loop at its top level; add: loop = closed_loop(...). "
        "For a run of a study, use --study DIR --run ID"
    )


def loop_of_study(folder: str | Path, run: int) -> Loop:
    """The loop that repeats one run of a study or a comparison."""
    from scenarios.runs.replaying import replay

    return replayed(replay(folder, run))


def replayed(found: Any) -> Loop:
    """The loop of a `Replay`."""
    settings = {"runs": found.runs, "steps": found.steps, "seed": found.seed}
    return closed_loop(*found.stages, **settings, on_failure="flag")


def without_logs(loop: Loop) -> Loop:
    """The loop without its logs, whose files each fork and restart would otherwise write anew."""
    return loop.changed([each for each in loop.operators if not isinstance(each, Tap)])


def _is_loop(thing: Any) -> bool:
    """Whether it is a loop, perhaps with stages piped after it."""
    return isinstance(thing, Loop) or (
        isinstance(thing, Observable) and _is_loop(getattr(thing, "source", None))
    )


def _are_stages(thing: Any) -> bool:
    return isinstance(thing, list | tuple) and any(isinstance(each, Declared) for each in thing)


def _as_loop(thing: Any) -> Any:
    """None, unless the thing is a loop or a list of stages."""
    if _is_loop(thing):
        return thing if isinstance(thing, Loop) else _as_loop(thing.source)
    if not _are_stages(thing):
        return None
    has_own_runs = any(each.per_run() for each in parameters(thing))
    return closed_loop(*thing, runs=None if has_own_runs else RUNS)


@contextmanager
def _stopping_at_run() -> Iterator[None]:
    """Within the block, a file's `run(loop)` ends the reading of that file."""
    usual, is_reading = streams.run, True

    def run(source: Any, scheduler: Any = None) -> Any:
        if is_reading and _is_loop(source):
            raise AboutToRun(source)
        return usual(source, scheduler)

    streams.run = run
    try:
        yield
    finally:
        streams.run, is_reading = usual, False

"""Runs at settings that the user lists, with no design and no analysis."""

from collections.abc import Callable, Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from scenarios.command import MAX_STEPS, UsageError, progress_bar, require_count
from scenarios.command.blame import users_code
from scenarios.runs.graph_recipe import GraphRecipe, Response
from scenarios.runs.jobs import Jobs, Outcomes
from scenarios.runs.users_code import UsersCode
from scenarios.runs.workspace import Identity, Options, open_workspace
from scenarios.storage.record import short_digest


def make_runs(
    graph: Callable[..., Sequence[Any]],
    settings: Mapping[str, Sequence[Any] | np.ndarray],
    measures: Sequence[str] | Mapping[str, Response],
    steps: int,
    *,
    seed: int = 0,
    out: Path | str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
    unchecked: bool = False,
) -> Outcomes:
    """Make a run of ``graph(**settings)`` for each row of the settings, and measure its last step.

    ``settings`` has a column for each argument, and row i is the run with id i. The graph, the
    measures and the other arguments are as for a `Study`, but a measure may be an array.
    """
    require_count("steps", steps, 1, MAX_STEPS)
    require_count("seed", seed, 0)
    columns = {name: _column(name, values) for name, values in settings.items()}
    lengths = {len(column) for column in columns.values()}
    if len(lengths) != 1 or 0 in lengths:
        raise UsageError("settings needs one or more columns, each with a value for every run")
    if not isinstance(measures, Mapping):
        measures = {name: name for name in ([measures] if isinstance(measures, str) else measures)}
    jobs, recipe = Jobs(np.arange(*lengths), columns), GraphRecipe(graph, measures, steps)
    with users_code():
        recipe.check(jobs)
    described = {
        "seed": int(seed),
        "steps": int(steps),
        "measures": {
            name: each if isinstance(each, str) else None for name, each in measures.items()
        },
        "runs": short_digest({name: repr(column.tolist()) for name, column in columns.items()}),
    }
    identity = Identity("runs", None, described, UsersCode(recipe).digest, lambda details: False)
    options = Options(out, False, workers, scheduler, "", fresh, unchecked)
    with open_workspace(identity, options, lambda _: recipe, list(columns)) as (folder, runner):
        with progress_bar(len(jobs)) as progress:
            runner.make(jobs, progress, logs=True)
        runner.write_logs(jobs)
        outcomes, archive = runner.outcomes(jobs), BytesIO()
        np.savez(archive, allow_pickle=False, **outcomes.measures)
        files = {"measures.npz": archive.getvalue()}
        folder.settle(files)
        folder.write(files)
    return outcomes


def _column(name: str, values: Any) -> np.ndarray:
    """One setting's values as an array. Values that are not numbers are kept as objects."""
    column = np.array(values)
    if column.ndim != 1:
        raise UsageError(f"the setting {name!r} needs one number or name for each run")
    return column if column.dtype.kind in "fi" else np.array(values, dtype=object)

"""A fit from start to finish: check the agents, make the fits, and write what they show."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scenarios.command import UsageError, progress_bar, require_count
from scenarios.fitting.definition import Agent
from scenarios.fitting.recipe import FitRecipe
from scenarios.fitting.results import Fits, Fitted
from scenarios.fitting.scoring import Scorer
from scenarios.fitting.simulating import Domain
from scenarios.fitting.trials import Trials
from scenarios.report.page import Section
from scenarios.report.spreadsheet import csv_bytes
from scenarios.report.wording import listed
from scenarios.runs.jobs import Jobs, Outcomes
from scenarios.runs.runner import Runner
from scenarios.runs.users_code import UsersCode
from scenarios.runs.workspace import Identity, Options, library_versions, open_workspace
from streams import GraphError

Folds = int | Sequence[Iterable[Any]] | None
COLUMNS = {"agent", "subject", "log_likelihood", "trials", "held_out", "bic", "converged"}


def fit_agents(
    trials: Trials,
    agents: Mapping[str, Any],
    out: Path | str | None = None,
    *,
    shared: bool = False,
    priors: bool = False,
    folds: Folds = None,
    starts: int = 3,
    recover: bool = False,
    domain: Domain | None = None,
    settings: Mapping[str, Mapping[str, Any]] | None = None,
    seed: int = 0,
    report: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    command: str = "",
    fresh: bool = False,
    unchecked: bool = False,
    name: str = "fit",
    findings: Callable[[Fits], Sequence[str]] = lambda fits: (),
    sections: Callable[[Fits], Sequence[Section]] = lambda fits: (),
    tables: Callable[[Fits], Mapping[str, pd.DataFrame]] = lambda fits: {},
) -> Fits:
    """Fit the agents, and write the tables and the report to `out` or under `results/`.

    Args:
        trials: What `read_trials` gives.
        agents: By name, each an `Agent` or a function that returns stages.
        shared: Fit one set of parameters to all the subjects, and not one to each.
        priors: Find the most probable values under each `Free`'s prior.
        folds: Hold out so many stretches of each subject's trials in turn. In a shared fit, hold
            out so many groups of subjects, or the groups that are listed.
        starts: The most climbs for each fit. Each begins at a peak among a population of values.
        recover: Fit every agent to the trials that each fitted agent simulates.
        domain: Returns the stages of the world in which to simulate, unless it is to be estimated.
        settings: For an agent's name, arguments that are fixed.
        name: What the results folder is named after.
        findings: Gives more for the report, as does `sections`. `tables` gives more files.

    The other arguments are as in `Study.run`.
    """
    require_count("seed", seed, 0)
    require_count("starts", starts, 1, 100)
    options = Options(out, report, workers, scheduler, command, fresh, unchecked)
    declared = {
        key: (_as_agent(each), (settings or {}).get(key, {})) for key, each in agents.items()
    }
    recipe = FitRecipe(
        trials, declared, shared, priors, starts, *_folds(trials, folds, shared), domain
    )
    described = {"seed": seed, "trials": trials.digest(), "agents": _checked(recipe)}
    described |= {"shared": shared, "priors": priors, "starts": starts}
    described |= {"folds": recipe.folds or recipe.fold_count, "domain": domain and repr(domain())}
    code = UsersCode([agent for agent, _ in declared.values()], domain).digest
    identity = Identity(name, None, described, code, lambda held: recover > held.get("recover", 1))
    with open_workspace(identity, options, lambda _: recipe) as (folder, runner):
        fitted = _fitted(recipe, runner)
        refitted = _refitted(recipe, runner, fitted) if recover else {}
        runner.release()
        fits = Fits(recipe, fitted, seed, folder.path, workers, refitted, _brief)
        _require_current(fits)
        shown = {"fits.csv": fits.fits, "models.csv": fits.models, "trials.csv": fits.trials}
        shown |= {"recovery.csv": fits.recovery, "confusion.csv": fits.confusion} if recover else {}
        shown |= {"behaviour.csv": fits.behaviour} if report else {}
        files = {file: csv_bytes(table) for file, table in (shown | {**tables(fits)}).items()}
        versions = library_versions("scipy")
        if report:
            from scenarios.fitting.report import page  # only a report needs matplotlib

            facts = {"seed": seed, **versions}.items()
            files |= page(fits, command, facts, findings(fits), sections(fits)).files(
                for_papers=True
            )
        folder.write(files, versions=versions, recover=recover)
        fits.folder = folder.path
    return fits


def _brief(fits: Fits) -> Any:
    from scenarios.fitting.report import brief

    return brief(fits)


def _as_agent(declared: Any) -> Agent:
    if not (isinstance(declared, Agent) or callable(declared)):
        raise UsageError(f"each agent must be a function that returns stages, not {declared!r:.60}")
    return declared if isinstance(declared, Agent) else Agent(declared)


def _folds(trials: Trials, folds: Folds, shared: bool) -> tuple[int, list[int]]:
    """The number of folds, and in a shared fit each subject's."""
    subjects = trials.subjects
    if folds is None:
        return 0, []
    if not isinstance(folds, Sequence):
        require_count("folds", folds, 2, len(subjects) if shared else min(trials.counts.max(), 100))
        return int(folds), [at % int(folds) for at in range(len(subjects) * shared)]
    if not shared:
        raise UsageError("folds of subjects need a shared fit; otherwise give a number of folds")
    groups = [[each for each in group if each in subjects] for group in folds]
    named = [each for group in groups for each in group]
    if wrong := [each for each in subjects if named.count(each) != 1]:
        raise UsageError(f"each subject must be in one fold, unlike {listed(wrong)}")
    if len(groups) < 2 or not all(groups):
        raise UsageError("there must be at least two folds, each with a subject of the table")
    places = {each: at for at, group in enumerate(groups) for each in group}
    return len(groups), [places[each] for each in subjects]


def _checked(recipe: FitRecipe) -> dict[str, Any]:
    """Wires each agent, and describes it."""
    if not recipe.agents:
        raise UsageError("there is no agent to fit")
    described = {}
    for name, (_, settings) in recipe.agents.items():
        try:
            Scorer(model := recipe.model(name))
        except (UsageError, GraphError) as error:
            raise UsageError(f"agent {name}: {error}") from error
        if clashes := COLUMNS.intersection(model.names):
            raise UsageError(f"agent {name}: fits.csv has a column {min(clashes)}; rename yours")
        if recipe.priors and model.frees and not any(free.prior for free in model.frees):
            raise UsageError(f"agent {name} has no prior. Give one, as in Free(0, 1, prior=...)")
        frees = [
            (repr(replace(free, prior=None)), free.prior and float(free.prior.logpdf(value)))
            for free, value in zip(model.frees, model.values(model.start * 0.9), strict=True)
        ]
        described[name] = {"settings": settings, "free": dict(zip(model.names, frees, strict=True))}
    return described


def _made(runner: Runner, jobs: Mapping[Any, Jobs]) -> dict[Any, Outcomes]:
    everything = Jobs.joined(list(jobs.values()))
    with progress_bar(len(everything), "fit") as progress:
        runner.make(everything, progress)
    return {key: runner.outcomes(each) for key, each in jobs.items()}


def _fitted(recipe: FitRecipe, runner: Runner) -> dict[str, Fitted]:
    folds = range(recipe.fold_count)
    keys = [(name, fold) for name in recipe.agents for fold in (-1, *folds)]
    made, fitted = _made(runner, {key: recipe.jobs(*key) for key in keys}), {}
    for name in recipe.agents:
        whole = made[name, -1]
        for run, why in whole.failures.items():
            subject = recipe.trials.subjects[run - whole.runs[0]]
            raise UsageError(f"agent {name}{f', subject {subject}' * (not recipe.shared)}: {why}")
        parts = [made[name, fold].measures["held_out"].ravel() for fold in folds]
        held_out = np.sum(parts, axis=0) if parts else None
        fitted[name] = Fitted(recipe.model(name), recipe.shared, whole, held_out)
    return fitted


def _refitted(recipe: FitRecipe, runner: Runner, fitted: Mapping[str, Fitted]) -> dict[str, Any]:
    jobs = {
        (source, name): recipe.jobs(name, source=source, truth=each.values)
        for source, each in fitted.items()
        for name in fitted
    }
    made = _made(runner, jobs)
    return {
        source: {n: replace(each, outcomes=made[source, n]) for n, each in fitted.items()}
        for source in fitted
    }


def _require_current(fits: Fits) -> None:
    """Saved fits must have the log-likelihoods that their parameters give now."""
    now = fits.trials.groupby("agent", sort=False)["log_probability"].sum()
    for name, saved in zip(fits.models["agent"], fits.models["log_likelihood"], strict=True):
        if not np.isclose(now[name], saved, rtol=1e-9):
            raise UsageError(
                f"agent {name} had a log-likelihood of {saved:.6f}, and now has {now[name]:.6f} "
                "at the same values. If its code has changed, add --fresh. If it draws random "
                "numbers other than its choice, it has no single likelihood, and cannot be fitted."
            )

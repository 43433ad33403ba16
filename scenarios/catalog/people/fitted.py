"""The optimism experiment's agents, fitted to its people and then set beside them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from components import OptimismTask
from scenarios.catalog.people.seekers import optimist
from scenarios.catalog.people.stays import MEASURES, episodes_of, plots, stays
from scenarios.catalog.people.tidydata import folds, read_people
from scenarios.fitting import Fits, Trials, fit_agents
from scenarios.report.page import Content, Section, Table
from scenarios.report.wording import listed

HABIT = "+habit"
AUTHORS_CHOICES = 40_492
AUTHORS_HELD_OUT = {"novelty": -39_180, "surprise": -39_343, "information-gain": -39_476}
"""The authors' agent at their fitted values, for the choices of their 57 people."""


def task() -> list[Any]:
    return [OptimismTask()]


def fit_people(
    path: Path, signals: Sequence[str], runs: int, out: Path | None = None, **options: Any
) -> tuple[Fits, list[str], pd.DataFrame]:
    """The fits, the findings and the table of stays. Each person's agent has so many `runs`."""
    trials = read_people(path)
    transitions = trials.frame.drop_duplicates(["subject", "state", "action", "next_state"])
    capacity = int(transitions["subject"].value_counts().max())  # a small model is quick to make
    agents = {
        signal + HABIT * has_habit: optimist(signal, has_habit, capacity)
        for has_habit in (False, True)
        for signal in signals
    }
    made: list[pd.DataFrame] = []

    def episodes(fits: Fits) -> pd.DataFrame:
        if not made:
            made.append(_episodes(fits, trials, runs))
        return made[0]

    def table(fits: Fits) -> pd.DataFrame:
        return stays(episodes(fits), "group")

    held_out = folds(trials)
    fits = fit_agents(
        trials,
        agents,
        out,
        shared=True,
        folds=held_out if len(held_out) > 1 else None,
        starts=min(max(AUTHORS_CHOICES // len(trials.frame), 1), 3),  # more if there is time
        domain=task,
        name="optimism",
        tables=lambda fits: {"episodes.csv": episodes(fits), "stays.csv": table(fits)},
        findings=lambda fits: _findings(fits, table(fits)),
        sections=lambda fits: _sections(episodes(fits), table(fits)),
        **options,
    )
    return fits, _findings(fits, table(fits)), table(fits)


def _episodes(fits: Fits, trials: Trials, runs: int) -> pd.DataFrame:
    """The people's episodes, and then those of each fitted agent in each person's place."""
    who, groups = ["group", "subject", "repeat"], dict(enumerate(trials.labels["group"]))
    tables = [episodes_of(trials.frame.assign(repeat=0), who).assign(agent="people")]
    for name in fits.fitted:
        steps = fits.simulate(name, repeats=runs, until="episodes")
        tables.append(episodes_of(steps, who).assign(agent=name))
    table = pd.concat(each.sort_values("group", kind="stable") for each in tables)
    table["group"] = table["group"].map(groups)
    return table[["agent", *table.columns.drop("agent")]].reset_index(drop=True)


def _findings(fits: Fits, table: pd.DataFrame) -> list[str]:
    models = fits.models.set_index("agent")
    scores = models["held_out" if "held_out" in models else "log_likelihood"]
    best = scores.idxmax()
    shares = table.pivot(index="agent", columns="group", values="share")
    agent, people = (listed(f"{x:.2f}" for x in shares.loc[name]) for name in (best, "people"))
    lines = [
        f"Left to choose for itself, {best} spends {agent} of its later steps in the stochastic "
        f"part, in the groups {listed(shares.columns)}. The people spend {people}."
    ]
    habitual = scores[scores.index.str.endswith(HABIT)]
    gains = habitual - scores[habitual.index.str.removesuffix(HABIT)].to_numpy()
    changes = listed(f"{round(x):+,} for {n.removesuffix(HABIT)}" for n, x in gains.items())
    measure = "held-out log-likelihood" if "held_out" in models else "log-likelihood"
    lines.append(f"A habit changes the {measure} by {changes}.")
    if len(fits.recipe.trials.frame) == AUTHORS_CHOICES:
        theirs = listed(f"{score:,} with {signal}" for signal, score in AUTHORS_HELD_OUT.items())
        lines.insert(
            0, f"{best} has a {measure} of {scores[best]:,.0f}. The authors' agent has {theirs}."
        )
    return lines


def _sections(episodes: pd.DataFrame, table: pd.DataFrame) -> list[Section]:
    text = (
        "People were told of three goals, worth 2, 3 and 4 CHF, but each group could reach only "
        "one. Those who found a small one had reason to hope for more. Here each fitted agent "
        "takes every person's place, and chooses for itself."
    )
    blocks: list[Content] = [text, *plots(episodes, "group"), MEASURES, Table(table.round(3))]
    return [Section("Who stays in the stochastic part", blocks)]

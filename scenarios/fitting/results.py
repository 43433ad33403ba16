"""What a fit has found, as tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from scenarios.analysis.exceedance import protected_exceedance
from scenarios.command import require_count, unknown
from scenarios.fitting.model import Model
from scenarios.fitting.recipe import FitRecipe
from scenarios.fitting.scoring import Scorer
from scenarios.fitting.simulating import Domain, simulated, unrelated_seed
from scenarios.fitting.uncertainty import is_at_a_bound
from scenarios.report import terminal
from scenarios.report.page import Page
from scenarios.report.wording import count, listed, number
from scenarios.runs.jobs import Outcomes

REPEATS = 10
"""How often each subject's agent is simulated, to set its behaviour beside the subject's."""
BINS = 10


@dataclass(frozen=True)
class Fitted:
    """One agent's fit, with a row for each subject. Subjects repeat the values that they share."""

    model: Model
    shared: bool
    outcomes: Outcomes
    held_out: np.ndarray | None = None

    def _each(self, measure: str) -> np.ndarray:
        found = self.outcomes.measures[measure]
        found = found[:, : len(self.model.names)] if found.ndim > 1 else found
        return found.repeat(len(self.model.trials.subjects), axis=0) if self.shared else found

    @property
    def values(self) -> np.ndarray:
        return self.model.values(self._each("point"))

    @property
    def log_likelihood(self) -> np.ndarray:
        return self.outcomes.measures["log_likelihood"].ravel()

    @property
    def bic(self) -> np.ndarray:
        """Subjects who share their parameters share the penalty, by their numbers of trials."""
        counts = self.model.trials.counts
        penalty = np.log(counts.sum()) * counts / counts.sum() if self.shared else np.log(counts)
        return len(self.model.names) * penalty - 2 * self.log_likelihood

    def table(self) -> pd.DataFrame:
        names, points, trials = (
            np.array(self.model.names, str),
            self._each("point"),
            self.model.trials,
        )
        errors = self._each("error") * self.model.slopes(points)
        flags = {"at_a_bound": is_at_a_bound(points), "not_identified": np.isinf(errors)}
        columns = {
            "subject": trials.subjects,
            **dict(zip(names.tolist(), self.values.T, strict=True)),
        }
        columns |= {"log_likelihood": self.log_likelihood, "trials": trials.counts}
        columns |= {} if self.held_out is None else {"held_out": self.held_out}
        columns["bic"] = self.bic
        errors[np.isinf(errors)] = np.nan
        columns |= {f"{name}_se": each for name, each in zip(names, errors.T, strict=True)}
        columns |= {flag: [" ".join(names[row]) for row in rows] for flag, rows in flags.items()}
        return pd.DataFrame(columns | {"converged": self._each("has_converged") > 0})


@dataclass(repr=False)
class Fits:
    """The fits of all the agents. `fits`, `models` and the other tables are the CSV files."""

    recipe: FitRecipe
    fitted: Mapping[str, Fitted]
    seed: int
    folder: Path
    workers: int | None = 1
    refitted: Mapping[str, Mapping[str, Fitted]] = field(default_factory=dict)
    """For the trials that each agent has simulated, the fit of each agent."""
    brief: Callable[["Fits"], Page] | None = None
    """Gives the short page that a notebook shows."""

    @cached_property
    def fits(self) -> pd.DataFrame:
        table = _stacked({name: each.table() for name, each in self.fitted.items()})
        names = dict.fromkeys(n for each in self.fitted.values() for n in each.model.names)
        errors = [f"{name}_se" for name in names]
        first = ["agent", "subject", *names]
        last = [*errors, "at_a_bound", "not_identified", "converged"]
        return table[[*first, *table.columns.drop([*first, *last]), *last]]

    @cached_property
    def models(self) -> pd.DataFrame:
        sums = [name for name in ("log_likelihood", "held_out", "bic") if name in self.fits]
        table = self.fits.groupby("agent", sort=False)[sums].sum().reset_index()
        bic = np.transpose([each.bic for each in self.fitted.values()])
        sizes = [len(each.model.names) for each in self.fitted.values()]
        return table.assign(exceedance=protected_exceedance(-bic / 2), parameters=sizes)

    @cached_property
    def trials(self) -> pd.DataFrame:
        recorded = self.recipe.trials
        shown = ["subject", "t", "row", "block", "action", "reward"]
        rows = pd.DataFrame({n: recorded.labelled(n) for n in shown if n in recorded.frame})
        tables = {}
        for name, each in self.fitted.items():
            signals = Scorer(each.model, self.workers).signals(each.values)
            tables[name] = rows.assign(**signals)
        return _stacked(tables)

    def simulate(
        self, agent: str, domain: Domain | None = None, repeats: int = 1, until: str = "trials"
    ) -> pd.DataFrame:
        """The trials of each subject's fitted agent, choosing for itself, with codes from 0.

        The world is the `domain`, or the fit's, or else one estimated from the recording. Each run
        goes on `until` it has as many "trials" as its subject, or as many "episodes".
        """
        if agent not in self.fitted:
            raise unknown("agent", agent, list(self.fitted))
        require_count("repeats", repeats, 1, 10_000)
        fitted, everyone = self.fitted[agent], np.arange(len(self.recipe.trials.subjects))
        where = domain or self.recipe.domain, self.seed, repeats, until, self.workers
        return simulated(fitted.model, fitted.values, everyone, *where)

    @cached_property
    def behaviour(self) -> pd.DataFrame:
        """The reward, and how often a choice repeats the last, in each tenth of a block."""
        recorded = self.recipe.trials.frame.assign(repeat=0)
        repeats = min(REPEATS, max(1, 10**6 // len(recorded)))
        reseeded = replace(self, seed=unrelated_seed(self.seed))
        agents = {name: reseeded.simulate(name, repeats=repeats) for name in self.fitted}
        return _stacked({n: _habits(rows) for n, rows in ({"people": recorded} | agents).items()})

    @cached_property
    def recovery(self) -> pd.DataFrame:
        """Each parameter's value in a simulation, and that which a fit to the simulation finds."""
        tables = {}
        for name, refits in self.refitted.items():
            true, found = self.fitted[name], refits[name]
            rows = 1 if true.shared else len(true.values)
            subjects = ["all"] if true.shared else self.recipe.trials.subjects
            index = pd.MultiIndex.from_product([subjects, true.model.names])
            values = {"true": true.values[:rows].ravel(), "fitted": found.values[:rows].ravel()}
            tables[name] = pd.DataFrame(values, index).reset_index(names=["subject", "parameter"])
        return _stacked(tables)

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """Of the subjects that each agent simulates, the share whom each fits best, by BIC."""
        shares = {}
        for source, refits in self.refitted.items():
            bic = np.transpose([each.bic for each in refits.values()])
            is_best = bic == bic.min(axis=1, keepdims=True)
            shares[source] = (is_best / is_best.sum(axis=1, keepdims=True)).mean(axis=0)
        table = pd.DataFrame.from_dict(shares, "index", columns=list(self.fitted))
        return table.reset_index(names="simulated")

    def recognition(self) -> list[str]:
        """After a recovery of several agents, a sentence on how well they are told apart."""
        if len(self.refitted) < 2:
            return []
        shares = self.confusion.set_index("simulated")
        each = listed(f"{shares[name][name]:.0%} for {name}" for name in shares)
        return [f"Of its own simulated subjects, the share that an agent fits best is {each}."]

    def notices(self) -> list[str]:
        """A sentence for each parameter that some fit leaves at a bound, or does not identify."""
        lines, words = [], {"at_a_bound": "at a bound", "not_identified": "not identified"}
        for name, fitted in self.fitted.items():
            table = self.fits[self.fits["agent"] == name]
            found = {"the search did not converge": ~table["converged"]}
            for parameter in fitted.model.names:
                for flag, text in words.items():
                    is_so = [f" {parameter} " in f" {names} " for names in table[flag]]
                    found[f"{parameter} is {text}"] = is_so
            for fact, is_so in found.items():
                if who := table["subject"][is_so].tolist():
                    whom = f" for {count(len(who), 'subject')} ({listed(who, 5)})"
                    lines.append(f"{name}: {fact}{'' if fitted.shared else whom}.")
        return lines

    def __repr__(self) -> str:
        trials, table = self.recipe.trials, self.models
        size = f"{count(len(trials.subjects), 'subject')}, {count(len(trials.frame), 'trial')}."
        cells = [[n, *(number(each, 6) for each in row)] for n, *row in table.round(3).values]
        notes = [*self.recognition(), *self.notices()]
        return terminal.text([size, *trials.notes, [list(table), *cells], *notes])

    def _repr_html_(self) -> str | None:
        return self.brief(self)._repr_html_() if self.brief else None


def _stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["agent"]).reset_index("agent").reset_index(drop=True)


def _habits(rows: pd.DataFrame) -> pd.DataFrame:
    """The mean over subjects, and its standard error."""
    blocks = rows.groupby(["repeat", "learner"])
    tenth = blocks.cumcount() * BINS // blocks["action"].transform("size") + 1
    last = rows.groupby(["repeat", "learner", "state"])["action"].shift()
    rows = rows.assign(tenth=tenth, stay=(rows["action"] == last).where(last.notna()).astype(float))
    means = rows.groupby(["tenth", "subject"])[["reward", "stay"]].mean().groupby("tenth")
    return means.mean().join(means.sem().add_suffix("_se")).reset_index()

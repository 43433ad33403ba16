"""A fit as the runner's run, so that fits are saved, resumed and sent to workers like any others.

A run fits one agent to one subject, or to all if they share their parameters. It may hold out a
`fold`. Its trials are the recorded ones, or those that another agent, the `source`, simulates.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from scenarios.fitting.definition import Agent
from scenarios.fitting.model import Model
from scenarios.fitting.scoring import Scorer
from scenarios.fitting.search import maxima
from scenarios.fitting.simulating import Domain, as_trials, simulated, unrelated_seed
from scenarios.fitting.trials import Trials
from scenarios.fitting.uncertainty import standard_errors
from scenarios.runs.jobs import Jobs, Outcomes
from scenarios.runs.logs import RowFile
from scenarios.runs.recipe import Progress, Recipe

WHOLE = -1
"""The fold of a fit that holds nothing out."""
BATCH, MOST_BATCHES = 64, 16


@dataclass(frozen=True)
class FitRecipe(Recipe):
    """`folds` gives each subject's fold if the fit is `shared`. There are `fold_count` of them."""

    trials: Trials
    agents: Mapping[str, tuple[Agent, Mapping[str, Any]]]
    shared: bool = False
    priors: bool = False
    starts: int = 3
    fold_count: int = 0
    folds: Sequence[int] = ()
    domain: Domain | None = None

    def model(self, name: str, trials: Trials | None = None) -> Model:
        agent, settings = self.agents[name]
        return Model(agent, trials or self.trials, settings)

    def jobs(
        self, agent: str, fold: int = WHOLE, source: str = "", truth: np.ndarray | None = None
    ) -> Jobs:
        """The runs for one agent. The `source` simulates at the values in `truth`."""
        names, count = ["", *self.agents], 1 if self.shared else len(self.trials.subjects)
        group = names.index(source) * len(names) + names.index(agent)
        first = (group * (self.fold_count + 1) + fold + 1) * count
        settings = {
            "agent": np.full(count, agent, object),
            "fold": np.full(count, fold),
            "source": np.full(count, source, object),
            "subject": np.arange(count, dtype=float),
        }
        values = np.zeros((count, self._most_parameters))
        if truth is not None:
            values[:, : truth.shape[1]] = truth[:count]
        settings |= {f"true_{at}": column for at, column in enumerate(values.T)}
        return Jobs(first + np.arange(count), settings)

    @cached_property
    def _most_parameters(self) -> int:
        return max(1, *(len(self.model(name).names) for name in self.agents))

    def split(self, jobs: Jobs) -> list[Jobs]:
        return jobs.groups()

    def smallest_batch(self, group: Jobs, workers: int | None) -> int:
        """Each batch prepares the whole recording, so the number of batches must not grow."""
        return max(BATCH, len(group) // MOST_BATCHES)

    def repeats(self, outcomes: Outcomes) -> bool:
        """A shared fit takes too long to make again, so only its log-likelihood is checked."""
        return not self.shared

    def simulate(
        self,
        group: Jobs,
        seed: int,
        workers: int | None = 1,
        progress: Progress = lambda _: None,
        rows: RowFile | None = None,
    ) -> Outcomes:
        common, everyone = group.shared(), np.arange(len(self.trials.subjects))
        subjects = everyone if self.shared else group.settings["subject"].astype(int)
        trials = self.trials
        if common["source"]:
            trials = self._simulated(group, subjects, seed, workers)
        scorer = Scorer(self.model(common["agent"], trials), workers)
        fit = self._fit_together if self.shared else self._fit_each
        measures = fit(scorer, subjects, common["fold"], seed)
        for name in "point", "error":  # the runner needs one shape for all agents
            spare = self._most_parameters - len(scorer.model.names)
            measures[name] = np.pad(measures[name], [(0, 0), (0, spare)])
        totals = measures["log_likelihood"].reshape(len(group), -1).sum(axis=1)
        why = f"some choice is impossible at every value that was tried. {scorer.reason}".strip()
        return Outcomes(
            group.runs, measures, dict.fromkeys(group.runs[~np.isfinite(totals)].tolist(), why)
        )

    def _simulated(self, group: Jobs, subjects: np.ndarray, seed: int, workers: Any) -> Trials:
        """The recording, with these subjects' trials replaced by as many of the source's."""
        source = self.model(group.shared()["source"])
        truth = np.zeros((len(self.trials.subjects), len(source.names)))
        for at in range(truth.shape[1]):
            truth[subjects, at] = group.settings[f"true_{at}"]
        seed = unrelated_seed(seed)
        rows = simulated(source, truth, subjects, self.domain, seed, workers=workers)
        return as_trials(rows, self.trials)

    def _fit_each(self, scorer: Scorer, subjects: np.ndarray, fold: int, seed: int) -> Any:
        """A fold is a stretch of each subject's trials."""
        counts, values = scorer.model.trials.counts[subjects], scorer.model.values
        left_out = np.zeros((len(subjects), 2), int)
        if fold != WHOLE:
            left_out = np.outer(counts, [fold, fold + 1]) // self.fold_count

        def likelihood(problems: np.ndarray, points: np.ndarray) -> np.ndarray:
            return scorer(subjects[problems], values(points), left_out[problems])

        found = self._search(scorer.model, likelihood, counts, seed, fold)
        trained = likelihood(np.arange(len(subjects)), found["point"])
        held_out = (
            scorer(subjects, values(found["point"])) - trained if fold != WHOLE else 0 * counts
        )
        return found | {"log_likelihood": trained, "held_out": held_out}

    def _fit_together(self, scorer: Scorer, subjects: np.ndarray, fold: int, seed: int) -> Any:
        """A fold is a group of subjects."""
        is_held = np.equal(self.folds, fold) if self.folds else np.zeros(len(subjects), bool)
        trained, model = subjects[~is_held], scorer.model

        def each(among: np.ndarray, points: np.ndarray) -> np.ndarray:
            values = model.values(points).repeat(len(among), axis=0)
            return scorer(np.tile(among, len(points)), values).reshape(len(points), -1)

        def likelihood(problems: np.ndarray, points: np.ndarray) -> np.ndarray:
            return each(trained, points).sum(axis=1)

        counts = model.trials.counts[trained].sum(keepdims=True)
        found = self._search(model, likelihood, counts, seed, fold)
        scores = each(subjects, found["point"])
        split = np.where(is_held, 0, scores), np.where(is_held, scores, 0)
        return found | dict(zip(("log_likelihood", "held_out"), split, strict=True))

    def _search(self, model: Model, likelihood: Any, counts: Any, seed: int, fold: int) -> Any:
        def objective(problems: np.ndarray, points: np.ndarray) -> np.ndarray:
            return likelihood(problems, points) + (model.log_prior(points) if self.priors else 0)

        points, has_converged = maxima(objective, counts, model.start, self.starts, seed)
        errors = standard_errors(objective, points) if fold == WHOLE else 0 * points
        return {"point": points, "error": errors, "has_converged": has_converged.astype(float)}

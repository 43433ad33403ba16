"""Lists a study's runs, with their ids and settings, and describes the study for its record."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from typing import Any

import numpy as np

from scenarios.analysis import terms
from scenarios.command import UsageError
from scenarios.command.blame import users_code
from scenarios.runs.jobs import Jobs
from scenarios.study.definition import StudyDefinition
from scenarios.study.designs import Columns

MAX_RUNS = 5_000_000
MAX_CELLS = 100_000_000
# Confirmation and search runs have ids from here up to 2^53, which any JSON reader keeps exact.
FIRST_FRESH_RUN = 2**52
# This many of the design's best points are compared with the model's optimum.
CHALLENGERS = 3


class Plan:
    """A study's design, built and checked. Replicate r of point p has the id r × points + p."""

    def __init__(self, study: StudyDefinition) -> None:
        self.study = study
        self.points = study.design.size(study.factors)
        self.runs = self.points * study.replicates
        # By default, confirming the optima adds about a fifth to the cost.
        share = self.runs // 5 // (len(study.responses) + len(study.references))
        self.confirmation_runs = study.confirmation_runs or min(max(share, 10), 1000)
        self.search_runs = study.search_runs or min(max(10 * self.runs, 2000), 200_000)
        self._require_room(self.runs, f"{self.points:,} points × {study.replicates:,} replicates")
        self._require_room(self.confirmation_runs, "confirmation_runs")
        self._require_room(self.search_runs, "--search-runs")
        self.codings = study.design.codings(study.factors)
        model = [terms.INTERCEPT, *terms.polynomial(self.codings, study.design.order)]
        terms.checked_width(model, self.points)
        columns = study.design.points(study.factors, study.seed)
        self.design = Jobs(np.arange(self.points), columns)
        with users_code():
            study.recipe.check(self.design)
            for settings in study.references.values():
                study.recipe.check(self.confirmation(settings))

    def confirmation(
        self, chosen: Mapping[str, Any], runs: int | None = None, purpose: str = "confirmation"
    ) -> Jobs:
        """Jobs for fresh runs at the ``chosen`` settings. Any other factor is at its centre."""
        columns = {factor.name: factor.at(np.zeros(1)) for factor in self.study.factors}
        for name, value in chosen.items():
            columns[name][0] = value
        # Derive the ids from rounded settings. An optimum's last bits vary between linear algebra
        # libraries, and must not change which runs are made.
        rounded = {
            name: np.array([float(f"{v[0]:.10g}")]) if v.dtype.kind == "f" else v
            for name, v in columns.items()
        }
        return fresh_jobs(columns, runs or self.confirmation_runs, purpose, named_by=rounded)

    def contest_runs(self, is_chosen: bool) -> tuple[int, int]:
        """For one response, the fresh runs of each of the best points, and then of the winner.

        Responses other than the chosen one get fewer, so that a study of many stays cheap.
        """
        runs = self.confirmation_runs
        size = runs if is_chosen else max(runs // 5, min(runs, 10))
        return max(size // CHALLENGERS, min(size, 5)), size

    def jobs(self) -> Jobs:
        """All the design's runs, shuffled within each replicate. More replicates add to the end."""
        replicates = self.study.replicates
        order = np.random.default_rng(self.study.seed).random((replicates, self.points)).argsort()
        runs = order + self.points * np.arange(replicates)[:, None]
        return Jobs(runs.ravel(), self.design[order.ravel()].settings)

    def settings(self) -> dict[str, Any]:
        """What identifies the study, apart from the user's code, as JSON data."""
        study = self.study
        measures = study.recipe.measures
        sources = measures if isinstance(measures, Mapping) else {}
        described = {
            "seed": study.seed,
            "steps": study.steps,
            "fixed": dict(study.fixed),
            "factors": {factor.name: _described(factor) for factor in study.factors},
            "design": _described(study.design),
            "responses": list(study.responses),
            "fields": {name: source for name, source in sources.items() if isinstance(source, str)},
            "points": _digest(self.design.settings).hex()[:16],
        }
        return json.loads(json.dumps(described, default=lambda number: number.item()))

    def _require_room(self, runs: int, origin: str) -> None:
        columns = len(self.study.factors) + len(self.study.responses)
        limit = min(MAX_RUNS, MAX_CELLS // columns)
        if runs > limit:
            raise UsageError(
                f"{runs:,} runs ({origin}) are too many to hold; this study can take {limit:,}"
            )


def fresh_jobs(
    candidates: Columns, repeats: int, purpose: str, named_by: Columns | None = None
) -> Jobs:
    """Jobs for ``repeats`` new runs of the first candidate, then of the second, and so on.

    The ids are a hash of the purpose and the settings, or of ``named_by`` in place of the settings.
    The new runs therefore share no random numbers with the runs that chose the candidates, and an
    interrupted study gives them the same ids again.
    """
    settings = {name: values.repeat(repeats) for name, values in candidates.items()}
    key = hashlib.sha256(_digest(named_by or candidates) + f"{repeats} {purpose}".encode()).digest()
    first = FIRST_FRESH_RUN + int.from_bytes(key) % (FIRST_FRESH_RUN - MAX_RUNS)
    return Jobs(first + np.arange(len(next(iter(settings.values())))), settings)


def _described(part: Any) -> dict[str, Any]:
    fields = asdict(part) if is_dataclass(part) and not isinstance(part, type) else {}
    return {"type": type(part).__name__} | {k: v for k, v in fields.items() if k != "name"}


def _digest(columns: Mapping[str, np.ndarray]) -> bytes:
    digest = hashlib.sha256()
    for name, values in columns.items():
        content = repr(values.tolist()).encode() if values.dtype == object else values.tobytes()
        digest.update(name.encode() + content)
    return digest.digest()

"""The settings that tuning tries for each agent on each domain."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

import numpy as np

from scenarios.command import UsageError, require_count, unknown
from scenarios.comparison.cases import IDS_PER_CASE, MAX_RUNS, Case, case_settings, name_digest
from scenarios.comparison.definition import ComparisonDefinition, Tune
from scenarios.comparison.names import look_up
from scenarios.runs.jobs import Jobs

MAX_CANDIDATES, MAX_TUNING_RUNS = 10_000, 5_000_000
FIRST_TUNING_BLOCK = 10**9


@dataclass(frozen=True)
class Grid:
    """The *candidates* for one case, each a combination of the tuned settings.

    Each candidate gets ``runs`` tuning runs. If it wins, it is then run as a case of its own.
    """

    case: Case
    candidates: Sequence[Case]
    runs: int

    @property
    def key(self) -> str:
        return f"tuning {self.case.key}"

    def jobs(self) -> Jobs:
        """The tuning runs, one candidate after another."""
        blocks = np.array([tuning_block(candidate) for candidate in self.candidates])
        runs = (blocks[:, None] * IDS_PER_CASE + np.arange(self.runs)).ravel()
        return Jobs(runs, {"case": np.full(len(runs), self.key, object)})


def tuning_block(candidate: Case) -> int:
    """The first digits of the ids of a candidate's tuning runs.

    There are ten of them, and a case has nine. So a tuning run is never a reported run.
    """
    return FIRST_TUNING_BLOCK + name_digest(candidate.key) % (8 * 10**9)


def lay_out_grids(
    comparison: ComparisonDefinition,
    cases: Sequence[Case],
    settings: Mapping[str, Any],
    tune: Tune,
    runs: int | None,
) -> list[Grid]:
    """A grid for each case whose agent has any of the settings in ``tune``."""
    if runs is not None:
        require_count("tune_runs", runs, 1, MAX_RUNS)
    values = {name: _listed(name, each) for name, each in tune.items()}
    for name in values.keys() & settings.keys():
        raise UsageError(f"{name} is both set and tuned; choose one of the two")
    free = {case.key: _free_settings(comparison, case) for case in cases}
    axes = {key: {n: v for n, v in values.items() if n in names} for key, names in free.items()}
    sizes = {key: prod(map(len, each.values())) for key, each in axes.items() if each}
    if (total := sum(sizes.values())) > MAX_CANDIDATES:
        raise UsageError(f"{total:,} settings to try are over {MAX_CANDIDATES:,}; tune fewer")
    if (total := sum(sizes.get(c.key, 0) * (runs or c.runs) for c in cases)) > MAX_TUNING_RUNS:
        raise UsageError(f"{total:,} tuning runs are over {MAX_TUNING_RUNS:,}; lower --tune-runs")
    grids = [
        Grid(case, _candidates(comparison, case, settings, axes[case.key]), runs or case.runs)
        for case in cases
        if case.key in sizes
    ]
    candidates = [candidate for grid in grids for candidate in grid.candidates]
    for name in values.keys() - {name for each in candidates for name in each.tuned}:
        if any(name in case.settings or name in free[case.key] for case in cases):
            raise UsageError(
                f"no agent can be tuned over {name}: it is a domain's setting, or a name or a "
                "sweep fixes it, or the agents' other settings leave it unused"
            )
        raise unknown("setting to tune", name, sorted(set().union(*free.values())))
    if len(set(map(tuning_block, candidates))) < len(candidates):
        raise UsageError("two settings would share their run ids; change one of the tuned values")
    return [grid for grid in grids if any(each.tuned for each in grid.candidates)]


def _listed(name: str, values: Any) -> list[Any]:
    is_several = isinstance(values, Iterable) and not isinstance(values, str)
    if not (is_several and (listed := list(values))):
        raise UsageError(f"tuning {name} needs a list of values, not {values!r}")
    return listed


def _free_settings(comparison: ComparisonDefinition, case: Case) -> set[str]:
    """The agent's settings, less those that its name fixes or its domain shares."""
    domain = look_up("domain", case.domain, comparison.domains)
    agent = look_up("agent", case.agent, comparison.agents)
    return agent.defaults.keys() - agent.given.keys() - domain.defaults.keys()


def _candidates(
    comparison: ComparisonDefinition,
    case: Case,
    settings: Mapping[str, Any],
    axes: Mapping[str, Sequence[Any]],
) -> list[Case]:
    """Combinations that differ only in a setting that goes unused are one candidate."""
    domain = look_up("domain", case.domain, comparison.domains)
    agent = look_up("agent", case.agent, comparison.agents)
    candidates = {}
    for point in product(*axes.values()):
        chosen = dict(zip(axes, point, strict=True))
        own = case_settings(domain, agent, {**settings, **chosen}, case.steps)
        candidate = replace(case, settings=own, tuned={n: own[n] for n in axes if n in own})
        candidates[candidate.key] = candidate
    return list(candidates.values())

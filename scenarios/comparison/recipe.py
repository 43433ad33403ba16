"""How a case's runs are made and measured, in the form that the study's runner takes."""

import os
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from scenarios.command import UsageError, require_count
from scenarios.command.settings import built
from scenarios.comparison.budget import (
    BY_EPISODE,
    GREEDY,
    budget_measures,
    greedy_measures,
    with_budget,
)
from scenarios.comparison.cases import Case
from scenarios.comparison.curves import CurveLog, curve_times, rates
from scenarios.comparison.definition import (
    Agent,
    Build,
    ComparisonDefinition,
    Curve,
    Domain,
    Measure,
)
from scenarios.comparison.episodes import EPISODES, LATE_EPISODE_STEPS, EpisodeCount, is_episodic
from scenarios.comparison.names import Named, look_up
from scenarios.runs.graph_recipe import GraphRecipe, pooled
from scenarios.runs.jobs import Jobs, Outcomes
from scenarios.runs.logs import RowFile
from scenarios.runs.recipe import InputFile, Recipe
from streams import MAX_ENVIRONMENTS, Environments, unpacked


def curve_key(name: str) -> str:
    """A curve is saved among the measures, one of which may have its name."""
    return f"{name} over time"


@dataclass(frozen=True, kw_only=True)
class CaseGraph(GraphRecipe):
    """A `GraphRecipe` that also records curves, and whose run may be a batch of environments.

    ``steps`` is the loop's own, so for each environment. With ``episodes`` it is a cap, and
    curves and late measures go by episodes.
    """

    declared: Sequence[Measure]
    curves: Sequence[Curve]
    environments: int | None
    episodes: int | None = None

    def times(self, curve: Curve) -> np.ndarray:
        return curve_times(self.episodes or self.steps, curve.log_time)

    def _window(self, late: float) -> np.ndarray:
        end = self.episodes or self.steps
        times = np.array([min(round(end * (1 - late)), end - 1), end])
        return times[times > 0]

    def operators(self, group: Jobs) -> Sequence[Any]:
        shared = [Environments(self.environments)] if self.environments else []
        return unpacked([*shared, *self.build()])

    def stages(self, group: Jobs, rows: RowFile | None = None) -> list[Any]:
        wanted: list[tuple[Any, np.ndarray]] = [(c, self.times(c)) for c in self.curves]
        wanted += [(m, self._window(m.late)) for m in self.declared if m.late]
        fields = [each.source or each.name for each, _ in wanted]
        fields += [each.per for each, _ in wanted if each.per]
        after = {time for _, times in wanted for time in times.tolist()}
        log = CurveLog(fields, after, bool(self.episodes)).operators if wanted else []
        return [*super().stages(group, rows), *log]

    def outcomes(self, group: Jobs, stages: list[Any], last: Any) -> Outcomes:
        values, log = self.measure(group, last), stages[-1]

        def rising(totals: np.ndarray, times: np.ndarray, of: Measure | Curve) -> np.ndarray:
            per = log.read(of.per, times, last) if of.per else None
            is_length = of.source == LATE_EPISODE_STEPS.source
            return rates(totals, log.steps(times, last), per, is_length)

        for measure in self.declared:
            if measure.late:
                times = self._window(measure.late)
                totals = log.read(measure.source or measure.name, times, last)
                values[measure.name] = rising(totals, times, measure)[:, -1]
        pools = {measure.name: measure.pool for measure in self.declared}
        if self.episodes and (greedy := [m.name for m in self.declared if m in GREEDY]):
            tested = greedy_measures(last, stages, self.steps // self.episodes)
            values |= {name: tested[name] for name in greedy if tested}
        for curve in self.curves:
            times, key = self.times(curve), curve_key(curve.name)
            points = log.read(curve.source or curve.name, times, last)
            points = np.asarray(curve.of(points)) if curve.of else points
            if points.shape[1:] != times.shape:
                raise UsageError(f"the curve {curve.name!r} needs one number at a time")
            values[key] = rising(points, times, curve) if curve.per_step or curve.per else points
            pools[key] = curve.pool
        values = {name: pooled(each, len(group), pools[name]) for name, each in values.items()}
        return Outcomes.checked(group.runs, values, self.failures(group, last))


def case_graph(
    comparison: ComparisonDefinition, case: Case, folder: Path | None = None
) -> CaseGraph:
    return graph_maker(comparison, case.domain, case.agent)(case, folder)


def graph_maker(
    comparison: ComparisonDefinition, domain: str, agent: str
) -> Callable[[Case, Path | None], CaseGraph]:
    """`case_graph` for many cases of one domain and agent, such as a grid's candidates."""
    place = look_up("domain", domain, comparison.domains)
    files = (InputFile(each) if os.path.isfile(each) else each for each in place.arguments)
    place = replace(place, arguments=tuple(files))
    return partial(_graph, comparison, place, look_up("agent", agent, comparison.agents))


def _graph(
    comparison: ComparisonDefinition,
    domain: Named[Domain],
    agent: Named[Agent],
    case: Case,
    folder: Path | None,
) -> CaseGraph:
    environments = case.settings.get("environments")
    if environments is not None:
        require_count("environments", environments, 1, MAX_ENVIRONMENTS)
    owners = (domain.entry, comparison, agent.entry)
    declared = [measure for owner in owners for measure in owner.measures]
    world = domain.sample(case.settings, case.steps) if environments is None else None
    if counts_episodes := world is not None and is_episodic(world):
        declared += [EPISODES, LATE_EPISODE_STEPS]
    curves = [curve for owner in owners for curve in owner.curves]
    if case.episodes:
        _require_episodes(case, world)
        declared = budget_measures(declared, leading=max(1, len(domain.entry.measures)))
        curves = [*BY_EPISODE, *curves]
    measures = _first_of_each([*declared, *(Measure(m.reached) for m in declared if m.reached)])
    # A graph is sent to workers, so it gets a copy of the domain that holds no sample.
    graph = CaseGraph(
        partial(_stages, replace(domain), agent, comparison.sinks, case, folder, counts_episodes),
        {m.name: m.source or m.name for m in measures if not (m.late or m in GREEDY)},
        -(-case.steps // (environments or 1)),
        declared=measures,
        curves=_first_of_each(curves),
        environments=environments,
        episodes=case.episodes,
        shift=case.shift,
    )
    return comparison.adapt(graph, case, folder)


def _require_episodes(case: Case, world: Sequence[Any] | None) -> None:
    if "environments" in case.settings:
        raise UsageError(
            "a budget in episodes does not suit an agent whose environments share one learner; "
            "give --steps instead"
        )
    if world is not None and not is_episodic(world):
        raise UsageError(
            f"{case.domain} has no episodes: it never ends. Give --steps instead of --episodes, "
            "or name a domain that has episodes"
        )


def _first_of_each(declared: Sequence[Any]) -> list[Any]:
    found: dict[str, Any] = {}
    for each in declared:
        found.setdefault(each.name, replace(each, label=each.label or each.name.replace("_", " ")))
    return list(found.values())


def _stages(
    domain: Named[Domain],
    agent: Named[Agent],
    sinks: Build,
    case: Case,
    folder: Path | None,
    counts_episodes: bool,
    /,
    **varied: np.ndarray,
) -> list[Any]:
    """``varied`` replaces some of the case's settings by a value for each run."""
    context: dict[str, Any] = {"steps": case.steps, "folder": folder}
    settings = deepcopy(dict(case.settings)) | varied
    world = context["domain"] = domain.stages(settings, **context)
    stages = [*world, *agent.stages(settings, **context)]
    for build in (sinks, domain.entry.sinks):
        stages += built(build, **{**settings, **context})
    stages += [EpisodeCount()] if counts_episodes else []
    return with_budget(unpacked(stages), case.episodes) if case.episodes else stages


@dataclass(frozen=True)
class Cases(Recipe):
    """One recipe for all the cases, so that a cluster works on several at once.

    ``graphs`` have been given the results folder, and the same graphs in ``trials`` have not.
    """

    graphs: Mapping[str, Recipe]
    trials: Mapping[str, Recipe]
    processes: bool = False

    def of(self, group: Jobs) -> Recipe:
        return self._named(group).of(group)

    def _named(self, group: Jobs) -> Recipe:
        return self.graphs[group.shared()["case"]]

    def on_trial(self) -> "Cases":
        return replace(self, graphs=self.trials)

    def split(self, jobs: Jobs) -> list[Jobs]:
        return [piece for group in jobs.groups() for piece in self._named(group).split(group)]

    def most_processes(self, jobs: Jobs) -> int:
        pieces = self.split(jobs)
        batches = sum(-(-len(each) // self.of(each).smallest_batch(each, 1)) for each in pieces)
        return min(batches, *(self.of(each).most_processes(each) for each in jobs.groups()))

"""How tuning runs are made. Candidates that differ only in their floats share one loop."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scenarios.comparison.cases import IDS_PER_CASE, Case
from scenarios.comparison.definition import Measure
from scenarios.comparison.grids import Grid, tuning_block
from scenarios.comparison.recipe import CaseGraph
from scenarios.runs.jobs import Jobs
from scenarios.runs.recipe import Recipe
from streams import Part, declarations, unpacked


@dataclass(frozen=True, kw_only=True)
class MergedGraph(CaseGraph):
    """The graph of several candidates. ``varied`` has a setting's value for each of ``blocks``."""

    blocks: np.ndarray
    varied: Mapping[str, np.ndarray]

    def operators(self, group: Jobs) -> Sequence[Any]:
        rows = self.blocks.searchsorted(group.runs // IDS_PER_CASE)
        return unpacked(self.build(**{name: v[rows] for name, v in self.varied.items()}))


@dataclass(frozen=True)
class GridRecipe(Recipe):
    """``places`` says which of the ``graphs`` makes the runs of each `tuning_block`."""

    graphs: Sequence[CaseGraph]
    places: Mapping[int, int]

    def of(self, group: Jobs) -> CaseGraph:
        return self.graphs[self.places[group.runs.item(0) // IDS_PER_CASE]]

    def split(self, jobs: Jobs) -> list[Jobs]:
        place = np.array([self.places[block] for block in (jobs.runs // IDS_PER_CASE).tolist()])
        groups = (jobs[place == each] for each in np.unique(place))
        return [piece for group in groups for piece in self.of(group).split(group)]


def teams_of(grid: Grid, graphs: Mapping[str, CaseGraph]) -> list[list[Case]]:
    """The candidates, in *teams* that can share a loop."""
    alike: dict[str, list[Case]] = {}
    for candidate in sorted(grid.candidates, key=tuning_block):
        shape = {n: float if isinstance(v, float) else v for n, v in candidate.settings.items()}
        alike.setdefault(repr(shape), []).append(candidate)
    teams = []
    for team in alike.values():
        teams += [team] if _can_share_a_loop(team, graphs) else [[each] for each in team]
    return teams


def grid_recipe(
    teams: Sequence[Sequence[Case]], graphs: Mapping[str, CaseGraph], measure: Measure
) -> GridRecipe:
    """A tuning run records only the ``measure``, and is never paired with another."""
    fields = graphs[teams[0][0].key].measures
    only: dict[str, Any] = {
        "measures": {name: source for name, source in fields.items() if name == measure.name},
        "declared": [measure],
        "curves": [],
    }

    def graph_of(team: Sequence[Case]) -> CaseGraph:
        graph = _merged(team, graphs) if len(team) > 1 else graphs[team[0].key]
        first = tuning_block(team[0]) * IDS_PER_CASE
        return replace(graph, **only, shift=first - team[0].within_reach(first))

    return GridRecipe(
        [graph_of(team) for team in teams],
        {tuning_block(each): place for place, team in enumerate(teams) for each in team},
    )


def _merged(team: Sequence[Case], graphs: Mapping[str, CaseGraph]) -> MergedGraph:
    first = team[0]
    varied = {
        name: np.array([each.settings[name] for each in team])
        for name, value in first.settings.items()
        if any(each.settings[name] != value for each in team)
    }
    blocks = np.array([tuning_block(each) for each in team])
    return MergedGraph(**vars(graphs[first.key]), blocks=blocks, varied=varied)


def _can_share_a_loop(team: Sequence[Case], graphs: Mapping[str, CaseGraph]) -> bool:
    """Whether the agent's function, given arrays, builds the stages that each candidate builds.

    It is tried on the candidates with the lowest and highest value of each setting.
    """
    jobs = Grid(team[0], team, runs=1).jobs()
    with suppress(Exception):  # a function need not take arrays. A bad value is refused later.
        graph = graphs[team[0].key]
        if len(team) == 1 or type(graph) is not CaseGraph or graph.environments:
            return False
        merged = _merged(team, graphs)
        merged.check(jobs)
        together = [each for each in merged.operators(jobs) if isinstance(each, Part)]
        columns = np.array(list(merged.varied.values()))
        for row in {*columns.argmin(axis=1), *columns.argmax(axis=1)}:
            alone = [s for s in graphs[team[row].key].operators(jobs) if isinstance(s, Part)]
            if not all(_is_row_of(*pair, row) for pair in zip(together, alone, strict=True)):
                return False
        return not merged.is_coupled(jobs)
    return False


def _is_row_of(many: Any, one: Any, row: int) -> bool:
    """Whether ``many`` is ``one`` in that row of a loop. They are stages, or their settings."""
    if isinstance(many, Part):
        settings = ((getattr(many, name), getattr(one, name)) for name in declarations(many))
        return type(many) is type(one) and all(_is_row_of(*pair, row) for pair in settings)
    is_per_run = isinstance(many, np.ndarray) and many.ndim == 1 and np.ndim(one) == 0
    return many is one or np.array_equal(many[row] if is_per_run else many, one)

"""Everything that a comparison will run: how it is checked, recorded and made into a recipe."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from scenarios.command import UsageError, unknown
from scenarios.command.blame import blaming, users_code
from scenarios.comparison.cases import Case, Panel, cases_of
from scenarios.comparison.definition import ComparisonDefinition, Measure
from scenarios.comparison.grid_recipe import grid_recipe, teams_of
from scenarios.comparison.grids import Grid
from scenarios.comparison.names import look_up
from scenarios.comparison.recipe import CaseGraph, Cases, graph_maker
from scenarios.runs.recipe import Recipe


class Schedule:
    """Bad wiring or settings are refused when it is made, before any run.

    ``cases`` are those that may be reported: every case that is not tuned, and every candidate.
    ``graphs`` has their graphs, without a results folder.
    """

    def __init__(
        self,
        comparison: ComparisonDefinition,
        panels: Sequence[Panel],
        grids: Sequence[Grid],
        tune_for: str | None,
    ) -> None:
        self.comparison, self.grids = comparison, grids
        candidates = {grid.case.key: grid.candidates for grid in grids}
        self.cases = [c for case in cases_of(panels) for c in candidates.get(case.key, [case])]
        plain = [case for case in cases_of(panels) if case.key not in candidates]
        self._makers = {
            (case.domain, case.agent): graph_maker(comparison, case.domain, case.agent)
            for case in cases_of(panels)
        }
        self.graphs = {case.key: self._checked(case) for case in plain}
        with users_code():
            self.graphs |= {c.key: self._graph(c) for grid in grids for c in grid.candidates}
        self._teams = {grid.key: teams_of(grid, self.graphs) for grid in grids}
        for first, *others in (team for teams in self._teams.values() for team in teams):
            if not others:  # a larger team has been checked as one graph
                self._checked(first)
        self.measures = {grid.key: self._optimised(grid, tune_for) for grid in grids}

    def recipe(self, folder: Path) -> Cases:
        graphs = {case.key: self._graph(case, folder) for case in self.cases}
        recipes, trials = self._with_grids(graphs), self._with_grids(self.graphs)
        return Cases(recipes, trials, self.comparison.processes)

    def _with_grids(self, graphs: Mapping[str, CaseGraph]) -> dict[str, Recipe]:
        grids = {
            k: grid_recipe(teams, graphs, self.measures[k]) for k, teams in self._teams.items()
        }
        return {**graphs, **grids}

    def described(self) -> dict[str, Any]:
        """The cases, as study.json has them."""
        described = {case.key: case.described() for case in self.cases}
        for grid in self.grids:
            for candidate in grid.candidates:
                described[candidate.key]["tuned_for"] = self.measures[grid.key].name
        return described

    def _optimised(self, grid: Grid, name: str | None) -> Measure:
        declared = {each.name: each for each in self.graphs[grid.candidates[0].key].declared}
        if name is not None and name not in declared:
            raise unknown(f"measure of {grid.case.key},", name, list(declared))
        if not declared:
            raise UsageError(f"{grid.case.key} has no measure to tune for")
        return declared[name or next(iter(declared))]

    def _graph(self, case: Case, folder: Path | None = None) -> CaseGraph:
        return self._makers[case.domain, case.agent](case, folder)

    def _checked(self, case: Case) -> CaseGraph:
        def checked(settings: dict[str, Any]) -> CaseGraph:
            graph = self._graph(replace(case, settings=settings))
            graph.check(replace(case, runs=1).jobs())
            return graph

        agent = look_up("agent", case.agent, self.comparison.agents)
        usual = agent.defaults | look_up("domain", case.domain, self.comparison.domains).defaults
        try:
            return blaming(checked, case.settings, usual)
        except UsageError as error:
            raise UsageError(f"{case.key}: {error}") from error

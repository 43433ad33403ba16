"""A comparison as users write it: its definition, and the methods that run it.

The methods import what they need, so that a command's ``--help`` answers at once.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scenarios.comparison.definition import ComparisonDefinition, Sweep

if TYPE_CHECKING:
    from scenarios.comparison.results import Results
    from scenarios.runs.graph_recipe import GraphRecipe
    from scenarios.runs.jobs import Jobs


@dataclass(frozen=True, kw_only=True)
class Comparison(ComparisonDefinition):
    """Named domains and agents, and what to measure. The first measure ranks the agents."""

    def run(
        self,
        out: Path | str | None = None,
        *,
        domains: Sequence[str] = (),
        agents: Sequence[str] = (),
        settings: Mapping[str, Any] | None = None,
        sweep: Sweep | None = None,
        runs: int | None = None,
        steps: int | None = None,
        seed: int = 0,
        report: bool = True,
        workers: int | None = None,
        scheduler: str | None = None,
        command: str = "",
        fresh: bool = False,
        unchecked: bool = False,
    ) -> Results:
        """Make the runs, and write the tables and the report to ``out`` or under ``results/``.

        Saved runs are reused as in `Study.run`, which also explains ``fresh`` and ``unchecked``.
        ``command`` is shown in the report as the way to repeat the comparison.
        """
        self._stop_if_only_read()
        from scenarios.comparison.cases import lay_out
        from scenarios.comparison.running import run_comparison
        from scenarios.runs.workspace import Options

        panels = lay_out(self, domains, agents, settings or {}, sweep, runs, steps)
        options = Options(out, report, workers, scheduler, command, fresh, unchecked)
        return run_comparison(self, panels, seed, options)

    def rebuilt(self, settings: Mapping[str, Any], job: Jobs) -> tuple[GraphRecipe, dict[str, Any]]:
        from scenarios.comparison.cases import Case
        from scenarios.comparison.recipe import case_graph

        saved = settings["cases"][job.shared()["case"]]
        case = Case(saved["domain"], saved["agent"], saved["settings"], saved["steps"], runs=1)
        return case_graph(self, case), {"domain": case.domain, "agent": case.agent, **case.settings}

    def code(self, settings: Mapping[str, Any]) -> str:
        from scenarios.comparison.names import look_up
        from scenarios.runs.users_code import UsersCode

        entries = [
            look_up(kind, case[kind], declared).entry  # type: ignore[type-var]
            for case in settings["cases"].values()
            for kind, declared in (("domain", self.domains), ("agent", self.agents))
        ]
        return UsersCode(entries, self.sinks, self.measures, self.curves).digest

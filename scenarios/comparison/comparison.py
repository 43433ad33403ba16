"""A comparison as users write it: its definition, and the methods that run it.

The methods import what they need, so that a command's ``--help`` answers at once.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scenarios.command import UsageError
from scenarios.command.source import defining_code
from scenarios.comparison.definition import (
    Agent,
    Build,
    ComparisonDefinition,
    Domain,
    Experiment,
    Sweep,
    Tune,
)
from scenarios.comparison.names import as_entry, look_up, plain_names

if TYPE_CHECKING:
    from scenarios.comparison.results import Results
    from scenarios.runs.graph_recipe import GraphRecipe
    from scenarios.runs.jobs import Jobs


@dataclass(frozen=True, kw_only=True)
class Comparison(ComparisonDefinition):
    """Named domains and agents, and what to measure. The first measure ranks the agents."""

    def plus(
        self,
        agents: Mapping[str, Agent | Build] | None = None,
        domains: Mapping[str, Domain | Build] | None = None,
    ) -> Comparison:
        """This comparison with more agents or domains, each a function that returns stages.

        By default, a new agent runs wherever agents are compared, and a new domain gets a section.
        """
        agents, domains = agents or {}, domains or {}
        for name in (agents.keys() & self.agents.keys()) | (domains.keys() & self.domains.keys()):
            raise UsageError(f"this comparison already has {name!r}; give yours another name")

        def joined(usual: Sequence[str]) -> Sequence[str]:
            return [*usual, *plain_names(agents)] if usual else ()

        experiments = [
            e if e.sweep else replace(e, agents=joined(e.agents)) for e in self.experiments
        ]
        experiments += [Experiment(name) for name in plain_names(domains) if experiments]
        old = {name: replace(d, agents=joined(d.agents)) for name, d in self.domains.items()}
        return replace(
            self,
            agents={**self.agents, **{n: as_entry("agent", each) for n, each in agents.items()}},
            domains=old | {name: as_entry("domain", each) for name, each in domains.items()},
            experiments=experiments,
            name=self.command,
            source=defining_code(),
        )

    def run(
        self,
        out: Path | str | None = None,
        *,
        domains: Sequence[str] = (),
        agents: Sequence[str] = (),
        settings: Mapping[str, Any] | None = None,
        sweep: Sweep | None = None,
        tune: Tune | None = None,
        tune_for: str | None = None,
        tune_runs: int | None = None,
        paired: bool = False,
        runs: int | None = None,
        steps: int | None = None,
        episodes: int | None = None,
        seed: int = 0,
        report: bool = True,
        workers: int | None = None,
        scheduler: str | None = None,
        command: str = "",
        fresh: bool = False,
        unchecked: bool = False,
    ) -> Results:
        """Make the runs, and write the tables and the report to ``out`` or under ``results/``.

        With ``tune={"epsilon": [0.01, 0.1]}``, each agent tries every combination of those of the
        settings that it has, for ``tune_runs`` runs (by default, ``runs``). The best in the measure
        ``tune_for`` (by default, the first) is then run on fresh seeds, and is the one reported.
        If ``paired``, the agents meet the same worlds and noise, and tests use the differences.
        With ``episodes``, each run lasts so many episodes, and ``steps`` is a cap on its length.

        Saved runs are reused as in `Study.run`, which also explains ``fresh`` and ``unchecked``.
        ``command`` is shown in the report as the way to repeat the comparison.
        """
        self._stop_if_only_read()
        from scenarios.comparison.cases import cases_of, lay_out
        from scenarios.comparison.grids import lay_out_grids
        from scenarios.comparison.running import run_comparison
        from scenarios.runs.workspace import Options

        if not tune and (tune_for, tune_runs) != (None, None):
            raise UsageError("--tune-for and --tune-runs need --tune, to say what is tuned")
        shown, settings = self, settings or {}
        if tune and (unswept := [each for each in self.experiments if not each.sweep]):
            shown = replace(self, experiments=unswept)  # tuning takes the usual sweeps' place
        panels = lay_out(shown, domains, agents, settings, sweep, runs, steps, paired, episodes)
        grids = lay_out_grids(self, cases_of(panels), settings, tune, tune_runs) if tune else []
        options = Options(out, report, workers, scheduler, command, fresh, unchecked)
        return run_comparison(self, panels, seed, options, grids, tune_for)

    def rebuilt(self, settings: Mapping[str, Any], job: Jobs) -> tuple[GraphRecipe, dict[str, Any]]:
        from scenarios.comparison.cases import Case
        from scenarios.comparison.recipe import case_graph

        if (key := job.shared()["case"]) not in settings["cases"]:
            raise UsageError("a tuning run cannot be replayed; choose a run from runs.csv")
        case = Case.recorded(settings["cases"][key], runs=1)
        return case_graph(self, case), {"domain": case.domain, "agent": case.agent, **case.settings}

    def code(self, settings: Mapping[str, Any]) -> str:
        from scenarios.runs.users_code import UsersCode

        cases = settings["cases"].values()
        domains, agents = ({case[kind] for case in cases} for kind in ("domain", "agent"))
        entries: list[Any] = [look_up("domain", name, self.domains).entry for name in domains]
        entries += [look_up("agent", name, self.agents).entry for name in agents]
        return UsersCode(entries, self.sinks, self.measures, self.curves).digest

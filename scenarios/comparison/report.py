"""A comparison's page: findings, a section for each experiment, and how to repeat it."""

from collections.abc import Mapping

import pandas as pd

from scenarios.comparison import plots
from scenarios.comparison.cases import Panel
from scenarios.comparison.findings import findings, means_table, notes, ranked, size
from scenarios.comparison.names import look_up
from scenarios.comparison.results import Results
from scenarios.report.page import Block, Page, Section, Table, how_to_repeat
from scenarios.report.wording import cell, count
from scenarios.study.workspace import trace_command


def page(results: Results, command: str, versions: Mapping[str, str]) -> Page:
    opening = findings(results)
    sections = [
        *(_experiment(results, panel, n, opening) for n, panel in enumerate(results.panels, 1)),
        *results.comparison.sections(results),
        _methods(results),
        how_to_repeat(command, versions.items(), _replay(results)),
    ]
    runs = count(sum(case.runs for case in results.cases), "run")
    subtitle = f"{runs} · seed {results.seed} · ± is one standard error"
    return Page(results.comparison.title, opening, sections, subtitle)


def _experiment(results: Results, panel: Panel, index: int, opening: list[str]) -> Section:
    about = look_up("domain", panel.domain, results.comparison.domains).entry.about
    blocks: list[Block] = [f"{about} Each agent has {size(panel)}.".strip()]
    if more := [note for note in notes(results, panel) if note not in opening]:
        blocks.append(more)
    measures, name = results.numbers(*panel.cases), f"experiment-{index}"
    if panel.sweep:
        blocks += [plots.sweep_plot(results, panel, m, f"{name}-{m.name}") for m in measures[:2]]
    else:
        curves = {c.name: c for case in panel.cases for c in results.graphs[case.key].curves}
        blocks += [plots.curve_plot(results, panel, c, f"{name}-{n}") for n, c in curves.items()]
        for measure in measures[:1]:
            if cases := ranked(results, panel.cases, measure):
                blocks.append(plots.means_plot(results, cases, measure, f"{name}-means"))
    header, *rows = means_table(results, panel.cases)
    table = Table(pd.DataFrame(rows, columns=header), "Means over runs", bool(panel.sweep))
    return Section(panel.title, [*blocks, table])


def _methods(results: Results) -> Section:
    named = [look_up("agent", case.agent, results.comparison.agents) for case in results.cases]
    agents = {agent.base: agent.entry.about for agent in named if agent.entry.about}
    settings = [
        [case.key, ", ".join(f"{k}={cell(v)}" for k, v in case.settings.items() if v is not None)]
        for case in results.cases
    ]
    blocks: list[Block] = [[f"{name}: {about}" for name, about in agents.items()]] if agents else []
    blocks += [
        Table(pd.DataFrame(settings, columns=["case", "settings"]), "Every setting", folded=True),
        "Runs are independent. Intervals are Student's. One agent is called ahead of another by "
        "Welch's test at the 5% level, with no correction for the number of pairs. The best of a "
        "sweep is chosen on the runs shown, so its mean is a little flattered.",
    ]
    return Section("Methods", blocks)


def _replay(results: Results) -> str:
    if not results.comparison.source:
        return ""
    run = results.cases[0].jobs().runs[0]
    return trace_command(results.folder, run)

"""A comparison's report: the findings, a section for each experiment, and how to repeat it."""

from collections.abc import Iterator, Mapping
from itertools import islice
from math import comb

import pandas as pd

from scenarios.comparison import plots
from scenarios.comparison.across_domains import across_domains
from scenarios.comparison.budget import GREEDY, GREEDY_EPISODES
from scenarios.comparison.cases import Panel
from scenarios.comparison.censoring import goal_of
from scenarios.comparison.definition import STEPS_PER_EPISODE
from scenarios.comparison.findings import findings, notes, restrictions, size, tuned
from scenarios.comparison.names import look_up
from scenarios.comparison.pairs import FEW_RUNS, FEWEST_RUNS
from scenarios.comparison.ranking import in_order
from scenarios.comparison.results import Results
from scenarios.comparison.shown_settings import shown_settings
from scenarios.comparison.tables import iqm_table, means_table, pairs_table
from scenarios.report.page import Content, Page, Plot, Section, Table, how_to_repeat
from scenarios.report.wording import cell, count
from scenarios.runs.workspace import trace_command

BRIEF_PANELS = 3
MOST_PAIRS = 300
"""An experiment with more pairs of agents than this gets no table of them."""

INTERVALS = (
    "Each interval is a 95% confidence interval for one mean, so two intervals alone do not say "
    "whether two agents differ. It is Student's interval, kept within the measure's range. For a "
    "final mean of 10 to 100 runs, the BCa bootstrap widens it to allow for skew, and a share of "
    "successes has Wilson's interval. The probability of improvement is the chance that a run of "
    "one agent does better than a run of the other."
)
INDEPENDENT = (
    "Runs are independent. Two agents are compared by Welch's test, or by Fisher's exact test "
    "where the runs have only two outcomes."
)
PAIRED = (
    "Runs are paired: every agent meets the same worlds and noise. Two agents are compared by the "
    "paired t-test, or by McNemar's exact test where the runs have only two outcomes."
)
TESTED = (
    f"After training, a copy of each agent plays {GREEDY_EPISODES} episodes in which it always "
    "takes the action with the highest value, and learns nothing. Each is cut off after "
    f"{STEPS_PER_EPISODE:,} steps, or after the run's cap for each episode if that is more."
)
TUNED = (
    "Each tuned agent tried every combination of its tuned settings. The winner was then run on "
    "fresh seeds, and only those runs are reported, so the luck that made it win does not flatter "
    "it. The sensitivity plots and tuning.csv alone show the tuning runs."
)


def page(results: Results, command: str, versions: Mapping[str, str]) -> Page:
    opening = findings(results) or ["No measure of these runs ranks the agents."]
    sections = [
        *(_experiment(results, panel, n, opening) for n, panel in enumerate(results.panels, 1)),
        *([across_domains(results)] if len(results.scores) else []),
        *results.comparison.sections(results),
        _methods(results),
        how_to_repeat(command, versions.items(), _replay(results)),
    ]
    return Page(results.comparison.title, opening, sections, _subtitle(results))


def brief(results: Results) -> Page:
    """The findings, and the means and main figure of the first experiments, for a notebook."""
    sections = []
    for panel in results.panels[:BRIEF_PANELS]:
        header, *rows = means_table(results, panel)
        blocks: list[Content] = [
            f"Each agent has {size(panel)}.",
            *tuned(results, panel),
            Table(pd.DataFrame(rows, columns=header)),
            *restrictions(results, panel.cases),
        ]
        sections.append(Section(panel.title, [*blocks, *islice(_plots(results, panel, "main"), 1)]))
    if (more := len(results.panels) - BRIEF_PANELS) > 0:
        sections.append(Section(count(more, "further experiment"), ["`.page` shows them all."]))
    return Page(results.comparison.title, findings(results), sections, _subtitle(results))


def _subtitle(results: Results) -> str:
    runs = count(sum(case.runs for case in results.cases), "run")
    return f"{runs} · seed {results.seed} · ± is one standard error"


def _experiment(results: Results, panel: Panel, index: int, opening: list[str]) -> Section:
    about = look_up("domain", panel.domain, results.comparison.domains).entry.about
    blocks: list[Content] = [
        f"{about} Each agent has {size(panel)}.".strip(),
        *tuned(results, panel),
        *shown_settings(results.comparison, panel),
    ]
    if more := [note for note in notes(results, panel) if note not in opening]:
        blocks.append(more)
    blocks += _plots(results, panel, f"experiment-{index}")
    return Section(panel.title, [*blocks, *_tables(results, panel)])


def _plots(results: Results, panel: Panel, name: str) -> Iterator[Plot]:
    measures = results.numbers(*panel.cases)
    if panel.sweep:
        yield from (plots.sweep_plot(results, panel, m, f"{name}-{m.name}") for m in measures[:2])
    else:
        curves = {c.name: c for case in panel.cases for c in results.graphs[case.key].curves}
        yield from (plots.curve_plot(results, panel, c, f"{name}-{n}") for n, c in curves.items())
        for measure in measures:
            is_shown = measure is measures[0] or goal_of(measure)
            if is_shown and in_order(results, panel.cases, measure):
                figure = f"{name}-means" + f"-{measure.name}" * (measure is not measures[0])
                yield plots.means_plot(results, panel.cases, measure, figure)
        yield from plots.vector_plots(results, panel, name)
        if tested := in_order(results, panel.cases, GREEDY[0]):
            yield plots.greedy_plot(results, tested, f"{name}-greedy")
    varied = {setting: None for each in results.tunings_of(panel) for setting in each.winner.tuned}
    for number, setting in enumerate([] if panel.sweep else varied, 1):
        yield plots.sensitivity_plot(results, panel, setting, f"{name}-sensitivity-{number}")


def _tables(results: Results, panel: Panel) -> list[Content]:
    header, *rows = means_table(results, panel, medians=True)
    means = Table(pd.DataFrame(rows, columns=header), "Means over all runs", bool(panel.sweep))
    blocks: list[Content] = [means, *restrictions(results, panel.cases)]
    for measure in [] if panel.sweep else results.numbers(*panel.cases)[:1]:
        header, *rows = iqm_table(results, panel.cases, measure)
        caption = f"The {measure.label} of each agent, with 95% intervals"
        blocks.append(Table(pd.DataFrame(rows, columns=header), caption, folded=True))
        if comb(len(panel.cases), 2) <= MOST_PAIRS:
            header, *rows = pairs_table(results, panel.cases, measure)
            caption = f"Every pair of agents, by {measure.label}"
            blocks += [Table(pd.DataFrame(rows, columns=header), caption, folded=True)] * bool(rows)
    return blocks


def _methods(results: Results) -> Section:
    named = [look_up("agent", case.agent, results.comparison.agents) for case in results.cases]
    agents = {agent.base: agent.entry.about for agent in named if agent.entry.about}
    settings = [
        [case.key, ", ".join(f"{k}={cell(v)}" for k, v in case.settings.items() if v is not None)]
        for case in results.cases
    ]
    blocks: list[Content] = (
        [[f"{name}: {about}" for name, about in agents.items()]] if agents else []
    )
    blocks += [
        Table(pd.DataFrame(settings, columns=["case", "settings"]), "Every setting", folded=True),
        INTERVALS,
        f"{PAIRED if results.paired else INDEPENDENT} One agent is called clearly ahead of another "
        "only if that test says so at the 5% level, after Holm's correction for all the pairs in "
        "that experiment. With several pairs and fewer "
        f"than {FEW_RUNS} runs, a permutation test must also show that the agents are not all "
        f"alike. An agent with fewer than {FEWEST_RUNS} runs is never ranked.",
    ]
    blocks += [TESTED] if GREEDY[0] in results.numbers(*results.cases) else []
    blocks += [TUNED] if results.tunings else []
    if any(map(goal_of, results.numbers(*results.cases))):
        blocks.append(
            "A run that ends before it reaches its goal is censored: its time is known only to be "
            "longer than the run. So a time is given as a restricted mean, which counts such a run "
            "as if it had reached the goal as it ended. If every run reached the goal, the "
            "restricted mean is the ordinary mean."
        )
    if any(panel.sweep and not panel.is_series for panel in results.panels):
        blocks.append(
            "The best value of a sweep is chosen on its 2nd, 4th, 6th... runs. It is then measured "
            "and tested on the other runs, which were held out, so that the luck which got it "
            "chosen does not flatter it. A sweep's plots and table show every value on all runs."
        )
    return Section("Methods", blocks)


def _replay(results: Results) -> str:
    if not results.comparison.source:
        return ""
    run = results.cases[0].jobs().runs[0]
    return trace_command(results.folder, run)

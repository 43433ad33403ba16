"""The report's section on how the agents did over all the domains."""

import pandas as pd

from scenarios.comparison.drawing import colours, finish
from scenarios.comparison.results import Results
from scenarios.report import style
from scenarios.report.page import Plot, Section, Table
from scenarios.report.wording import listed


def across_domains(results: Results) -> Section:
    scores, profiles = results.scores, results.profiles
    about = (
        f"These agents ran on {listed(results.by_domain())}. On each domain, the first measure is "
        "turned into a normalised score, which is 0 for the worst run of any agent and 1 for the "
        f"best. Every domain gives an agent equally many runs. The interquartile mean "
        "(IQM) is the mean of the middle half of an agent's scores. The 95% intervals are from a "
        "bootstrap that resamples the runs of each domain apart."
    )
    cells = [f"{row.score:.3f} ({row.low:.3f} to {row.high:.3f})" for row in scores.itertuples()]
    table = scores.assign(cell=cells).pivot(index="agent", columns="statistic", values="cell")
    iqms = scores[scores.statistic == "iqm"].sort_values("score", ascending=False, kind="stable")
    table = table.loc[iqms.agent].rename(columns={"iqm": "IQM"}).rename_axis(columns=None)
    figures = [scores_plot(iqms, "scores"), profile_plot(results, profiles, "profiles")]
    return Section(
        "Over all domains", [about, *figures, Table(table.reset_index(), "Normalised scores")]
    )


def scores_plot(iqms: pd.DataFrame, name: str) -> Plot:
    """A row for each agent, from the rows of scores.csv that give the IQM."""
    with style.named_rows(list(iqms.agent), "IQM of normalised scores", spacing=0.24) as axes:
        axes.hlines(range(len(iqms)), iqms.low, iqms.high, color=style.BLUE)
        axes.plot(iqms.score, range(len(iqms)), "o", color=style.BLUE, markersize=4)
        axes.locator_params(axis="x", nbins=3)
        return style.plot(axes, name, "The IQM over all domains, with its 95% interval.")


def profile_plot(results: Results, profiles: pd.DataFrame, name: str) -> Plot:
    """Performance profiles, from the rows of profiles.csv."""
    agents = list(profiles.agent.unique())
    with style.chart("normalised score", "share of runs above it", key=agents) as axes:
        for agent, ink in zip(agents, colours(results, agents), strict=True):
            own = profiles[profiles.agent == agent]
            axes.fill_between(own.threshold, own.low, own.high, color=ink, alpha=0.15, linewidth=0)
            axes.plot(own.threshold, own.share, color=ink, label=agent)
        caption = (
            "Performance profiles, with 95% bands. Each shows the share of an agent's runs, on all "
            "the domains, that scored above each value. Higher is better."
        )
        return finish(axes, name, caption)

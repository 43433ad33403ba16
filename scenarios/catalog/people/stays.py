"""How long people and agents stay in the stochastic part of the optimism task."""

from collections.abc import Sequence

import pandas as pd

from components.domains.optimism_task import FIRST_STOCHASTIC
from scenarios.catalog.people.tidydata import EPISODES
from scenarios.report import style
from scenarios.report.page import Plot

MEASURES = (
    "In the table, share is the share of an episode's steps that begin in the stochastic part, and "
    "actions is an episode's length. Each is averaged over those of episodes 2 to 5 that a learner "
    "began, and the table has the median learner's. The last column is the share of learners that "
    "were stopped before their fifth goal."
)


def episodes_of(steps: pd.DataFrame, who: Sequence[str]) -> pd.DataFrame:
    """A row for each episode, from 1, of each learner. The columns `who` tell learners apart."""
    steps = steps.assign(episode=steps["episode"] + 1, inside=steps["state"] >= FIRST_STOCHASTIC)
    each = steps.groupby([*who, "episode"], sort=False)
    measures = {"share": ("inside", "mean"), "actions": ("inside", "size")}
    return each.agg(**measures, reached_goal=("terminated", "any")).reset_index()


def stays(episodes: pd.DataFrame, condition: str) -> pd.DataFrame:
    """For each agent and condition, the medians over learners after their first episode.

    `unfinished` is the share of learners that were stopped before their last goal. The episodes
    that such a learner had begun still count.
    """
    cells = ["agent", condition]
    who = list(episodes.columns.drop(["episode", "share", "actions", "reached_goal"]))
    later = episodes[episodes["episode"] > 1].groupby(who)[["share", "actions"]].mean()
    is_unfinished = episodes.groupby(who, sort=False)["reached_goal"].sum() < EPISODES
    table = is_unfinished.groupby(cells, sort=False).mean().to_frame("unfinished")
    table = table.join(later.groupby(cells).median())
    return table[["share", "actions", "unfinished"]].reset_index()


def curves(episodes: pd.DataFrame, condition: str) -> pd.DataFrame:
    """The mean share in each episode that at least half of the learners began, and its error.

    Learners that stay longest are stopped first, so the few that go on are not typical.
    """
    cells = ["agent", condition]
    table = episodes.groupby([*cells, "episode"])["share"].agg(["mean", "sem", "size"])
    return table[2 * table["size"] >= table.groupby(cells)["size"].transform("max")]


def plots(episodes: pd.DataFrame, condition: str) -> list[Plot]:
    """For each agent, the mean share in each episode, with a line for each condition."""
    drawn, shares = [], curves(episodes, condition)
    levels = list(episodes[condition].unique())
    key = [f"{level} {condition}" if condition == "optimism" else level for level in levels]
    for at, agent in enumerate(episodes["agent"].unique()):
        with style.chart("episode", "share in the stochastic part", height=2.1, key=key) as axes:
            lines = []
            for level, colour in zip(levels, style.COLOURS, strict=False):
                mean, error = (shares.loc[agent, level][name] for name in ("mean", "sem"))
                lines += axes.plot(mean, "o-", color=colour, markersize=2.5)
                band = mean.index, mean - error, mean + error
                axes.fill_between(*band, color=colour, alpha=0.15, linewidth=0)
            axes.set(ylim=(-0.03, 1.03), xticks=range(1, EPISODES + 1))
            style.legend(axes, lines, key)
            caption = f"The mean share for {agent}, ± one standard error."
            if len(shares.loc[agent]) < EPISODES * len(levels):
                caption += " A line ends where most runs had been stopped."
            drawn.append(style.plot(axes, f"stays-{at}", caption))
    return drawn

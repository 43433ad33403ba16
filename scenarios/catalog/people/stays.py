"""How long people and agents stay in the stochastic part of the optimism task."""

from collections.abc import Sequence

import pandas as pd

from components.domains.optimism_task import FIRST_STOCHASTIC
from scenarios.catalog.people.tidydata import EPISODES
from scenarios.report import style
from scenarios.report.page import Plot

MEASURES = (
    "A person's share is the share of an episode's steps that begin in the stochastic part, "
    "averaged over episodes 2 to 5. `actions` is the mean length of those episodes. The table has "
    "the medians over people, or over runs."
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


def plots(episodes: pd.DataFrame, condition: str) -> list[Plot]:
    """For each agent, the mean share in each episode, with a line for each condition."""
    drawn = []
    shares = episodes.groupby(["agent", condition, "episode"])["share"].agg(["mean", "sem"])
    levels = list(episodes[condition].unique())
    key = [f"{level} {condition}" if condition == "optimism" else level for level in levels]
    for at, agent in enumerate(episodes["agent"].unique()):
        with style.chart("episode", "share in the stochastic part", height=2.1, key=key) as axes:
            lines = []
            for level, colour in zip(levels, style.COLOURS, strict=False):
                mean, error = (shares.loc[agent, level][name] for name in ("mean", "sem"))
                lines += axes.plot(mean, color=colour)
                band = mean.index, mean - error, mean + error
                axes.fill_between(*band, color=colour, alpha=0.15, linewidth=0)
            axes.set(ylim=(0, 1), xticks=range(1, EPISODES + 1))
            style.legend(axes, lines, key)
            drawn.append(style.plot(axes, f"stays-{at}", f"{agent}: mean ± one standard error."))
    return drawn

"""Agents that seek each signal, at three degrees of optimism, in the optimism task."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from components import OptimismTask
from scenarios.catalog.people.seekers import optimist
from scenarios.catalog.people.stays import MEASURES, episodes_of, plots
from scenarios.catalog.people.tidydata import EPISODES
from scenarios.report.page import Content, Section, Table
from scenarios.report.wording import count
from sinks import LogFrame
from streams import closed_loop, run

OPTIMISM = {"low": 1.0, "medium": 4.0, "high": 8.0}
"""The weight of curiosity once the goal has been found. Until then, every agent's is medium."""
NEW = {"novelty": 5.0, "surprise": 4.0, "information-gain": 0.6}
"""Roughly, each signal after a step that is new to the agent. Untried actions promise this much."""
UNITS = NEW | {"novelty": 2.0}
"""Roughly, how much more a new step pays than a familiar one. The weights are divided by this."""
GAMMA, MOST_STEPS = 0.7, 5000


def _steps(signal: str, runs: int, seed: int, workers: int | None) -> pd.DataFrame:
    """Every step of so many `runs` at each degree of optimism."""
    agent = optimist(signal, has_habit=False).build(
        alpha=0.2,
        gamma_reward=0.95,
        gamma_curiosity=GAMMA,
        lambda_reward=0.8,
        lambda_curiosity=0.5,
        first_value=NEW[signal] / (1 - GAMMA),
        first_curiosity=OPTIMISM["medium"] / UNITS[signal],
        later_curiosity=np.tile([*OPTIMISM.values()], runs) / UNITS[signal],
        beta=20,
        bias_2=0,
        bias_3=0,
        habit_weight=0,
        habit_alpha=0,
    )
    log = LogFrame(fields=["episode", "state", "terminated"])
    graph = OptimismTask(), *agent, log
    run(closed_loop(*graph, episodes=EPISODES, steps=MOST_STEPS, seed=seed, workers=workers))
    steps = log.frame.sort_values(["run", "t"])
    return steps.assign(agent=signal, optimism=np.array([*OPTIMISM])[steps["run"] % len(OPTIMISM)])


def simulated_episodes(
    signals: Sequence[str], runs: int, seed: int, workers: int | None
) -> pd.DataFrame:
    steps = (_steps(signal, runs, seed, workers) for signal in signals)
    return pd.concat([episodes_of(each, ["agent", "optimism", "run"]) for each in steps])


def findings(table: pd.DataFrame, runs: int) -> list[str]:
    shares = table.pivot(index="agent", columns="optimism", values="share")
    shares = shares.sort_values("high", ascending=False)
    most = shares.index[0]
    lines = [
        f"At high optimism, the agent that seeks {most} stays most: after its first goal, its "
        f"median run spends {shares['high'][most]:.0%} of an episode in the stochastic part."
    ]
    for agent, row in shares.iterrows():
        degrees = ", ".join(f"{row[degree]:.0%} at {degree}" for degree in OPTIMISM)
        lines.append(f"The share for {agent} is {degrees} optimism.")
    if stopped := round(table["unfinished"].sum() * runs):
        lines.append(
            f"{stopped:,} of {count(len(table) * runs, 'run')} had not reached the goal "
            f"{EPISODES} times after {MOST_STEPS:,} steps, and were stopped there."
        )
    return lines


def sections(episodes: pd.DataFrame, table: pd.DataFrame) -> list[Section]:
    weights = ", ".join(f"{weight:g} ({degree})" for degree, weight in OPTIMISM.items())
    text = (
        "A path leads to a goal, and half way along it a door leads to 50 states that follow each "
        "other at random. Nothing there pays. An optimist believes that a better goal is still to "
        "be found, and so keeps following its curiosity after it has found the first. Here the "
        f"weight of curiosity after the first episode is {weights}."
    )
    blocks: list[Content] = [text, *plots(episodes, "optimism"), MEASURES, Table(table.round(3))]
    return [Section("Who stays in the stochastic part", blocks)]

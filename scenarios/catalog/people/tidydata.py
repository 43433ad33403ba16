"""Modirshanechi et al.'s (2025) file of choices, with their exclusions and their folds."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from scenarios.command import UsageError
from scenarios.fitting import Trials, read_trials
from scenarios.reading.formats import read_sheet
from scenarios.report.wording import listed

COLUMNS = ("subject", "episode", "trial", "state", "action")
STATES = [*"12345678", *(f"S-{number}" for number in range(1, 51)), "goal"]
"""In the order of `OptimismTask`'s numbers."""
GROUPS = {"2CHF": "2 CHF", "3CHF": "3 CHF", "4CHF": "4 CHF"}
"""The goal that a person can reach, by its name in the file."""
EPISODES, FOLDS, SLOWEST = 5, 3, 3


def read_people(path: Path) -> Trials:
    """The choices of the people whom the authors kept. Reaching any goal is a reward of 1."""
    rows = _checked_rows(path)
    is_goal = rows["state"].isin(GROUPS)
    rows["group"] = _groups(rows[is_goal]).reindex(rows["subject"]).to_numpy()
    finished = is_goal.groupby(rows["subject"]).sum() == EPISODES
    rows["state"] = rows["state"].mask(is_goal, "goal")
    rows["next_state"] = rows.groupby(["subject", "episode"])["state"].shift(-1)
    rows["reward"] = (rows["next_state"] == "goal").astype(float)
    rows = rows[~is_goal & rows["subject"].map(finished)]
    if rows.empty:
        raise UsageError(f"nobody in {path} reaches a goal in each of {EPISODES} episodes")
    slow = _slow_people(rows)
    rows = rows[~rows["subject"].isin(slow)]

    trials = read_trials(rows, "subject", labels={"state": STATES, "action": [1, 2, 3]})
    left_out = {
        f"they did not finish {EPISODES} episodes": finished.index[~finished].tolist(),
        f"they took over {SLOWEST} times their group's mean after the first episode": slow,
    }
    notes = [f"Left out, as {why}: {listed(who, 20)}." for why, who in left_out.items() if who]
    return replace(trials, frame=trials.frame.assign(row=rows.index), notes=notes)


def folds(trials: Trials) -> list[list[Any]]:
    """The authors' folds. Each takes the next third of each group's people, and one more."""
    people = trials.frame.drop_duplicates("subject")
    groups = people.groupby("group")["subject"]
    fold = groups.cumcount() // (groups.transform("size") // FOLDS + 1)
    return people.groupby(fold)["subject"].agg(list).tolist()


def _checked_rows(path: Path) -> pd.DataFrame:
    """The five columns in the order of the trials, indexed by the file's row numbers."""
    sheet = read_sheet(path, COLUMNS, None)
    try:
        rows = pd.DataFrame({name: sheet.cells[sheet.find(name, name)] for name in COLUMNS})
    except UsageError as error:
        raise UsageError(
            f"{path} is not the authors' tidydata.CSV, which has the columns {listed(COLUMNS)}. "
            "For other choices, use python -m scenarios.fit."
        ) from error
    for name in rows.columns.drop("state"):
        numbers = pd.to_numeric(rows[name], errors="coerce")
        _require(rows[name], numbers % 1 == 0, "a whole number")
        rows[name] = numbers.astype(int)
    rows["state"] = rows["state"].astype(str)
    is_goal = rows["state"].isin(GROUPS)
    _require(rows["state"], is_goal | rows["state"].isin(STATES[:-1]), "a state, as in 4 or S-21")
    _require(rows["action"], is_goal | rows["action"].between(1, 3), "1, 2 or 3")
    _require(rows["episode"], rows["episode"].between(1, EPISODES), f"from 1 to {EPISODES}")
    rows = rows.sort_values(["subject", "episode", "trial"], kind="stable")
    episodes = rows.groupby(["subject", "episode"])
    is_next = rows["trial"] == episodes.cumcount() + 1
    _require(rows["trial"], is_next, "the episode's next trial, with none lost or repeated")
    is_last = episodes.cumcount(ascending=False) == 0
    _require(rows["state"], is_last | ~is_goal[rows.index], "a goal only in an episode's last row")
    return rows


def _require(column: pd.Series, is_right: pd.Series, wanted: str) -> None:
    if not is_right.all():
        row = is_right.idxmin()
        raise UsageError(
            f"column {column.name!r}, row {row}, has {column[row]}; it must be {wanted}"
        )


def _groups(goals: pd.DataFrame) -> pd.Series:
    """Each subject's group."""
    found = goals.groupby("subject")["state"]
    _require(goals["state"], goals["state"] == found.transform("first"), "the subject's one goal")
    return found.first().map(GROUPS)


def _slow_people(rows: pd.DataFrame) -> list[int]:
    actions = rows[rows["episode"] > 1].groupby(["subject", "group"]).size()
    is_slow = actions > SLOWEST * actions.groupby("group").transform("mean")
    return actions[is_slow].index.get_level_values("subject").tolist()

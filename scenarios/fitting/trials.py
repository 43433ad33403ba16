"""Recorded choices, tidied so that agents can follow them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd

from scenarios.command import UsageError
from scenarios.reading import Doubt
from scenarios.reading.choices import (
    FIELDS,
    NO_REWARD,
    ChoiceTable,
    actions_made,
    coded,
    read_choices,
)
from scenarios.reading.names import key
from scenarios.report.wording import count, listed

PERSON = re.compile(r"(sub|subj|subject|participant|person|patient|animal)_?(id|no|nr|number)?|pid")
"""The name of a column that tells people apart."""
COHORT = re.compile(r"(group|site|cohort|study|worker).*|id")
"""The name of a column in each of whose values people may be numbered anew."""


@dataclass(frozen=True, eq=False)
class Trials:
    """The trials in which a choice was made, in the order in which each subject made them.

    A *learner* is one block of one subject. In `frame`, states, actions and columns of text are
    codes from 0, whose `labels` are kept. `t` counts a subject's trials, the missed ones included,
    and `row` is the row in the user's table. `next_state` is only a stand-in where `is_cut`.
    """

    frame: pd.DataFrame
    sizes: Mapping[str, int]
    labels: Mapping[str, Sequence[Any]]
    has_rewards: bool = True
    notes: Sequence[str] = field(default_factory=list)

    @cached_property
    def first_rows(self) -> np.ndarray:
        """Where each learner's trials begin."""
        return np.flatnonzero(np.diff(self.frame["learner"], prepend=-1))

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.first_rows, append=len(self.frame))

    @cached_property
    def subjects(self) -> list[Any]:
        return self.frame["subject"].unique().tolist()

    @cached_property
    def owners(self) -> np.ndarray:
        """For each learner, its subject's place among the `subjects`."""
        return pd.factorize(self.frame["subject"].iloc[self.first_rows])[0]

    @cached_property
    def counts(self) -> np.ndarray:
        """Each subject's number of trials."""
        return np.bincount(self.owners, self.lengths).astype(int)

    def column(self, name: str) -> np.ndarray:
        """A field's value in each trial. `next_x` is the `x` of the learner's next trial."""
        if name in self.frame:
            values = self.frame[name].to_numpy()
            if pd.isna(values).any():
                row = self.frame["row"][pd.isna(values)].iloc[0]
                raise UsageError(f"an agent reads {name!r}, which is empty in row {row}")
            return values
        present = self.column(name.removeprefix("next_"))
        following, last_rows = np.roll(present, -1), self.first_rows + self.lengths - 1
        following[last_rows] = present[last_rows]
        return following

    def labelled(self, name: str) -> np.ndarray:
        """A column as the user's table has it."""
        values = self.frame[name].to_numpy()
        if name not in self.labels:
            return values
        return pd.Series(self.labels[name]).reindex(values).to_numpy()

    def digest(self) -> str:
        rows = pd.util.hash_pandas_object(self.frame.drop(columns="row"), index=False)
        about = repr([*self.frame, self.sizes, self.labels]).encode()
        return sha256(rows.to_numpy().tobytes() + about).hexdigest()[:16]


def read_trials(
    source: Any,
    subject: str | Sequence[str],
    columns: Mapping[str, str] | None = None,
    block: str | None = None,
    labels: Mapping[str, Iterable[Any]] | None = None,
    missed: Iterable[Any] | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Trials:
    """The trials in a file or a DataFrame.

    Args:
        source: A path, or a DataFrame.
        subject: The column that tells people apart, or several that do so together.
        columns: The column of each field that is not called by its name: `{"action": "choice"}`.
        block: A column. Learning starts anew at each of its values.
        labels: The states or actions in the order of their codes, as in `{"action": ["L", "R"]}`.
        missed: More actions that mark a missed trial. "no-reward" stands for any with an empty
            reward, and "none" says that the others in the table are all real choices.
        sheet: The sheet of a workbook.
        decimal: "point" or "comma", for a file that leaves its decimal mark in doubt.
    """
    people, labels = [subject] if isinstance(subject, str) else list(subject or ()), labels or {}
    if not people:
        raise UsageError("name the column that tells people apart, as in subject='participant'")
    table = read_choices(source, [*people, *filter(None, [block])], columns or {}, sheet, decimal)
    people = [table.sheet.find("subject", name) for name in people]
    block = block and table.sheet.find("block", block)
    rows, notes = _learners(table, people, block)
    known: dict[str, Sequence[Any]] = {}
    made = actions_made(table, missed, "action" in labels)[rows.index]
    (rows["action"],), known["action"] = coded([made], labels.get("action"), least=0.7)
    places = [name for name in ("state", "next_state") if name in table.names]
    visited = [table.values(table.names[name])[rows.index] for name in places]
    codes, known["state"] = coded(visited, labels.get("state")) if places else ([], [0])
    rows = rows.assign(**dict(zip(places, codes, strict=True)))
    rows["reward"] = table.numbers(table.names["reward"]) if "reward" in table.names else 0.0
    for name in table.names.keys() & {"terminated", "truncated"}:
        rows[name] = table.numbers(table.names[name]).fillna(0) != 0
    extras = {name: table.further(column) for name, column in _extras(table, rows).items()}
    rows = pd.concat([rows, pd.DataFrame(extras, rows.index)], axis=1)
    for name in [*extras, *["block"] * bool(block)]:
        if not pd.api.types.is_numeric_dtype(rows[name]):
            (numbered,), known[name] = coded([rows[name]], labels.get(name))
            rows[name] = np.where(numbered < 0, np.nan, numbered)
    _require_complete(rows[rows["action"] >= 0], table)
    frame, states = _transitions(rows, len(known["state"]), "episode" in table.names)
    if len(known["action"]) < 2:
        raise UsageError(f"column {table.names['action']!r} needs at least two different choices")
    if len(frame) < len(rows):
        notes.append(f"Left out as missed: {count(len(rows) - len(frame), 'trial')}.")
    if absent := set(rows["subject"].unique()) - set(frame["subject"].unique()):
        notes.append(f"Left out, as they made no choice: subjects {listed(sorted(absent))}.")
    notes.append(f"The choices are {listed(known['action'])}.")
    chosen = set(frame["action"].unique())
    if unused := [label for at, label in enumerate(known["action"]) if at not in chosen]:
        notes.append(f"Counted as options, though nobody chose them: {listed(unused)}.")
    sizes = {"states": states, "actions": len(known["action"])}
    return Trials(frame, sizes, known, "reward" in table.names, notes)


def _learners(
    table: ChoiceTable, people: list[str], block: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """The rows in order, with their subject, learner, episode and t; and notes on that order."""
    first, *others = map(table.identities, people)
    subjects = first.astype(str).str.cat([o.astype(str) for o in others], "/") if others else first
    rows = pd.DataFrame({"subject": subjects, "block": table.identities(block) if block else 0})
    _require_one_person(table, subjects)
    names, notes = table.names, []
    rows["episode"] = table.identities(names["episode"]) if "episode" in names else 0
    rows = rows.sort_values("subject", kind="stable")
    stretches = _changes(rows[["subject", "block"]]).cumsum()
    if stretches.value_counts().median() > 4:  # blocks follow each other, so a label may return
        rows["learner"] = stretches - 1
    else:
        rows["learner"] = rows.groupby(["subject", "block"]).ngroup()
    keys = ["learner"]
    if "trial" in names and pd.api.types.is_numeric_dtype(order := table.values(names["trial"])):
        rows["trial"] = order
        episodes = ["episode"] * pd.api.types.is_numeric_dtype(rows["episode"])
        is_repeat = rows.duplicated(["learner", "episode", "trial"]) & rows["trial"].notna()
        if is_repeat.any():
            notes.append(_restart(table, rows, is_repeat.idxmax(), people))
        elif order.notna().all() and not rows.duplicated(["learner", "trial"]).any():
            keys.append("trial")  # the episodes' numbers may start again, as in a new session
        elif order.notna().all() and (episodes or "episode" not in names):
            keys += [*episodes, "trial"]
    rows = rows.sort_values(keys, kind="stable")
    rows["t"] = rows.groupby("subject").cumcount()
    rows["episode"] = _changes(rows[["learner", "episode"]]).cumsum()
    return rows.drop(columns=["block"] * (not block)).assign(row=rows.index), notes


def _require_one_person(table: ChoiceTable, subjects: pd.Series) -> None:
    for name, column in table.sheet.cells.items():
        if (
            PERSON.fullmatch(field_name(name))
            and (ids := column.groupby(subjects).nunique()).max() > 1
        ):
            raise _another_person(f"subject {ids.idxmax()} has {ids.max()} values of {name}", name)


def _another_person(fact: str, column: str) -> Doubt:
    return Doubt(fact, "To fit them as different people", ("--subject", column))


def _changes(columns: pd.DataFrame) -> pd.Series:
    return (columns != columns.shift()).any(axis=1)


def _restart(table: ChoiceTable, rows: pd.DataFrame, row: int, people: list[str]) -> str:
    """A note on trials that are numbered anew, unless they may be those of another person."""
    cells, keys = table.sheet.cells, rows[["learner", "episode", "trial"]].dropna()
    fact = f"subject {rows['subject'][row]} has trial {rows['trial'][row]:g} again in row {row}"
    known = [*people, *table.names.values()]
    others = [n for n in cells.columns.drop_duplicates(keep=False) if n and n not in known]
    stretches = keys.groupby(["learner", "episode", "trial"]).size().max()
    reasons = [
        name
        for name in others
        if not keys.assign(other=cells[name]).duplicated().any()
        and cells[name].groupby(rows["learner"]).nunique().max() <= stretches
    ]
    for name in reasons:
        if COHORT.fullmatch(key(name)):
            raise _another_person(f"{fact}, with another {name}", name)
    if not reasons:
        raise UsageError(
            f"{fact}, and no column tells why. Give each person an id of their own, remove rows "
            "that are there twice, or add a column of blocks."
        )
    return f"Learning goes on from one {reasons[0]} to the next. --block would start it anew."


def _extras(table: ChoiceTable, rows: pd.DataFrame) -> dict[str, str]:
    """The column of each further field. A field has its column's name, in lower case."""
    cells, named = table.sheet.cells, {f: n for f, n in table.names.items() if f not in FIELDS}
    unused = set(cells.columns.drop_duplicates(keep=False)) - {*table.names.values(), ""}
    fields = {field_name(name): name for name in cells if name in unused}
    taken = {*rows, *FIELDS, "is_cut", "next_action"}
    return {name: column for name, column in (fields | named).items() if name not in taken}


def field_name(column: str) -> str:
    return re.sub(r"\W", "_", key(column))


def _require_complete(made: pd.DataFrame, table: ChoiceTable) -> None:
    if made.empty:
        raise UsageError(f"column {table.names['action']!r} has no choices")
    if made["reward"].isna().any():
        fact = f"row {made['reward'].isna().idxmax()} has a choice, but no reward. Fill in 0 if "
        raise Doubt(fact + "it paid nothing", "To leave such trials out", ("--missed", NO_REWARD))
    gaps = {"reward": np.isinf(made["reward"])}
    gaps |= {"state": made["state"] < 0} if "state" in made else {}
    for name, is_empty in gaps.items():
        if is_empty.any():
            raise UsageError(
                f"row {is_empty.idxmax()} has a choice, but column {table.names[name]!r} has no "
                "value there. Fill it in, or mark the trial as missed by emptying its choice."
            )


def _transitions(rows: pd.DataFrame, states: int, has_episodes: bool) -> tuple[pd.DataFrame, int]:
    """The rows with a choice, each with its next state and endings; and the number of states."""
    if "state" not in rows:
        rows = rows.assign(state=0, next_state=0)
        states = 1
    following = rows.groupby("episode")["state"].shift(-1, fill_value=-1)
    given = rows.get("next_state", following)
    rows = rows.assign(next_state=given.where(given >= 0, following))[rows["action"] >= 0]
    rows = rows.reset_index(drop=True)
    is_last = rows["episode"] != rows["episode"].shift(-1)
    terminated = rows.get("terminated", is_last & has_episodes)
    is_unknown = rows["next_state"] < 0
    is_final = is_unknown & terminated & (states > 1)
    next_state = rows["next_state"].mask(is_unknown, rows["state"]).mask(is_final, states)
    goes_on = rows["learner"] == rows["learner"].shift(-1)
    is_broken = is_last | (next_state != rows["state"].shift(-1)) | rows.get("truncated", False)
    truncated = is_broken & goes_on & ~terminated
    ends = (terminated | truncated).astype(int)
    return rows.assign(
        learner=pd.factorize(rows["learner"])[0],
        episode=ends.groupby(rows["learner"]).cumsum() - ends,
        next_state=next_state,
        terminated=terminated,
        truncated=truncated,
        is_cut=is_unknown & ~terminated & (states > 1),
    ), states + int(is_final.any())

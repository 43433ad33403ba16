"""The conventions of the tools that export sweeps and designs."""

import ast
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import dropwhile
from typing import Any

import pandas as pd

from scenarios.reading import Doubt
from scenarios.reading.names import SETTING_PREFIX, key
from scenarios.report.wording import listed

# The columns that MLflow and Weights & Biases record for every run. A CSV from their web pages has
# these columns, then the settings, then the results, and nothing marks where the settings end.
RECORDS = re.compile(
    r"|name|state|status|notes|user|tags|created|updated|runtime|sweep|group|job type|hostname|id"
    r"|start time|end time|duration|run id|source (type|name)|description|commit|github|gpu .*"
    r"|_.*|[\w.-]+/.*|mlflow\..*|global_step"
)
FINISHED = r"completed?|finished|terminated|success|succeeded|done|ok"
UNFINISHED = (
    r"pruned|fail(ed)?|error|crashed|killed|running|waiting|pending|scheduled|paused"
    r"|preempt(ed|ing)|abandoned|aborted|cancell?ed|(early_)?stopped"
)
# Columns that say how long a trial trained, in Ray Tune, scikit-learn, SMAC and ARLBench.
BUDGETS = (
    "timesteps_total",
    "num_env_steps_sampled_lifetime",
    "training_iteration",
    "n_resources",
    "budget",
)


def marked_settings(cells: pd.DataFrame) -> list[str]:
    """The columns whose prefix says that they are settings."""
    marked = [name for name in cells if re.match(SETTING_PREFIX, key(name))]
    # A person may also name just one setting param_1, so trust such a prefix only if the table has
    # a tool's other columns too.
    is_tools = _has(cells, "number|state|values?(_.*)?|params|mean_test_.*|std|run")
    return [name for name in marked if is_tools or re.match(r"[a-z_]+[./]", key(name))]


def is_web_export(cells: pd.DataFrame) -> bool:
    """Whether the table comes from the web page of MLflow or of Weights & Biases."""
    return _has(cells, "name|run id") and (
        _has(cells, "created|sweep|source type|_runtime|_step")
        or (_has(cells, "state") and _has(cells, "runtime"))
    )


def listed_first(cells: pd.DataFrame, response: str) -> list[str]:
    """The settings in a web page's export, or none if they cannot be found.

    Such an export sorts its settings by name, and then its results. So the settings end where the
    alphabetical order starts again.
    """
    names = list(cells)[: list(cells).index(response) + 1] * is_web_export(cells)
    names = list(dropwhile(lambda name: RECORDS.fullmatch(key(name)), names))
    starts = [i for i in range(1, len(names)) if key(names[i]) < key(names[i - 1])]
    return names[: starts[0]] if len(starts) == 1 and starts[0] > 1 else []


def is_sweep(cells: pd.DataFrame) -> bool:
    """Whether a tool for sweeps wrote the table."""
    return bool(marked_settings(cells) or is_web_export(cells)) and not is_design(cells)


def is_design(cells: pd.DataFrame) -> bool:
    """Whether Minitab, Design-Expert or JMP laid the table out."""
    return (
        _has(cells, "std[ _]?order")
        or (_has(cells, "std") and _has(cells, "run"))
        or any(is_jmp_pattern(column) for _, column in cells.items())
    )


def is_jmp_pattern(column: pd.Series) -> bool:
    """Whether this is JMP's Pattern column, which spells each run's levels as in +−0."""
    return key(str(column.name)) == "pattern" and column.str.fullmatch("'?[-−+aA0-9]+").all()


def block_column(cells: pd.DataFrame) -> str | None:
    """The column whose name says it holds blocks. In a sweep, `blocks` is a network's depth."""
    for name, column in cells.items():
        is_named = key(name) in ("block", "random block", "whole plots") or (
            key(name) == "blocks" and (name == "Blocks" or is_design(cells))
        )
        if is_named and column.nunique() > 1:
            return name
    return None


def _has(cells: pd.DataFrame, pattern: str) -> bool:
    return any(re.fullmatch(pattern, key(name)) for name in cells)


def unpacked(cells: pd.DataFrame) -> pd.DataFrame:
    """The table, with a column for each entry of W&B's `config` and `summary` dictionaries."""
    parts = []
    for name, column in cells.items():
        part = column.to_frame()
        if key(name) in ("config", "summary") and column.str.startswith("{").any():
            with suppress(SyntaxError, ValueError, TypeError, RecursionError):
                rows = [
                    _entries(ast.parse(text, mode="eval").body, name)
                    for text in column.fillna("{}")
                ]
                part = pd.DataFrame(rows, cells.index, dtype=str)
        parts.append(part)
    return pd.concat(parts, axis=1)


def _entries(node: Any, name: str) -> dict[str, str]:
    """A dictionary's values as text, under dotted names. It is parsed, and never run."""
    if not isinstance(node, ast.Dict):
        return {name: str(node.value) if isinstance(node, ast.Constant) else ast.unparse(node)}
    pairs = zip(node.keys, node.values, strict=True)
    nested = (_entries(value, f"{name}.{ast.literal_eval(k)}") for k, value in pairs if k)
    return {name: text for entries in nested for name, text in entries.items()}


def state_column(cells: pd.DataFrame) -> str | None:
    """The column that says whether each trial finished."""
    for name, column in cells.items():
        is_named = re.fullmatch("(trial_)?stat(e|us)", key(name))
        if is_named and _states(column).str.fullmatch(f"{FINISHED}|{UNFINISHED}").mean() > 0.5:
            return name
    return None


def _states(column: pd.Series) -> pd.Series:
    """The last word of each cell, as in TrialState.PRUNED."""
    return column.str.lower().str.rstrip(".").str.replace(r"^\w+\.", "", regex=True)


def unfinished(cells: pd.DataFrame, responses: Sequence[str], used: Collection[str]) -> pd.Series:
    """For each trial that did not finish, the reason. Columns in `used` are not consulted."""
    reasons = pd.Series(None, cells.index, str)
    if (name := state_column(cells)) and name not in used:
        states = _states(cells[name])
        reasons = states.where(states.str.fullmatch(UNFINISHED))
    if marked_settings(cells):
        reasons[_stopped_early(cells[reasons.isna()], used)] = "stopped early"
    finished = cells.loc[reasons.isna(), list(responses)].notna().any(axis=1).sum()
    if reasons.count() and finished < 3:
        raise Doubt(
            f"only {finished} of the {len(cells):,} trials finished ({listed(tally(reasons))})",
            "To compare all the trials by their last results",
            ("--keep-unfinished", None),
        )
    return reasons.dropna()


def _stopped_early(cells: pd.DataFrame, used: Collection[str]) -> pd.Index:
    """The trials that trained for less time than the others, or than their settings asked for."""
    names = {key(name): name for name, column in cells.items() if column.count()}
    progress = [names[name] for name in (*BUDGETS, "time_total_s") if name in names]
    if not progress or key(progress[0]) not in BUDGETS or set(progress) & set(used):
        return cells.index[:0]
    table = cells[[*progress, *used]].apply(pd.to_numeric, errors="coerce")
    got = table[progress[0]]
    plans = (table[name] for name in used if got[got == table[name]].nunique() > 1)
    planned = next((plan for plan in plans if (got <= plan).all()), got.max())
    # Trials that stop at a number of steps or seconds overshoot it by different amounts.
    is_short = got < 0.9 * planned
    if clock := names.get("time_total_s"):
        is_short &= table[clock].min() < 0.9 * table[clock].max()
    # Ray leaves `done` false when a function simply returns, so trust it only if mostly true.
    if done := names.get("done"):
        is_running = cells[done].str.lower() == "false"
        is_short |= is_running & (is_running[~is_short].mean() < 0.5)
    return cells.index[is_short]


def tally(reasons: pd.Series) -> list[str]:
    return [f"{count:,} {reason}" for reason, count in reasons.value_counts().items()]

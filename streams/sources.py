"""A recorded table as a stream."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import Any

import numpy as np

from streams.errors import GraphError, suggest
from streams.fields import whole_number
from streams.graph.feedback import ENDINGS
from streams.inputs.columns import (
    POSITIONS,
    found_labels,
    holds_text,
    is_numeric,
    listed_labels,
    numbers,
)
from streams.inputs.players import GroupEnd, Groups, players
from streams.inputs.recording import Recording
from streams.loop import Loop, closed_loop
from streams.stage import Stage
from streams.step import MAX_RUNS, RESERVED

Columns = dict[str, tuple[str, Any]]


def from_frame(
    frame: Any,
    *,
    by: str | Sequence[str] | None = None,
    settings: int | None = None,
    labels: Mapping[str, Iterable[Any]] | None = None,
    runs: Any = None,
    seed: int = 0,
    sizes: Mapping[str, int] | None = None,
    debug: bool = False,
    workers: int | None = None,
    on_failure: Any = "raise",
    **columns: str | Sequence[str],
) -> Loop:
    """An Observable with a step for each row of a DataFrame, or of a dict of columns.

    Keywords map fields to columns, as in `reward="light"` or, for a vector, `x=["a", "b"]`. With
    none, every numeric column is the field of its name, as those named like a transition's fields
    always are. Without `state` or `action` there is one of each.

    Without `next_state` or `next_action`, each is the next row's. A `terminated` row leads instead
    to a terminal state, which is numbered after all the others. No row follows the last, so there
    they are -1, and stages that read them end one row earlier.

    Args:
        frame: The table.
        by: A column, or several. Each group of rows is then a run, in the sorted order of the
            groups. Without `by`, every run sees all the rows.
        settings: Runs for each group. Run `g * settings + s` is group `g` with setting `s`. A
            parameter may then have a value for each setting, or one for each run.
        labels: A field's labels in the order of their codes, as in `{"action": ["L", "R"]}`.
            By default, states and actions given as text are numbered in sorted order.
        runs: As in `closed_loop`, and so are `seed`, `sizes`, `debug`, `workers` and `on_failure`.
    """
    if not hasattr(frame, "keys") or getattr(frame, "ndim", 2) != 2:
        raise GraphError('from_frame takes a DataFrame or a dict, such as {"reward": series}.')
    table = {str(name): frame[name] for name in frame}
    by = [] if by is None else [by] if isinstance(by, str | int) else list(by)
    groups = {f"recorded_{name}" if name in RESERVED else str(name): name for name in by}
    chosen = _chosen(table, columns, groups)
    known = _labels(chosen, labels or {}, groups)
    recording = Recording(chosen, known, [*groups])
    if "run" in table and "run" not in by:
        _require_one_run(table, by)
    if "episode" in table:
        recording.mark_truncations(np.asarray(table["episode"]))
    given = {name: whole_number(name, size) for name, size in (sizes or {}).items()}
    counts = recording.sizes() | given
    recording.add_successors(counts)
    stages = players(recording.fields, grouped=bool(by))
    each = whole_number("settings", 1 if settings is None else settings, 1, MAX_RUNS)
    if by or settings:
        total = whole_number("Groups times settings", len(recording.lengths) * each, 1, MAX_RUNS)
        if runs is not None and (len(runs) if isinstance(runs, Sized) else runs) != total:
            raise GraphError(
                f"The table has {len(recording.lengths)} groups, which make {total} runs. For "
                "several runs of each group, give settings= instead of runs=."
            )
        runs = total if runs is None else runs
        stages = _in_groups(stages, recording, each) if by else stages
    loop = closed_loop(
        *stages,
        steps=(rows := int(recording.lengths.max())),
        runs=runs,
        seed=seed,
        sizes=counts,
        debug=debug,
        workers=workers,
        on_failure=on_failure,
    )
    crossing = each if by else 0
    return loop.as_recorded(
        rows=rows, gaps=recording.gaps, labels=known, by=(*groups,), settings=crossing
    )


def _in_groups(stages: list[Stage], recording: Recording, settings: int) -> list[Stage]:
    """The players, with the stages that tell where each run's rows begin and end."""
    stages = [Groups(first_row=recording.first_rows.repeat(settings)), *stages]
    if np.ptp(recording.lengths) or any(gap.is_ragged for gap in recording.gaps.values()):
        unknown = {name: last.repeat(settings) for name, last in recording.unknown_last.items()}
        stages.append(GroupEnd(recording.lengths.repeat(settings), unknown))
    return stages


def _chosen(table: dict[str, Any], mapped: dict[str, Any], groups: dict[str, Any]) -> Columns:
    """For each field, the name of its column and the column."""
    if not mapped:
        plain = (name for name in table if name not in ("t", "run") and "." not in name)
        mapped = {name: name for name in plain if is_numeric(table[name])}
    usual = (name for name in table if name in POSITIONS or name in ENDINGS)
    unmapped = {name: name for name in usual if name not in mapped.values()}
    chosen = {}
    for field, given in (unmapped | mapped | groups).items():
        is_vector = isinstance(given, list | tuple)
        names = [str(name) for name in (given if is_vector else [given])]
        for name in set(names) - table.keys():
            raise GraphError(f"The table has no column {name!r}. {suggest(name, table)}")
        if not is_vector:
            chosen[field] = names[0], table[names[0]]
            continue
        parts = [numbers(name, table[name]) for name in names]
        if len({part.shape for part in parts}) != 1:
            raise GraphError(f"The vector {field!r} needs one or more columns of one length.")
        chosen[field] = ", ".join(names), np.stack(parts, axis=1)
    return chosen


def _labels(
    chosen: Columns, given: Mapping[str, Iterable[Any]], groups: Iterable[str]
) -> dict[str, np.ndarray]:
    """The labels that the user has listed, and those found in columns of text or categories."""
    for field in given.keys() - chosen.keys():
        raise GraphError(f"There is no field {field!r} to label. {suggest(field, chosen)}")
    labels = {field.removeprefix("next_"): listed_labels(field, given[field]) for field in given}
    for field, (_, column) in chosen.items():
        now = field.removeprefix("next_")
        categories = getattr(getattr(column, "dtype", None), "categories", None)
        if field in groups:
            is_labelled = categories is not None or not is_numeric(column)
        else:
            is_labelled = (field in POSITIONS or categories is not None) and holds_text(column)
        if is_labelled and now not in labels:
            labels[now] = found_labels([chosen[n][1] for n in (now, f"next_{now}") if n in chosen])
    return labels


def _require_one_run(table: dict[str, Any], by: list[str]) -> None:
    """A log of several runs is never taken for one learner's."""
    keys = [np.asarray(table[str(name)]).tolist() for name in ("run", *by)]
    rows = set(zip(*keys, strict=True))
    if len(rows) > len({row[1:] for row in rows}):
        raise GraphError(
            'The table holds several runs. Give by="run", or select one: frame[frame.run == 0].'
        )

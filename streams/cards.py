"""What a stage and a step say of themselves in a notebook."""

import inspect
from collections.abc import Mapping
from itertools import islice
from textwrap import dedent, indent
from typing import Any

import numpy as np

from streams.fields import Field, Role
from streams.notebook import card

MOST_CELLS = 8
"""A step's larger tables are shown by their size alone."""
MOST_LETTERS = 80
USES = {Role.READS: "Reads", Role.WRITES: "Writes", Role.MEMORY: "Keeps"}


def is_code(paragraph: str) -> bool:
    """Code is indented, but an equation that ends a docstring loses that. It is no sentence."""
    return paragraph.startswith(("    ", ">>>")) or not paragraph.endswith((".", ":", '."'))


def stage_card(stage: Any, settings: Mapping[str, str]) -> str:
    """The stage's summary and equation, the text of each of its `settings`, and its fields."""
    import pandas as pd

    summary, *rest = inspect.cleandoc(type(stage).__doc__ or "").split("\n\n")
    equations = [indent(dedent(each), "    ") for each in rest[:1] if is_code(each)]
    rows = [
        (name, _shortened(text), _allowed(stage._fields[name])) for name, text in settings.items()
    ]
    uses = [
        f"{verb} " + ", ".join(_field(stage, name) for name in stage._roles[role])
        for role, verb in USES.items()
        if stage._roles[role]
    ]
    table = pd.DataFrame(rows, columns=["setting", "value", "allowed"])
    return card(stage.name, [" ".join(summary.split()), *equations, table, uses])


def _allowed(field: Field) -> str:
    if field.choices:
        return _shortened(", ".join(map(repr, field.choices)))
    is_number = field.kind in (float, int, bool)
    return field.rule().removeprefix("finite and ") if is_number else ""


def _field(stage: Any, name: str) -> str:
    field = stage._fields[name]
    shape = f"[{', '.join(map(str, field.dimensions))}]" if field.dimensions else ""
    return (name if field.role is Role.MEMORY else stage._settings[name]) + shape


def step_card(step: Any) -> str:
    """Each field in the first run, and over all the runs that have not failed."""
    import pandas as pd

    runs, failures = step.run, step.failures
    is_sound = ~np.isin(runs, [*failures])
    rows = []
    for name in step.fields:
        first = step.select_runs(slice(1))[name]
        is_small, size = first.size <= MOST_CELLS, " × ".join(map(str, first.shape[1:]))
        row = {"field": name, f"run {runs[0]}": _text(first[0]) if is_small else f"{size} cells"}
        if is_small and len(runs) > 1 and is_sound.any() and first.dtype.kind in "biuf":
            row |= _summary(step[name][is_sound] if failures else step[name])
        rows.append(row)
    notes = [
        f"Failed runs, which are left out of the mean: {len(failures):,}. Run {run}: {why}."
        for run, why in islice(failures.items(), 1)
    ]
    title = f"Step t={step.t}, with {len(runs):,} run{'s' * (len(runs) > 1)}"
    return card(title, [pd.DataFrame(rows), *notes])


@np.errstate(all="ignore")
def _summary(values: np.ndarray) -> dict[str, str]:
    found = {"mean": values.mean(axis=0), "lowest": values.min(0), "highest": values.max(0)}
    return {heading: _text(numbers) for heading, numbers in found.items()}


def _text(value: Any) -> str:
    if np.ndim(value):
        return "[" + ", ".join(map(_text, value)) + "]"
    if isinstance(value, np.floating):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"
    return _shortened(str(value))


def _shortened(text: str) -> str:
    """The text on one line, which fits a table's cell."""
    text = " ".join(text.split())
    return text if len(text) <= MOST_LETTERS else text[: MOST_LETTERS - 1] + "…"

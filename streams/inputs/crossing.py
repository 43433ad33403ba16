"""Gives every group of a recorded table the same parameter settings."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np

from streams.errors import GraphError
from streams.fields import Role
from streams.parts import Part
from streams.step import Batch


def crossed(operators: Sequence[Any], batch: Batch) -> Sequence[Any]:
    """The operators, with each parameter that has a value per setting repeated for each group."""
    if not batch.settings:
        return operators
    return [_repeated(each, batch) if isinstance(each, Part) else each for each in operators]


def _repeated(part: Part, batch: Batch) -> Part:
    runs, changes = len(batch.run), dict[str, Any]()
    groups = runs // batch.settings
    for name, value in part._settings.items():
        role = part._fields[name].role
        if role is Role.PART and (inner := _repeated(value, batch)) is not value:
            changes[name] = inner
        elif role is Role.PARAMETER and np.ndim(value) and len(value) != runs:
            if len(value) != batch.settings:
                raise GraphError(
                    f"{type(part).__name__}: {name} has {len(value)} values for {runs} runs, which "
                    f"are {groups} groups times settings={batch.settings}. Give one number, one "
                    f"for each setting or one for each run. To try all {len(value)} values on "
                    f"every group, use from_frame(..., settings={len(value)})."
                )
            changes[name] = np.tile(value, groups)
    if changes:
        part = copy(part)
        part._settings = part._settings | changes
    return part

"""Conditional factors: settings that exist only under some levels of other factors.

For example, `Numeric("momentum", 0, 1, when=(("optimizer", ("sgd",)),))` exists only where the
categorical factor `optimizer`, its parent, is "sgd". In every other run the factor is inactive, and
its terms in the model are 0. The parent's effect is then the one at the centre of `momentum`.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scenarios.analysis import DataError
from scenarios.analysis.coding import AVERAGE, Categorical, Coding, Numeric, Settings


def is_active(factor: Coding, settings: Settings | pd.DataFrame) -> NDArray[np.bool_]:
    """Whether the factor exists at these settings: one answer, or an answer for each row."""
    active = np.array([True])
    for parent, levels in factor.when:
        allowed, values = {*levels, AVERAGE}, np.asarray(settings[parent], object).flat
        active = active & np.array([value in allowed for value in values], bool)
    return active


def in_effect(codings: Sequence[Coding], settings: Settings) -> Settings:
    """One point's settings as a user would pass them, which is without the inactive factors."""
    inactive = {factor.name for factor in codings if not is_active(factor, settings).all()}
    return {name: value for name, value in settings.items() if name not in inactive}


def can_interact(one: Coding, other: Coding) -> bool:
    """False if one factor is the other's parent, or if the two never exist in the same run."""
    first, second = dict(one.when), dict(other.when)
    if one.name in second or other.name in first:
        return False
    return all(set(first[parent]) & set(second[parent]) for parent in first.keys() & second.keys())


def with_placeholders(runs: pd.DataFrame, codings: Sequence[Coding]) -> pd.DataFrame:
    """The runs, with each inactive factor at its centre or first level, so that none is missing."""
    choices = {factor.name for factor in codings if isinstance(factor, Categorical)}
    filled = {}
    for factor in codings:
        if stray := [parent for parent, _ in factor.when if parent not in choices]:
            raise DataError(f"{factor.name!r} depends on {stray[0]!r}, not a categorical factor")
        if factor.when:
            centre = float(factor.decode(0)) if isinstance(factor, Numeric) else factor.levels[0]
            filled[factor.name] = runs[factor.name].where(is_active(factor, runs), centre)
    return runs.assign(**filled)

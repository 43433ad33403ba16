"""Why a setting's cells are empty: mostly because it exists only under another setting's value."""

import pandas as pd

from scenarios.analysis.coding import Condition
from scenarios.reading.scales import FEW_LEVELS

# Up to this share of a setting's cells, or two of them, may simply have been lost.
LOST = 0.1


def conditions(settings: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Condition]]:
    """The settings, and the condition under which each of those with empty cells exists.

    Where no other setting explains many empty cells, being unset is itself a choice. It gets a
    column of its own, such as "target_kl is set", which is the setting's parent.
    """
    settings, found = settings.copy(), dict[str, Condition]()
    counts = settings.count()
    # A parent has fewer empty cells than its children, and so is settled before them.
    for name in counts[counts.between(1, len(settings) - 2)].sort_values(kind="stable")[::-1].index:
        is_set = settings[name].notna()
        when = _explanation(settings.drop(columns=name), is_set, found)
        if not when and not _are_lost(is_set):
            flag = f"{name} is set"
            settings[flag] = is_set.map({True: "yes", False: "no"}).astype("category")
            when = ((flag, ("yes",)),)
        if when:
            found[name] = when
    return settings, found


def _explanation(others: pd.DataFrame, is_set: pd.Series, found: dict[str, Condition]) -> Condition:
    """The parents whose levels account for the empty cells, or none if they cannot."""
    allowed = {
        name: tuple(sorted(column[is_set].unique().tolist()))
        for name, column in others.items()
        if column[is_set].nunique() < column.nunique() <= min(FEW_LEVELS, len(column) / 2)
        and not column[is_set].hasnans
    }
    when, active = dict[str, tuple](), pd.Series(True, is_set.index)
    while allowed:
        left = {name: active & others[name].isin(allowed[name]) for name in allowed}
        parent = min(left, key=lambda name: left[name].sum())
        if active.sum() - left[parent].sum() < 2:
            break
        when = dict(found.get(parent, ())) | when | {parent: allowed.pop(parent)}
        active = left[parent]
    return tuple(when.items()) if _are_lost(is_set[active]) else ()


def _are_lost(is_set: pd.Series) -> bool:
    return (~is_set).sum() <= max(2, LOST * len(is_set))

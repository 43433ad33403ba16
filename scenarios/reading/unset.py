"""Explains a setting's empty cells. Usually the setting applies only to some values of another."""

from collections import defaultdict
from collections.abc import Collection, Iterable

import pandas as pd

from scenarios.analysis.coding import Coding, Condition
from scenarios.reading.cells import NO_VALUE
from scenarios.reading.scales import FEW_LEVELS
from scenarios.report.wording import cell, listed

# In a hand-made table, up to two empty cells in a column, or this share, are taken as lost values.
LOST = 0.1


def conditions(
    settings: pd.DataFrame, counted: pd.Series, deliberate: Collection[str]
) -> tuple[pd.DataFrame, dict[str, Condition]]:
    """Return the settings, and the condition under which each conditional setting exists.

    Sometimes no other setting explains the empty cells. If those cells are many, or the setting is
    in `deliberate`, then leaving it unset was itself a choice. The setting gets a new parent
    column, such as "target_kl is set". Only the `counted` runs are examined, because a failed run
    may not have recorded its settings.
    """
    settings, found = settings.copy(), dict[str, Condition]()
    filled = {name: _is_set(column) for name, column in settings[counted].items()}
    # A parent has fewer empty cells than its children, and so is settled before them.
    for name in sorted(filled, key=lambda name: -filled[name].sum()):
        is_set, is_there = filled[name], settings[name].notna()
        if is_set.all() or not is_set.any():
            continue
        if when := explanation(settings[counted].drop(columns=name), is_set):
            inherited = (pair for parent, _ in when for pair in found.get(parent, ()))
            found[name] = tuple(dict([*inherited, *when]).items())
            settings[name] = settings[name].where(_is_set(settings[name]))
        elif not (is_there[counted].all() if name in deliberate else _are_lost(is_there[counted])):
            flag = f"{name} is set"
            settings[flag] = is_there.map({True: "yes", False: "no"}).astype("category")
            found[name] = ((flag, ("yes",)),)
    return settings, found


def described(codings: Iterable[Coding]) -> list[str]:
    """A phrase for each condition, such as "momentum (only where optimizer is sgd)"."""
    children = defaultdict(list)
    for factor in codings:
        parts = (f"{parent} is {' or '.join(map(cell, levels))}" for parent, levels in factor.when)
        children[listed(parts)].append(factor.name)
    return [f"{listed(names, 100)} (only where {when})" for when, names in children.items() if when]


def _is_set(column: pd.Series) -> pd.Series:
    """Which cells hold a value. In a text column, words such as NA and None count as empty."""
    if column.dtype != "category":
        return column.notna()
    return column.notna() & ~column.astype(str).str.fullmatch(NO_VALUE)


def explanation(others: pd.DataFrame, is_set: pd.Series) -> Condition:
    """The parents whose levels account for a setting's empty cells, or none if they cannot."""
    allowed = {
        name: tuple(sorted(column[is_set].unique().tolist()))
        for name, column in others.items()
        if column[is_set].nunique() < column.nunique() <= min(FEW_LEVELS, len(column) / 2)
        and not column[is_set].hasnans
    }
    when, active = dict[str, tuple](), pd.Series(True, is_set.index)
    while allowed:
        left = {name: active & others[name].isin(allowed[name]) for name in allowed}
        # Break ties towards the fuller column. Another conditional setting that writes its empty
        # cells as None would otherwise explain them as well as the true parent.
        parent = min(left, key=lambda name: (left[name].sum(), -_is_set(others[name]).sum()))
        if active.sum() - left[parent].sum() < 2:
            break
        when[parent], active = allowed.pop(parent), left[parent]
    return tuple(when.items()) if _are_lost(is_set[active]) else ()


def _are_lost(is_set: pd.Series) -> bool:
    return (~is_set).sum() <= max(2, LOST * len(is_set))

"""Formats numbers and lists for reports."""

from collections.abc import Iterable, Sequence
from math import floor, isfinite, isnan, log10

import numpy as np


def number(value: float, digits: int = 4) -> str:
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e9 else f"{value + 0.0:.{digits}g}"


def cell(value: object) -> str:
    if isinstance(value, float | np.floating):
        return "" if isnan(value) else number(float(value))
    return "" if value is None else str(value)


def with_error(mean: float, std_error: float) -> str:
    """A mean and its error, rounded to the error's second significant digit, as in 140.4 ± 1.1."""
    if not (isfinite(std_error) and std_error > 1e-9 * abs(mean)):
        return number(mean)
    places = max(1 - floor(log10(float(f"{std_error:.2g}"))), 0)
    if places > 6 or abs(mean) >= 1e9:
        digits = 2 + floor(log10(max(abs(mean), std_error))) - floor(log10(std_error))
        return f"{mean:.{digits}g} ± {std_error:.2g}"
    return f"{mean:,.{places}f} ± {std_error:,.{places}f}"


def ticks(values: Sequence[float]) -> list[str]:
    """Labels for one axis: full values, each with enough digits to differ from its neighbours."""
    ordered = np.unique(values)
    size = np.abs(ordered).max(initial=0)
    # A tick at zero may be off by rounding. On a log scale the ticks can truly span such a range.
    noise = 1e-14 * size * (len(ordered) > 2 and np.allclose(np.diff(ordered), np.diff(ordered)[0]))
    apart = np.abs(ordered[1:] + ordered[:-1]) / 2 / np.diff(ordered)
    digits = 3 + int(log10(apart.max(initial=1)))

    def label(value: float) -> str:
        if 1e6 <= abs(value) < 1e12:
            return f"{float(f'{value / 1e6:.{digits}g}'):,.15g}M"
        return (
            f"{float(f'{value:.{digits}g}'):,.15g}" if abs(value) < 1e6 else number(value, digits)
        )

    return [label(value) if abs(value) > noise else "0" for value in values]


def p_value(p: float) -> str:
    return "" if isnan(p) else "< 0.0001" if p < 1e-4 else f"{p:.4f}"


def p_is(p: float) -> str:
    return "p < 0.0001" if p < 1e-4 else f"p = {p:.2g}"


def percent(share: float) -> str:
    return "over 99.9%" if share > 0.9995 else "under 0.1%" if share < 0.0005 else f"{share:.1%}"


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def listed(items: Iterable[object], most: int = 8) -> str:
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))

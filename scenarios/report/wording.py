"""Numbers and lists as a reader wants them."""

from collections.abc import Iterable
from math import floor, isfinite, isnan, log10

import numpy as np


def number(value: float, digits: int = 4) -> str:
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e9 else f"{value + 0.0:.{digits}g}"


def cell(value: object) -> str:
    if isinstance(value, float | np.floating):
        return "" if isnan(value) else number(float(value))
    return "" if value is None else str(value)


def with_error(mean: float, std_error: float, sign: str = "±") -> str:
    """Both to the decimal place of the error's second digit."""
    if not (isfinite(std_error) and std_error > 1e-9 * abs(mean)):
        return number(mean)
    places = max(1 - floor(log10(float(f"{std_error:.2g}"))), 0)
    if places > 6 or abs(mean) >= 1e9:
        return f"{number(mean)} {sign} {std_error:.2g}"
    return f"{mean:,.{places}f} {sign} {std_error:,.{places}f}"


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

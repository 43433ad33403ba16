"""What compiled code calls in place of a library's function that does not suit a stage."""

import math
from typing import Any

import numpy as np

from streams import elementary


def _sum(values: Any, start: Any = 0) -> Any:
    for value in values:
        start += value
    return start


def _clip(a: Any, a_min: Any, a_max: Any) -> Any:
    return np.minimum(np.maximum(a, a_min), a_max)


def _where(condition: Any, x: Any, y: Any) -> Any:
    return x if condition else y


def _log(x: float, base: float | None = None) -> float:
    return np.log(x) if base is None else np.log(x) / np.log(base)


def _shared_log(x: float, base: float | None = None) -> float:
    return _ln(x) if base is None else _ln(x) / _ln(base)


def _ln(x: float) -> float:
    tiny = x < 1e-300
    usual = elementary.log(x * 2.0**128 if tiny else x) - (128 * elementary.LN2 if tiny else 0.0)
    return usual if 0 < x < math.inf else -math.inf if x == 0 else x if x > 0 else math.nan


def _shared_exp(x: float) -> float:
    huge = x > 709
    usual = elementary.exp(x - 1 if huge else x) * (math.e if huge else 1.0)
    return usual if x < 710 else x * math.inf


NUMBERS = {sum: _sum, np.clip: _clip, np.where: _where, math.log: _log}
"""numba's own take only arrays, or only the containers that it knows, or no base."""
VECTORS = NUMBERS | {math.log: _shared_log, math.exp: _shared_exp}
"""The C library is quicker for one run, but a call into it keeps runs from sharing instructions."""

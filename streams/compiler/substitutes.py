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
    """It has no branches, so that LLVM can take it out of a loop."""
    scale = _where(x < 1e-300, 2.0**128, 1.0)
    usual = elementary.log(x * scale) - _where(x < 1e-300, 128 * elementary.LN2, 0.0)
    unusual = _where(x == 0, -math.inf, _where(x > 0, math.inf, math.nan))
    return _where((x > 0) & (x < math.inf), usual, unusual)


def _shared_exp(x: float) -> float:
    usual = elementary.exp(_where(x > 709, x - 1, x)) * _where(x > 709, math.e, 1.0)
    return _where(x < 710, usual, x * math.inf)


NUMBERS = {sum: _sum, np.clip: _clip, np.where: _where, math.log: _log}
"""numba's own take only arrays, or only the containers that it knows, or no base."""
VECTORS = NUMBERS | {math.log: _shared_log, math.exp: _shared_exp}
"""The C library is quicker for one run, but a call into it keeps runs from sharing instructions."""

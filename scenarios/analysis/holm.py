"""Corrects p-values for the number of tests."""

import gc

import numpy as np
from numpy.typing import ArrayLike
from statsmodels.stats.multitest import multipletests


def holm(p: ArrayLike) -> np.ndarray:
    """Holm's (1979) adjusted p-values."""
    gc.freeze()  # statsmodels collects garbage here, which would take longer than the analysis
    try:
        return multipletests(p, method="holm")[1]
    finally:
        gc.unfreeze()

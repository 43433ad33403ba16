"""The Fourier basis."""

from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from components.features.encoder import Encoder
from streams import GraphError, Table, data, option

MAX_FEATURES = 10**6


class FourierBasis(Encoder):
    """Dense features: a cosine for each vector c of whole numbers from 0 to `order`.

        feature = cos(π c · (x - low) / (high - low))

    Konidaris, Osentoski and Thomas, 2011. With d dimensions there are (order + 1)ᵈ features. A
    number outside its range counts as the nearest one inside.

    - `order`: the highest frequency.
    - `low`, `high`: the range of each dimension. By default they are the domain's.
    """

    order: int = option(3, low=0)
    frequencies: Table = data("length", "dimensions")

    def __init__(
        self,
        order: int = 3,
        *,
        low: ArrayLike | None = None,
        high: ArrayLike | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(order=order, frequencies=0, low=low, high=high, **settings)

    def fitted(self) -> Self:
        if (length := (self.order + 1) ** self.dimensions) > MAX_FEATURES:
            raise GraphError(
                f"{self.name} would have {length:,} features, and the limit is {MAX_FEATURES:,}. "
                "Lower its order, or use a TileCoder with groups."
            )
        frequencies = list(product(range(self.order + 1), repeat=self.dimensions))
        return self.changed(length=length, frequencies=frequencies)

    def encode(self, observation: Table, features: Table) -> None:
        share = np.clip((observation - self.lowest) / self.span, 0.0, 1.0)
        features[:] = np.cos(self.frequencies @ (np.pi * share))

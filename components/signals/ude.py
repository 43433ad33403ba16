"""White's unexpected demon error."""

from math import sqrt

from components.moments import RunningVariance
from components.signals.error_signal import ErrorSignal
from streams import memory, option, parameter

READINGS = ("listing", "equation", "white")


class UDE(ErrorSignal, RunningVariance):
    """Unexpected demon error: recent prediction error, relative to its usual spread.

        τ ← τ + β₀ (1 - τ);  ξ ← ξ + (β₀ / τ) (δ - ξ)
        curiosity = |ξ / (var δ + 0.0001)|    with reading="listing"
        curiosity = ξ / (√var δ + 0.001)      with reading="equation"
        curiosity = |ξ / (√var δ + 0.001)|    with reading="white"

    White's signal, as in Ady and Pilarski, Eqs. 7-9. ξ is a moving average with no bias towards its
    start. `"listing"` gives their tables, and `"equation"` is their Eq. 9 as printed.
    """

    beta_0: float = parameter(0.1, above=0, high=1)
    reading: str = option("listing", choices=READINGS)
    tau: float = memory()
    xi: float = memory()

    def step(self) -> None:
        self.tau += self.beta_0 * (1 - self.tau)  # Eq. 7
        self.xi += self.beta_0 / self.tau * (self.td_error - self.xi)  # Eq. 8
        self.update_variance(self.td_error)
        spread = self.variance + 1e-4 if self.reading == "listing" else sqrt(self.variance) + 1e-3
        surprise = self.xi / spread  # Eq. 9
        self.curiosity = surprise if self.reading == "equation" else abs(surprise)

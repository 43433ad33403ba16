"""White's unexpected demon error."""

from math import sqrt

from streams import Stage, memory, option, parameter, reads, writes

READINGS = ("listing", "equation", "white")


class UDE(Stage):
    """Recent prediction error, relative to its usual spread (Ady and Pilarski, Eqs. 7-9).

    ξ is a moving average of δ at rate β₀, without a bias towards its start. The `reading` is
    `"listing"`, |ξ / (var δ + 0.0001)|, which gives the paper's tables; `"equation"`,
    ξ / (√var δ + 0.001), its Eq. 9 as printed; or `"white"`, the absolute value of that.
    """

    beta_0: float = parameter(0.1, above=0, high=1)
    reading: str = option("listing", choices=READINGS)
    td_error: float = reads()
    curiosity: float = writes()
    tau: float = memory()
    xi: float = memory()
    mean: float = memory()
    squares: float = memory()

    def step(self) -> None:
        self.tau += self.beta_0 * (1 - self.tau)  # Eq. 7
        self.xi += self.beta_0 / self.tau * (self.td_error - self.xi)  # Eq. 8

        deviation = self.td_error - self.mean  # Welford's sample variance
        self.mean += deviation * (1 / (self.t + 1))
        self.squares += deviation * (self.td_error - self.mean)
        variance = self.squares * (1 / max(self.t, 1))

        spread = variance + 0.0001 if self.reading == "listing" else sqrt(variance) + 0.001
        surprise = self.xi / spread  # Eq. 9
        self.curiosity = surprise if self.reading == "equation" else abs(surprise)

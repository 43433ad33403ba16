"""The likelihood of the actions taken, under a policy."""

from math import inf

from streams import Stage, reads, writes


class LogLikelihood(Stage):
    """The log-likelihood of the actions so far under the policy, and the number of `trials`.

        log_likelihood = Σ ln P(a | s)

    Daw, 2011. Put this stage after the policy. If the source is a recorded table, the stage scores
    the recorded actions. The result is minus infinity if the policy gives any one probability 0.
    """

    log_probability: float = reads()
    log_likelihood: float = writes(initial=-inf)
    trials: int = writes()

    def start(self) -> None:
        self.log_likelihood = 0.0

    def step(self) -> None:
        self.log_likelihood += self.log_probability
        self.trials += 1

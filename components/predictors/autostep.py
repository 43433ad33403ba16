"""A predictor that can tell whether it is making progress."""

from math import exp

from streams import Stage, Table, memory, parameter, reads, writes


class Autostep(Stage):
    """Predicts each pair's next `reward`, with a step size of its own that it adapts.

        δ = r - w;  α ← min(1, α exp(meta_rate × δ h / v));  w ← w + α δ

    Mahmood et al., 2012. α starts at `alpha`. h traces the recent changes of w, and v is the
    largest |δ h| of about `span` tries. So α grows while errors agree in sign, and shrinks on
    noise. At a `meta_rate` of 0 it is `TDLambda` with γ = 0.
    """

    alpha: float = parameter(1.0, above=0, high=1)
    meta_rate: float = parameter(0.1, low=0, high=1)
    span: float = parameter(100.0, low=1)
    state: int = reads()
    action: int = reads()
    reward: float = reads()
    td_error: float = writes()
    step_size: float = writes()
    predictions: Table = writes("states", "actions")
    step_sizes: Table = memory("states", "actions")
    changes: Table = memory("states", "actions")
    scales: Table = memory("states", "actions")

    def step(self) -> None:
        s, a = self.state, self.action
        error = self.reward - self.predictions[s, a]
        alpha, h, v = self.step_sizes[s, a] or self.alpha, self.changes[s, a], self.scales[s, a]
        v = max(abs(error * h), v + alpha / self.span * (abs(error * h) - v))
        if error * h:
            alpha = min(1.0, alpha * exp(self.meta_rate * error * h / v))
        self.predictions[s, a] += alpha * error
        self.step_sizes[s, a], self.scales[s, a] = alpha, v
        self.changes[s, a] = h + alpha * (error - h)
        self.td_error, self.step_size = error, alpha

"""Learning progress over a window."""

from components.signals.error_signal import ErrorSignal
from streams import Table, memory, option, reads


class LearningProgress(ErrorSignal):
    """The rate of progress: how far a predictor's error has fallen over a pair's recent tries.

        curiosity = mean |δ| of the `window` tries before last - mean |δ| of the last `window`

    Oudeyer, Kaplan and Hafner, 2007. Until a pair has been tried 2 × `window` times, each
    mean has half of its tries. Noise gives 0 on average, and so does what is already learned.
    """

    window: int = option(10, low=1, high=10_000)
    state: int = reads()
    action: int = reads()
    tries: Table[int] = memory("states", "actions")
    errors: Table = memory("states", "actions", 2, "window")

    def step(self) -> None:
        errors, n = self.errors[self.state, self.action].flat, self.tries[self.state, self.action]
        errors[n % len(errors)] = abs(self.td_error)
        self.tries[self.state, self.action] = n + 1
        half, fall = min(self.window, (n + 1) // 2), 0.0
        for age in range(half):
            fall += errors[(n - half - age) % len(errors)] - errors[(n - age) % len(errors)]
        self.curiosity = fall / max(half, 1)

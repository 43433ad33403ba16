"""Exploration by an ensemble of values."""

from streams import Random, Stage, Table, memory, option, parameter, part, reads, writes


class BootstrappedQ(Stage):
    """An ensemble of Q-learners with random priors. The agent follows one member for an episode.

        Qₖ(s, a) ← Qₖ(s, a) + α (r + γ max Qₖ(s', ·) - Qₖ(s, a)), with probability `share`

    Osband et al., 2016 and 2018. In a table, a member's random prior is its first values, drawn
    from N(0, `prior_sigma`²). Put the stage before a `Greedy` policy. A new member is drawn at each
    episode, and after `period` steps of one. As the agent reaches a state, that state's row of
    `values` becomes the followed member's.
    """

    members: int = option(20, low=1, high=10_000)
    alpha: float = parameter(0.5, above=0, high=1)
    gamma: float = parameter(0.95, low=0, high=1)
    prior_sigma: float = parameter(1.0, low=0)
    share: float = parameter(0.5, above=0, high=1)
    period: int = parameter(100, low=1)
    state: int = reads()
    action: int = reads()
    reward: float = reads()
    next_state: int = reads()
    terminated: bool = reads(default=False)
    values: Table = writes("states", "actions")
    ensemble: Table = memory("states", "members", "actions")
    followed: int = memory()
    followed_for: int = memory()
    random: Random = part()

    def start(self) -> None:
        for cell in range(len(self.ensemble.flat)):
            self.ensemble.flat[cell] = self.prior_sigma * self.random.normal()

    def reset(self) -> None:
        self.followed, self.followed_for = self.random.integer(self.members), 0
        self.offer_values()

    def step(self) -> None:
        now, then = self.ensemble[self.state], self.ensemble[self.next_state]
        for k in range(self.members):
            future = 0.0 if self.terminated else self.gamma * then[k].max()
            learns = self.random.uniform() < self.share
            now[k, self.action] += (
                learns * self.alpha * (self.reward + future - now[k, self.action])
            )
        self.followed_for += 1
        if self.followed_for >= self.period:
            self.reset()
        self.offer_values()

    def offer_values(self) -> None:
        self.values[self.next_state] = self.ensemble[self.next_state, self.followed]

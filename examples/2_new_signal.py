"""A curiosity signal of one's own, mixed with the domain's reward by a one-line formula."""

from components import CuriosityBandit, EpsilonGreedy, WatkinsQ
from sinks import Return
from streams import Stage, Table, check_stage, closed_loop, formula, memory, reads, run, writes


class Change(Stage):
    """How much an action's reward differs from the last time that it was taken."""

    action: int = reads()
    reward: float = reads()
    curiosity: float = writes()
    previous: Table = memory("actions")

    def step(self) -> None:
        self.curiosity = abs(self.reward - self.previous[self.action])
        self.previous[self.action] = self.reward


@formula
def drive(reward, curiosity, beta=0.1):
    return reward + beta * curiosity


check_stage(Change)
for beta in (0, 0.5, 2):
    agent = EpsilonGreedy(), Change(), drive(beta=beta), WatkinsQ(reward="drive", gamma=0)
    last = run(closed_loop(CuriosityBandit(), *agent, Return(), runs=100, steps=20_000))
    print(f"beta {beta}: mean return {last.return_.mean():.0f}")

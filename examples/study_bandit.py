"""Screen UCB1: python -m scenarios.screen examples/study_bandit.py"""

from components import UCB1, GaussianTestbed, SampleAverage
from scenarios.study import FullFactorial, Linear, Log, Study
from sinks import OptimalActions, Regret


def agent(c, sigma):
    return [GaussianTestbed(sigma=sigma), SampleAverage(), UCB1(c=c), Regret(), OptimalActions()]


study = Study(
    graph=agent,
    factors=[Log("c", 0.25, 2), Linear("sigma", 0.5, 1.5)],
    design=FullFactorial(),
    replicates=500,
    steps=1000,
    responses=["regret", "share_optimal"],
    minimize=["regret"],
    title="How much should UCB1 explore, and does that depend on the noise?",
)

if __name__ == "__main__":
    print(study.run())

"""Screen an agent from any library: python -m scenarios.screen examples/study_function.py"""

import random

from scenarios.study import Integer, Linear, Log, Sobol, Study


def bandit(settings, seed):
    """An ε-greedy agent on a Gaussian bandit, in plain Python."""
    rng = random.Random(seed)
    means = [rng.gauss(0, 1) for _ in range(settings["arms"])]
    values = [0.0] * len(means)
    earned = 0.0
    for _ in range(200):
        explores = rng.random() < settings["epsilon"]
        arm = rng.randrange(len(means)) if explores else values.index(max(values))
        reward = rng.gauss(means[arm], 1)
        values[arm] += settings["alpha"] * (reward - values[arm])
        earned += reward
    return {"return": earned}


study = Study(
    function=bandit,
    factors=[Linear("epsilon", 0, 1), Log("alpha", 0.001, 1), Integer("arms", 2, 20)],
    design=Sobol(256),
    replicates=4,
)

if __name__ == "__main__":
    print(study.run())

"""Each bandit agent as one plain numba loop, for one run: the baselines of `bandits`."""

from math import exp, log, sqrt

import numpy as np
from numba import njit

compiled = njit(error_model="numpy", _nrt=False)
"""Without checks, and without counting references to arrays, which can triple a step's time."""
inlined = njit(inline="always")
RANDOM = np.random.Generator(np.random.SFC64(0))
"""Several times quicker than numba's own `np.random`."""


def player(choose):
    """Sample averages on Bernoulli arms. `setting` is the policy's parameter. Gives the regret."""
    choose = inlined(choose)

    @compiled
    def loop(means, best, values, tries, spare, steps, random, setting):
        regret = 0.0
        for t in range(steps):
            arm = choose(values, tries, spare, t, random, setting)
            tries[arm] += 1
            values[arm] += ((random.random() < means[arm]) - values[arm]) / tries[arm]
            regret += best - means[arm]
        return regret

    def play(means, steps, setting):
        tables = np.zeros((3, len(means)))
        return loop(np.array(means), max(means), *tables, steps, RANDOM, float(setting))

    return play


@inlined
def any_best(values, random, epsilon):
    if random.random() < epsilon:
        return int(random.random() * len(values))
    chosen, highest, ties = 0, values[0], 1
    for arm in range(1, len(values)):
        if values[arm] > highest:
            chosen, highest, ties = arm, values[arm], 1
        elif values[arm] == highest:
            ties += 1
            if random.random() * ties < 1:
                chosen = arm
    return chosen


@player
def epsilon_greedy(values, tries, spare, t, random, epsilon):
    return any_best(values, random, epsilon)


@player
def decaying(values, tries, spare, t, random, scale):
    return any_best(values, random, scale / (t + 1))


@player
def softmax(values, tries, cumulative, t, random, temperature):
    best, total = values[0], 0.0
    for arm in range(len(values)):
        best = max(best, values[arm])
    for arm in range(len(values)):
        total += exp((values[arm] - best) / temperature)
        cumulative[arm] = total
    drawn, arm = total * random.random(), 0
    while cumulative[arm] <= drawn:
        arm += 1
    return arm


@player
def ucb1(values, tries, spare, t, random, c_squared):
    arm, highest = t, -np.inf
    for each in range(len(values) if t >= len(values) else 0):
        bound = values[each] + sqrt(c_squared * log(t) / tries[each])
        if bound > highest:
            arm, highest = each, bound
    return arm


@player
def beta_thompson(values, tries, spare, t, random, prior):
    arm, highest = 0, -np.inf
    for each in range(len(values)):
        wins = tries[each] * values[each]
        drawn = random.beta(prior + wins, prior + max(0.0, tries[each] - wins))
        if drawn > highest:
            arm, highest = each, drawn
    return arm


@player
def gaussian_thompson(values, tries, spare, t, random, prior):
    arm, highest = 0, -np.inf
    for each in range(len(values)):
        share = 1 / (prior + tries[each])
        drawn = tries[each] * values[each] * share + sqrt(share) * random.standard_normal()
        if drawn > highest:
            arm, highest = each, drawn
    return arm

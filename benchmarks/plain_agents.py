"""Tabular agents as plain numba loops, for one run: the baselines of `mdps` and `curiosity`.

They check nothing. Their counts have a cell for each of the world's outcomes, which is the least
that a model can do, and more than one that has to discover the outcomes can know.
"""

from collections import namedtuple
from functools import cache
from math import exp, log, log1p, log2

import numpy as np

from benchmarks.measuring import seconds
from benchmarks.plain_bandits import RANDOM, compiled, inlined

World = namedtuple("World", "first cumulative successor payoff ending")
Memory = namedtuple("Memory", "q trace listed tried seen arrived by_state by_pair totals")


def nanoseconds(domain, signal, learner, *, runs, steps, epsilon, gamma=0.95, lambda_=0.0):
    """Per step, of ε-greedy "q-learning", "sarsa" or "watkins" on reward plus the signal."""
    table, loop = domain.table, _agent(domain.actions, signal, learner)
    pairs, outcomes = table.states * table.actions, len(table.pair)
    first, running = np.searchsorted(table.pair, range(pairs + 1)), table.probability.cumsum()
    world = World(first, running - table.pair, table.next_state, table.reward, table.terminated)
    shapes = pairs, outcomes, table.states, (table.states, 3), (pairs, 5), 4

    def play():
        for _ in range(runs):
            memory = Memory(*np.zeros((2, pairs)), np.zeros(pairs, int), *map(np.zeros, shapes))
            loop(world, memory, steps, RANDOM, float(epsilon), gamma, gamma * lambda_)

    return seconds(play, 3) / runs / steps * 1e9


@cache
def _agent(actions, signal, learner):
    signal, traced, on_policy = inlined(signal), learner != "q-learning", learner == "sarsa"

    @compiled
    def loop(world, memory, steps, random, epsilon, gamma, decay):
        q, pair, length, total = memory.q, int(random.random() * actions), 0, 0.0
        for t in range(steps):
            at = _outcome(world, pair, random)
            to, reward, ended = world.successor[at], world.payoff[at], world.ending[at]
            best = q[to * actions]
            for action in range(1, actions):
                best = max(best, q[to * actions + action])
            floor, chosen, ties = -np.inf if random.random() < epsilon else best, 0, 0
            for cell in range(to * actions, to * actions + actions):
                if q[cell] >= floor:
                    ties += 1
                    if ties == 1 or random.random() * ties < 1:
                        chosen = cell
            drive = reward + signal(world, memory, pair, at, t)
            future = 0.0 if ended else gamma * (q[chosen] if on_policy else best)
            change = 0.1 * (drive + future - q[pair])
            if traced:
                cut = ended or not (on_policy or q[chosen] == best)
                length = _trace(memory, length, pair, change, 0.0 if cut else decay)
            else:
                q[pair] += change
            total, pair = total + reward, chosen
            if ended:  # every world that is timed here starts in state 0
                pair = int(random.random() * actions)
        return total

    return loop


@inlined
def _outcome(world, pair, random):
    if len(world.successor) < len(world.first):
        return pair
    at, count = world.first[pair], world.first[pair + 1] - world.first[pair]
    number = random.random()
    while count > 1:
        half = count >> 1
        at += half * (world.cumulative[at + half - 1] <= number)
        count -= half
    return at


@inlined
def _trace(memory, length, pair, change, decay):
    trace, listed, kept = memory.trace, memory.listed, 0
    if trace[pair] == 0:
        listed[length], length = pair, length + 1
    trace[pair] = 1.0
    for entry in range(length):
        cell = listed[entry]
        memory.q[cell] += change * trace[cell]
        trace[cell] *= decay
        if trace[cell] > 1e-12:
            listed[kept], kept = cell, kept + 1
        else:
            trace[cell] = 0.0
    return kept


def no_signal(world, memory, pair, at, t):
    return 0.0


def novelty(world, memory, pair, at, t):
    memory.arrived[world.successor[at]] += 1
    return log((1 + len(memory.arrived) + t) / memory.arrived[world.successor[at]])


@inlined
def _posterior(memory, pair, at):
    x1, x0 = 1 / len(memory.arrived) + memory.seen[at], 1 + memory.tried[pair]
    memory.seen[at] += 1
    memory.tried[pair] += 1
    return x1, x0


def surprise(world, memory, pair, at, t):
    x1, x0 = _posterior(memory, pair, at)
    return log(x0 / x1)


def information_gain(world, memory, pair, at, t):
    x1, x0 = _posterior(memory, pair, at)
    return log1p(1 / x0) - x1 / x0 * log1p(1 / x1)


def empowerment(world, memory, pair, at, t):
    """Counts the states two steps away, which is right only in a deterministic grid."""
    state, (bits, since, met) = world.successor[at], (0, 1, 2)
    memory.tried[pair] += 1
    memory.by_state[state, since] += 1
    if memory.by_state[state, since] > 0.25 * memory.arrived[state]:
        reached = 0
        for one in range(4 * state, 4 * state + 4):
            middle = world.successor[one] if memory.tried[one] else state
            for two in range(4 * middle, 4 * middle + 4):
                end = world.successor[two] if memory.tried[two] else middle
                reached += memory.by_state[end, met] <= t
                memory.by_state[end, met] = t + 1
        memory.by_state[state, bits], memory.by_state[state, since] = log2(reached), 0
    memory.arrived[state] += 1
    return memory.by_state[state, bits]


@inlined
def _autostep(kept, pair, target):
    error, alpha, h = target - kept[pair, 0], kept[pair, 1] or 1.0, kept[pair, 2]
    v = max(abs(error * h), kept[pair, 3] + alpha / 100 * (abs(error * h) - kept[pair, 3]))
    if error * h:
        alpha = min(1.0, alpha * exp(0.1 * error * h / v))
    kept[pair, 0] += alpha * error
    kept[pair, 1], kept[pair, 2], kept[pair, 3] = alpha, h + alpha * (error - h), v
    return error, alpha


def absolute_error(world, memory, pair, at, t):
    return abs(_autostep(memory.by_pair, pair, world.payoff[at])[0])


def weight_change(world, memory, pair, at, t):
    error, alpha = _autostep(memory.by_pair, pair, world.payoff[at])
    return alpha * abs(error)


def error_reduction(world, memory, pair, at, t):
    less = memory.by_pair[pair, 4] - abs(_autostep(memory.by_pair, pair, world.payoff[at])[0])
    memory.by_pair[pair, 4] -= 0.1 * less
    return less


def ude(world, memory, pair, at, t):
    error, totals = _autostep(memory.by_pair, pair, world.payoff[at])[0], memory.totals
    totals[0] += 0.1 * (1 - totals[0])
    totals[1] += 0.1 / totals[0] * (error - totals[1])
    deviation = error - totals[2]
    totals[2] += deviation / (t + 1)
    totals[3] += deviation * (error - totals[2])
    return abs(totals[1] / (totals[3] / max(t, 1) + 1e-4))

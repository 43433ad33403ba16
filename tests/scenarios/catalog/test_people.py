"""The models of people give the likelihoods of plain loops, on the choices of simulated people."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax

from scenarios.catalog.choices import AGENTS
from scenarios.catalog.people.seekers import optimist
from scenarios.catalog.people.surnor import PUBLISHED
from scenarios.fitting import log_likelihoods, read_trials


def people(states, actions, episodes):
    """Two people who choose at random. One step in ten reaches the goal, the last state."""
    random, goal, rows = np.random.default_rng(0), states - 1, []
    for subject, episode in np.ndindex(2, episodes):
        path = [*random.integers(goal, size=random.geometric(0.1)), goal]
        rows += [(subject, episode, *move) for move in pairwise(path)]
    frame = pd.DataFrame(rows, columns=["subject", "episode", "state", "next_state"])
    ends = frame.next_state == goal
    return frame.assign(
        action=random.integers(actions, size=len(rows)), reward=1.0 * ends, terminated=ends
    )


class PlainQ:
    """Q(λ) with an uncut trace."""

    def __init__(self, shape, gamma, lambda_, first=0.0):
        self.q, self.trace = np.full(shape, float(first)), np.zeros(shape)
        self.gamma, self.fade = gamma, gamma * lambda_

    def learn(self, row, reward, alpha, has_future):
        target = reward + has_future * self.gamma * self.q[row.next_state].max()
        self.trace[row.state, row.action] = 1
        self.q += alpha * (target - self.q[row.state, row.action]) * self.trace
        self.trace *= 0 if row.terminated else self.fade


def plain_surnor(rows, p, states, actions, solves):
    """With `solves`, each planner solves its model, and otherwise it looks one step ahead."""
    pairs = states, actions
    free = [
        PlainQ(pairs, p.gamma_reward, p.lambda_reward),
        PlainQ(pairs, p.gamma_novelty, p.lambda_novelty, p.optimism),
    ]
    based = [np.zeros(pairs), np.zeros(pairs)]
    counts, visits, paid = np.zeros((*pairs, states)), np.zeros(states), np.zeros(states)
    total, is_start = 0.0, True
    for row in rows.itertuples():
        visits[row.state] += is_start
        is_start, block = row.terminated, 1 if row.episode < 5 else 2
        is_seeking = row.episode in (0, 5)
        share = p[f"free_{block}"] if is_seeking else p.free_later
        weights = np.array([1, p[f"novelty_{block}"] * is_seeking])
        mixed = share * p.free_scale * np.array([each.q for each in free])
        mixed += (1 - share) * np.array(based)
        total += log_softmax(p[f"beta_{block}"] * weights @ mixed[:, row.state])[row.action]

        own = counts[row.state, row.action]
        expected = (own[row.next_state] + p.prior) / (own.sum() + states * p.prior)
        changed = p.p_change / (p.p_change + (1 - p.p_change) * expected)
        own *= 1 - changed
        own[row.next_state] += 1
        visits[row.next_state] += 1
        paid[row.next_state] = row.reward
        novelty = np.log(visits.sum() + states) - np.log(visits + 1)
        model = (counts + p.prior) / (counts + p.prior).sum(axis=2, keepdims=True)
        for at, rewards in enumerate((paid, novelty)):
            free[at].learn(row, rewards[row.next_state], p.alpha + p.alpha_surprise * changed, True)
            based[at] = model @ rewards
            for _ in range(30 * solves):
                based[at] = model @ (rewards + free[at].gamma * based[at].max(axis=1))
    return total


@pytest.mark.parametrize("backups", [0, 400])
def test_surnor_scores_as_its_equations_say(backups):
    values = PUBLISHED | ({"gamma_reward": 0.5, "gamma_novelty": 0.4} if backups else {})
    rows = people(states=6, actions=4, episodes=10)
    plain = [
        plain_surnor(each, pd.Series(values), 6, 4, solves=bool(backups))
        for _, each in rows.groupby("subject")
    ]
    agent = replace(AGENTS["surnor"], fixed=lambda sizes: {"backups": backups})
    found = log_likelihoods(read_trials(rows, "subject"), agent, values)
    assert found == pytest.approx(plain, abs=1e-6)


def plain_optimist(rows, p):
    of_reward = PlainQ((59, 3), 0.95, p.lambda_reward)
    of_novelty = PlainQ((59, 3), p.gamma_curiosity, p.lambda_curiosity, p.first_value)
    habit, arrivals, total = np.zeros((59, 3)), np.zeros(59), 0.0
    for row in rows.itertuples():
        weight = p[f"later_curiosity[{row.group}]"] if row.episode else p.first_curiosity
        values = p[f"beta[{row.group}]"] * of_reward.q + weight * of_novelty.q
        values += p.habit_weight * habit + [0, p.bias_2, p.bias_3]
        total += log_softmax(values[row.state])[row.action]
        novelty = np.log((60 + arrivals.sum()) / (1 + arrivals[row.next_state]))
        arrivals[row.next_state] += 1
        of_reward.learn(row, row.reward, p.alpha, not row.terminated)
        of_novelty.learn(row, novelty, p.alpha, not row.terminated)
        habit[row.state] += p.habit_alpha * (np.eye(3)[row.action] - habit[row.state])
    return total


def test_an_optimists_weights_depend_on_its_episode_and_its_group():
    rows = people(states=59, actions=3, episodes=30)
    rows["group"] = rows.subject.map({0: "a", 1: "b"})
    values = {
        **{"alpha": 0.2, "gamma_curiosity": 0.6, "first_value": 3},
        **{"lambda_reward": 0.8, "lambda_curiosity": 0.5, "first_curiosity": 0.7},
        **{"later_curiosity[a]": 0.4, "later_curiosity[b]": -0.2, "beta[a]": 3, "beta[b]": 9},
        **{"bias_2": 0.1, "bias_3": -0.3, "habit_weight": 0.8, "habit_alpha": 0.3},
    }
    trials = read_trials(rows, "subject", labels={"state": range(59)})
    plain = [plain_optimist(each, pd.Series(values)) for _, each in rows.groupby("subject")]
    found = log_likelihoods(trials, optimist("novelty", has_habit=True), values)
    assert found == pytest.approx(plain, abs=1e-6)


def test_the_kalman_agent_adds_a_bonus_for_uncertainty():
    rows = pd.DataFrame({"subject": 0, "action": [0, 1], "reward": [1.0, 0.0]})
    values = {"drift": 0.5, "beta": 2, "bonus": 3}
    # After one trial the means are 1/2 and 0, and the variances 1/2 + 1/4 and 1 + 1/4.
    second = log_softmax([2 * 0.5 + 3 * np.sqrt(0.75), 3 * np.sqrt(1.25)])[1]
    found = log_likelihoods(read_trials(rows, "subject"), AGENTS["kalman"], values)
    assert found == pytest.approx(np.log(0.5) + second)


def test_a_seeker_of_surprise_returns_to_the_action_that_surprised_it():
    rows = pd.DataFrame({"subject": 0, "state": [0, 1, 0], "next_state": [1, 0, 1]})
    trials = read_trials(rows.assign(action=[0, 1, 0], reward=[1.0, 0, 0]), "subject")
    values = {"alpha": 0.5, "beta": 2, "curiosity": 3, "gamma": 0, "lambda_": 0}
    third = log_softmax([2 * 0.5 + 3 * 0.5 * np.log(2), 0])[
        0
    ]  # one state of two came as a surprise
    found = log_likelihoods(trials, AGENTS["surprise"], values)
    assert found == pytest.approx(2 * np.log(0.5) + third)

"""Results from Sutton and Barto, 2018."""

import numpy as np
from reactivex import operators as ops

import components as c
from scenarios.comparison.episodes import EpisodeCount
from streams import Random, Stage, Table, closed_loop, part, reads, run, size, writes


class RandomWalk(Stage):
    """Example 7.1: 19 states in a row, with -1 past the left end and 1 past the right."""

    states: int = size(19)
    actions: int = size(1)
    state: int = reads()
    next_state: int = writes()
    next_action: int = writes()
    reward: float = writes()
    terminated: bool = writes()
    random: Random = part()

    def reset(self):
        self.next_state = 9

    def step(self):
        reached = self.state + 2 * self.random.integer(2) - 1
        self.reward = (reached > 18) - 1.0 * (reached < 0)
        self.terminated, self.next_state = self.reward != 0, min(max(reached, 0), 18)


def walk_errors(predictor, field, settings, repeats=100):
    """For each (λ, α), the RMS error over the states, averaged over the first 10 episodes."""
    lambda_, alpha = np.repeat(settings, repeats, axis=0).T
    total, ended = np.zeros(len(alpha)), np.zeros(len(alpha))

    def note(step):
        due = step.terminated & (ended < 10)
        errors = step[field][due, :, 0] - np.arange(-9, 10) / 10
        total[due] += np.sqrt((errors**2).mean(axis=1)) / 10
        ended[due] += 1

    loop = closed_loop(RandomWalk(), predictor(alpha=alpha, lambda_=lambda_, gamma=1))
    run(loop.pipe(ops.do_action(note), ops.take_while(lambda _: ended.min() < 10)))
    errors = total.reshape(-1, repeats)
    return errors.mean(axis=1), errors.std(axis=1, ddof=1) / np.sqrt(repeats)


def plain_walk_error(lambda_, alpha, random):
    """The book's pseudocode for TD(λ), in section 12.2."""
    w, errors = np.zeros(21), []
    for _ in range(10):
        state, z = 10, np.zeros(21)
        while 0 < state < 20:
            reached = state + (1 if random.random() < 0.5 else -1)
            z *= lambda_
            z[state] += 1
            w += alpha * ((reached == 20) - (reached == 0) + w[reached] - w[state]) * z
            state = reached
        errors.append(np.sqrt(((w[1:20] - np.arange(-9, 10) / 10) ** 2).mean()))
    return np.mean(errors)


def test_the_random_walk_has_the_errors_of_figures_12_6_and_12_8():
    def td(**settings):
        return c.TDLambda(traces="accumulating", **settings)

    settings, random = [(0, 0.8), (0.8, 0.3), (0.99, 0.05), (0.9, 0.6)], np.random.default_rng(0)
    errors, std_errors = walk_errors(td, "TDLambda.predictions", settings)
    for at in range(3):
        plain = [plain_walk_error(*settings[at], random) for _ in range(50)]
        std_error = np.hypot(std_errors[at], np.std(plain, ddof=1) / np.sqrt(50))
        assert abs(errors[at] - np.mean(plain)) < 3 * std_error
    assert errors[1] < min(errors[0], errors[2])  # a middling λ is best
    assert errors[3] > 0.55  # with a large α, TD(λ) is worse than no learning at all
    assert (walk_errors(c.TrueOnlineTD, "predictions", settings)[0][[1, 3]] < errors[0]).all()


BAIRD = np.zeros((7, 8))
BAIRD[:6, :6], BAIRD[:6, 7], BAIRD[6, 6:] = 2 * np.eye(6), 1, (1, 2)
FIRST_WEIGHTS = np.array([1.0, 1, 1, 1, 1, 1, 10, 1])


class Baird(Stage):
    """Section 11.2. The target policy always goes to the last state. Nothing pays."""

    next_features: Table = writes(8)
    reward: float = writes()
    ratio: float = writes()
    random: Random = part()

    def reset(self):
        self.step()

    def step(self):
        state = self.random.integer(7)
        self.ratio = 7.0 * (state == 6)
        for i in range(8):
            self.next_features[i] = BAIRD[state, i]


class FromBairdsWeights(c.GTD):
    def start(self):
        for i in range(8):
            self.predictions.flat[i] = FIRST_WEIGHTS[i]


def test_on_bairds_counterexample_td_diverges_and_gtd_does_not():
    def weights(alpha, beta, steps):
        learner = FromBairdsWeights(alpha=alpha, beta=beta, gamma=0.99)
        return run(closed_loop(Baird(), learner, steps=steps, runs=3)).predictions[..., 0]

    assert (abs(weights(0.01, 0, 10_000)).max(axis=1) > 1e6).all()
    settled = weights(0.005, 0.05, 100_000)
    assert abs(settled).max() < FIRST_WEIGHTS.max()
    values = settled @ BAIRD.T  # GTD descends the Bellman error, which starts at 8.88
    assert abs(0.99 * values[:, 6:] - values).max() < 0.0888


def test_mountain_car_is_learned_from_stock_stages():
    """benchmarks/mountain_car.c, which shares no code with these stages, takes 117 steps."""
    learner = c.Sarsa(reward="reward", alpha=0.5 / 8, gamma=1, lambda_=0.9)
    graph = c.MountainCar(), c.TileCoder(), c.EpsilonGreedy(epsilon=0.01), learner, EpisodeCount()
    loop = closed_loop(*graph, runs=32, steps=100_000, every=50_000, workers=1)
    half, whole = run(loop.pipe(ops.map(lambda step: step.episodes_ended), ops.to_list()))[-2:]
    lengths = 50_000 / (whole - half)
    assert abs(lengths.mean() - 117) < 3 * lengths.std(ddof=1) / np.sqrt(32) < 4

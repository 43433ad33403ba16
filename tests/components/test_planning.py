"""The count model, bonuses, the planner and the model-free learners."""

import numpy as np
import pytest
from reactivex import operators as ops

from components import (
    BEB,
    MBIEEB,
    Chain,
    CountBonus,
    CountModel,
    Counts,
    EpsilonGreedy,
    GridWorld,
    InformedPlanner,
    Planner,
    Policy,
    RiverSwim,
    RMax,
    Sarsa,
    SixArms,
    TabularMDP,
    WatkinsQ,
    optimal_values,
)
from components.learners.priority_queue import PriorityQueue
from sinks import Return
from streams import (
    GraphError,
    Random,
    RunError,
    Stage,
    Table,
    closed_loop,
    part,
    reads,
    run,
    size,
    writes,
)

GREEDY = EpsilonGreedy(epsilon=0)
STATES, ACTIONS = 6, 2


def random_world():
    random = np.random.default_rng(1)
    p = random.dirichlet(np.full(STATES, 0.3), (STATES, ACTIONS))
    return TabularMDP(p, random.normal(size=p.shape), start=np.full(6, 1 / 6), terminal=[5])


class Aimless(Policy):
    actions: int = size()

    def step(self):
        self.next_action = self.random.integer(self.actions)


class Teleport(Stage):
    """Declares no outcomes, so the model's capacity applies."""

    states: int = size(STATES)
    actions: int = size(ACTIONS)
    next_state: int = writes()
    random: Random = part()

    def step(self):
        self.next_state = self.random.integer(self.states)


class Dense(Stage):
    counts: Counts = reads()
    found: Table = writes("states", "actions", "states")
    listed: Table = writes("states", "actions", "states")

    def step(self):
        for s in range(STATES):
            for a in range(ACTIONS):
                for following in range(STATES):
                    self.found[s, a, following] = self.counts.of_transition(s, a, following)
                entry = self.counts.first_out(s, a)
                while entry:
                    self.listed[s, a, self.counts.target[entry]] = self.counts.probability(entry)
                    entry = self.counts.next_out[entry]


def history(*stages, steps=300):
    return run(closed_loop(*stages, steps=steps).pipe(ops.to_list()))


def transition(step):
    return step.state[0], step.action[0], step.next_state[0]


@pytest.mark.parametrize("forgetting", [0, 0.05])
@pytest.mark.parametrize("world", [random_world, SixArms, Teleport])
def test_counts_equal_a_dense_table_and_are_given_before_the_update(world, forgetting):
    extra = [] if world is SixArms else [Dense()]  # SixArms's sparse rows share buckets
    counts = np.zeros((world().states, world().actions, world().states))
    for step in history(world(), Aimless(), CountModel(forgetting=forgetting), *extra):
        s, a, following = transition(step)
        before = counts[s, a, following], counts[s, a].sum(), counts[..., following].sum()
        given = step.transition_count, step.pair_count, step.state_count, step.total_count
        np.testing.assert_allclose(np.ravel(given), [*before, counts.sum()])
        counts *= 1 - forgetting
        counts[s, a, following] += 1
        if extra:
            np.testing.assert_allclose(step.found[0], counts)
            np.testing.assert_allclose(step.listed[0, s, a], counts[s, a] / counts[s, a].sum())


def test_a_full_model_says_so():
    with pytest.raises(RunError, match=r"CountModel.* full\. Give CountModel a larger capacity"):
        run(closed_loop(Teleport(), Aimless(), CountModel(capacity=10), steps=100))


def test_a_models_room_follows_the_transitions_that_can_happen():
    def bytes_per_state(side):
        grid = GridWorld(["S" * side] * side)
        return closed_loop(grid, CountModel(), Planner(), GREEDY).bytes_per_run / side**2

    assert bytes_per_state(300) <= bytes_per_state(10)


def test_bonuses_by_hand():
    bonuses = (
        MBIEEB(beta=6, bonus="root"),
        BEB(beta=6, bonus="bayesian"),
        CountBonus(beta=6, power=2, bonus="square"),
    )
    steps = history(TabularMDP([[[1]]], [[0]]), Aimless(), CountModel(), *bonuses, RMax(m=4))
    assert [(s.root, s.bayesian, s.square) for s in (steps[0], steps[3])] == [
        (6, 3, 6),
        (3, 1.2, 0.375),
    ]
    assert [s.known[0] for s in steps[:5]] == [False, False, False, True, True]


@pytest.mark.parametrize(
    ("prior", "forgetting", "m", "recency"),
    [(0, 0, 1, 0), (0, 0.02, 1, 0), (0, 0, 4, 0), (0.5, 0, 1, 0), (0, 0, 1, 1)],
)
def test_the_planner_agrees_with_value_iteration_at_every_step(prior, forgetting, m, recency):
    gamma, optimism = 0.8, 3.0
    planner = Planner(
        gamma=gamma, optimism=optimism, prior=prior, recency=recency, tolerance=1e-9, backups=10**5
    )
    model = CountModel(forgetting=forgetting), MBIEEB(beta=0.5), RMax(m=m)
    onward = np.zeros((STATES, ACTIONS, STATES))
    tries, rewards, bonus, at = np.zeros((4, STATES, ACTIONS))
    for step in history(random_world(), *model, planner, Aimless(), steps=120):
        s, a, following = transition(step)
        kept, at[s, a] = (1 - forgetting) ** (step.t - at[s, a]), step.t
        onward[s, a] *= kept
        onward[s, a, following] += not step.terminated[0]
        tries[s, a] = kept * tries[s, a] + 1
        rewards[s, a] += max(1 / tries[s, a], recency) * (step.reward[0] - rewards[s, a])
        bonus[s, a] = step.bonus[0]
        p = (onward + prior) / np.maximum(tries + STATES * prior, 1e-9)[..., None]
        pays = np.where(tries > 0, rewards + bonus, (1 - gamma) * optimism)
        q = np.zeros((STATES, ACTIONS))
        for _ in range(100):
            q = np.where((tries >= m) | bool(prior), pays + gamma * p @ q.max(axis=1), optimism)
        np.testing.assert_allclose(step.values[0], q, atol=1e-6)


def test_a_planner_before_its_model_or_with_a_misspelt_bonus_is_refused():
    with pytest.raises(GraphError, match="Put CountModel first"):
        closed_loop(Chain(), Planner(), CountModel(), GREEDY)
    with pytest.raises(GraphError, match="Did you mean 'bonus'"):
        closed_loop(Chain(), CountModel(), BEB(), Planner(bonus="bonsu"), GREEDY)


def test_the_queue_gives_states_by_their_highest_priority():
    class Sort(Stage):
        states: int = size(40)
        highest: Table = writes("states")
        order: Table[int] = writes("states")
        queue: PriorityQueue = part()
        random: Random = part()

        def step(self):
            for push in range(120):
                state, priority = push % 40, self.random.uniform()
                self.queue.push(state, priority)
                self.highest[state] = max(self.highest[state], priority)
            for place in range(40):
                self.order[place] = self.queue.pop()

    last = run(closed_loop(Sort(), runs=50, steps=1))
    assert (last.order == np.argsort(-last.highest)).all()


def returns(*stages, runs=600, steps=5000):
    return run(closed_loop(*stages, Return(), runs=runs, steps=steps)).return_


def assert_near(earned, figure, runs, rounding=0):
    """Within three standard errors of a figure that was itself the mean of so many runs."""
    error = earned.std() * np.sqrt(1 / len(earned) + 1 / runs)
    assert abs(earned.mean() - figure) < 3 * error + rounding


@pytest.mark.parametrize(
    ("domain", "bonus", "r_max", "figure", "runs", "rounding"),
    [
        (RiverSwim, MBIEEB(beta=4000), 10_000, 3.088e6, 300, 500),
        (SixArms, MBIEEB(beta=4800), 6000, 9.7e6, 600, 5e4),
        (RiverSwim, RMax(m=16), 10_000, 2.98e6, 300, 5e3),
        (SixArms, RMax(m=6), 6000, 2.5e6, 600, 5e4),
    ],
)
def test_optimistic_planners_earn_the_known_figures(domain, bonus, r_max, figure, runs, rounding):
    earned = returns(domain(), CountModel(), bonus, Planner(optimism=r_max / 0.05), GREEDY)
    assert_near(earned, figure, runs, rounding)


def test_an_informed_planner_solves_the_posterior_mean_mdp():
    random = np.random.default_rng(2)
    p, r = random.dirichlet(np.ones(STATES), (STATES, ACTIONS)), random.normal(size=(6, 2, 6))
    world, counts = TabularMDP(p, r), np.full(p.shape, 0.5)
    planner = InformedPlanner(world, prior=0.5, gamma=0.8, tolerance=1e-9, backups=10**5)
    for step in history(world, CountModel(), planner, Aimless(), steps=40):
        counts[transition(step)] += 1
        believed = TabularMDP(counts / counts.sum(axis=2, keepdims=True), r)
        np.testing.assert_allclose(step.values[0], optimal_values(believed, 0.8), atol=1e-6)


@pytest.mark.parametrize(("domain", "near", "pay"), [(RiverSwim, 0, 5), (SixArms, 1, 50)])
def test_sarsa_settles_for_the_near_reward(domain, near, pay):
    """It then earns what the ε-greedy policy does that always takes action 0."""
    table = domain().table
    chance = (0.1 / table.actions + 0.9 * (table.action == 0)) * table.probability
    share = np.eye(table.states)[near]
    for _ in range(1000):
        share = np.bincount(table.next_state, share[table.state] * chance)
    expected = 2500 * (share[table.state] * chance) @ table.reward

    agent = EpsilonGreedy(epsilon=0.1), Sarsa(reward="reward", gamma=0.95)
    late = returns(domain(), *agent) - returns(domain(), *agent, steps=2500)
    settled = late[late <= 2500 * pay]  # a rare run finds a far reward, and keeps it
    assert len(settled) > 0.95 * len(late)
    assert_near(settled, expected, runs=np.inf)


@pytest.mark.parametrize("learner", [Sarsa, WatkinsQ])
@pytest.mark.parametrize("lambda_", [0, 0.8])
@pytest.mark.parametrize("world", [random_world, lambda: GridWorld("S..\n..G", slip=0.3)])
def test_a_learner_follows_the_textbook(learner, lambda_, world):
    stage = learner(reward="reward", alpha=0.3, gamma=0.9, lambda_=lambda_, optimism=2)
    q = np.full((world().states, world().actions), 2.0)
    trace = np.zeros_like(q)
    for step in history(world(), EpsilonGreedy(epsilon=0.3), stage):
        s, a, following = transition(step)
        chosen = q[following, step.next_action[0]]
        target = chosen if learner is Sarsa else q[following].max()
        trace[s, a] = 1
        q += 0.3 * (step.reward[0] + 0.9 * target * (not step.terminated[0]) - q[s, a]) * trace
        trace *= 0.9 * lambda_ * (chosen == target and not step.terminated[0])
        np.testing.assert_allclose(step.values[0], q, atol=1e-9)
        q = step.values[0].copy()  # so that rounding cannot decide a tie

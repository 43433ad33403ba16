"""Fits, against a likelihood in plain Python."""

from math import exp, log

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from statsmodels.tools.numdiff import approx_hess

from components import BernoulliBandit, Logit, Policy, WatkinsQ
from scenarios.analysis.exceedance import exceedance, protected_exceedance
from scenarios.command import UsageError
from scenarios.fit import fit, main
from scenarios.fitting import Free, log_likelihoods, read_trials
from scenarios.fitting.search import maxima
from scenarios.fitting.uncertainty import standard_errors
from sinks import LogFrame
from streams import closed_loop, parameter, run

QUIET = {"report": False, "workers": 1}
RATE, BETA = Free(0, 1), Free(0, 30)


class Coin(Policy):
    bias: float = parameter(0.5, low=0, high=1)

    def probability(self, action: int) -> float:
        return self.bias if action == 1 else 1 - self.bias


def oracle(rows, alpha, beta, gamma=0.0):
    """Each trial's log-probability. `alpha` and `beta` may be functions of the row."""
    values, scores = {}, []
    for row in rows.itertuples():
        rate, sharpness = (each(row) if callable(each) else each for each in (alpha, beta))
        table = values.setdefault((row.subject, getattr(row, "block", 0)), np.zeros((4, 2)))
        q = table[getattr(row, "state", 0)]
        scores.append(sharpness * q[row.action] - log(sum(exp(sharpness * each) for each in q)))
        future = gamma * table[row.next_state].max() if gamma and not row.terminated else 0
        q[row.action] += rate * (row.reward + future - q[row.action])
    return np.array(scores)


@pytest.fixture(scope="module")
def table():
    """Six Q-learners with α = 0.3 and β = 4, each with two blocks of their own length."""
    random, rows = np.random.default_rng(0), []
    for subject, block in np.ndindex(6, 2):
        values = np.zeros(2)
        for _ in range(40 + 5 * subject):
            action = int(random.logistic() < 4 * (values[1] - values[0]))
            reward = float(random.random() < (0.7 if action == block else 0.3))
            values[action] += 0.3 * (reward - values[action])
            rows.append([subject, block, action, reward])
    return pd.DataFrame(rows, columns=["subject", "block", "action", "reward"])


def best(cost, start=(0.3, 4)):
    return optimize.minimize(cost, start, method="Nelder-Mead", bounds=[(0, 1), (0, 30)])


def test_each_subjects_maximum_errors_and_held_out_score(table, tmp_path):
    fits = fit(table, "subject", out=tmp_path, block="block", folds=2, **QUIET)
    for found, (_, rows) in zip(fits.fits.itertuples(), table.groupby("subject"), strict=True):
        point, half = [found.alpha, found.beta], len(rows) // 2

        def cost(point, part=slice(None), rows=rows):
            return -oracle(rows, *point)[part].sum()

        assert found.log_likelihood == pytest.approx(-best(cost).fun, abs=1e-4)
        assert found.bic == pytest.approx(2 * log(len(rows)) + 2 * cost(point))
        errors = np.sqrt(np.diag(np.linalg.inv(approx_hess(np.array(point), cost))))
        assert [found.alpha_se, found.beta_se] == pytest.approx(errors, rel=1e-3)
        halves = slice(half), slice(half, None)
        held = [cost(best(lambda p, a=a: cost(p, a)).x, b) for a, b in (halves, halves[::-1])]
        assert found.held_out == pytest.approx(-sum(held), abs=0.05)
    saved = pd.read_csv(tmp_path / "trials.csv").query("subject == 5")
    assert saved["probability"].tolist() == pytest.approx(np.exp(oracle(rows, *point)))
    assert (saved["td_error"] + saved["value"]).tolist() == pytest.approx(rows["reward"].tolist())


@pytest.mark.parametrize("unit", [100, 10_000])
def test_the_unit_of_reward_changes_only_beta(table, tmp_path, unit):
    usual, scaled = (
        fit(each, "subject", out=tmp_path / name, block="block", **QUIET).fits
        for name, each in {"a": table, "b": table.assign(reward=table.reward * unit)}.items()
    )
    assert scaled["log_likelihood"].tolist() == pytest.approx(usual["log_likelihood"], abs=0.01)
    assert (scaled["beta_se"] * unit).tolist() == pytest.approx(usual["beta_se"], rel=0.05)


def test_a_shared_fit_with_priors_and_given_folds(table, tmp_path):
    options = {"shared": True, "priors": True, "folds": [[0, 1], [2, 3, 4, 5]]}
    fits = fit(table, "subject", out=tmp_path, block="block", **options, **QUIET).fits

    def mode(rows):
        prior = stats.beta(2, 2).logpdf, stats.gamma(2, scale=3).logpdf
        return best(lambda p: -oracle(rows, *p).sum() - prior[0](p[0]) - prior[1](p[1])).x

    assert fits[["alpha", "beta"]].iloc[0].tolist() == pytest.approx(mode(table), abs=1e-3)
    assert abs(fits["alpha"][0] - 0.3) < 4 * fits["alpha_se"][0]
    held_out = oracle(table[table.subject > 1], *mode(table[table.subject <= 1])).sum()
    assert fits["held_out"][2:].sum() == pytest.approx(held_out, abs=0.01)


def test_parameters_that_differ_by_trial_episode_and_group():
    random = np.random.default_rng(0)
    columns = {name: random.integers(2, size=60) for name in ("action", "reward", "cue")}
    rows = pd.DataFrame(columns).assign(
        subject=np.arange(60) // 30, state=random.integers(3, size=60)
    )
    rows = rows.assign(group=rows.subject + 7, episode=rows.index % 30 // 10)
    rows = rows.assign(next_state=np.roll(rows.state, -1), terminated=rows.index % 10 == 9)
    rate, sharp = Free(0, 1, by="episode", levels=2), Free(0, 30, by="cue")
    patience = Free(0, 1, by="group")

    def agent(alpha=rate, beta=sharp, gamma=patience):
        return WatkinsQ(reward="reward", alpha=alpha, gamma=gamma), Logit(beta=beta)

    values = {"alpha[0]": 0.9, "alpha[1]": 0.2, "beta[0]": 1, "beta[1]": 5}
    trials = read_trials(rows.drop(columns=["next_state", "terminated"]), "subject")
    found = log_likelihoods(trials, agent, values | {"gamma[7]": 0.3, "gamma[8]": 0.8})
    rules = lambda row: 0.2 if row.episode else 0.9, lambda row: 5 if row.cue else 1
    each = [
        oracle(rows[rows.subject == s], *rules, gamma).sum() for s, gamma in enumerate([0.3, 0.8])
    ]
    assert found.tolist() == pytest.approx(each)


def test_a_bound_and_a_ridge_have_no_standard_error():
    def height(problems, points):  # x is known; only the sum of y and z is; w wants to be negative
        x, y, z, w = points.T
        return -0.5 * ((x - 0.4) / 0.01) ** 2 - 100 * (y + z - 1) ** 2 - 50 * (w + 0.2) ** 2

    points, converged = maxima(height, np.array([100]), np.full(4, 0.5), starts=3, seed=0)
    assert converged.all()
    expected = [0.01, np.inf, np.inf, np.nan]
    assert standard_errors(height, points)[0].tolist() == pytest.approx(expected, nan_ok=True)


def test_exceedance():
    draws = np.random.default_rng(0).dirichlet([3, 5.5, 1], 100_000)
    shares = np.bincount(draws.argmax(axis=1)) / len(draws)
    assert exceedance(np.array([3, 5.5, 1])) == pytest.approx(shares, abs=4 * 0.5 / 100_000**0.5)
    # With certain evidence the counts are 4 and 2, and the two hypotheses have 1/16 and 3! / 5!.
    risk = (1 / 16) / (1 / 16 + 1 / 20)
    found = protected_exceedance(np.array([[0, -99], [0, -99], [0, -99], [-99, 0]]))
    assert found[0] == pytest.approx((1 - risk) * stats.beta(4, 2).sf(0.5) + risk / 2, abs=1e-4)


def test_the_command_fits_a_users_agent_recovers_and_resumes(table, tmp_path, capsys):
    table.rename(columns={"action": "Key"}).to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "my.py").write_text(
        "from scenarios.catalog.choices import q_learning\n"
        "def mine(alpha=0.1, beta=1.0):\n    return q_learning(alpha, beta, 0.0)\n"
    )
    out, mine = tmp_path / "out", f"{tmp_path / 'my.py'}:mine"
    flags = [str(tmp_path / "a.csv"), "--subject", "subject", "--column", "action=key"]
    flags += ["--block", "block", "--agent", mine, "--agent", "q-learning:beta=0"]
    flags += ["--out", str(out), "--workers", "1"]
    assert main([*flags, "--no-report"]) == 0
    first = (out / "fits.csv").read_bytes()
    assert "alpha is not identified for 6 subjects" in capsys.readouterr().out
    assert main([*flags, "--recover"]) == 0
    assert "Reused 12 saved runs" in capsys.readouterr().err
    assert (out / "fits.csv").read_bytes() == first
    models, confusion = pd.read_csv(out / "models.csv"), pd.read_csv(out / "confusion.csv")
    assert models["log_likelihood"][1] == pytest.approx(len(table) * log(0.5))
    assert models["exceedance"][0] > 0.9
    assert (np.diag(confusion.iloc[:, 1:]) > 0.5).all()
    rewards = pd.read_csv(out / "behaviour.csv").groupby("agent")["reward"].mean()
    assert abs(rewards[mine] - rewards["people"]) < 4 * 0.5 / len(table) ** 0.5
    page = (out / "report.html").read_text(encoding="utf-8")
    assert f"fits best is {confusion[mine][0]:.0%} for {mine}" in page


def test_simulations_do_not_repeat_the_luck_of_simulated_subjects(tmp_path):
    """Every subject tosses a fair coin, so a fit's error says nothing of the next fit's error."""

    def world():
        return [BernoulliBandit([0.5, 0.5])]

    def coin(bias=RATE):
        return [Coin(bias=bias)]

    log, subjects = LogFrame(fields=["action", "reward"]), 100
    run(closed_loop(*world(), *coin(0.5), log, runs=subjects, steps=50))
    rows = log.frame.rename(columns={"run": "subject"})
    found = fit(rows, "subject", coin, out=tmp_path, recover=True, domain=world, **QUIET).recovery
    first_error, next_error = found["true"] - 0.5, found["fitted"] - found["true"]
    assert abs(first_error.corr(next_error)) < 4 / subjects**0.5


def test_a_cluster_finds_the_same_fits(table, tmp_path, loopback):
    distributed = pytest.importorskip("distributed")
    here = fit(table, "subject", out=tmp_path / "a", **QUIET)
    with distributed.LocalCluster(processes=False, protocol="tcp", n_workers=1, **loopback) as it:
        there = fit(table, "subject", out=tmp_path / "b", scheduler=it.scheduler_address, **QUIET)
    assert there.fits.equals(here.fits)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agents": "q-lerning"}, "q-learning"),
        ({"agents": "q-learning:alfa=1"}, "alpha"),
        ({"agents": lambda alpha=RATE: [WatkinsQ(alpha=alpha)]}, "needs a policy"),
        ({"agents": lambda beta=BETA: [Logit(beta=beta)]}, "'values', which nobody writes"),
        ({"shared": True, "folds": 7}, "at most 6"),
        ({"shared": True, "folds": [[0, 1], [1, 2]]}, "each subject must be in one fold"),
    ],
)
def test_a_mistake_is_named_before_anything_is_saved(table, tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        fit(table, "subject", out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()

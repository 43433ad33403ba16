"""The domains and agents of `scenarios.bandits`, and what theory says of them."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import sqrt
from typing import Any

import numpy as np

from components import (
    AUER_PROBLEMS,
    UCB1,
    BernoulliBandit,
    BetaThompson,
    DecayingEpsilonGreedy,
    EpsilonGreedy,
    GaussianBandit,
    GaussianTestbed,
    GaussianThompson,
    GradientBandit,
    Greedy,
    SampleAverage,
    Softmax,
    auer_bound,
    lai_robbins_constant,
)
from components.domains.stationary import GaussianArms
from scenarios.command import UsageError, unknown
from scenarios.comparison import Agent, Curve, Domain
from scenarios.comparison.cases import Case
from scenarios.comparison.results import Results
from scenarios.report.wording import listed, number
from streams import Stage

AUERS_C = sqrt(2)
VAST = 1e18
"""A number far above any reward. As a prior's standard deviation, it gives a flat prior."""


def _listed_means(text: str) -> list[float]:
    try:
        return [float(mean) for mean in text.split(",")]
    except ValueError:
        raise UsageError(f"the means are numbers such as 0.9,0.6, not {text!r}") from None


def _bernoulli_means(case: Case) -> Sequence[float]:
    """The arms' means of the case's domain, or nothing if that is not a Bernoulli bandit."""
    family, argument, *_ = [*case.domain.split(":"), ""]
    if family == "bernoulli":
        return _listed_means(argument)
    return next((means for n, means in AUER_PROBLEMS.items() if family == f"auer-{n}"), ())


def _bounds(case: Case, steps: np.ndarray) -> dict[str, Any]:
    means = _bernoulli_means(case)
    return {
        "Auer's bound on UCB1": auer_bound(means, steps),
        "Lai and Robbins's limit": lai_robbins_constant(means) * np.log(steps),
    }


def _thompson(
    domain: Sequence[Stage], posterior: str = "beta", prior: float = 1.0, sigma: float = 1.0
) -> list[Stage]:
    if posterior not in ("beta", "gaussian"):
        raise unknown("posterior", posterior, ["beta", "gaussian"])
    if posterior == "gaussian":
        return [SampleAverage(), GaussianThompson(sigma=sigma, prior_sigma=prior)]
    if not isinstance(domain[0], BernoulliBandit):
        raise UsageError("posterior=beta needs rewards from 0 to 1; use posterior=gaussian")
    return [SampleAverage(), BetaThompson(prior=prior)]


def _suited_posterior(world: Sequence[Stage], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Thompson's defaults for a domain. Gaussian arms get a flat prior, except on the testbed."""
    bandit = world[0]
    if isinstance(bandit, BernoulliBandit):
        return {}
    if isinstance(bandit, GaussianTestbed):
        return {"posterior": "gaussian"}
    return {"posterior": "gaussian", "prior": VAST}


def _suited_noise(world: Sequence[Stage], settings: Mapping[str, Any]) -> dict[str, float]:
    """Defaults that scale UCB's bonus and Thompson's posterior to the Gaussian arms' noise."""
    if not isinstance(world[0], GaussianArms):
        return {}
    sigma = float(np.max(world[0].sigma))
    return {"c": 2 * sigma, "sigma": sigma}


def _softmax(domain: Sequence[Stage], temperature: float = 0.1) -> list[Stage]:
    """A softmax agent.

    On a `GaussianBandit` it first tries each arm, as means may be far from 0.
    """
    untried = VAST if isinstance(domain[0], GaussianBandit) else 0.0
    return [SampleAverage(optimism=untried), Softmax(temperature=temperature)]


_bernoulli = partial(Domain, curves=[Curve("regret", log_time=True, bounds=_bounds)])
_gaussian = partial(
    Domain,
    steps=1000,
    runs=2000,
    curves=[Curve("reward", "return", per_step=True, label="reward per step")],
)


def _auer(means: Sequence[float]) -> Domain:
    return _bernoulli(lambda: [BernoulliBandit(means)], f"Bernoulli arms: {listed(means, 10)}.")


DOMAINS = {
    **{f"auer-{n}": _auer(means) for n, means in AUER_PROBLEMS.items()},
    "testbed": _gaussian(
        lambda arms=10, sigma=1.0: [GaussianTestbed(actions=arms, sigma=sigma)],
        "Gaussian arms, whose means are drawn from N(0, 1) for each run.",
    ),
    "bernoulli:MEANS": _bernoulli(
        lambda means: [BernoulliBandit(_listed_means(means))], "Bernoulli arms with these means."
    ),
    "gaussian:MEANS": _gaussian(
        lambda means, sigma=1.0: [GaussianBandit(_listed_means(means), sigma=sigma)],
        "Gaussian arms with these means.",
    ),
}

AGENTS = {
    "greedy": Agent(lambda: [SampleAverage(), Greedy()], "The arm with the best mean so far."),
    "epsilon-greedy": Agent(
        lambda epsilon=0.1: [SampleAverage(), EpsilonGreedy(epsilon=epsilon)],
        "Any arm with probability epsilon, and otherwise the greedy one.",
    ),
    "decaying-epsilon": Agent(
        lambda scale=100.0: [SampleAverage(), DecayingEpsilonGreedy(scale=scale)],
        "The same, with epsilon = min(1, scale / t).",
    ),
    "softmax": Agent(
        _softmax,
        "Each arm in proportion to exp(mean / temperature).",
    ),
    "gradient": Agent(
        lambda alpha=0.1, baseline=True: [
            GradientBandit(alpha=alpha, baseline=baseline),
            Softmax(temperature=1),
        ],
        "A softmax of preferences, which climb the gradient of the expected reward.",
    ),
    "ucb1": Agent(
        lambda c=AUERS_C: [SampleAverage(), UCB1(c=c)],
        "Each arm once, then the highest mean + c sqrt(ln t / n).",
        suited=_suited_noise,
    ),
    "thompson": Agent(
        _thompson,
        "The highest draw from each arm's posterior, which is beta or gaussian.",
        needs={"sigma": ("posterior", ["gaussian"])},
        suited=lambda *given: _suited_posterior(*given) | _suited_noise(*given),
    ),
}


def against_theory(results: Results) -> list[str]:
    """Sentences that compare the agents' regret with Auer's and with Lai and Robbins's bounds."""
    sentences = []
    for panel in results.panels:
        first = panel.cases[0]
        if panel.sweep or len(set(means := _bernoulli_means(first))) < 2:
            continue
        regrets = {case.agent: results.estimate(case, "regret") for case in panel.cases}
        limit = lai_robbins_constant(means) * np.log(first.steps)
        text = f"On {panel.domain}, Lai and Robbins's lower bound on regret is {number(limit, 3)}."
        if under := [agent for agent, regret in regrets.items() if regret.high < limit]:
            text += f" It holds only in the limit, and here it is beaten by {listed(under)}."
        case = results.find(panel.domain, "ucb1")
        if case and case.settings["c"] == AUERS_C:
            bound = float(auer_bound(means, first.steps))
            share = regrets["ucb1"].mean / bound
            text += f" UCB1's regret is {share:.0%} of Auer's bound, {number(bound, 3)}."
        sentences.append(text)
    return sentences

"""The domains and agents of `scenarios.exploration`, and the duel of its two bonuses."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import components as c
from scenarios.catalog.control import CONTROL_DOMAINS
from scenarios.catalog.keywords import gym_keywords
from scenarios.command import UsageError
from scenarios.comparison import Agent, Domain, Measure
from scenarios.comparison.cases import Case, Panel
from scenarios.comparison.ranking import best_of_sweep
from scenarios.comparison.results import Results

ROOT, INVERSE = "bonus:power=0.5", "bonus:power=1"


def planning(*bonus: Any, epsilon: float = 0.0, **planner: Any) -> list[Any]:
    return [c.CountModel(), *bonus, c.Planner(**planner), c.EpsilonGreedy(epsilon=epsilon)]


def optimal(domain: list[Any], gamma: float = 0.95) -> list[Any]:
    return [c.OptimalValues(domain[0], gamma), c.EpsilonGreedy(epsilon=0)]


def model_based(gamma: float = 0.95, epsilon: float = 0.0) -> list[Any]:
    return planning(gamma=gamma, epsilon=epsilon)


def mbie_eb(beta: float = 0.02, optimism: float = 1.0, gamma: float = 0.95) -> list[Any]:
    return planning(c.MBIEEB(beta=beta), gamma=gamma, optimism=optimism)


def beb(beta: float = 0.1, optimism: float = 1.0, gamma: float = 0.95) -> list[Any]:
    return planning(c.BEB(beta=beta), gamma=gamma, optimism=optimism)


def bayesian_beb(
    domain: list[Any], beta: float = 0.1, prior: float = 1.0, gamma: float = 0.95
) -> list[Any]:
    if not (prior > 0 and 0 <= gamma < 1):
        raise UsageError("prior must be above 0, and gamma at least 0 and below 1")
    offset = 1 + prior * domain[0].states  # their n includes the prior's counts
    bonus, untried = c.BEB(beta=beta, offset=offset), beta / offset / (1 - gamma)
    planner = c.InformedPlanner(domain[0], gamma=gamma, prior=prior, optimism=untried)
    return [c.CountModel(), bonus, planner, c.EpsilonGreedy(epsilon=0)]


def bonus(
    beta: float = 0.02, power: float = 0.5, optimism: float = 1.0, gamma: float = 0.95
) -> list[Any]:
    return planning(c.CountBonus(beta=beta, power=power), gamma=gamma, optimism=optimism)


def r_max(m: int = 16, optimism: float = 1.0, gamma: float = 0.95) -> list[Any]:
    return planning(c.RMax(m=m), gamma=gamma, optimism=optimism)


def model_free(learner: type, start: float, trace: float) -> Any:
    def build(
        epsilon: float = 0.1,
        alpha: float = 0.1,
        gamma: float = 0.95,
        lambda_: float = trace,
        optimism: float = start,
    ) -> list[Any]:
        settings = {"alpha": alpha, "gamma": gamma, "lambda_": lambda_, "optimism": optimism}
        policy, learning = c.EpsilonGreedy(epsilon=epsilon), learner(reward="reward", **settings)
        return [policy, learning] if learner is c.Sarsa else [learning, policy]

    return build


def psrl(
    prior_sigma: float = 1.0,
    sigma: float = 0.1,
    concentration: float = 0.1,
    gamma: float = 0.95,
    period: int = 100,
) -> list[Any]:
    learner = c.PosteriorSampling(
        prior_sigma=prior_sigma,
        sigma=sigma,
        concentration=concentration,
        gamma=gamma,
        period=period,
    )
    return [c.CountModel(), learner, c.Greedy()]


def bootstrapped_q(
    members: int = 20,
    prior_sigma: float = 1.0,
    alpha: float = 0.5,
    share: float = 0.5,
    gamma: float = 0.95,
    period: int = 100,
) -> list[Any]:
    learner = c.BootstrappedQ(
        members=members,
        prior_sigma=prior_sigma,
        alpha=alpha,
        share=share,
        gamma=gamma,
        period=period,
    )
    return [learner, c.Greedy()]


def to_scale(**shares: float) -> Any:
    """Scale an agent's defaults by the highest possible value in the world, if that is above 1."""

    def suited(world: Sequence[Any], settings: Mapping[str, Any]) -> dict[str, float]:
        if not (isinstance(world[0], c.TabularMDP) and 0 <= settings["gamma"] < 1):
            return {}
        scale = max(1.0, float(world[0].table.highest_value(settings["gamma"])))
        return {name: float(f"{share * scale:.6g}") for name, share in shares.items()}

    return suited


_hopeful = partial(Agent, suited=to_scale(optimism=1, beta=0.02))
AGENTS = {
    "optimal": Agent(optimal, "Dynamic programming on the true table."),
    "model-based": Agent(model_based, "Plans on its counts, with no bonus or optimism."),
    "mbie-eb": _hopeful(mbie_eb, "Plans with the bonus β/√n."),
    "beb": Agent(beb, "Plans with the bonus β/(1 + n).", suited=to_scale(optimism=1, beta=0.1)),
    "bayesian-beb": Agent(
        bayesian_beb, "BEB that knows the rewards, and has a prior.", suited=to_scale(beta=0.1)
    ),
    "bonus": _hopeful(bonus, "Plans with the bonus β/n^power."),
    "r-max": _hopeful(r_max, "Stays optimistic about an action until it has tried it m times."),
    "q-learning": Agent(model_free(c.WatkinsQ, 0.0, 0.0), "ε-greedy Q-learning."),
    "sarsa": Agent(model_free(c.Sarsa, 0.0, 0.0), "ε-greedy Sarsa(λ)."),
    "optimistic-q": _hopeful(model_free(c.WatkinsQ, 1.0, 0.0), "Q-learning that starts high."),
    "optimistic-sarsa": _hopeful(model_free(c.Sarsa, 1.0, 0.5), "Sarsa(λ) that starts high."),
    "psrl": Agent(
        psrl,
        "Draws a world from its posterior, and follows that world's best policy.",
        suited=to_scale(prior_sigma=0.05, sigma=0.005),
    ),
    "bootstrapped-q": Agent(
        bootstrapped_q,
        "Follows one of several Q-learners, each with a random prior.",
        suited=to_scale(prior_sigma=1),
    ),
}


def tuned(optimism: float, beta: float, beb: float, m: int) -> dict[str, Any]:
    """Settings on the scale of a domain's rewards. `optimism` is Rmax / (1 - γ)."""
    hopeful = {"optimism": optimism}
    return {
        "mbie-eb": hopeful | {"beta": beta},
        "bonus": hopeful | {"beta": beta},
        "beb": hopeful | {"beta": beb},
        "bayesian-beb": {"beta": beb},
        "r-max": hopeful | {"m": m},
        "optimistic-q": hopeful,
        "optimistic-sarsa": hopeful,
    }


def gym(id: str, **keywords: Any) -> list[Any]:
    domain = c.gym_domain(id, **gym_keywords(keywords))
    if not isinstance(domain, c.BoxGym):
        return [domain]
    if (domain.high - domain.low).max() > 1e30:
        raise UsageError(
            f"the observations of {id} are continuous and have no bounds, so they cannot be tiled. "
            "Try --domain cart-pole, or in Python, give a TileCoder their `low` and `high`"
        )
    return [domain, c.TileCoder()]


def grid(file: str, slip: float = 0.0, step_reward: float = 0.0) -> list[Any]:
    try:
        text = Path(file).read_text(encoding="utf-8")
    except OSError as error:
        raise UsageError(f"cannot read the map {file}: {error.strerror}") from None
    except UnicodeError:
        raise UsageError(f"the map {file} is not UTF-8 text; save it as that") from None
    return [c.GridWorld(text, slip=slip, step_reward=step_reward)]


_QUICK = [name for name in AGENTS if name not in ("psrl", "bootstrapped-q")]
_SHOWN = [name for name in _QUICK if name not in ("bayesian-beb", "bonus", "optimistic-sarsa")]
DEEP_SEA = Domain(
    lambda size=10, mapping_seed=0: [c.DeepSea(size, mapping_seed=mapping_seed)],
    "Only an agent that goes right at every step of an episode finds the treasure.",
    episodes=10_000,
    runs=20,
    # The sea has no noise, so one try of an action shows all that it does.
    settings={
        "psrl": {"prior_sigma": 1.0, "sigma": 0.001, "concentration": 0.001},
        "bootstrapped-q": {"prior_sigma": 1.0, "alpha": 1.0, "share": 1.0, "gamma": 1.0},
    },
    agents=["psrl", "bootstrapped-q", "q-learning"],
    measures=[
        Measure("solved", label="share of runs solved"),
        Measure("episodes_to_solve", best="low", reached="solved"),
    ],
)
DOMAINS = {
    "riverswim": Domain(
        lambda: [c.RiverSwim()],
        "A current pushes towards a reward of 5, and away from one of 10,000.",
        settings=tuned(200_000, 4000, beb=4000, m=16),
        agents=_SHOWN,
    ),
    "sixarms": Domain(
        lambda: [c.SixArms()],
        "The harder a room is to enter, the more it pays.",
        settings=tuned(120_000, 4800, beb=30_000, m=6),
        agents=_SHOWN,
    ),
    "chain": Domain(
        lambda: [c.Chain()],
        "Going back pays 2 at once, and going on pays 10 at the far end.",
        steps=1000,
        settings=tuned(200, 10, beb=20, m=8),
        agents=[*_SHOWN, "bayesian-beb"],
    ),
    "deep-sea": DEEP_SEA,
    **CONTROL_DOMAINS,
    "grid:FILE": Domain(
        grid, "A grid world from a text map.", steps=50_000, runs=20, agents=_QUICK
    ),
    "gym:ID": Domain(
        gym,
        "A Gymnasium environment with discrete actions. Settings in its name go to it.",
        steps=50_000,
        runs=20,
        agents=[name for name in _SHOWN if name != "optimal"],  # which needs a table
    ),
}


def does_the_root_always_win(results: Results) -> list[str]:
    """Whether β/√n always beats β/n: first at equal β, and then with each bonus at its best β."""
    panels = [p for p in results.panels if p.sweep == "beta" and {ROOT, INVERSE} <= {*p.agents}]
    if not panels:
        return []
    # One win for β/n anywhere answers the question, so all domains and β are corrected together.
    duels = [list(zip(p.lines()[ROOT], p.lines()[INVERSE], strict=True)) for p in panels]
    every = [duel for some in duels for duel in some]
    pairs = results.pairs([case for duel in every for case in duel], "return", every)
    sentences, ever_lost = [], False
    for panel, some, at_best in zip(panels, duels, _each_at_its_best(results, panels), strict=True):
        wins = sum(pairs.above(root.key, inverse.key) for root, inverse in some)
        losses = sum(pairs.above(inverse.key, root.key) for root, inverse in some)
        ever_lost |= losses > 0
        sentences.append(
            f"On {panel.domain}, β/√n earns clearly more at {wins} of {len(some)} values of β, and "
            f"β/n at {losses} of them.{at_best}"
        )
    if ever_lost:
        return ["β/√n does not always beat β/n.", *sentences]
    return ["These runs show no case in which β/n clearly beats β/√n.", *sentences]


def _each_at_its_best(results: Results, panels: list[Panel]) -> list[str]:
    """For each experiment, the two bonuses on held-out runs, each at the β that the rest chose."""
    held_out, duels = results.held_out, dict[int, tuple[Case, Case]]()
    for index, panel in enumerate(panels):
        measure = next(m for m in results.graphs[panel.cases[0].key].declared if m.name == "return")
        best = best_of_sweep(results, panel, measure)
        if ROOT in best and INVERSE in best:
            duels[index] = best[ROOT], best[INVERSE]
    pairs = held_out.pairs([c for duel in duels.values() for c in duel], "return", duels.values())
    sentences = [""] * len(panels)
    for index, (root, inverse) in duels.items():
        verdict = "neither is clearly ahead"
        if pairs.above(root.key, inverse.key):
            verdict = "β/√n is clearly ahead"
        elif pairs.above(inverse.key, root.key):
            verdict = "β/n is clearly ahead"
        a, b = (
            f"{held_out.estimate(case, 'return')} at β = {case.settings['beta']:,.10g}"
            for case in (root, inverse)
        )
        sentences[index] = (
            f" Half of the runs chose each bonus's best β. On the held-out half, {verdict}: "
            f"β/√n earns {a}, and β/n earns {b}."
        )
    return sentences

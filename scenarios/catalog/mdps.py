"""The domains and agents of `scenarios.exploration`, and the duel of its two bonuses."""

from pathlib import Path
from typing import Any

import components as c
from scenarios.catalog.keywords import gym_keywords
from scenarios.command import UsageError
from scenarios.comparison import Agent, Domain
from scenarios.comparison.cases import Panel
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
        return [c.EpsilonGreedy(epsilon=epsilon), learner(reward="reward", **settings)]

    return build


AGENTS = {
    "optimal": Agent(optimal, "Dynamic programming on the true table."),
    "model-based": Agent(model_based, "Plans on its counts, with no bonus or optimism."),
    "mbie-eb": Agent(mbie_eb, "Plans with the bonus β/√n."),
    "beb": Agent(beb, "Plans with the bonus β/(1 + n)."),
    "bayesian-beb": Agent(bayesian_beb, "BEB that knows the rewards, and has a prior."),
    "bonus": Agent(bonus, "Plans with the bonus β/n^power."),
    "r-max": Agent(r_max, "Stays optimistic about an action until it has tried it m times."),
    "q-learning": Agent(model_free(c.WatkinsQ, 0.0, 0.0), "ε-greedy Q-learning."),
    "sarsa": Agent(model_free(c.Sarsa, 0.0, 0.0), "ε-greedy Sarsa(λ)."),
    "optimistic-q": Agent(model_free(c.WatkinsQ, 1.0, 0.0), "Q-learning that starts high."),
    "optimistic-sarsa": Agent(model_free(c.Sarsa, 1.0, 0.5), "Sarsa(λ) that starts high."),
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


def grid(file: str, slip: float = 0.0, step_reward: float = 0.0) -> list[Any]:
    try:
        text = Path(file).read_text(encoding="utf-8")
    except OSError as error:
        raise UsageError(f"cannot read the map {file}: {error.strerror}") from None
    except UnicodeError:
        raise UsageError(f"the map {file} is not UTF-8 text; save it as that") from None
    return [c.GridWorld(text, slip=slip, step_reward=step_reward)]


_SHOWN = [name for name in AGENTS if name not in ("bayesian-beb", "bonus", "optimistic-sarsa")]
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
    "grid:FILE": Domain(grid, "A grid world from a text map.", steps=50_000, runs=20),
    "gym:ID": Domain(
        lambda id, **keywords: [c.gym_domain(id, **gym_keywords(keywords))],
        "A Gymnasium environment with discrete spaces. Settings in its name go to it.",
        steps=50_000,
        runs=20,
        agents=[name for name in _SHOWN if name != "optimal"],  # which needs a table
    ),
}


def does_the_root_always_win(results: Results) -> list[str]:
    """The lecture's question, answered at equal β and with each bonus at its best β."""
    panels = [p for p in results.panels if p.sweep == "beta" and {ROOT, INVERSE} <= {*p.agents}]
    duels = [_duel(results, panel) for panel in panels]
    if not duels:
        return []
    if any(lost for lost, _ in duels):
        answer = "β/√n does not always beat β/n."
    else:
        answer = "These runs show no case in which β/n beats β/√n."
    return [answer, *(sentence for _, sentence in duels)]


def _duel(results: Results, panel: Panel) -> tuple[bool, str]:
    """Whether β/n was ever ahead here, and a sentence on it."""
    root, inverse = (
        {case.settings["beta"]: results.estimate(case, "return") for case in panel.lines()[agent]}
        for agent in (ROOT, INVERSE)
    )
    level = 0.05 / len(root)  # Bonferroni's, since one win at any β answers the question
    clear = [beta for beta in root if root[beta].differs(inverse[beta], level)]
    losses = sum(inverse[beta].mean > root[beta].mean for beta in clear)
    a, b = (max(means, key=lambda beta: means[beta].mean) for means in (root, inverse))
    winner = "β/√n" if root[a].mean > inverse[b].mean else "β/n"
    verdict = f"{winner} is ahead" if root[a].differs(inverse[b]) else "they cannot be told apart"
    return losses > 0, (
        f"On {panel.domain}, β/√n earns clearly more at {len(clear) - losses} of {len(root)} "
        f"values of β, and β/n at {losses} of them. Each at its best, {verdict}: {root[a]} for "
        f"β/√n at β = {a:,.10g}, and {inverse[b]} for β/n at β = {b:,.10g}."
    )

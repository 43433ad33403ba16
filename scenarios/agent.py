"""The curious agent of Ady and Pilarski's Figure 1, with its domain and its sinks."""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from components import UDE, CuriosityBandit, EpsilonGreedy, TDLambda, WatkinsQ
from sinks import ActionCounts, Return, RMSError
from streams import Stage


def curious_agent(
    *,
    epsilon: ArrayLike = 0.5,
    beta_0: ArrayLike = 0.5,
    alpha_p: ArrayLike = 0.51,
    alpha_c: ArrayLike = 0.51,
    gamma_p: ArrayLike = 0.49,
    gamma_c: ArrayLike = 0.49,
    lambda_p: ArrayLike = 0.49,
    lambda_c: ArrayLike = 0.49,
    ude: str = "listing",
) -> list[Stage]:
    """The stages in timestep order. The defaults are the centre of the paper's design."""
    decay = "lambda" if ude == "equation" else "gamma_lambda"
    return [
        CuriosityBandit(),
        EpsilonGreedy(epsilon=epsilon),
        TDLambda(alpha=alpha_p, gamma=gamma_p, lambda_=lambda_p, decay=decay),
        UDE(beta_0=beta_0, reading=ude),
        WatkinsQ(alpha=alpha_c, gamma=gamma_c, lambda_=lambda_c, decay=decay),
        ActionCounts(),
        Return(),
        RMSError(),
    ]


def share(*actions: int) -> Callable[[Any], Any]:
    """The measure that is the share of a run's steps on which it took one of these actions."""
    return lambda last: last["counts"][:, :, list(actions)].sum(axis=(1, 2)) / (last.t + 1)

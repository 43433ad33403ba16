"""Designed experiments on an agent: factors, a design, and a graph or a function to run."""

from scenarios.runs.replaying import Replay, replay
from scenarios.study.designs import (
    BoxBehnken,
    CentralComposite,
    FractionalFactorial,
    FullFactorial,
    PlackettBurman,
    Sobol,
)
from scenarios.study.factors import Categorical, Integer, Linear, Log
from scenarios.study.study import Study

__all__ = [
    "BoxBehnken",
    "Categorical",
    "CentralComposite",
    "FractionalFactorial",
    "FullFactorial",
    "Integer",
    "Linear",
    "Log",
    "PlackettBurman",
    "Replay",
    "Sobol",
    "Study",
    "replay",
]

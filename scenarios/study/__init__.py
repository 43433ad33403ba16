"""Designed experiments on an agent, which resume after a kill and run on clusters.

A `Study` is factors, a design, and a graph or function. Beneath it, and free of designs:
`jobs` (what goes in and comes out), `recipes` (how a run is made), `runner`, `store` and
`workspace`, which comparisons use too.
"""

from scenarios.study.definition import Study
from scenarios.study.designs import (
    BoxBehnken,
    CentralComposite,
    FractionalFactorial,
    FullFactorial,
    PlackettBurman,
    Sobol,
)
from scenarios.study.factors import Categorical, Integer, Linear, Log
from scenarios.study.replaying import Replay, replay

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

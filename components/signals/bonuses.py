"""Exploration bonuses for a `Planner`, from the counts of a `CountModel`."""

from math import sqrt

import numpy as np

from streams import Stage, parameter, reads, writes


class CountBonus(Stage):
    """A `Planner`'s bonus for rarely tried actions, which fades by any power.

        bonus = β / (offset + n)^power

    Modirshanechi, 2023. n counts the tries of this state and action, this one included.
    """

    beta: float = parameter(1.0, low=0)
    power: float = parameter(0.5, low=0)
    offset: float = parameter(0.0, low=0)
    pair_count: float = reads()
    bonus: float = writes()

    def step(self) -> None:
        n = self.offset + self.pair_count + 1
        # A general power takes several times as long as the two usual ones.
        divisor = (
            sqrt(n) if self.power == 0.5 else n if self.power == 1 else np.power(n, self.power)
        )
        self.bonus = self.beta / divisor


class MBIEEB(CountBonus):
    """The exploration bonus of model-based interval estimation: a `CountBonus`.

        bonus = β / √n

    Strehl and Littman, 2008.
    """


class BEB(CountBonus):
    """The Bayesian exploration bonus: a `CountBonus`.

        bonus = β / (1 + n)

    Kolter and Ng, 2009.
    """

    power: float = parameter(1.0, low=0)
    offset: float = parameter(1.0, low=0)


class RMax(Stage):
    """Tells a `Planner` which pairs it knows. It values the others at its `optimism`.

        known = n ≥ m

    Brafman and Tennenholtz, 2002. n counts the tries of this state and action, this one included.
    """

    m: float = parameter(5, low=1)
    pair_count: float = reads()
    known: bool = writes()

    def step(self) -> None:
        self.known = self.pair_count + 1 >= self.m

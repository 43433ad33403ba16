"""Exploration bonuses for a `Planner`, from the counts of a `CountModel`."""

from math import sqrt

from streams import Stage, parameter, reads, writes


class CountBonus(Stage):
    """β / (offset + n)ᵖ, where n counts the tries of this state and action, this one included."""

    beta: float = parameter(1.0, low=0)
    power: float = parameter(0.5, low=0)
    offset: float = parameter(0.0, low=0)
    pair_count: float = reads()
    bonus: float = writes()

    def step(self) -> None:
        n = self.offset + self.pair_count + 1
        # A general power takes several times as long as the two usual ones.
        divisor = sqrt(n) if self.power == 0.5 else n if self.power == 1 else n**self.power
        self.bonus = self.beta / divisor


class MBIEEB(CountBonus):
    """β / √n: model-based interval estimation's bonus (Strehl and Littman, 2008)."""


class BEB(CountBonus):
    """β / (1 + n): the Bayesian exploration bonus (Kolter and Ng, 2009)."""

    power: float = parameter(1.0, low=0)
    offset: float = parameter(1.0, low=0)


class RMax(Stage):
    """A pair is `known` after m tries (Brafman and Tennenholtz, 2002).

    Until then the planner values it as an untried one, at its `optimism`.
    """

    m: float = parameter(5, low=1)
    pair_count: float = reads()
    known: bool = writes()

    def step(self) -> None:
        self.known = self.pair_count + 1 >= self.m

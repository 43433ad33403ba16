"""Chooses among the highest of some scores, in the way that suits how the table is compiled."""

from math import inf

from streams.numerics.randomness import Random, require
from streams.table import SMALL_TABLE, Table

_UNRANKED = "A score is NaN, so none is the highest."


def any_best(scores: Table, random: Random, explore: bool = False) -> int:
    """The index of a highest score, or to `explore`, any index. All candidates are equally likely.

    For example, `any_best(self.values[self.next_state], self.random)` is a greedy action. A
    NaN among the scores fails the run.
    """
    if len(scores) <= SMALL_TABLE:  # without branches, so that runs can share vectors
        best, are_numbers = scores[0], True
        for index in range(len(scores)):  # with `max()`, the choice would wait for its NaN tests
            best = max(best, scores[index])
            are_numbers &= scores[index] == scores[index]
        require(are_numbers, _UNRANKED)
        return _any_at_least(-inf if explore else best, scores, random)
    if explore:
        return random.integer(len(scores))
    best, chosen, ties = scores.max(), 0, 0
    for index in range(len(scores)):
        chosen += index if scores[index] == best else 0
        ties += scores[index] == best
    require(ties > 0, _UNRANKED)
    return _any_at_least(best, scores, random) if ties > 1 else chosen


def _any_at_least(floor: float, scores: Table, random: Random) -> int:
    eligible = 0
    for index in range(len(scores)):
        eligible += scores[index] >= floor
    rank = random.integer(eligible)
    chosen, passed = 0, 0
    for index in range(len(scores) - 1):
        passed += scores[index] >= floor
        chosen += passed <= rank
    return chosen

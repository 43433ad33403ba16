"""Which agents did better than which, and which value of a swept setting did best."""

from collections.abc import Sequence

from scenarios.comparison.cases import Case, Panel
from scenarios.comparison.definition import Measure
from scenarios.comparison.pairs import Pairs
from scenarios.comparison.results import Results


def in_order(results: Results, cases: Sequence[Case], measure: Measure) -> list[Case]:
    """The cases that have the measure, from the best mean to the worst. Luck may decide this."""
    sign = -1 if measure.best == "high" else 1
    known = [
        c for c in cases if measure in results.numbers(c) and len(results.values(c, measure.name))
    ]
    return sorted(known, key=lambda case: sign * results.estimate(case, measure.name).mean)


def is_ahead(pairs: Pairs, measure: Measure, one: Case, other: Case) -> bool:
    """Whether ``one`` did better than ``other`` by more than luck."""
    high, low = (one, other) if measure.best == "high" else (other, one)
    return pairs.above(high.key, low.key)


def contenders(results: Results, cases: Sequence[Case], measure: Measure) -> list[Case]:
    """The case with the best mean, and then every case that it is not clearly ahead of."""
    ordered, pairs = in_order(results, cases, measure), results.pairs(cases, measure.name)
    return [case for case in ordered if not is_ahead(pairs, measure, ordered[0], case)]


def best_of_sweep(results: Results, panel: Panel, measure: Measure) -> dict[str, Case]:
    """Each agent's best case, chosen on `Results.choosing`. Report it on `Results.held_out`.

    The best of several noisy means was probably lucky, so the runs that chose it would flatter it.
    """
    return {
        agent: best
        for agent, cases in panel.lines().items()
        for best in in_order(results.choosing, cases, measure)[:1]
        if len(results.held_out.values(best, measure.name))
    }

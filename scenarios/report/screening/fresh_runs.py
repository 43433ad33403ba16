"""The model's optimum and its rivals, and what fresh runs say of them, in plain sentences."""

from collections.abc import Iterator
from math import hypot

import numpy as np

from scenarios.analysis.conditions import in_effect
from scenarios.analysis.surface import Surface
from scenarios.report.screening import Screening, Trial
from scenarios.report.screening.advice import has_optimum, overruled
from scenarios.report.wording import cell, count, listed, with_error

# Two means differ if they are more than this many standard errors apart.
APART = 2


def earned(trial: Trial) -> str:
    """A trial's mean and error as text, with the number of its runs that failed, if any did."""
    if not trial.runs:
        return f"all {trial.failed:,} failed"
    lost = f" ({trial.failed:,} of {trial.runs + trial.failed:,} failed)" * bool(trial.failed)
    return with_error(trial.mean, trial.std_error) + lost


def best(screening: Screening, surface: Surface) -> Iterator[str]:
    """The model's optimum: its prediction, if the runs support one, and what fresh runs gave."""
    if not has_optimum(surface):
        return
    optimum, trial = surface.optimum, screening.confirmed.get(surface.name)
    if surface.doubt:
        (sentence,) = overruled(surface)
        yield sentence + (f" There, {_fresh(trial)}." if trial else "")
        return
    named = surface.active or {factor.name for t in surface.reduced.terms for factor in t.factors}
    settings = in_effect(surface.region.codings, optimum.settings)
    at = [f"{name} = {cell(value)}" for name, value in settings.items() if name in named]
    sentence = (
        f"Within the region sampled, the {'lowest' if surface.minimize else 'highest'} "
        f"{surface.name} predicted is {with_error(optimum.predicted, optimum.std_error)}, "
        f"at {listed(at, 12)}. "
    )
    if surface.aliases:
        sentence += "This assumes that each aliased effect belongs to the term that was fitted. "
    if trial is None:
        yield sentence + "No fresh runs have confirmed it."
    elif trial.failed:
        yield sentence + f"At those settings {_fresh(trial)}."
    else:
        margin = APART * hypot(*np.nan_to_num([trial.std_error, optimum.std_error]))
        agrees = np.isclose(trial.mean, optimum.predicted, rtol=1e-9, atol=margin)
        verdict = "which agrees" if agrees else "which disagrees with the model: trust the runs"
        yield sentence + f"At those settings {_fresh(trial)}, {verdict}."


def _fresh(trial: Trial) -> str:
    gave = f"gave {with_error(trial.mean, trial.std_error)}"
    if not trial.failed:
        return f"{count(trial.runs, 'fresh run')} {gave}"
    others = f"; the other {trial.runs:,} {gave}" * bool(trial.runs)
    return f"{_failed(trial)}, so they are not recommended{others}"


def _failed(trial: Trial) -> str:
    return f"{trial.failed:,} of {trial.runs + trial.failed:,} fresh runs failed ({trial.failure})"


def rivals(screening: Screening) -> Iterator[str]:
    surface = screening.surface
    ours = screening.confirmed.get(surface.name)

    def verdict(trial: Trial) -> str:
        if ours is None or ours.failed or trial.failed:  # the runs that are left are no fair sample
            return ""
        if abs(trial.mean - ours.mean) <= APART * hypot(trial.std_error, ours.std_error):
            return " (not distinguishable from the model's optimum)"
        better = (trial.mean > ours.mean) != surface.minimize
        return f" ({'better' if better else 'worse'} than the model's optimum)"

    if screening.references:
        others = (f"{label}, {earned(t)}{verdict(t)}" for label, t in screening.references.items())
        yield f"For comparison: {'; '.join(others)}."
    if search := screening.search:
        where = "At the best settings from a search of the whole range"
        yield f"{where}, {_fresh(search)}{verdict(search)}."
    yield from _lost_in_search(screening)


def failures(screening: Screening) -> Iterator[str]:
    """Why runs beyond the design failed, to stand beside a table of what they earned."""
    ours = screening.confirmed.get(screening.response)
    contest = screening.contests.get(screening.response)
    winner = [("best candidate", contest.winner)] if contest else []
    for label, trial in [("optimum", ours), *screening.rivals, *winner]:
        if trial and trial.failed:
            yield f"{label}: {_failed(trial)}."
    yield from _lost_in_search(screening)


def _lost_in_search(screening: Screening) -> Iterator[str]:
    if screening.search_failures:
        yield f"During the search, {count(screening.search_failures, 'run')} failed."

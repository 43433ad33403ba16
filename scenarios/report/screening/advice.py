"""The recommended settings, and the reasons for them, in plain sentences."""

from collections.abc import Iterator
from math import isfinite

from scenarios.analysis.advice import Recommendation
from scenarios.analysis.surface import Surface
from scenarios.report.screening import Screening
from scenarios.report.wording import cell, count, listed, with_error

SOURCES = {
    "model": "the model's optimum",
    "observed": "a point that was run",
    "search": "the search's winner",
}
DOUBTS = {
    "failures": "most of the runs near it failed",
    "misfit": "the model does not fit the runs closely enough",
    "nearby": "the runs near it did worse than the model predicts",
    "beaten": "a point that was run did clearly better",
    "beyond": "its prediction is better than every run",
    "unchecked": "the fit is loose, no replicates can check it, and a run did better",
}


def recommended(screening: Screening, surface: Surface) -> Recommendation:
    """The winner on fresh runs, if any were made. Otherwise the best settings in the table."""
    contest = screening.contests.get(surface.name)
    if contest is None:
        return surface.recommended
    winner = contest.winner
    return Recommendation(dict(winner.settings), winner.mean, winner.std_error, contest.source)


def has_optimum(surface: Surface) -> bool:
    """Whether the optimum means anything: a term is significant, or a noiseless fit is exact."""
    model = surface.full
    is_exact = model.data.copies and not model.residual_df and isfinite(model.r2)
    return bool(model.survivors or is_exact)


def has_advice(screening: Screening, surface: Surface) -> bool:
    """Whether the runs show that some settings are better than others, or a search was made."""
    was_searched = screening.search is not None and surface.name == screening.response
    return has_optimum(surface) or surface.doubt in ("misfit", "beaten") or was_searched


def is_unreliable(screening: Screening, surface: Surface) -> bool:
    """Whether runs failed even at the best of the candidates."""
    if contest := screening.contests.get(surface.name):
        return bool(contest.winner.failed)
    confirmed = screening.confirmed.get(surface.name)
    return bool(confirmed and confirmed.failed and not surface.doubt)


def recommendation(screening: Screening, surface: Surface) -> Iterator[str]:
    if not has_advice(screening, surface):
        return
    advice, contest = recommended(screening, surface), screening.contests.get(surface.name)
    if is_unreliable(screening, surface):
        yield "No settings can be recommended: fresh runs failed even at the best candidate."
        return
    named = advice.settings
    if advice.source == "model":  # it leaves the factors that do nothing at arbitrary values
        named = {name: named[name] for name in named if name in surface.active} or named
    at = listed((f"{name} = {cell(value)}" for name, value in named.items()), 12)
    rest = " (the other settings are in the table of best settings)" * (named != advice.settings)
    sentence = f"The recommended settings are those of {SOURCES[advice.source]}: {at}{rest}. "
    figure = with_error(advice.mean, advice.std_error)
    if contest:
        sentence += (
            f"These settings did best on fresh runs. In {count(contest.winner.runs, 'further run')}"
            f", which had no part in that choice, {surface.name} averaged {figure}."
        )
    elif surface.doubt:
        sentence += basis(surface)
    yield sentence.strip()


def basis(surface: Surface) -> str:
    """A sentence on where the recommended settings' mean comes from, when not from the model."""
    observed, advice = surface.observed, surface.recommended
    best, figure = observed.best()[0], with_error(advice.mean, advice.std_error)
    if advice.source == "model":
        return f"The optimum lies between the best points that were run, which averaged {figure}."
    if surface.full.data.copies:
        return f"The runs at these settings gave {figure}."
    own, runs = cell(surface.sign * observed.mean[best]), observed.count[best]
    picked = f"The best of {len(observed.count):,} settings is partly lucky"
    gave = f"The one run there gave {own}" if runs == 1 else f"{runs:,} runs there averaged {own}"
    if runs == 1 and not observed.is_dense:
        return f"{gave}. {picked}, so new runs may fall short of that."
    return f"{gave}. {picked}, so expect {figure} from new runs."


def overruled(surface: Surface) -> Iterator[str]:
    if surface.doubt and has_optimum(surface):
        yield f"The model's optimum is given no prediction, because {DOUBTS[surface.doubt]}."

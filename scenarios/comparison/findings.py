"""A comparison's result in sentences, and in a few lines for the terminal."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from math import isfinite
from textwrap import wrap

from scenarios.comparison.budget import CAPPED
from scenarios.comparison.cases import Case, Panel
from scenarios.comparison.censoring import average_name, goal_of
from scenarios.comparison.definition import Measure
from scenarios.comparison.frames import rivals_of
from scenarios.comparison.names import spelled
from scenarios.comparison.pairs import FEWEST_RUNS, Pairs
from scenarios.comparison.ranking import best_of_sweep, in_order, is_ahead
from scenarios.comparison.results import Results
from scenarios.comparison.shown_settings import shown_settings
from scenarios.comparison.tables import means_table, runs_that_reached
from scenarios.report.terminal import Rows, text
from scenarios.report.wording import cell, count, listed, number

MOST_COLUMNS, MOST_FINDINGS = 4, 5


def findings(results: Results) -> list[str]:
    """The sentences that open the report.

    The comparison's own findings come first, and its remarks and any failures come last. Between
    them goes the first note of each experiment, and then later notes while there is room. Notes on
    sweeps stay in their own sections, unless every experiment is a sweep.
    """
    own, remarks = results.comparison.findings(results), results.comparison.remarks(results)
    panels = [panel for panel in results.panels if not panel.sweep] or results.panels
    room = MOST_FINDINGS - len(own) - len(remarks)
    each = [] if own and room < len(panels) else [notes(results, panel) for panel in panels]
    in_turn = [note for turn in zip_longest(*each) for note in turn if note]
    chosen = in_turn[: max(room, len(each))]
    leading = [note for some in each for note in some if note in chosen]
    return [*own, *leading, *remarks, *cautions(results)]


def notes(results: Results, panel: Panel) -> list[str]:
    """What one experiment shows: the comparison's own sentences, and then who did best."""
    has_choice = len(panel.cases) > len(panel.lines())  # a sweep of one value has none
    tellers = [_rankings_by_world, _best_settings] if has_choice else [_ranking]
    measures = [] if panel.is_series else results.numbers(*panel.cases)[:1]
    best = [line for each in measures for tell in tellers for line in tell(results, panel, each)]
    return [*results.comparison.notes(results, panel), *best]


def stated(results: Results, case: Case, measure: Measure) -> str:
    """A case's mean and its standard error. A time also says how many runs reached the goal."""
    mean = results.estimate(case, measure.name)
    if not goal_of(measure):
        return str(mean)
    return f"{mean} ({runs_that_reached(results, case, measure.name)} runs reached the goal)"


def _rankings_by_world(results: Results, panel: Panel, measure: Measure) -> list[str]:
    """In a sweep of a domain's setting, how the agents rank at each value."""
    worlds = dict.fromkeys(case.domain for case in panel.cases)
    if len(worlds) == 1 or len(panel.lines()) == 1:
        return []
    known = {case.key for case in in_order(results, panel.cases, measure)}
    among = [pair for pair in rivals_of(panel) if all(case.key in known for case in pair)]
    pairs, sentences = results.pairs(panel.cases, measure.name, among), []
    for world in worlds:
        here = replace(panel, domain=world, cases=[c for c in panel.cases if c.domain == world])
        sentences += _ranking(results, here, measure, pairs)
    return sentences


def _ranking(
    results: Results, panel: Panel, measure: Measure, pairs: Pairs | None = None
) -> list[str]:
    """``pairs`` are the tests, if they were corrected for more pairs than the panel's own."""
    ordered = in_order(results, panel.cases, measure)
    if not ordered:
        return []
    (first, *rest), what = ordered, f"{average_name(measure)} {measure.label}"
    start, best = f"On {panel.domain},", stated(results, first, measure)
    leader = "the agent none" if first.agent == "none" else first.agent  # not "none has the..."
    if not rest:
        return [f"{start} the {what} of {first.agent} is {best}."]
    pairs = pairs or results.pairs(panel.cases, measure.name)
    level = [case for case in rest if not is_ahead(pairs, measure, first, case)]
    if not level:
        return [
            f"{start} {leader} has the {measure.best}est {what}, {best}. It is clearly ahead "
            f"of every other agent; the nearest is {rest[0].agent}, with "
            f"{stated(results, rest[0], measure)}."
        ]
    if not any(is_ahead(pairs, measure, one, other) for one in ordered for other in ordered):
        names = listed(case.agent for case in panel.cases if case in ordered)
        why = "" if pairs.p_adjusted else f" A test needs at least {FEWEST_RUNS} runs of each."
        return [f"{start} these runs cannot tell {names} apart by {what}.{why}"]
    behind = [case.agent for case in rest if case not in level]
    though = f", though {leader} is clearly ahead of {listed(behind)}" if behind else ""
    return [
        f"{start} no agent is clearly best by {what}. These runs cannot tell {first.agent} from "
        f"{listed(case.agent for case in level)}{though}."
    ]


def _best_settings(results: Results, panel: Panel, measure: Measure) -> list[str]:
    """For each agent, the value that half of the runs chose, and how it did on the other half."""
    setting, held_out = str(panel.sweep), results.held_out
    chosen, lines = best_of_sweep(results, panel, measure), panel.lines()
    if not chosen:
        return [
            f"On {panel.domain}, no value of {setting} is called best. That takes at least two "
            "runs of each value: one to choose it, and another to measure it."
        ]
    rivals = {agent: [c for c in lines[agent] if c != best] for agent, best in chosen.items()}
    among = [(chosen[agent], case) for agent, cases in rivals.items() for case in cases]
    pairs, sentences = held_out.pairs(panel.cases, measure.name, among), []
    for agent, best in chosen.items():
        if not rivals[agent]:
            continue
        level = [c for c in rivals[agent] if not is_ahead(pairs, measure, best, c)]
        verdict = "clearly better than at every other value"
        if level:
            verdict = (
                f"not clearly better than at {listed(cell(c.settings[setting]) for c in level)}"
            )
        sentences.append(
            f"For {agent} on {panel.domain}, half of the runs chose {setting} = "
            f"{cell(best.settings[setting])}. On the held-out half, its {average_name(measure)} "
            f"{measure.label} is {stated(held_out, best, measure)}, which is {verdict}."
        )
    return sentences


def tuned(results: Results, panel: Panel) -> list[str]:
    """What each agent of an experiment was tuned to, if any was."""
    tunings = results.tunings_of(panel)
    if not tunings:
        return []
    winners = "; ".join(f"{t.winner.agent} to {spelled(t.winner.tuned)}" for t in tunings)
    goals = listed({tuning.measure.name: None for tuning in tunings})
    untuned = [case.agent for case in panel.cases if not case.tuned]
    rest = f" Not tuned: {listed(untuned)}." if untuned else ""
    return [f"Tuned for {goals}, then run on fresh seeds: {winners}.{rest}"]


def cautions(results: Results) -> list[str]:
    """What a reader must know before trusting the means."""
    return [*grid_warnings(results), *capped(results), *failures(results)]


def capped(results: Results) -> list[str]:
    """The runs that used up their steps before their episodes."""
    return [
        f"{int(hit.sum()):,} of {count(case.runs, 'run')} of {case.key} hit the cap of "
        f"{count(case.steps, 'step')} before finishing {count(case.episodes, 'episode')} (one "
        f"finished only {int(results.values(case, 'episodes').min()):,}). They count in the means "
        "with the steps that they took. A larger --steps raises the cap."
        for case in results.cases
        if case.episodes and (hit := results.values(case, CAPPED.name)).any()
    ]


def grid_warnings(results: Results) -> list[str]:
    """Where tuning may have missed an agent's best settings."""
    sentences = []
    for tuning in results.tunings:
        case, chosen = tuning.grid.case.key, tuning.winner.tuned
        if tuning.is_tied:
            sentences.append(f"Every setting of {case} did equally well, so the first was taken.")
        elif tuning.edges:
            edges = listed(
                f"{name} = {cell(chosen[name])} is the {end} value tried"
                for name, end in tuning.edges.items()
            )
            sentences.append(
                f"The winner for {case} lies at the edge of its grid: {edges}. "
                "A better one may lie beyond."
            )
        if failed := tuning.outcomes.failures:
            sentences.append(
                f"{len(failed):,} of {count(len(tuning.outcomes.runs), 'tuning run')} of {case} "
                "failed, and the winner is the best of the settings with the fewest failures. "
                f"Run {min(failed)}: {failed[min(failed)]}"
            )
    return sentences


def failures(results: Results) -> list[str]:
    return [
        f"{len(failed):,} of {count(case.runs, 'run')} of {case.key} failed, and the means leave "
        f"them out. Run {min(failed)}: {failed[min(failed)]}"
        for case in results.cases
        if (failed := results.outcomes[case.key].failures)
    ]


def restrictions(results: Results, cases: Sequence[Case], most: int | None = None) -> list[str]:
    """What "restricted mean" means, for each of the first ``most`` measures that was cut short."""
    return [
        f"The restricted mean of {measure.name} counts a run that had not reached the goal by "
        f"{number(horizon)} as {number(horizon)}, so the true mean time may be longer."
        for measure in results.numbers(*cases)[:most]
        if isfinite(horizon := min(results.horizon(case, measure.name) for case in cases))
    ]


def size(panel: Panel) -> str:
    runs, steps = (sorted({getattr(c, name) for c in panel.cases}) for name in ("runs", "steps"))
    least = "at least " * (len(runs) > 1)
    run = "paired run" if panel.cases[0].paired else "run"
    length = count(steps[0], "step")
    if episodes := panel.cases[0].episodes:
        length = f"{count(episodes, 'episode')}, capped at {length}"
    return f"{least}{count(runs[0], run)} of {length}"


def short_table(results: Results) -> str:
    """Each experiment's means. Among several experiments, a sweep shows each agent's best case."""
    lines: list[str | Rows] = []
    for panel in results.panels:
        shown, cases = results, panel.cases
        lines.append(f"{panel.title}: {size(panel)}")
        chooses = panel.sweep and not panel.is_series and len(results.panels) > 1
        measures = results.numbers(*cases) if chooses else []
        if measures and (best := best_of_sweep(results, panel, measures[0])):
            shown, cases = results.held_out, list(best.values())
            lines.append("Half of the runs chose each agent's best value. The other half gave:")
        lines.append(means_table(shown, replace(panel, cases=cases), MOST_COLUMNS))
        lines += restrictions(shown, cases, MOST_COLUMNS)
        lines += [
            line
            for sentence in [*tuned(results, panel), *shown_settings(results.comparison, panel)]
            for line in wrap(sentence, 100, break_on_hyphens=False)
        ]
        lines.append("")
    return text([*lines, *cautions(results)])

"""A comparison's result in sentences, and in a few lines for the terminal."""

from collections.abc import Sequence
from itertools import zip_longest

from scenarios.comparison.cases import Case, Panel
from scenarios.comparison.definition import Measure
from scenarios.comparison.results import Results
from scenarios.report.terminal import Rows, text
from scenarios.report.wording import cell, count, listed

MOST_COLUMNS, MOST_FINDINGS = 4, 5


def findings(results: Results) -> list[str]:
    """What opens the page: the comparison's own findings and remarks, and any failures.

    Between them stands the first of each experiment's `notes`, then the next while there is room.
    Sweeps are detail, unless there is nothing else.
    """
    own, remarks = results.comparison.findings(results), results.comparison.remarks(results)
    panels = [panel for panel in results.panels if not panel.sweep] or results.panels
    room = MOST_FINDINGS - len(own) - len(remarks)
    each = [] if own and room < len(panels) else [notes(results, panel) for panel in panels]
    in_turn = [note for turn in zip_longest(*each) for note in turn if note]
    chosen = in_turn[: max(room, len(each))]
    leading = [note for some in each for note in some if note in chosen]
    return [*own, *leading, *remarks, *failures(results)]


def notes(results: Results, panel: Panel) -> list[str]:
    """What one experiment shows: the comparison's own sentences, then who did best."""
    tell = _best_settings if panel.sweep else _ranking
    best = [tell(results, panel, measure) for measure in results.numbers(*panel.cases)[:1]]
    return [*results.comparison.notes(results, panel), *filter(None, best)]


def ranked(results: Results, cases: Sequence[Case], measure: Measure) -> list[Case]:
    """The cases that have the measure, the best first."""
    sign = -1 if measure.best == "high" else 1
    known = [
        c for c in cases if measure in results.numbers(c) and len(results.values(c, measure.name))
    ]
    return sorted(known, key=lambda case: sign * results.estimate(case, measure.name).mean)


def _ranking(results: Results, panel: Panel, measure: Measure) -> str:
    means = {
        c.agent: results.estimate(c, measure.name) for c in ranked(results, panel.cases, measure)
    }
    if not means:
        return ""
    (first, best), *rest = means.items()
    if not rest:
        return f"On {panel.domain}, the mean {measure.label} of {first} is {best}."
    level = [name for name, mean in rest if not best.differs(mean)]
    if len(level) == len(rest):
        return (
            f"On {panel.domain}, these runs cannot tell {listed(means)} apart by {measure.label}."
        )
    sentence = f"On {panel.domain}, {first} has the {measure.best}est mean {measure.label}, {best}"
    if level:
        return f"{sentence}, but these runs cannot tell it from {listed(level)}."
    return f"{sentence}; next is {rest[0][0]}, with {rest[0][1]}."


def _best_settings(results: Results, panel: Panel, measure: Measure) -> str:
    setting, found = str(panel.sweep), []
    for agent, cases in panel.lines().items():
        swept = ranked(results, [case for case in cases if setting in case.settings], measure)
        means = [(cell(c.settings[setting]), results.estimate(c, measure.name)) for c in swept]
        for first, best in means[:1]:
            level = [value for value, mean in means[1:] if not best.differs(mean)]
            doubt = f" (too close to tell from {listed(level)})" if level else ""
            found.append(f"{first} for {agent}{doubt}")
    start = f"On {panel.domain}, mean {measure.label} is {measure.best}est with {setting} at"
    return f"{start} {listed(found)}." if found else ""


def failures(results: Results) -> list[str]:
    return [
        f"{len(failed):,} of {count(case.runs, 'run')} of {case.key} failed, and the means leave "
        f"them out. Run {min(failed)}: {failed[min(failed)]}"
        for case in results.cases
        if (failed := results.outcomes[case.key].failures)
    ]


def means_table(
    results: Results, cases: Sequence[Case], most: int | None = None
) -> list[list[str]]:
    """A header, then each case's means with their standard errors."""
    measures = results.numbers(*cases)[:most]
    by_domain = len({case.domain for case in cases}) > 1
    rows = [["agent", *(measure.name for measure in measures)]]
    for case in cases:
        own = {m.name: results.estimate(case, m.name) for m in results.numbers(case)}
        means = [str(own[m.name]) if m.name in own and own[m.name].runs else "" for m in measures]
        rows.append([case.key if by_domain else case.agent, *means])
    return rows


def size(panel: Panel) -> str:
    runs, steps = (sorted({getattr(c, name) for c in panel.cases}) for name in ("runs", "steps"))
    least = "at least " * (len(runs) > 1)
    return f"{least}{count(runs[0], 'run')} of {count(steps[0], 'step')}"


def short_table(results: Results) -> str:
    """Every mean of the plain experiments, and each agent's best in a sweep among others."""
    lines: list[str | Rows] = []
    for panel in results.panels:
        cases, note = panel.cases, ""
        if panel.sweep and len(results.panels) > 1 and (measures := results.numbers(*cases)):
            best = [ranked(results, line, measures[0])[:1] for line in panel.lines().values()]
            cases, note = [case for each in best for case in each], ", each agent's best"
        rows = means_table(results, cases, MOST_COLUMNS)
        lines += [f"{panel.title}: {size(panel)}{note}", rows, ""]
    return text([*lines, *failures(results)])

"""A comparison's result in sentences, and in a few lines for the terminal."""

from collections.abc import Sequence

from scenarios.comparison.cases import Case, Panel
from scenarios.comparison.definition import Measure
from scenarios.comparison.results import Results
from scenarios.report.terminal import aligned, printable
from scenarios.report.wording import cell, count, listed

MOST_COLUMNS = 4


def findings(results: Results) -> list[str]:
    """The comparison's findings, who did best in each experiment, its remarks, any failures."""
    found = [*results.comparison.findings(results)]
    for panel in results.panels:
        for measure in results.numbers(*panel.cases)[:1]:
            found.append((_best_settings if panel.sweep else _ranking)(results, panel, measure))
    return [*filter(None, found), *results.comparison.remarks(results), *failures(results)]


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
    sentence = f"On {panel.domain}, {first} has the {measure.best}est mean {measure.label}, {best}."
    level = [f"{name} ({mean})" for name, mean in rest if not best.differs(mean)]
    behind = [f"{name} ({mean})" for name, mean in rest if best.differs(mean)]
    if not behind:
        agents = listed([f"{first} ({best})", *level])
        return f"On {panel.domain}, these runs cannot tell {agents} apart by mean {measure.label}."
    if level:
        sentence += f" These runs cannot tell it apart from {listed(level)}."
    return f"{sentence} It is ahead of {listed(behind)}."


def _best_settings(results: Results, panel: Panel, measure: Measure) -> str:
    setting, found = str(panel.sweep), []
    for agent, cases in panel.lines().items():
        swept = ranked(results, [case for case in cases if setting in case.settings], measure)
        means = [(cell(c.settings[setting]), results.estimate(c, measure.name)) for c in swept]
        for first, best in means[:1]:
            level = [value for value, mean in means[1:] if not best.differs(mean)]
            doubt = f"; not told apart from {listed(level)}" if level else ""
            found.append(f"{first} for {agent} ({best}{doubt})")
    start = f"On {panel.domain}, the {setting} with the {measure.best}est mean {measure.label}"
    return f"{start} is {listed(found)}." if found else ""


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
    lines = []
    for panel in results.panels:
        cases, note = panel.cases, ""
        if panel.sweep and len(results.panels) > 1 and (measures := results.numbers(*cases)):
            best = [ranked(results, line, measures[0])[:1] for line in panel.lines().values()]
            cases, note = [case for each in best for case in each], ", each agent's best"
        rows = means_table(results, cases, MOST_COLUMNS)
        table = aligned([[text.replace("±", "+/-") for text in row] for row in rows])
        lines += [f"{panel.title}: {size(panel)}{note}", *table, ""]
    return "\n".join(map(printable, [*lines, *failures(results)]))

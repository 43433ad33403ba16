"""A study's result in a few lines."""

from collections.abc import Sequence

from scenarios.report.findings import effects, gaps, published_agreement, variance_shares
from scenarios.report.screening import Screening
from scenarios.report.wording import cell, count, number, p_is, p_value, with_error

MOST_TERMS = 10


def short_table(screening: Screening) -> str:
    """The terms that survive the stricter tests, then the best settings and what they earn."""
    surface = screening.surface
    model, optimum = surface.full, surface.optimum
    runs = count(len(model.data.values), "run")
    lines = [f"{surface.name}: {runs}, R^2 = {number(model.r2, 3)}", ""]
    survivors = [model.effects[model.spans[term]] for term in model.survivors]
    rows = [
        [
            row.term,
            number(row.coefficient),
            number(row.robust_std_error, 3),
            p_value(row.p_adjusted),
        ]
        for table in survivors
        for row in table.itertuples()
    ]
    if rows:
        lines += aligned(
            [["term", "coefficient", "robust error", "adjusted p"], *rows[:MOST_TERMS]]
        )
        lines += [f"and {len(rows) - MOST_TERMS} more"] * (len(rows) > MOST_TERMS)
        trials = dict(screening.rivals)
        if confirmed := screening.confirmed.get(surface.name):
            trials = {"optimum, in fresh runs": confirmed} | trials
        earned = [["optimum, predicted", with_error(optimum.predicted, optimum.std_error, "+/-")]]
        earned += [[label, with_error(t.mean, t.std_error, "+/-")] for label, t in trials.items()]
        lines += ["", *aligned(earned), "", _settings("optimum", optimum.settings)]
    else:
        lines += effects(surface)
    if search := screening.search:
        found = with_error(search.mean, search.std_error, "+/-")
        lines.append(_settings("search" if rows else f"search ({found})", dict(search.settings)))
    if screening.published and (test := published_agreement(screening)):
        lines.append(
            f"against {screening.published.source}: "
            f"chi^2({test.df}) = {test.chi_squared:,.1f}, {p_is(test.p)}"
        )
    lines += [*variance_shares(screening), *gaps(surface)]
    return "\n".join(map(printable, lines))


def printable(line: str) -> str:
    """Without control codes, which a name could otherwise send to the terminal."""
    return "".join(c if c.isprintable() else " " for c in line)


def _settings(label: str, settings: dict[str, object]) -> str:
    return f"{label}: " + ", ".join(f"{name}={cell(value)}" for name, value in settings.items())


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows]

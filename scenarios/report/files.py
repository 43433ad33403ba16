"""The files that a screening study leaves."""

from dataclasses import asdict
from typing import Any

import orjson

from scenarios.analysis.conditions import in_effect
from scenarios.analysis.surface import Surface
from scenarios.report.screening import Screening, Trial
from scenarios.report.screening.advice import recommended
from scenarios.report.screening.findings import findings, published_agreement
from scenarios.report.spreadsheet import csv_bytes


def result_files(screening: Screening, report: bool = True) -> dict[str, bytes]:
    """Each file's content, under its path in the results folder."""
    options = orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
    files = {
        "effects.csv": csv_bytes(screening.analysis.effects),
        "anova.csv": csv_bytes(screening.analysis.anova),
        "summary.json": orjson.dumps(summary(screening), default=str, option=options),
    }
    if screening.sobol is not None:
        files["sobol.csv"] = csv_bytes(screening.sobol)
    if report:
        # Imported here, because only a report needs matplotlib.
        from scenarios.report.screening.sections import screening_page

        files |= screening_page(screening).files(for_papers=True)
    return files


def summary(screening: Screening) -> dict[str, Any]:
    """What summary.json holds. A number that is not known becomes null there."""
    responses = {name: _response(screening, s) for name, s in screening.analysis.responses.items()}
    chosen = responses[screening.response]
    if screening.search:
        chosen["search"] = _trial(screening.search) | {
            "failed_in_search": screening.search_failures
        }
    if screening.references:
        chosen["references"] = {label: _trial(t) for label, t in screening.references.items()}
    if screening.published and (test := published_agreement(screening)):
        responses[screening.published.response]["published"] = {
            "source": screening.published.source,
            "chi_squared": test.chi_squared,
            "df": test.df,
            "p": test.p,
        }
    return {
        "response": screening.response,
        "runs": screening.analysis.runs,
        "findings": findings(screening),
        "factors": {
            factor.name: {k: v for k, v in asdict(factor).items() if k != "name" and v != ()}
            for factor in screening.analysis.codings
        },
        "order": screening.analysis.order,
        "responses": responses,
    }


def _response(screening: Screening, surface: Surface) -> dict[str, Any]:
    trial = screening.confirmed.get(surface.name)
    codings, level = surface.region.codings, surface.stationary_point
    contest = screening.contests.get(surface.name)
    counts = {"runs": contest.winner.runs, "failures": contest.winner.failed} if contest else {}
    return {
        "r2": surface.full.r2,
        "effects": [term.name for term in surface.full.survivors],
        "unit": surface.full.evidence.unit,
        "lack_of_fit_p": surface.misfit_p,
        "recommended": asdict(recommended(screening, surface)) | counts,
        "stationary_point": asdict(level)
        | {"settings": level.settings and in_effect(codings, level.settings)},
        "optimum": {
            **(_trial(trial) if trial else {}),
            "settings": in_effect(codings, surface.optimum.settings),
            "goal": "minimum" if surface.minimize else "maximum",
            "region": surface.region.shape,
            "predicted": surface.optimum.predicted,
            "predicted_std_error": surface.optimum.std_error,
            "doubt": surface.doubt,
        },
        "left_out": {
            term.name: [partner.name for partner in partners]
            for term, partners in surface.left_out.items()
        },
        "omitted": [term.name for term in surface.omitted],
        "aliases": {term.name: names for term, names in surface.aliases.items()},
        "identical_replicates": bool(surface.full.data.copies),
        "outliers": surface.outliers.index.tolist(),
        "failed_runs": surface.failed.index.tolist(),
    }


def _trial(trial: Trial) -> dict[str, Any]:
    return {
        "settings": dict(trial.settings),
        "confirmed": trial.mean,
        "confirmed_std_error": trial.std_error,
        "confirmed_runs": trial.runs,
        "confirmed_failures": trial.failed,
    }

"""A file as an experiment: its runs, its factors and their coding."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from scenarios.analysis.coding import Categorical, Coding, Numeric, Order, Shape
from scenarios.command import UsageError
from scenarios.folder import RECORD, read_record
from scenarios.reading.cells import decimal_mark, has_numbers, levels, numbers
from scenarios.reading.layout import default_factors, without_summary
from scenarios.reading.sheets import Sheet, key, read_sheet
from scenarios.report.wording import listed

Range = tuple[float, float]


@dataclass(frozen=True)
class Request:
    """What the user said of the columns. With no `factors`, they are found from the table."""

    responses: Sequence[str]
    factors: Mapping[str, Range | None] = field(default_factory=dict)
    block: str | None = None
    log: Collection[str] = ()
    categorical: Collection[str] = ()
    minimize: Collection[str] = ()
    decimal: str | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Experiment:
    """The arguments of `analyze`, under the file's own names, and what was assumed of it."""

    runs: pd.DataFrame
    codings: list[Coding]
    responses: list[str]
    block: str | None
    minimize: list[str]
    region: Shape | None
    order: Order
    remarks: list[str]


def read_experiment(path: Path, request: Request) -> Experiment:
    """Read a table, or the runs in a study's folder, which keep that study's coding and model."""
    study = _summary(path)
    named = [*request.responses, *request.factors, *filter(None, [request.block])]
    whole = read_sheet(path / "runs.csv" if path.is_dir() else path, named, request.sheet)
    sheet = replace(whole, cells=without_summary(whole.cells))
    responses = [sheet.find("response", name) for name in request.responses]
    block = request.block and sheet.find("block", request.block)
    known = study.get("factors", {})
    asked = request.factors or dict.fromkeys(
        [name for name in known if name != block] or default_factors(sheet.cells, responses, block)
    )
    ranges = {sheet.find("factor", name): span for name, span in asked.items()}
    log, words = (_among(sheet, ranges, request, flag) for flag in ("log", "categorical"))
    words |= {name for name in ranges if "levels" in known.get(name, {})}
    words |= {
        n for n, span in ranges.items() if not (span or n in log or has_numbers(sheet.cells[n]))
    }
    mark = request.decimal or decimal_mark(sheet, [*responses, *sorted(set(ranges) - words)])

    columns = {name: numbers(sheet.cells[name], mark) for name in responses}
    if block:
        columns[block] = levels(sheet.cells[block])
    codings: list[Coding] = []
    for name, span in ranges.items():
        if name in words:
            columns[name] = levels(sheet.cells[name], exact=name in known)
            place = {str(level): i for i, level in enumerate(known.get(name, {}).get("levels", ()))}
            found = sorted(columns[name].cat.categories, key=lambda level: place.get(level, 0))
            codings.append(Categorical(name, tuple(found)))
        else:
            columns[name] = numbers(sheet.cells[name], mark, is_factor=True)
            codings.append(_numeric(name, columns[name], span, name in log, known.get(name)))

    lower = _among(sheet, responses, request, "minimize")
    optima = {name: r["optimum"] for name, r in study.get("responses", {}).items()}
    lower |= {name for name in responses if optima.get(name, {}).get("goal") == "minimum"}
    runs = pd.DataFrame(columns, copy=False)
    chosen = not (study or request.factors)
    remarks = {
        "Taken as factors: {}. Choose others with --factor.": list(ranges) * chosen,
        "Columns not used: {}.": [n for n in sheet.cells if n and n not in runs] * chosen,
        "Not runs, but summaries: row {}.": list(whole.cells.index[len(runs) :]),
        "Names that differ only in letter case or spacing are one level of {}.": [
            name
            for name, column in columns.items()
            if column.dtype == "category" and column.nunique() < sheet.cells[name].nunique()
        ],
    }
    return Experiment(
        runs.set_axis(_run_ids(sheet, columns)),
        codings,
        responses,
        block,
        sorted(lower),
        optima[study["response"]]["region"] if study else None,
        study.get("order", "quadratic"),
        [remark.format(listed(items, 100)) for remark, items in remarks.items() if items],
    )


def _summary(path: Path) -> dict[str, Any]:
    """The summary.json of the study that `path` is the folder, or the runs.csv, of."""
    folder = path if path.is_dir() else path.parent
    if not (path.is_dir() or (path.name == "runs.csv" and (folder / RECORD).is_file())):
        return {}
    if not read_record(folder).get("complete"):
        raise UsageError(f"the study in {folder} is not finished; run its command again")
    try:
        return json.loads((folder / "summary.json").read_bytes())
    except ValueError:
        raise UsageError(f"{folder / 'summary.json'} is damaged") from None


def _among(sheet: Sheet, allowed: Collection[str], request: Request, flag: str) -> set[str]:
    names = {sheet.find(f"--{flag}", name) for name in getattr(request, flag)}
    if stray := names - set(allowed):
        raise UsageError(f"--{flag} {min(stray)!r} must be one of {', '.join(allowed)}")
    return names


def _numeric(
    name: str, values: pd.Series, span: Range | None, log: bool, known: dict[str, Any] | None
) -> Numeric:
    bad = values[np.isinf(values) | (log & (values <= 0))]
    if len(bad):
        raise UsageError(f"column {name!r}, row {bad.index[0]}: {bad.iloc[0]:g} cannot be coded")
    if known:
        low, high = span or (known["low"], known["high"])
        return Numeric(name, low, high, log or known["log"], known["integer"])
    low, high = span or (float(values.min()), float(values.max()))
    if np.isnan(low):
        raise UsageError(f"column {name!r} has no values")
    if low == high and not span:  # any coding will do, since its terms are left out
        high = low + max(abs(low), 1)
    return Numeric(name, low, high, log)


def _run_ids(sheet: Sheet, used: Collection[str]) -> pd.Index:
    """The `run` column if it names each row once, else the rows' numbers in the file."""
    for name, column in sheet.cells.items():
        if key(name) == "run" and name not in used and column.nunique() == len(column):
            try:
                return pd.Index(pa.array(column).cast(pa.int64()).to_numpy(), name="run")
            except pa.ArrowInvalid:
                return pd.Index(column.astype(str), name="run")
    return sheet.cells.index.rename("row")

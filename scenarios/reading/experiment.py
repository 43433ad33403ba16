"""A file as an experiment: its runs, its factors and their coding."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from scenarios.analysis.coding import Categorical, Coding, Numeric, Order, Shape
from scenarios.command import UsageError
from scenarios.folder import RECORD, read_record
from scenarios.reading.cells import decimal_mark, has_numbers, levels, numbers, whole_numbers
from scenarios.reading.factors import candidates, require_settings
from scenarios.reading.formats import read_sheet
from scenarios.reading.scales import is_by_ratios, is_zero_and_ratios
from scenarios.reading.sheets import Sheet, key, without_summary
from scenarios.reading.unset import conditions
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
    linear: Collection[str] = ()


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


@dataclass(frozen=True)
class _Study:
    """What a study's folder knows of its runs."""

    codings: Mapping[str, Coding] = field(default_factory=dict)
    minimize: Sequence[str] = ()
    region: Shape | None = None
    order: Order = "quadratic"


def read_experiment(path: Path, request: Request) -> Experiment:
    """Read a table, or the runs in a study's folder, which keep that study's coding and model."""
    study = _study(path)
    named = [*request.responses, *request.factors, *filter(None, [request.block])]
    whole = read_sheet(path / "runs.csv" if path.is_dir() else path, named, request.sheet)
    sheet = replace(whole, cells=without_summary(whole.cells))
    responses = [sheet.find("response", name) for name in request.responses]
    block = None if request.block is None else sheet.find("block", request.block)
    known = study.codings
    asked = request.factors or dict.fromkeys(
        [name for name in known if name != block] or candidates(sheet.cells, responses, block)
    )
    ranges = {sheet.find("factor", name): span for name, span in asked.items()}
    if len(ranges) < len(asked):
        raise UsageError("--factor names one column twice")
    log, linear, words = (
        _among(sheet, ranges, request, flag) for flag in ("log", "linear", "categorical")
    )
    if both := [name for name in words if ranges[name] or name in log]:
        raise UsageError(f"--categorical {min(both)!r} can have neither a range nor a log scale")
    words |= {name for name in ranges if isinstance(known.get(name), Categorical)}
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
            place = {
                str(level): i for i, level in enumerate(getattr(known.get(name), "levels", ()))
            }
            found = sorted(columns[name].cat.categories, key=lambda level: place.get(level, 0))
            codings.append(Categorical(name, tuple(found)))
        else:
            columns[name] = numbers(sheet.cells[name], mark, is_factor=True)
            codings.append(_numeric(name, columns[name], span, name in log, known.get(name)))

    lower = _among(sheet, responses, request, "minimize")
    lower |= set(study.minimize) & set(responses)
    runs = pd.DataFrame(columns, copy=False)
    usable = runs[responses].notna().any(axis=1) & runs[list(ranges)].notna().any(axis=1)
    settings, when = conditions(runs.loc[usable, list(ranges)])
    if chosen := not (known or request.factors):
        always = [name for name in ranges if name not in when]
        require_settings(runs[always], list(sheet.cells), responses[0])
    flags = [name for name in settings if name not in ranges]
    runs[flags] = settings[flags]
    codings += [Categorical(name, ("no", "yes")) for name in flags]
    parents = {parent for condition in when.values() for parent, _ in condition}
    by_ratios, apart = [], []
    for i, coding in enumerate(codings):
        name = coding.name
        if isinstance(coding, Numeric) and name not in known:
            values = np.unique(runs[name].dropna())
            is_open = name not in log | linear
            if is_open and not ranges[name] and is_zero_and_ratios(values):
                apart.append(name)
            elif is_open and coding.low > 0 and name not in parents and is_by_ratios(values):
                by_ratios.append(name)
                coding = replace(coding, log=True)
            if name in parents or name in apart:
                coding = Categorical(name, tuple(v if v % 1 else int(v) for v in values.tolist()))
        codings[i] = replace(coding, when=when.get(name, ()))
    remarks = {
        "Taken as factors: {}. Choose others with --factor.": list(ranges) * chosen,
        "Columns not used: {}.": [n for n in sheet.cells if n and n not in runs] * chosen,
        "On a log scale, since the values are spaced by ratios: {}. --linear NAME undoes this.": (
            by_ratios
        ),
        "Categorical, since 0 stands beside values that are spaced by ratios: {}.": apart,
        "Conditional settings: {}.": [
            f"{name} (only where {listed(f'{p} is ' + ' or '.join(map(str, v)) for p, v in c)})"
            for name, c in when.items()
        ],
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
        study.region,
        study.order,
        [remark.format(listed(items, 100)) for remark, items in remarks.items() if items],
    )


def _study(path: Path) -> _Study:
    """From the summary.json of the study that `path` is the folder, or the runs.csv, of."""
    folder = path if path.is_dir() else path.parent
    if not (path.is_dir() or (path.name == "runs.csv" and (folder / RECORD).is_file())):
        return _Study()
    if not read_record(folder).get("complete"):
        raise UsageError(f"the study in {folder} is not finished; run its command again")
    if not (folder / "summary.json").exists():  # a comparison, which has no design
        return _Study()
    try:
        summary = json.loads((folder / "summary.json").read_bytes())
        optima = {name: each["optimum"] for name, each in summary["responses"].items()}
        region, order = optima[summary["response"]]["region"], summary["order"]
        if region not in get_args(Shape) or order not in get_args(Order):
            raise ValueError
        codings = {
            name: Categorical(name, tuple(f["levels"])) if "levels" in f else Numeric(name, **f)
            for name, f in summary["factors"].items()
        }
        lower = [name for name, optimum in optima.items() if optimum["goal"] == "minimum"]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UsageError(f"{folder / 'summary.json'} is damaged") from None
    return _Study(codings, lower, region, order)


def _among(sheet: Sheet, allowed: Collection[str], request: Request, flag: str) -> set[str]:
    names = {sheet.find(f"--{flag}", name) for name in getattr(request, flag)}
    if stray := names - set(allowed):
        raise UsageError(f"--{flag} {min(stray)!r} must be one of {', '.join(allowed)}")
    return names


def _numeric(
    name: str, values: pd.Series, span: Range | None, log: bool, known: Coding | None
) -> Numeric:
    least, most = float(values.min()), float(values.max())
    if np.isinf([least, most]).any() or (log and least <= 0):
        bad = values[np.isinf(values) | (log & (values <= 0))]
        raise UsageError(f"column {name!r}, row {bad.index[0]}: {bad.iloc[0]:g} cannot be coded")
    if isinstance(known, Numeric):
        low, high = span or (known.low, known.high)
        return replace(known, low=low, high=high, log=log or known.log)
    low, high = span or (least, most)
    if np.isnan(low):
        raise UsageError(f"column {name!r} has no values")
    if low == high and not span:  # any coding will do, since its terms are left out
        high = low + max(abs(low), 1)
    return Numeric(name, low, high, log)


def _run_ids(sheet: Sheet, used: Collection[str]) -> pd.Index:
    """The `run` column if it names each row once, else the rows' numbers in the file."""
    for name, column in sheet.cells.items():
        if key(name) == "run" and name not in used and not column.hasnans:
            whole = whole_numbers(column)
            ids = pd.Index(column.astype(str) if whole is None else whole, name="run")
            if ids.is_unique:
                return ids
    return sheet.cells.index.rename("row")

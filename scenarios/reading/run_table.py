"""Reads a file as an experiment: its runs, its factors and their coding."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from scenarios.analysis.coding import Categorical, Coding, Condition, Numeric, Order, Shape
from scenarios.analysis.direction import less_is_better
from scenarios.command import UsageError
from scenarios.reading import exports
from scenarios.reading.cells import (
    decimal_mark,
    has_numbers,
    is_word,
    levels,
    numbers,
    whole_numbers,
)
from scenarios.reading.factors import candidates, settings_among, varied
from scenarios.reading.formats import read_sheet
from scenarios.reading.names import key
from scenarios.reading.scales import as_laid_out
from scenarios.reading.sheets import Sheet, filled_down, without_summary, without_units
from scenarios.reading.studies import design_of
from scenarios.reading.unset import conditions, described
from scenarios.report.wording import listed

Range = tuple[float, float]


@dataclass(frozen=True)
class Request:
    """What the user's flags say about the columns. Without `factors`, the table is searched."""

    responses: Sequence[str]
    factors: Mapping[str, Range | None] = field(default_factory=dict)
    block: str | None = None
    log: Collection[str] = ()
    categorical: Collection[str] = ()
    minimize: Collection[str] = ()
    decimal: str | None = None
    sheet: str | None = None
    linear: Collection[str] = ()
    keep_unfinished: bool = False
    maximize: Collection[str] = ()


@dataclass(frozen=True)
class RunTable:
    """The arguments for `analyze`, and `remarks` that tell the user what was assumed."""

    runs: pd.DataFrame
    codings: list[Coding]
    responses: list[str]
    block: str | None
    minimize: list[str]
    undirected: list[str]
    """The responses of which nothing tells whether more or less is better."""
    region: Shape | None
    order: Order
    remarks: list[str]


def read_run_table(path: Path, request: Request) -> RunTable:
    """Read a table, or the runs in a study's folder, which keep that study's coding and model."""
    study = design_of(path)
    named = [*request.responses, *request.factors, *filter(None, [request.block])]
    whole = read_sheet(path / "runs.csv" if path.is_dir() else path, named, request.sheet)
    below_units = without_units(whole.cells)
    cells, known = exports.unpacked(without_summary(below_units)), study.codings
    sheet = replace(whole, cells=cells)
    responses = [sheet.find("response", name) for name in request.responses]
    grouped, is_sweep = list[str](), exports.is_sweep(cells)
    if not (known or is_sweep):
        cells, grouped = filled_down(cells, responses)
        sheet = replace(sheet, cells=cells)
    block, ranges = _block_and_factors(sheet, request, responses, known)
    kinds = _kinds(sheet, request, ranges, known)
    runs = _values(sheet, responses, block, kinds, request.decimal, known)

    factors, is_chosen = list(ranges), not (known or request.factors)
    if is_chosen and set(factors).isdisjoint(exports.marked_settings(cells)):
        factors = settings_among(runs[factors], cells, responses[0])
    reasons, when = pd.Series(), dict[str, Condition]()
    if not (known or request.keep_unfinished):
        reasons = exports.unfinished(cells, responses, [*responses, *factors])
        runs.loc[reasons.index, responses] = np.nan
    if not known:
        counted = runs[responses].notna().any(axis=1)
        counted &= runs[factors].notna().any(axis=1) | (len(factors) == 1)
        deliberate = [n for n in factors if is_sweep or cells[n].isin(["None", "null"]).any()]
        settings, when = conditions(runs[factors], counted, deliberate)
        factors = list(settings)
        runs[factors] = settings
        if is_chosen:
            factors = [name for name in factors if runs[name].nunique() > 1] or factors

    parents = {parent for condition in when.values() for parent, _ in condition}
    codings = []
    for name in factors:
        coding = _coding(runs[name], ranges.get(name), kinds.get(name), known.get(name))
        if isinstance(coding, Numeric) and name not in known:
            coding = as_laid_out(coding, runs[name], bool(kinds[name]), name in parents, is_sweep)
        codings.append(replace(coding, when=when.get(name, ())))

    runs = runs[list(dict.fromkeys([*responses, *filter(None, [block]), *factors]))]
    inferred = [coding for coding in codings if kinds.get(coding.name, "?") == "" and not known]
    told = {name: less for name, less in study.less_is_better.items() if name in responses}
    told |= _directions(sheet, responses, request)
    by_name = {name: less_is_better(name) for name in responses if name not in told}
    unused = [name for name in cells if name and name not in runs]
    remarks: dict[str, Sequence[object]] = {
        "Taken as factors: {}. Choose others with --factor.": factors * is_chosen,
        "Taken as blocks: {}.": [block] * bool(block and not request.block),
        "Columns not used: {}.": [listed(unused)] * (is_chosen and bool(unused)),
        "Less is taken to be better, by its name, for {}. --maximize NAME undoes this.": [
            name for name, less in by_name.items() if less
        ],
        "On a log scale, since the values are spaced by ratios: {}. --linear NAME undoes this.": [
            coding.name for coding in inferred if isinstance(coding, Numeric) and coding.log
        ],
        "On a log scale of 1 - x, since the gaps to 1 are spaced by ratios: {}.": [
            coding.name for coding in inferred if isinstance(coding, Numeric) and coding.log_gap
        ],
        "Categorical, since 0 stands beside values that are spaced by ratios: {}.": [
            c.name for c in inferred if isinstance(c, Categorical) and c.name not in parents
        ],
        "Conditional settings: {}.": described(codings),
        "Unfinished trials are left out, as failed runs are: {}.": exports.tally(reasons),
        "Empty cells are taken to repeat the value above them in {}.": grouped,
        "Not runs, but units or headings: row {}.": list(whole.cells.index.drop(below_units.index)),
        "Not runs, but summaries: row {}.": list(below_units.index.drop(cells.index)),
        "Names that differ only in letter case or spacing are one level of {}.": [
            name
            for name in runs.select_dtypes("category")
            if name in cells and len(runs[name].cat.categories) < cells[name].nunique()
        ],
    }
    return RunTable(
        runs.set_axis(_run_ids(sheet, runs.columns)),
        codings,
        responses,
        block,
        sorted(name for name, less in (told | by_name).items() if less),
        [name for name, less in by_name.items() if less is None],
        study.region,
        study.order,
        [remark.format(listed(items, 100)) for remark, items in remarks.items() if items],
    )


def _block_and_factors(
    sheet: Sheet, request: Request, responses: Sequence[str], known: Collection[str]
) -> tuple[str | None, dict[str, Range | None]]:
    """The block's column, and each factor's column with the range that the user gave it."""
    cells = sheet.cells
    exact = {
        sheet.find("factor", name): span
        for name, span in request.factors.items()
        if not sheet.matching(name)
    }
    if len(exact) < sum(not sheet.matching(name) for name in request.factors):
        raise UsageError("--factor names one column twice")
    block = None if request.block is None else sheet.find("block", request.block)
    if not (block or known) and (exports.is_design(cells) or not request.factors):
        block = exports.block_column(cells.drop(columns=[*exact, *responses]))
    if not request.factors:
        names = [name for name in known if name != block] or candidates(cells, responses, block)
        return block, {sheet.find("factor", name): None for name in names}
    ranges: dict[str, Range | None] = {}
    for pattern, span in request.factors.items():
        if matched := sheet.matching(pattern):
            if not (names := varied(cells, set(matched) - {*responses, block})):
                raise UsageError(f"--factor {pattern!r} matches no setting that varies")
            ranges |= {sheet.find("factor", name): span for name in names}
        else:
            ranges[sheet.find("factor", pattern)] = span
    return block, ranges | exact


def _directions(sheet: Sheet, responses: Sequence[str], request: Request) -> dict[str, bool]:
    """Whether less is better, for each response that a flag names."""
    less, more = (_among(sheet, responses, request, flag) for flag in ("minimize", "maximize"))
    if less & more:
        raise UsageError(f"--minimize {min(less & more)!r} cannot also have --maximize")
    return {name: name in less for name in less | more}


def _among(sheet: Sheet, allowed: Collection[str], request: Request, flag: str) -> set[str]:
    names: set[str] = set()
    for pattern in getattr(request, flag):
        names |= set(sheet.matching(pattern)) & set(allowed) or {sheet.find(f"--{flag}", pattern)}
    if stray := names - set(allowed):
        raise UsageError(f"--{flag} {min(stray)!r} must be one of {', '.join(allowed)}")
    return names


def _kinds(
    sheet: Sheet, request: Request, ranges: Mapping[str, Range | None], known: Mapping[str, Coding]
) -> dict[str, str]:
    """Each factor's kind: "log", "linear", "categorical", or "" if its values must decide."""
    kinds = dict.fromkeys(ranges, "")
    for flag in ("log", "linear", "categorical"):
        for name in sorted(_among(sheet, ranges, request, flag)):
            if kinds[name] or (flag == "categorical" and ranges[name]):
                other = f"--{kinds[name]}" if kinds[name] else "a range"
                raise UsageError(f"--{flag} {name!r} cannot also have {other}")
            kinds[name] = flag
    is_sweep = exports.is_sweep(sheet.cells)
    for name in ranges:
        # In a tool's export, a word such as "auto" among numbers is a level, and not a typing
        # error.
        column = sheet.cells[name]
        is_text = not has_numbers(column) or (is_sweep and is_word(column).any())
        if isinstance(known.get(name), Categorical) or (
            is_text and not (kinds[name] or ranges[name])
        ):
            kinds[name] = "categorical"
    return kinds


def _values(
    sheet: Sheet,
    responses: Sequence[str],
    block: str | None,
    kinds: Mapping[str, str],
    mark: str | None,
    known: Collection[str],
) -> pd.DataFrame:
    """The responses, block and factors, as numbers or as levels."""
    cells = sheet.cells
    words = {block} | {name for name in kinds if kinds[name] == "categorical"}
    names = list(dict.fromkeys([*responses, *filter(None, [block]), *kinds]))
    if len(names) < len(responses) + bool(block) + len(kinds):
        raise UsageError("a column is named twice among the factors, the block and the responses")
    mark = mark or decimal_mark(cells[[n for n in names if n not in words]], sheet.delimiter)
    return pd.DataFrame(
        {
            name: levels(cells[name], exact=name in known)
            if name in words
            else numbers(cells[name], mark, is_factor=name in kinds)
            for name in names
        }
    )


def _coding(
    values: pd.Series, span: Range | None, kind: str | None, known: Coding | None
) -> Coding:
    """The coding that the user or the study gave a factor, over its own range by default."""
    name, log = str(values.name), kind == "log"
    if values.dtype == "category":
        place = {str(level): i for i, level in enumerate(getattr(known, "levels", ()))}
        found = sorted(values.dropna().unique(), key=lambda level: (place.get(level, 0), level))
        return Categorical(name, tuple(found))
    least, most = float(values.min()), float(values.max())
    if np.isinf([least, most]).any() or (log and least <= 0):
        bad = values[np.isinf(values) | (log & (values <= 0))]
        raise UsageError(f"column {name!r}, row {bad.index[0]}: {bad.iloc[0]:g} cannot be coded")
    if isinstance(known, Numeric):
        low, high = span or (known.low, known.high)
        return replace(known, low=low, high=high, log=log or (known.log and kind != "linear"))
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

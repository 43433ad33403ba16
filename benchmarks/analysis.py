"""The analysis, the table reader and the report, beside statsmodels, pandas and matplotlib."""

import time
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from itertools import combinations, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pydoe
from matplotlib.figure import Figure
from pyarrow import csv, table
from scipy.stats import sobol_indices as scipy_sobol

from benchmarks.measuring import Row, peak_megabytes, python, seconds
from benchmarks.plain_analysis import tables
from scenarios.analysis.coding import Numeric, Order
from scenarios.analysis.sobol import sobol_indices
from scenarios.analysis.surface import Analysis, analyze
from scenarios.reading.run_table import Request, read_run_table
from scenarios.report.files import result_files
from scenarios.report.screening import Screening

AGAINST = "statsmodels"
# The most time that the analysis may take, as a multiple of plain statsmodels making its tables.
AT_MOST = 1.25
# It leaves the time of the tables alone in a file, so that one slow run gives every figure.
BASELINE = """
import pathlib, sys, time
import pandas as pd
from benchmarks.plain_analysis import tables

runs = pd.read_csv(sys.argv[1])
began = time.perf_counter()
tables(runs, "y0", sys.argv[2].split("+"))
pathlib.Path(sys.argv[3]).write_text(str(time.perf_counter() - began))
"""
RANDOM = np.random.default_rng(0)


def runs_of(design: np.ndarray, replicates: int = 1, responses: int = 1) -> pd.DataFrame:
    runs = pd.DataFrame(RANDOM.permutation(np.tile(design, (replicates, 1)))).add_prefix("x")
    noise = pd.DataFrame(RANDOM.normal(size=(len(runs), responses))).add_prefix("y")
    return runs.join(noise.add(runs.x0 + runs.x0 * runs.x1, axis=0))


def composite(factors: int, replicates: int, responses: int = 1) -> pd.DataFrame:
    return runs_of(pydoe.ccdesign(factors, face="cci"), replicates, responses)


def scattered(rows: int, factors: int) -> pd.DataFrame:
    return runs_of(RANDOM.uniform(-1, 1, (rows, factors)))


def named(runs: pd.DataFrame, letter: str) -> list[str]:
    return [name for name in runs if name.startswith(letter)]


def ours(runs: pd.DataFrame, order: Order = "quadratic") -> Analysis:
    codings = [Numeric(name, -1, 1) for name in named(runs, "x")]
    block = "block" if "block" in runs else None
    analysis = analyze(runs, codings, named(runs, "y"), order=order, block=block)
    # These are made on demand.
    _ = analysis.effects, analysis.anova, [each.recommended for each in analysis.responses.values()]
    return analysis


def terms(runs: pd.DataFrame, order: Order = "quadratic") -> list[str]:
    factors = named(runs, "x")
    pairs = [f"{a}:{b}" for a, b in combinations(factors, 2) if order != "linear"]
    squares = [f"I({x}**2)" for x in factors if order == "quadratic"]
    return factors + pairs + squares + ["C(block)"] * ("block" in runs)


def theirs(runs: pd.DataFrame, order: Order) -> None:
    for response in named(runs, "y"):
        tables(runs, response, terms(runs, order))


def designs() -> Iterator[Row]:
    blocked = composite(4, 1000).assign(block=RANDOM.integers(100, size=32_000))
    fraction = pydoe.fracfact("a b c d e f abcd abef")
    cases: dict[str, tuple[pd.DataFrame, Order]] = {
        "Composite, 2 factors, 48 runs": (composite(2, 3), "quadratic"),
        "Composite, 8 factors, 5 responses": (composite(8, 20, 5), "quadratic"),
        "50 responses": (composite(4, 5, 50), "quadratic"),
        "100 blocks": (blocked, "quadratic"),
        "Box-Behnken, 5 factors": (runs_of(pydoe.bbdesign(5), 10), "quadratic"),
        "Fraction, 8 factors": (runs_of(fraction, 4), "interactions"),
        "Plackett-Burman, 30 factors": (runs_of(pydoe.pbdesign(30), 4), "linear"),
        "Full factorial, 87,480 runs": (runs_of([*product([-1, 0, 1], repeat=7)], 40), "quadratic"),
        "30 factors, 5,000 distinct runs": (scattered(5000, 30), "quadratic"),
        "2 factors, a million distinct runs": (scattered(10**6, 2), "quadratic"),
    }
    for what, case in cases.items():
        times = (seconds(partial(fit, *case), 2) for fit in (ours, theirs))
        yield Row(what, *times, "s", AGAINST, AT_MOST)


def sobol(samples: int = 2**12, factors: int = 8) -> Row:
    y = RANDOM.normal(size=(factors + 2, 1, samples))
    runs, names = pd.DataFrame({"y": y.ravel()}), list(map(str, range(factors)))
    given = {"f_A": y[0], "f_B": y[1], "f_AB": y[2:]}
    return Row(
        f"Sobol indices of {y.size:,} runs, with intervals",
        seconds(lambda: sobol_indices(runs, names, ["y"], runs.index)),
        seconds(lambda: scipy_sobol(func=given, n=samples).bootstrap(), 1),
        "s",
        "SciPy, by bootstrap",
        2,
    )


def million(what: str, runs: pd.DataFrame, folder: Path, room: float) -> Iterator[Row]:
    file, clock, out = (str(folder / f"{what}.{end}") for end in ("csv", "clock", "out"))
    csv.write_csv(table(runs), file)
    began = time.perf_counter()
    their_memory = peak_megabytes("-c", BASELINE, file, "+".join(terms(runs)), clock)
    their_script, their_fit = time.perf_counter() - began, float(Path(clock).read_text())
    command = ("-m", "scenarios.analyze", file, "--response", "y0", "--out", out)

    what = f"`analyze`, a million {what} rows"
    fit = seconds(partial(ours, runs), 2)
    yield Row(f"{what}: the analysis", fit, their_fit, "s", AGAINST, AT_MOST)
    for how, flags in (("tables only", ["--no-report"]), ("with its report", [])):
        whole = seconds(partial(python, *command, *flags), 2)
        label = f"{what}: the whole command from CSV, {how}"
        yield Row(label, whole, their_script, "s", AGAINST, AT_MOST)
    memory = peak_megabytes(*command)
    yield Row(f"{what}: the command's memory", memory, their_memory, "MB", AGAINST, room)


def formats(folder: Path) -> Iterator[Row]:
    """Ours also finds the header and the decimal mark, and checks the factors."""
    runs, path = scattered(100_000, 8), folder / "table"
    european = {"sep": ";", "decimal": ","}
    for what, write, read in (
        ("CSV", runs.to_csv, pd.read_csv),
        ("decimal commas", partial(runs.to_csv, **european), partial(pd.read_csv, **european)),
        ("Parquet", runs.to_parquet, pd.read_parquet),
    ):
        write(path, index=False)
        reading = seconds(partial(read_run_table, path, Request(["y0"])), 3)
        yield Row(
            f"Reading 100,000 rows: {what}", reading, seconds(partial(read, path), 3), "s", "pandas"
        )


def report(what: str, runs: pd.DataFrame) -> Row:
    screening = Screening(what, ours(runs), "y0")
    figures = sum(name.endswith(".png") for name in result_files(screening))

    def bare() -> None:
        for _ in range(figures):
            figure = Figure((3.8, 2.6), dpi=200)
            figure.add_subplot(xlabel="x", ylabel="y").plot(runs.x0[:1000], runs.y0[:1000], ".")
            figure.savefig(BytesIO(), format="png")

    whole = seconds(partial(result_files, screening), 3)
    against = f"matplotlib, {figures} plain figures"
    return Row(f"The report of {what}", whole, seconds(bare, 3), "s", against, 2)


def measure() -> Iterator[Row]:
    yield from designs()
    yield sobol()
    replicated = composite(8, 3572)
    yield report("48 runs", composite(2, 3))
    yield report("5,600 runs and 5 responses", composite(8, 20, 5))
    yield report("a million runs", replicated)
    with TemporaryDirectory() as folder:
        yield from formats(Path(folder))
        yield from million("replicated", replicated, Path(folder), room=1 / 3)
        yield from million("distinct", scattered(10**6, 8), Path(folder), room=1)

"""A million runs of the paper's design: `analyze` against statsmodels' OLS and `anova_lm`."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pydoe
from pyarrow import csv, table

from benchmarks.measuring import Row, peak_megabytes, python, seconds
from scenarios.analysis.coding import Numeric
from scenarios.analysis.surface import analyze

FACTORS = list("abcdefgh")
REPLICATES = 3572
AGAINST = "statsmodels"
# It leaves the time of the fit alone in a file, so that one slow run gives every figure.
BASELINE = """
import pathlib, sys, time
import pandas as pd
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

runs = pd.read_csv(sys.argv[1])
factors = list(runs)[:-1]
formula = f"y ~ ({'+'.join(factors)})**2 + " + "+".join(f"I({x}**2)" for x in factors)
began = time.perf_counter()
anova_lm(ols(formula, runs).fit(), typ=3)
pathlib.Path(sys.argv[2]).write_text(str(time.perf_counter() - began))
"""


def measure() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    design = rng.permutation(np.tile(pydoe.ccdesign(8, face="cci"), (REPLICATES, 1)))
    runs = pd.DataFrame(design, columns=FACTORS)
    runs["y"] = runs.a + runs.b * runs.c + rng.normal(size=len(runs))

    def fit() -> object:
        analysis = analyze(runs, [Numeric(name, -1, 1) for name in FACTORS], ["y"])
        return analysis.effects, analysis.anova

    with TemporaryDirectory() as folder:
        file, clock, out = (str(Path(folder, name)) for name in ("runs.csv", "clock", "out"))
        csv.write_csv(table(runs), file)
        began = time.perf_counter()
        their_memory = peak_megabytes("-c", BASELINE, file, clock)
        their_script = time.perf_counter() - began
        their_fit = float(Path(clock).read_text())
        command = ("-m", "scenarios.analyze", file, "--response", "y", "--out", out)

        what = "`analyze`, a million rows"
        yield Row(f"{what}: the analysis", seconds(fit), their_fit, "s", AGAINST, speedup=10)
        for how, flags in (("tables only", ["--no-report"]), ("with its report", [])):
            ours = seconds(lambda flags=flags: python(*command, *flags), 3)
            label = f"{what}: the whole command from CSV, {how}"
            yield Row(label, ours, their_script, "s", AGAINST, speedup=10)
        memory = peak_megabytes(*command)
        yield Row(f"{what}: the command's memory", memory, their_memory, "MB", AGAINST, 1 / 3)

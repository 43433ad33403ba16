"""How often the analysis names an effect that is not there, and finds one that is.

`python -m benchmarks.error_rates [noise] [inert] [power]` prints the tables of docs/analysis.md.
It takes about five minutes, so neither CI nor `python -m benchmarks` runs it.
"""

import sys
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
import pandas as pd
import pydoe
from scipy.stats import t as student

from scenarios.analysis.coding import Numeric
from scenarios.analysis.surface import Surface, analyze

TRIES = 500
NAMES = list("abcdefgh")
Random = np.random.Generator


def composite(factors: int, centres: int, replicates: int = 1) -> np.ndarray:
    """A rotatable central composite design, inscribed in -1 to +1."""
    cube = pydoe.ff2n(factors) / 2 ** (factors / 4)
    points = np.vstack([cube, np.eye(factors), -np.eye(factors), np.zeros((centres, factors))])
    return np.tile(points, (replicates, 1))


def grid(factors: int, levels: int, replicates: int = 1) -> np.ndarray:
    return np.tile([*product(np.linspace(-1, 1, levels), repeat=factors)], (replicates, 1))


def scattered(factors: int, points: int, replicates: int = 1) -> np.ndarray:
    return np.tile(np.random.default_rng(0).uniform(-1, 1, (points, factors)), (replicates, 1))


def surfaces(design: np.ndarray, values: np.ndarray, order: str = "quadratic") -> list[Surface]:
    """An analysis for each row of `values`."""
    names = NAMES[: design.shape[1]]
    responses = {f"y{i}": row for i, row in enumerate(np.atleast_2d(values))}
    runs = pd.DataFrame(
        np.column_stack([design, *responses.values()]), columns=[*names, *responses]
    )
    codings = [Numeric(name, -1, 1) for name in names]
    return list(analyze(runs, codings, list(responses), order=order).responses.values())


# Each is given the first factor, with a row for each try.
NOISES: dict[str, Callable[[Random, np.ndarray], np.ndarray]] = {
    "normal": lambda random, a: random.normal(size=a.shape),
    "σ = exp(a)": lambda random, a: random.normal(scale=np.exp(a)),
    "σ = 1 or 3": lambda random, a: random.normal(scale=np.where(a > 0, 3, 1)),
    "σ = 1 + 2 abs(a)": lambda random, a: random.normal(scale=1 + 2 * np.abs(a)),
    "log-normal": lambda random, a: random.lognormal(size=a.shape),
    "binary, 0.5": lambda random, a: 1.0 * (random.random(a.shape) < 0.5),
    "binary, 0.1": lambda random, a: 1.0 * (random.random(a.shape) < 0.1),
}
DESIGNS = {
    "Composite, 2 factors, 16 runs": (composite(2, 8), "quadratic"),
    "Composite, 3 factors, 20 runs": (composite(3, 6), "quadratic"),
    "Composite, 4 factors, 30 runs": (composite(4, 6), "quadratic"),
    "Composite, 2 factors, 16 × 3 runs": (composite(2, 8, 3), "quadratic"),
    "Composite, 8 factors, 280 × 2 runs": (composite(8, 8, 2), "quadratic"),
    "Box-Behnken, 3 factors, 15 runs": (pydoe.bbdesign(3, center=3), "quadratic"),
    "Fraction, 5 factors, 16 × 2 runs": (
        np.tile(pydoe.fracfact("a b c d abcd"), (2, 1)),
        "interactions",
    ),
    "Plackett-Burman, 8 factors, 12 runs": (pydoe.pbdesign(8), "linear"),
    "Grid, 3 × 3 × 3 runs": (grid(3, 3), "quadratic"),
    "Grid, 5 × 5, 5 seeds": (grid(2, 5, 5), "quadratic"),
    "Random, 3 factors, 30 runs": (scattered(3, 30), "quadratic"),
    "Random, 4 factors, 60 × 3 runs": (scattered(4, 60, 3), "quadratic"),
}


def headline_rate(design: str, noise: str, tries: int = TRIES) -> float:
    """The share of studies of pure noise that name any term."""
    points, order = DESIGNS[design]
    values = NOISES[noise](np.random.default_rng(1), np.tile(points[:, 0], (tries, 1)))
    return np.mean([bool(surface.full.survivors) for surface in surfaces(points, values, order)])


# Surfaces of the first two factors that no quadratic fits. The noise has σ = 0.1.
SHAPES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "peak": lambda a, b: 5 * np.exp(-8 * (a - 0.3) ** 2 - 2 * b**2),
    "cliff": lambda a, b: np.where(a + b / 2 < 0.5, 4 + a, 0),
    "heavy tail": lambda a, b: np.exp(3 * a + b),
    "faint ripple": lambda a, b: a + 0.05 * np.sin(9 * a + 5 * b),
}
SWEEPS: dict[str, Callable[[Random], np.ndarray]] = {
    "Random, 20 settings": lambda random: random.uniform(-1, 1, (20, 3)),
    "Random, 80 settings": lambda random: random.uniform(-1, 1, (80, 3)),
    "40 settings of a 5 × 5 × 5 grid": lambda random: random.permutation(grid(3, 5))[:40],
    "Grid, 4 × 4 × 4": lambda random: grid(3, 4),
}
SEEDS = {"1": (1, 1), "20": (20, 20), "1 to 20": (1, 20)}


def inert_rates(sweep: str, seeds: str, tries: int = TRIES) -> np.ndarray:
    """For each shape, the share of sweeps that name the third factor, which does nothing."""
    random, named = np.random.default_rng(2), []
    for _ in range(tries):
        points = SWEEPS[sweep](random)
        runs = points.repeat(random.integers(*SEEDS[seeds], len(points), endpoint=True), axis=0)
        values = random.normal([shape(runs[:, 0], runs[:, 1]) for shape in SHAPES.values()], 0.1)
        named.append(["c" in surface.active for surface in surfaces(runs, values)])
    return np.mean(named, axis=0)


COMPOSITES = {
    "2 factors, 16 runs": composite(2, 8),
    "2 factors, 9 × 3 runs": composite(2, 1, 3),
    "3 factors, 15 runs": composite(3, 1),
    "3 factors, 20 runs": composite(3, 6),
    "4 factors, 30 runs": composite(4, 6),
}
# The term to be found, then any other terms with effects of the same strength.
EFFECTS = [["a"], ["a:b"], ["a^2"], ["a", "b", "a:b", "a^2", "b^2"]]


def power(design: str, terms: list[str], tries: int = 4 * TRIES) -> tuple[float, float]:
    """How often the first term is found: by us, and by least squares with Bonferroni's correction.

    The effects are of the size that least squares finds in about four tries of five.
    """
    points, random = COMPOSITES[design], np.random.default_rng(3)
    model = surfaces(points, random.normal(size=len(points)))[0].full
    x = model.rows(dict(zip(NAMES, points.T, strict=False)))
    level, inverse = 0.05 / len(model.terms), np.linalg.pinv(x)
    critical, errors = student.isf(level / 2, model.residual_df), np.linalg.norm(inverse, axis=1)
    truth = np.isin(model.labels, terms) * (critical + 1) * errors
    values = random.normal(x @ truth, size=(tries, len(x)))
    ours = [terms[0] in [term.name for term in s.full.survivors] for s in surfaces(points, values)]
    estimates, column = values @ inverse.T, model.labels.index(terms[0])
    spread = np.linalg.norm(values - estimates @ x.T, axis=1) / np.sqrt(model.residual_df)
    return np.mean(ours), np.mean(np.abs(estimates[:, column]) > critical * errors[column] * spread)


def noise_table() -> Iterator[list[str]]:
    yield ["design", *NOISES]
    for design in DESIGNS:
        yield [design, *(f"{100 * headline_rate(design, noise):.1f}" for noise in NOISES)]


def inert_table() -> Iterator[list[str]]:
    yield ["sweep", "seeds", *SHAPES]
    for sweep, seeds in product(SWEEPS, SEEDS):
        yield [sweep, seeds, *(f"{100 * rate:.1f}" for rate in inert_rates(sweep, seeds))]


def power_table() -> Iterator[list[str]]:
    yield ["composite design", *(", ".join(f"`{term}`" for term in terms) for terms in EFFECTS)]
    for design in COMPOSITES:
        yield [design, *(f"{100 * np.divide(*power(design, terms)):.0f}" for terms in EFFECTS)]


TABLES = {"noise": noise_table, "inert": inert_table, "power": power_table}

if __name__ == "__main__":
    for name in sys.argv[1:] or TABLES:
        for number, row in enumerate(TABLES[name]()):
            print("\n" * (number == 0) + f"| {' | '.join(row)} |", flush=True)
            if number == 0:
                print("| --- " * len(row) + "|")

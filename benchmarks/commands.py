"""Whole commands, each beside its runs as plain loops and the imports that it cannot avoid."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks.measuring import Row, python, seconds

TABLES = "pandas, scipy.special"
REPORT = "matplotlib.pyplot, jinja2"
DESIGNS = "pydoe"
UCB1 = "bandits --domain auer-12 --agent ucb1 --no-report"
SURPRISE = "noisy_tv --domain tv-maze --agent surprise --steps 10000 --no-report"
WARM = [
    *("cci", "factorial", "bandits", "exploration", "curiosity", "noisy_tv", "reward_search"),
    *(f"cci {flags}" for flags in ("--search", "--replicates 200", "--steps 200000")),
    *(f"{each} --runs {runs}" for each in (UCB1, SURPRISE) for runs in (1, 33, 10_000)),
    f"{UCB1} --steps 1000000",
]
COLD = ["cci", "exploration --domain chain --agent beb", "noisy_tv --domain tv-maze --agent ude"]


def measure() -> Iterator[Row]:
    with TemporaryDirectory() as scratch:
        for line in WARM:
            if " " not in line:  # fills the cache
                command(f"{line} --steps 1 --no-report", mkdtemp(dir=scratch))
            folder = mkdtemp(dir=scratch)
            yield beside_its_loops(line, folder)
            if line in ("cci", "noisy_tv"):
                yield from finished(line, folder)
        for line in COLD:
            yield beside_its_loops(line, mkdtemp(dir=scratch), caches=scratch)


def command(line: str, folder: str, env: dict[str, str] | None = None) -> float:
    name, *flags = line.split()
    return seconds(lambda: python("-m", f"scenarios.{name}", *flags, "--out", folder, env=env), 1)


@cache
def imports(modules: str) -> float:
    """What they add to NumPy, which the loops import too."""
    with_them, without = (f"import numpy{more}" for more in (f", {modules}", ""))
    return seconds(lambda: python("-c", with_them), 3) - seconds(lambda: python("-c", without), 3)


def needs(line: str) -> str:
    is_study = line.startswith(("cci", "factorial"))
    return ", ".join([TABLES, *[REPORT] * ("--no-report" not in line), *[DESIGNS] * is_study])


def beside_its_loops(line: str, folder: str, caches: str | None = None) -> Row:
    """With `caches`, each side starts from an empty cache there."""
    first, second = ({"CURIOSITY_CACHE": mkdtemp(dir=caches)} if caches else {} for _ in range(2))
    ours = command(line, folder, first)
    bare = seconds(lambda: python("-m", "benchmarks.bare", folder, env=second), 1)
    what = f"`{line}`{', cold' if caches else ''}"
    return Row(what, ours, bare + imports(needs(line)), "s", "loops and imports", at_most=2)


def finished(line: str, folder: str) -> Iterator[Row]:
    least = seconds(lambda: python("-c", f"import components, {needs(line)}"), 3)
    yield Row(f"`{line}` again, when finished", command(line, folder), least, "s", "imports", 2)
    first = min(Path(folder, "saved").iterdir()).stem
    trace = "-m", "scenarios.trace", "--steps", "20000"
    plain = seconds(lambda: python(*trace), 3)
    replay = seconds(lambda: python(*trace, "--study", folder, "--run", first), 3)
    yield Row(f"`trace --study` of `{line}`", replay, plain, "s", "`trace`", at_most=2)

"""Whole commands, each beside its runs as plain loops and the imports that it cannot avoid."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks.measuring import Row, python, seconds
from streams.compiler.cache import cache_folder

CACHE = cache_folder()
TABLES = "pandas, scipy.special"
REPORT = "matplotlib.pyplot, jinja2"
DESIGNS = "pydoe"
UCB1 = "bandits --domain auer-12 --agent ucb1 --no-report"
SURPRISE = "noisy_tv --domain tv-maze --agent surprise --steps 2000 --no-report"
WARM = [
    *("cci", "factorial", "bandits", "exploration", "curiosity", "noisy_tv", "reward_search"),
    *(f"cci {flags}" for flags in ("--search", "--replicates 200", "--steps 200000")),
    *(f"{each} --runs {runs}" for each in (UCB1, SURPRISE) for runs in (1, 10_000)),
    f"{UCB1} --steps 1000000",
]
COLD = ["cci", "exploration --domain chain --agent beb", "noisy_tv --domain tv-maze --agent ude"]


def measure() -> Iterator[Row]:
    with TemporaryDirectory() as scratch:
        for line in WARM:
            row, folder = beside_its_loops(line, scratch, cold=False)
            yield row
            if line in ("cci", "noisy_tv"):
                yield from finished(line, folder)
        for line in COLD:
            yield beside_its_loops(line, scratch, cold=True)[0]


def words(line: str, folder: str) -> list[str]:
    name, *flags = line.split()
    return ["-m", f"scenarios.{name}", *flags, "--out", folder]


@cache
def imports(modules: str) -> float:
    """What they add to NumPy, which the loops import too."""
    with_them, without = (f"import numpy{more}" for more in (f", {modules}", ""))
    return seconds(lambda: python("-c", with_them), 3) - seconds(lambda: python("-c", without), 3)


def needs(line: str) -> str:
    is_study = line.startswith(("cci", "factorial"))
    return ", ".join([TABLES, *[REPORT] * ("--no-report" not in line), *[DESIGNS] * is_study])


def beside_its_loops(line: str, scratch: str, cold: bool) -> tuple[Row, str]:
    """Also gives the command's results folder."""
    folders = []

    def command(env: dict[str, str]) -> None:
        folders.append(mkdtemp(dir=scratch))
        python(*words(line, folders[-1]), env=env)

    def loops(env: dict[str, str]) -> None:
        python("-m", "benchmarks.bare", folders[-1], env=env)

    ours, bare = (
        seconds(partial(each, {"CURIOSITY_CACHE": mkdtemp(dir=scratch)}), 1) if cold else warm(each)
        for each in (command, loops)
    )
    what, baseline = f"`{line}`{', cold' * cold}", bare + imports(needs(line))
    return Row(what, ours, baseline, "s", "loops and imports", at_most=2), folders[-1]


def warm(action: Callable[[dict[str, str]], None]) -> float:
    """One try, or a second if the first had to compile."""
    compiled = set(CACHE.glob("*"))
    first = seconds(partial(action, {}), 1)
    return first if compiled == set(CACHE.glob("*")) else seconds(partial(action, {}), 1)


def finished(line: str, folder: str) -> Iterator[Row]:
    least = seconds(lambda: python("-c", f"import components, {needs(line)}"), 3)
    again = seconds(lambda: python(*words(line, folder)), 2)
    yield Row(f"`{line}` again, when finished", again, least, "s", "imports", 2)
    first = min(Path(folder, "saved").iterdir()).stem
    trace = "-m", "scenarios.trace", "--steps", "20000"
    plain = seconds(lambda: python(*trace), 3)
    replay = seconds(lambda: python(*trace, "--study", folder, "--run", first), 3)
    yield Row(f"`trace --study` of `{line}`", replay, plain, "s", "`trace`", at_most=2)

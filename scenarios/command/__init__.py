"""What every command shares: its common flags, its error messages and its progress bar.

This module imports nothing slow, so that ``--help`` answers at once.
"""

import argparse
import atexit
import errno
import gc
import io
import os
import re
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any, NoReturn

PACKAGES = {"streams", "components", "sinks", "scenarios"}
# Under Homebrew, `sysconfig` gives another path to this folder than its modules do.
STANDARD_LIBRARY = Path(os.__file__).parent
MAX_STEPS, MAX_WORKERS = 2**40, 4096


class UsageError(ValueError):
    """A user's mistake, with a message that names the flag or value at fault."""


def whole_number(low: int, high: int = 2**63 - 1) -> Callable[[str], int]:
    """An argparse ``type`` for integers from ``low`` to ``high``."""

    def parse(text: str) -> int:
        try:
            number = int(text)
        except ValueError:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number") from None
        if number < low:
            raise argparse.ArgumentTypeError(f"must be at least {low}, not {number}")
        if number > high:
            raise argparse.ArgumentTypeError(f"must be at most {high:,}, not {number}")
        return number

    return parse


def unknown(kind: str, name: str, choices: Sequence[str]) -> UsageError:
    """The error for a name that is not among ``choices``. Its message suggests the closest one."""
    from streams import suggest

    return UsageError(f"unknown {kind} {name!r}. {suggest(str(name), choices)}")


def require_count(name: str, value: object, low: int, high: int = 2**63 - 1) -> None:
    """Refuse anything but a whole number from ``low`` to ``high``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < low:
        raise UsageError(f"{name} must be a whole number of at least {low}, not {value!r}")
    if int(value) > high:
        raise UsageError(f"{name} must be at most {high:,}, not {value}")


def shell_line(*words: object) -> str:
    """Join the words into a command line, quoted for this system's shell."""
    return " ".join(map(_windows_word if os.name == "nt" else shlex.quote, map(str, words)))


def _windows_word(word: str) -> str:
    """`list2cmdline` quotes a word only if it has a space, but shells also act on &, ( and |."""
    is_plain = re.fullmatch(r"[\w.,:=+/\\-]+", word)
    return word if is_plain else '"' + subprocess.list2cmdline([f" {word}"])[2:]


def print_any_letter() -> None:
    """Print an escape for a letter that the output lacks. A pipe on Windows has no Greek."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


_SHARED: dict[str, dict[str, Any]] = {
    "seed": {"type": whole_number(0), "metavar": "N", "default": 0, "help": "the random seed"},
    "steps": {"type": whole_number(1, MAX_STEPS), "metavar": "N", "help": "steps in each run"},
    "workers": {
        "type": whole_number(1, MAX_WORKERS),
        "metavar": "N",
        "help": "cores to use (default: all that are usable)",
    },
    "out": {
        "type": Path,
        "metavar": "DIR",
        "help": "the folder for the results (default: under results/, named after the settings)",
    },
    "no_report": {"action": "store_true", "help": "write the tables only"},
    "scheduler": {"metavar": "ADDRESS", "help": "run on the Dask cluster at this address"},
    "fresh": {"action": "store_true", "help": "make every run again, and keep earlier results"},
    "unchecked": {
        "action": "store_true",
        "help": "reuse saved runs without checking a sample, for code that does not repeat",
    },
}
# The flags of every command that makes and saves runs.
RUNNING = ("workers", "scheduler", "out", "no_report", "fresh", "unchecked")


class _Help(argparse.RawDescriptionHelpFormatter):
    def _get_help_string(self, action: argparse.Action) -> str | None:
        is_shown = action.nargs != 0 and action.default not in (None, [], argparse.SUPPRESS)
        return f"{action.help} (default: %(default)s)" if is_shown else action.help


class Command(argparse.ArgumentParser):
    """The command line of ``python -m scenarios.NAME``, or of ``python NAME`` for a .py file.

    ::

        def main(argv: Sequence[str] | None = None) -> int:
            command = Command("walk", __doc__, example="--steps 100")
            command.add_shared("seed", "out", steps=20_000)
            return command.run(walk, argv)    # walk(arguments) imports what it needs

    While the action runs, ``given`` holds only the flags that the user typed, without defaults, and
    ``typed`` holds the whole command line.
    """

    given: dict[str, Any]
    typed: str

    def __init__(self, name: str, description: str | None, example: str) -> None:
        prog = (
            f"python {shell_line(name)}" if name.endswith(".py") else f"python -m scenarios.{name}"
        )
        super().__init__(
            prog,
            description=description,
            epilog=f"example:\n  {prog} {example}",
            formatter_class=_Help,
            allow_abbrev=False,
        )

    def add_shared(self, *names: str, **defaults: Any) -> None:
        """Add common flags by name. A keyword, such as ``steps=1000``, also sets the default."""
        for name in (*defaults, *names):
            default = {"default": defaults[name]} if name in defaults else {}
            self.add_argument("--" + name.replace("_", "-"), **_SHARED[name] | default)

    def print_results(self, run: Callable[..., Any], arguments: argparse.Namespace) -> None:
        """Call a study's or comparison's ``run`` with the shared flags, and print its result."""
        results = run(
            arguments.out,
            report=not arguments.no_report,
            workers=arguments.workers,
            scheduler=arguments.scheduler,
            command=self.typed,
            fresh=arguments.fresh,
            unchecked=arguments.unchecked,
        )
        print(results)
        print(results.folder if arguments.no_report else results.folder / "report.html")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}\n")

    def run(
        self, action: Callable[[argparse.Namespace], object], argv: Sequence[str] | None = None
    ) -> int:
        """Parse the flags, call ``action`` with them, and return the exit status.

        An ``OSError``, or a ``ValueError`` of a class that this project defines, is printed as a
        one-line message. Any other exception is a bug, and so keeps its traceback.
        """
        # Use one BLAS thread. Our matrices are too small to gain from more, and on a busy machine
        # the extra threads can stall for seconds.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # Collect garbage less often, and skip the libraries' objects at exit. Searching those
        # objects for cycles would take half a second.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        # Treat SIGTERM, from a job scheduler or `timeout`, as Ctrl-C, so that files are closed.
        usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
        print_any_letter()
        try:
            action(self._parse(sys.argv[1:] if argv is None else argv))
            sys.stdout.flush()
        except SystemExit as request:
            if not isinstance(request.code, int):
                raise
            return request.code
        except KeyboardInterrupt as interrupt:
            print(f"{self.prog}: {_describe(interrupt, 'interrupted.')}", file=sys.stderr)
            return 130
        except MemoryError as error:
            message = _describe(
                error, "memory ran out; use fewer runs or workers, or smaller tables"
            )
            print(f"{self.prog}: error: {message}", file=sys.stderr)
            return 2
        except (ValueError, OSError) as error:
            if _reader_has_left(error):
                # Redirect stdout, or Python's last flush at exit would raise again.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                return 0
            is_ours = type(error).__module__.partition(".")[0] in PACKAGES
            if not (is_ours or isinstance(error, OSError)):
                raise
            print(f"{self.prog}: error: {_describe(error, str(error))}", file=sys.stderr)
            return 2
        finally:
            signal.signal(signal.SIGTERM, usual)
        return 0

    def _parse(self, words: Sequence[str]) -> argparse.Namespace:
        arguments = self.parse_args(words)
        # Parse again to find the flags that were typed. argparse sets no default for a name that
        # the namespace already has, so the other flags stay None.
        bare = self.parse_args(words, argparse.Namespace(**dict.fromkeys(vars(arguments))))
        self.given = {name: value for name, value in vars(bare).items() if value is not None}
        self.typed = f"{self.prog} {shell_line(*words)}".strip()
        return arguments


def _reader_has_left(error: Exception) -> bool:
    """Whether `error` arose because the program that reads our output exited, as `head` does."""
    # Windows reports a closed pipe as EINVAL. A file or socket can give the same errors, and
    # those must be reported, so try the output itself.
    if isinstance(error, OSError) and error.errno in (errno.EPIPE, errno.EINVAL):
        try:
            print(flush=True)
        except OSError:
            return True
    return False


def _describe(error: BaseException, message: str) -> str:
    return "\n".join([message, *getattr(error, "__notes__", ())])


@contextmanager
def progress_bar(total: float, unit: str = "run") -> Iterator[Callable[[float], None]]:
    """Yield a function to call with the amount done so far. It draws only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit=unit, leave=False, dynamic_ncols=True) as bar:
        yield lambda done: bar.update(int(done) - bar.n)

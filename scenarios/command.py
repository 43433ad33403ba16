"""What every command shares: its flags, its manner of failing, and its progress bar.

Nothing heavy is imported here, so that ``--help`` answers at once.
"""

import argparse
import atexit
import gc
import os
import shlex
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

PACKAGES = {"streams", "components", "sinks", "scenarios"}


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
    """The error for a name that is not among ``choices``, with the nearest that is."""
    from streams.errors import suggest

    return UsageError(f"unknown {kind} {name!r}. {suggest(str(name), choices)}")


_SHARED: dict[str, dict[str, Any]] = {
    "seed": {"type": whole_number(0), "metavar": "N", "default": 0, "help": "the random seed"},
    "steps": {"type": whole_number(1), "metavar": "N", "help": "steps in each run"},
    "workers": {
        "type": whole_number(1, 4096),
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
}


class _Help(argparse.RawDescriptionHelpFormatter):
    def _get_help_string(self, action: argparse.Action) -> str | None:
        is_shown = action.nargs != 0 and action.default not in (None, [], argparse.SUPPRESS)
        return f"{action.help} (default: %(default)s)" if is_shown else action.help


class Command(argparse.ArgumentParser):
    """The command line of ``python -m scenarios.NAME``.

    ::

        def main(argv: Sequence[str] | None = None) -> int:
            command = Command("walk", __doc__, example="--steps 100")
            command.add_shared("seed", "out", steps=20_000)
            return command.run(walk, argv)    # walk(arguments) imports what it needs
    """

    def __init__(self, name: str, description: str | None, example: str) -> None:
        prog = f"python -m scenarios.{name}"
        super().__init__(
            prog,
            description=description,
            epilog=f"example:\n  {prog} {example}",
            formatter_class=_Help,
            allow_abbrev=False,
        )

    def add_shared(self, *names: str, **defaults: Any) -> None:
        """Add any of seed, steps, workers, out, no_report and scheduler; a keyword is a default."""
        for name in (*defaults, *names):
            default = {"default": defaults[name]} if name in defaults else {}
            self.add_argument("--" + name.replace("_", "-"), **_SHARED[name] | default)

    def conduct(
        self, run: Callable[..., Any], arguments: argparse.Namespace, argv: Sequence[str] | None
    ) -> None:
        """Call a study's or comparison's ``run`` with the shared flags, and print its result."""
        results = run(
            arguments.out,
            report=not arguments.no_report,
            workers=arguments.workers,
            scheduler=arguments.scheduler,
            command=f"{self.prog} {shlex.join(sys.argv[1:] if argv is None else argv)}".strip(),
        )
        print(results)
        print(results.folder if arguments.no_report else results.folder / "report.html")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}\n")

    def run(
        self, action: Callable[[argparse.Namespace], object], argv: Sequence[str] | None = None
    ) -> int:
        """Parse the flags, call ``action`` with them, and return the exit status.

        An ``OSError``, or a ``ValueError`` of a class that this project defines, is a message for
        the user. Anything else is a fault, and keeps its traceback.
        """
        # Our matrices are small. BLAS's threads only spin, and on a busy machine stall for seconds.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # Searching the libraries' objects for cycles, on import and at exit, takes half a second.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        # A scheduler's or `timeout`'s request to end should close files as Ctrl-C does.
        usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            action(self.parse_args(argv))
            sys.stdout.flush()
        except SystemExit as request:
            if not isinstance(request.code, int):
                raise
            return request.code
        except KeyboardInterrupt as interrupt:
            print(f"{self.prog}: {_describe(interrupt, 'interrupted.')}", file=sys.stderr)
            return 130
        except BrokenPipeError:
            # The reader has left, as `head` does. Python flushes stdout once more at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (ValueError, OSError) as error:
            is_ours = type(error).__module__.partition(".")[0] in PACKAGES
            if not (is_ours or isinstance(error, OSError)):
                raise
            print(f"{self.prog}: error: {_describe(error, str(error))}", file=sys.stderr)
            return 2
        finally:
            signal.signal(signal.SIGTERM, usual)
        return 0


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

"""Fit a response surface to a table of runs from anywhere.

FILE is delimited text under any extension, a workbook, Parquet, or a study's folder.
"""

import argparse
import hashlib
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from scenarios.command import Command, UsageError
from scenarios.reading import MARKS, Doubt


def factor(text: str) -> tuple[str, tuple[float, float] | None]:
    """NAME or NAME=LOW:HIGH. The name may itself hold an equals sign."""
    name, equals, span = text.rpartition("=")
    if not equals or ":" not in span:
        return text, None
    try:
        low, high = map(float, span.split(":"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=LOW:HIGH, as in x=0.5:2") from None
    return name, (low, high)


def analyze_file(flags: argparse.Namespace, command: str) -> None:
    from scenarios.reading.run_table import Request, read_run_table

    factors = dict(flags.factor)
    if len(factors) < len(flags.factor):
        raise UsageError("--factor names one column twice")
    request = Request(
        flags.response,
        factors,
        flags.block,
        flags.log,
        flags.categorical,
        flags.minimize,
        MARKS.get(flags.decimal),
        flags.sheet,
        flags.linear,
        flags.keep_unfinished,
        flags.maximize,
    )
    try:
        table = read_run_table(flags.file, request)
    except Doubt as doubt:
        raise UsageError(doubt.advice(f"run: {command}")) from None

    from scenarios.analysis.surface import analyze
    from scenarios.report.files import result_files
    from scenarios.report.screening import Screening
    from scenarios.report.screening.summary import both_ends, short_table
    from scenarios.report.terminal import text
    from scenarios.report.wording import listed
    from scenarios.storage.folder import open_folder

    model: dict[str, Any] = {
        "block": table.block,
        "region": flags.region or table.region,
        "order": flags.order or table.order,
        "minimize": table.minimize,
    }
    content = hashlib.sha256()
    for _, column in table.runs.items():
        values = column.cat.codes if column.dtype == "category" else column
        content.update(values.to_numpy().tobytes())
    settings = model | {
        "responses": table.responses,
        "factors": [asdict(coding) for coding in table.codings],
        "data": content.hexdigest()[:16],
    }
    analysis = analyze(table.runs, table.codings, table.responses, **model)
    doubts = [both_ends(s) for s in analysis.responses.values() if s.name in table.undirected]
    facts = {
        "File": flags.file.name,
        "Sheet": flags.sheet,
        "Factors": listed((coding.name for coding in table.codings), 100),
        "Blocks": table.block,
        "Direction": " ".join(doubts),
        "As read": " ".join(table.remarks),
        "Run ids": "row numbers in the file" * (table.runs.index.name == "row"),
    }
    screening = Screening(
        f"Response surface of {table.responses[0]}",
        analysis,
        table.responses[0],
        command=command,
        facts=[(label, value) for label, value in facts.items() if value],
    )
    with open_folder(flags.out, "analyze", settings) as folder:
        folder.write(result_files(screening, not flags.no_report))
    # The remarks name the log scales that were inferred.
    print(short_table(screening, with_scales=bool(flags.log)))
    print(text([*doubts, *table.remarks]))
    print(f"\n{folder.path if flags.no_report else folder.path / 'report.html'}")


def main(argv: Sequence[str] | None = None) -> int:
    command = Command(
        "analyze",
        __doc__,
        example="reactor.csv --response Yield --factor Time=80:90 --factor Temp --block Day",
    )
    command.add_argument("file", type=Path, metavar="FILE", help="the table, with a row per run")

    def names(flag: str, text: str, **more: Any) -> None:
        more = {"metavar": "NAME", **more}
        command.add_argument(flag, action="append", default=[], help=text, **more)

    names("--response", "a column to explain; the first makes the headline", required=True)
    names(
        "--factor",
        "a column that was varied, or a pattern such as 'params_*', and the values that code to "
        "-1 and +1 (default: the columns that are marked as settings or look set)",
        type=factor,
        metavar="NAME[=LOW:HIGH]",
    )
    command.add_argument("--block", metavar="NAME", help="a column that groups the runs in blocks")
    command.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook to read")
    names("--log", "a factor on a log scale (default: those whose values are spaced by ratios)")
    names("--linear", "a factor on a linear scale, however its values are spaced")
    names("--categorical", "a factor whose values are names, even if they look like numbers")
    names("--minimize", "a response of which less is better (default: by its name)")
    names("--maximize", "a response of which more is better, whatever its name")
    command.add_argument(
        "--order",
        choices=["linear", "interactions", "quadratic"],
        help="the largest model to try (default: quadratic, or the study's own)",
    )
    command.add_argument(
        "--region",
        choices=["ball", "box"],
        help="where the optimum may lie (default: a ball if there are star points, else a box)",
    )
    command.add_argument(
        "--decimal", choices=list(MARKS), help="the decimal mark (default: as the numbers show)"
    )
    command.add_argument(
        "--keep-unfinished",
        action="store_true",
        help="also use the trials that were pruned, stopped early or are still running",
    )
    command.add_shared("out", "no_report")
    return command.run(lambda flags: analyze_file(flags, command.typed), argv)


if __name__ == "__main__":
    sys.exit(main())

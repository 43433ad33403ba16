"""Find what surprises a horde of predictions: on a simulated robot, or in your own sensor log.

Without FILE, this repeats White, Modayil and Sutton's experiment (2014), in which a robot's world
changes half-way. FILE is delimited text, a workbook or Parquet, with a row for each moment.
"""

import hashlib
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from scenarios.command import Command, UsageError, whole_number
from scenarios.reading import MARKS, Doubt

STEPS, MAX_STEPS = 40_000, 2_000_000


class Outcome(NamedTuple):
    title: str
    settings: dict[str, Any]
    tables: dict[str, Any]
    findings: list[str]
    sections: Callable[[], list[Any]]


def robot(flags: Namespace) -> Outcome:
    from scenarios.catalog.horde.robot_report import Experiment

    experiment = Experiment(flags.steps, flags.seed)
    tables = experiment.tables()
    return Outcome(
        "A curious robot",
        {"steps": flags.steps, "seed": flags.seed},
        tables,
        experiment.findings(tables["phases"]),
        lambda: experiment.sections(tables),
    )


def sensor_log(flags: Namespace) -> Outcome:
    from scenarios.catalog.horde import log_report
    from scenarios.catalog.horde.nexting import predict
    from scenarios.reading.sensor_log import read_sensor_log

    log = read_sensor_log(flags.file, flags.sensor, MARKS.get(flags.decimal), flags.sheet)
    nexting = predict(log)
    tables = log_report.tables(log, nexting)
    content = hashlib.sha256(log.readings.to_numpy().tobytes() + log.follows_pause.tobytes())
    return Outcome(
        f"Surprise in {flags.file.name}",
        {"sensors": nexting.sensors, "data": content.hexdigest()[:16]},
        tables,
        log_report.findings(nexting, tables["moments"]) + log.remarks + nexting.remarks,
        lambda: log_report.sections(nexting, tables),
    )


def horde(flags: Namespace, command: Command) -> None:
    unused = {"steps"} if flags.file else {"sensor", "sheet", "decimal"}
    for flag in sorted(unused.intersection(command.given)):
        raise UsageError(f"--{flag} is for {'the robot, not for ' * bool(flags.file)}a FILE")
    try:
        outcome = sensor_log(flags) if flags.file else robot(flags)
    except Doubt as doubt:
        raise UsageError(doubt.advice(f"run: {command.typed}")) from None

    from scenarios.report.page import Page, how_to_repeat
    from scenarios.report.spreadsheet import csv_bytes
    from scenarios.report.terminal import text
    from scenarios.report.wording import cell
    from scenarios.runs.workspace import library_versions
    from scenarios.storage.folder import open_folder

    files = {f"{name}.csv": csv_bytes(table) for name, table in outcome.tables.items()}
    if not flags.no_report:
        sections = [*outcome.sections(), how_to_repeat(command.typed, library_versions().items())]
        files |= Page(outcome.title, outcome.findings, sections).files(for_papers=True)
    with open_folder(flags.out, "horde", outcome.settings, fresh=flags.fresh) as folder:
        folder.write(files)
    shown = outcome.tables["moments" if flags.file else "phases"]
    rows = [list(shown), *([*map(cell, row)] for row in shown.to_numpy(dtype=object))]
    print(text([*outcome.findings, "", rows, ""]))
    print(folder.path if flags.no_report else folder.path / "report.html")


def main(argv: Sequence[str] | None = None) -> int:
    command = Command("horde", __doc__, example="robot.csv --sensor light --sensor current")
    add = command.add_argument
    add("file", nargs="?", type=Path, metavar="FILE", help="a log (default: the simulated robot)")
    add(
        "--sensor",
        action="append",
        default=[],
        metavar="NAME",
        help="a column to predict (default: every numeric column but time)",
    )
    add("--sheet", metavar="NAME", help="the sheet of a workbook to read")
    add("--decimal", choices=list(MARKS), help="the decimal mark (default: as the numbers show)")
    steps = whole_number(20, MAX_STEPS)
    add("--steps", type=steps, default=STEPS, metavar="N", help="the robot's steps")
    command.add_shared("seed", "workers", "out", "no_report", "fresh")
    return command.run(lambda flags: horde(flags, command), argv)


if __name__ == "__main__":
    sys.exit(main())

"""Watch runs step by step: the paper's agent at any settings, or one run of a study.

Steps stream to standard output as they happen: readable columns on a terminal, and JSON Lines in
a pipe. Actions are 0 random, 1 periodic and 2 constant.
"""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scenarios.cci import STEPS, add_ude_flag
from scenarios.command import Command, UsageError, progress_bar, unknown, whole_number
from scenarios.command.blame import blaming
from scenarios.command.settings import assignment, like, settings_of

if TYPE_CHECKING:
    from scenarios.study import Replay
    from streams import Step, Tap

ENDINGS = (".jsonl", ".ndjson", ".json", ".log", ".txt", ".csv", ".parquet")


def main(argv: Sequence[str] | None = None) -> int:
    command = Command(
        "trace", __doc__, example="--set epsilon=0.01 --every 100 --fields action,UDE.xi"
    )
    add = command.add_argument
    add(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="epsilon, beta_0, alpha_p, alpha_c, gamma_p, gamma_c, lambda_p or lambda_c "
        "(default: the centre of the paper's design)",
    )
    add_ude_flag(command)
    add("--runs", type=whole_number(1), metavar="N", default=1, help="independent runs")
    command.add_shared("seed", "workers", steps=STEPS)
    add("--study", type=Path, metavar="DIR", help="replay a run of the study in this folder")
    add("--run", type=whole_number(0), metavar="ID", help="that run's id, from runs.csv")
    add("--every", type=_every, metavar="K", default=1, help="steps 0, K, 2K, ...; or log")
    add("--fields", metavar="A,B", help="also tables and private state (default: every number)")
    add("--format", choices=["json", "console"], help="(default: console on a terminal, else json)")
    add("--to", type=Path, metavar="FILE", help="write to a .jsonl, .csv or .parquet file")
    add("--plot", type=Path, metavar="FILE", help="draw the runs as .png, .svg or .pdf")
    return command.run(lambda flags: trace(flags, command.given), argv)


def trace(flags: Namespace, given: Collection[str]) -> None:
    from streams import closed_loop, run

    replay = _replay(flags, given)
    if replay:
        stages, runs, seed, shown = replay.stages, replay.runs, replay.seed, [replay.lane]
        steps = flags.steps if "steps" in given else replay.steps
        settings = replay.settings
        if 0 < (resumed := int(replay.recorded.get("resumed_at", 0))) < steps:
            raise UsageError(
                f"run {replay.run} was stopped, and resumed with new episodes after {resumed} "
                f"steps. Only those can be replayed: add --steps {resumed}"
            )
    else:
        settings, stages = _papers_agent(flags)
        runs, seed, shown, steps = flags.runs, flags.seed, None, flags.steps

    prints = not flags.to and (not flags.plot or bool(flags.format or flags.fields))
    watchers: list[Any] = [_log(flags, shown)] if prints or flags.to else []
    if flags.plot:
        from scenarios.report.timeline import Timeline

        timeline = Timeline(
            closed_loop(*stages, runs=runs, steps=steps), shown, flags.plot, _fields(flags)
        )
        watchers += timeline.operators
    with nullcontext(None) if prints else progress_bar(steps, "step") as progress:
        timing = {"runs": runs, "steps": steps, "seed": seed, "workers": flags.workers}
        last = run(closed_loop(*stages, *watchers, **timing, on_failure="flag", progress=progress))
    if flags.plot:
        timeline.save(settings)
    for path in filter(None, (flags.to, flags.plot)):
        _say(f"wrote {path}")

    faults = [
        f"run {id} failed: {why}" for id, why in last.failures.items() if id in (shown or [id])
    ]
    if len(faults) > 3:
        faults[3:] = [f"{len(faults) - 3} more runs failed"]
    if replay and steps == replay.steps:
        faults += _differences(replay, last)
    for fault in faults:
        _say(fault)
    if faults:
        raise SystemExit(1)


def _say(message: str) -> None:
    print(f"python -m scenarios.trace: {message}", file=sys.stderr)


def _every(text: str) -> int | str:
    return text if text == "log" else whole_number(1)(text)


def _papers_agent(flags: Namespace) -> tuple[dict[str, Any], list[Any]]:
    """The settings that were chosen, and the stages."""
    from scenarios.agent import curious_agent

    usual, settings = settings_of(curious_agent), {"ude": flags.ude}
    for name, value in map(assignment, flags.set):
        if name not in usual:
            raise unknown("setting", name, list(usual))
        settings[name] = like(usual[name], name, value)
    return settings, blaming(lambda chosen: curious_agent(**chosen), settings, usual)


def _fields(flags: Namespace) -> list[str]:
    return [name.strip() for name in (flags.fields or "").split(",") if name.strip()]


def _log(flags: Namespace, runs: list[int] | None) -> Tap:
    from sinks import LogCSV, LogParquet, LogSteps

    chosen = {"fields": _fields(flags) or None, "runs": runs, "every": flags.every}
    ending = flags.to.suffix.lower() if flags.to else ".log"
    if ending not in ENDINGS:
        raise UsageError(f"--to {flags.to}: the name must end in .jsonl, .csv or .parquet")
    if flags.to and flags.study and flags.to.resolve().parent == flags.study.resolve():
        raise UsageError(f"--to {flags.to}: write beside the study's folder, not among its results")
    if ending in (".csv", ".parquet"):
        if flags.format:
            raise UsageError(f"--format {flags.format} does not apply to a {ending} file")
        return (LogCSV if ending == ".csv" else LogParquet)(flags.to, **chosen)
    return LogSteps(flags.to or sys.stdout.buffer, format=flags.format, **chosen)


def _replay(flags: Namespace, given: Collection[str]) -> Replay | None:
    if flags.study is None and flags.run is None:
        return None
    if flags.study is None or flags.run is None:
        raise UsageError("a replay needs both --study DIR and --run ID")
    for flag in sorted({"set", "ude", "seed", "runs"}.intersection(given)):
        raise UsageError(f"--{flag} cannot go with --study: the study decides its runs")
    from scenarios.study import replay

    found = replay(flags.study, flags.run)
    if found.code_changed:
        _say("the code has changed since this study was run, so the run may not match its record")
    return found


def _differences(replay: Replay, last: Step) -> list[str]:
    import numpy as np

    failure = last.failures.get(replay.lane)
    if replay.failure or failure:
        same = bool(replay.failure) == bool(failure)
        return (
            [] if same else [f"run {replay.run} no longer matches its record of whether it failed"]
        )
    measured = replay.measure(last)
    return [
        f"run {replay.run} no longer matches its record: {name} was {recorded!s:.40}, and is now "
        f"{measured.get(name, 'not measured')!s:.40}"
        for name, recorded in replay.recorded.items()
        if name not in measured or not np.array_equal(measured[name], recorded, equal_nan=True)
    ]


if __name__ == "__main__":
    sys.exit(main())

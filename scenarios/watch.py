"""Watch a running graph in a browser: the paper's agent, your own file, or one run of a study.

The page has the graph's diagram, streaming plots, the agent's world and a slider for every
parameter. It is served to this machine alone, until Ctrl-C.
"""

from __future__ import annotations

import sys
import time
import webbrowser
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from scenarios.command import Command, UsageError, whole_number

if TYPE_CHECKING:
    from scenarios.live import Player


def main(argv: Sequence[str] | None = None) -> int:
    command = Command("watch", __doc__, example="examples/watch_rooms.py")
    add = command.add_argument
    add("graph", nargs="?", type=Path, metavar="GRAPH.py", help="a file that makes a closed loop")
    add("--study", type=Path, metavar="DIR", help="replay a run of the study in this folder")
    add("--run", type=whole_number(0), metavar="ID", help="that run's id, from runs.csv")
    add("--port", type=whole_number(0, 65535), metavar="N", help="(default: any that is free)")
    add("--no-browser", action="store_true", help="only print the page's address")
    return command.run(serve, argv)


def serve(flags: Namespace) -> None:
    from scenarios.live import watch

    with watch(_player(flags), flags.port or 0) as view:
        with suppress(KeyboardInterrupt):
            print(view.address, flush=True)
            if not flags.no_browser:
                webbrowser.open(view.address)
            while True:
                time.sleep(1)
        if not view.player.frame.steps:
            print("Waiting for the compiler. Press Ctrl-C again to stop at once.", file=sys.stderr)


def _player(flags: Namespace) -> Player:
    from scenarios.live import Player, graphs

    if flags.study is None and flags.run is None:
        return _files_player(flags.graph) if flags.graph else _papers_player()
    if flags.graph:
        raise UsageError("give either GRAPH.py, or --study DIR and --run ID")
    if flags.study is None or flags.run is None:
        raise UsageError("a replay needs both --study DIR and --run ID")
    from scenarios.runs.replaying import replay

    found, folder = replay(flags.study, flags.run), flags.study.resolve()
    if found.code_changed:
        print("the study's code has changed, so the run may not match its record", file=sys.stderr)
    loop = graphs.replayed(found)
    call = f"loop_of_study({str(folder)!r}, {flags.run})"
    code = f"from scenarios.live import loop_of_study\n\nloop = {call}"
    row = loop.batch.run.tolist().index(found.lane)
    return Player(loop, f"Run {flags.run} of {folder.name}", code, row)


def _files_player(file: Path) -> Player:
    from scenarios.live import Player, loop_in

    code = f"from scenarios.live import loop_in\n\nloop = loop_in({str(file.resolve())!r})"
    return Player(loop_in(file), file.name, code)


def _papers_player() -> Player:
    from scenarios.agent import curious_agent
    from scenarios.live import Player
    from streams import closed_loop

    code = (
        "from scenarios.agent import curious_agent\nfrom streams import closed_loop\n\n"
        "loop = closed_loop(*curious_agent(), runs=100)"
    )
    return Player(closed_loop(*curious_agent(), runs=100), "The paper's agent", code)


if __name__ == "__main__":
    sys.exit(main())

"""A live page on a running loop. `watch` serves it, and a `Player` runs the loop behind it."""

import sys
from typing import TYPE_CHECKING, Any

from scenarios.command import UsageError
from scenarios.live.graphs import loop_in, loop_of_study, without_logs
from scenarios.live.player import Player
from streams import Loop

if TYPE_CHECKING:
    from scenarios.live.server import View

__all__ = ["Player", "loop_in", "loop_of_study", "watch", "without_logs"]


def watch(loop: Loop | Player, port: int = 0) -> "View":
    """Plays a loop, and serves its page until `close()`. In a notebook, the result is the page."""
    try:
        from scenarios.live.server import View
    except ModuleNotFoundError as error:
        raise UsageError(
            f'the live page needs {error.name}: pip install "curiosity-streams[live]"'
        ) from None
    view = View(loop if isinstance(loop, Player) else Player(loop), port)
    if shell := "IPython" in sys.modules and sys.modules["IPython"].get_ipython():
        _close_with_its_cell(view, shell.events)
    return view


def _close_with_its_cell(view: "View", events: Any) -> None:
    """A notebook's cell that is run again loses its page, whose loop would else play for ever."""
    own: list[str | None] = []

    def after(result: Any) -> None:
        own.append(result and result.info.cell_id)
        events.unregister("post_run_cell", after)

    def before(cell: Any) -> None:
        if cell.cell_id and own == [cell.cell_id]:
            events.unregister("pre_run_cell", before)
            view.close()

    events.register("post_run_cell", after)
    events.register("pre_run_cell", before)

"""A live page on a running loop. `watch` serves it, and a `Player` runs the loop behind it."""

from typing import TYPE_CHECKING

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
    return View(loop if isinstance(loop, Player) else Player(loop), port)

"""Saves a run as an animation."""

from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from reactivex import operators as ops

import streams
from components.rendering.camera import Camera
from streams import GraphError, Loop, Step, whole_number

ENDINGS = (".gif", ".png", ".webp")
MOST_FRAMES = 2000


def save_animation(
    loop: Loop,
    path: str | PathLike[str],
    *,
    every: int = 1,
    over: str | None = None,
    run: int | None = None,
    fps: int = 10,
) -> Step:
    """Runs the loop, saves a film of one of its runs, and returns the last event.

    Args:
        loop: A closed loop with a number of `steps`.
        path: A file whose name ends in .gif, .png or .webp.
        every: The steps from one frame to the next.
        over: What shades the map: `"values"`, `"visits"`, `"curiosity"` or another table by state.
        run: The id of the run to show; by default the first.
        fps: Frames a second.
    """
    path, camera, ids = Path(path), Camera(loop), loop.batch.run.tolist()
    every, fps = whole_number("every", every), whole_number("fps", fps, 1, 50)
    if path.suffix.lower() not in ENDINGS:
        raise GraphError(f"The name of {path} must end in {', '.join(ENDINGS)}.")
    if not camera.can_draw:
        raise GraphError("This domain cannot be drawn: it has one state, and no image or range.")
    if run is not None and run not in ids:
        raise GraphError(f"There is no run {run!r} among the {len(ids)} runs of this loop.")
    if loop.steps - loop.batch.resumed[0] > every * MOST_FRAMES:
        raise GraphError(
            f"An animation has at most {MOST_FRAMES:,} frames. Give the loop fewer steps=, or "
            "give save_animation a larger every=."
        )
    row, frames = 0 if run is None else ids.index(run), []

    def film(step: Step) -> None:
        frames.append(Image.fromarray(camera.shot(step, row, over).picture))

    path.parent.mkdir(parents=True, exist_ok=True)
    filmed = loop.changed([*loop.operators, *camera.stages]).paced(lambda done: every)
    last = streams.run(filmed.pipe(ops.do_action(film)))
    # Written aside, so that a full disk or a kill leaves no half of a film under its name.
    with TemporaryDirectory(prefix=".draft-", dir=path.parent) as aside:
        draft = Path(aside, path.name)
        frames[0].save(draft, append_images=frames[1:], save_all=True, duration=1000 / fps, loop=0)
        draft.replace(path)
    return last

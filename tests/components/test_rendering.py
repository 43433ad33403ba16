"""Pictures and animations, against positions and counts that are worked out from the events."""

import numpy as np
import pytest
from PIL import Image, ImageSequence
from reactivex import operators as ops

from components import (
    Acrobot,
    CartPole,
    CuriosityBandit,
    EpsilonGreedy,
    GridWorld,
    MountainCar,
    TVGrid,
    WatkinsQ,
)
from components.rendering import Camera, Scene, save_animation
from components.rendering.cells import AGENT, COLOURS, SHADES
from streams import GraphError, closed_loop, run

WORLD = GridWorld("S..\n.#.")
LOOP = closed_loop(WORLD, EpsilonGreedy(), WatkinsQ(reward="reward"), runs=[4, 9], steps=30)


def agent_at(picture):
    """The middle of the agent, as shares of the picture's height and width."""
    return (np.argwhere((picture == COLOURS[AGENT]).all(2)).mean(0) + 0.5) / picture.shape[:2]


@pytest.mark.parametrize("ending", ["gif", "png"])
def test_an_animation_follows_the_chosen_run(tmp_path, ending):
    states = run(LOOP.pipe(ops.map(lambda step: step.next_state[1]), ops.to_list()))
    save_animation(LOOP, path := tmp_path / f"run.{ending}", over="visits", run=9)
    shown = []
    with Image.open(path) as film:
        for frame in ImageSequence.Iterator(film):  # equal frames are joined into a longer one
            cell = (agent_at(np.array(frame.convert("RGB"))) * (2, 3)).astype(int).tolist()
            shown += [cell] * round(frame.info["duration"] / 100)
    assert shown == WORLD.cells[states].tolist()


def test_the_most_visited_cell_is_the_darkest():
    camera = Camera(LOOP)
    events = run(LOOP.changed([*LOOP.operators, *camera.stages]).pipe(ops.to_list()))
    visits = np.bincount([step.next_state[0] for step in events], minlength=5)
    step = events[-1].replace(next_state=visits.argmin())
    picture, least, most = camera.shot(step, 0, "visits", side=0)
    assert (least, most) == (visits.min(), visits.max())
    assert (picture[*2 * WORLD.cells[visits.argmax()]] == SHADES[-1]).all()


def test_every_channel_of_a_tv_is_drawn_at_the_tv():
    scene = Scene(TVGrid("S.T", channels=4), states=6)
    assert {scene.text({"next_state": state}) for state in range(2, 6)} == {"S.@\n"}


@pytest.mark.parametrize(
    ("domain", "left", "right"),
    [
        (MountainCar(), [-1.0, 0], [0.4, 0]),
        (CartPole(), [0, 0, -0.2, 0], [0, 0, 0.2, 0]),
        (Acrobot(), [0, -1, 1, 0, 0, 0], [0, 1, 1, 0, 0, 0]),
    ],
)
def test_a_machine_is_drawn_on_the_side_that_it_is_on(domain, left, right):
    pictures = (Scene(domain, 1).picture({"next_observation": np.array(x)}) for x in (left, right))
    first, second = (agent_at(picture)[1] for picture in pictures)
    assert first < 0.5 < second


@pytest.mark.parametrize(
    ("loop", "name", "keywords", "message"),
    [
        (LOOP, "a.avi", {}, "must end in"),
        (LOOP, "a.gif", {"run": 0}, "no run 0"),
        (LOOP, "a.gif", {"over": "value"}, "Did you mean 'values'"),
        (closed_loop(*LOOP.operators), "a.gif", {}, "at most 2,000 frames"),
        (closed_loop(CuriosityBandit(), *LOOP.operators[1:], steps=5), "a.gif", {}, "be drawn"),
    ],
)
def test_an_impossible_animation_is_refused(tmp_path, loop, name, keywords, message):
    with pytest.raises(GraphError, match=message):
        save_animation(loop, tmp_path / name, **keywords)
    assert not list(tmp_path.iterdir())

import numpy as np
import pytest
from reactivex import operators as ops
from scipy import ndimage

from components.domains.pixel_maze import PixelMaze, floor_plan
from streams import BatchStage, GraphError, closed_loop, option, run, writes

UP, RIGHT, DOWN, LEFT, REMOTE = range(5)
# From (1, 1) through the eight doors to (17, 17).
WAY = [(DOWN, 2), (RIGHT, 14), (DOWN, 6), (LEFT, 12), (DOWN, 6), (RIGHT, 14), (DOWN, 2)]
SOLUTION = [action for action, times in WAY for _ in range(times)]


class Script(BatchStage):
    plan: object = option(list)
    action: int = writes()

    def step(self):
        self.action = self.plan()[self.t]


def walk(actions, **settings):
    loop = closed_loop(Script(plan=lambda: actions), PixelMaze(**settings), steps=len(actions))
    return run(loop.pipe(ops.to_list()))


@pytest.mark.parametrize("layout", ["rows", "columns"])
def test_a_map_is_233_connected_cells(layout):
    floor = floor_plan(layout) >= 0
    assert floor.sum() == 233
    assert ndimage.label(floor)[1] == 1


def test_the_only_reward_is_in_the_far_corner_and_ends_the_episode():
    *way, goal, again = walk([*SOLUTION, UP])
    assert not any(step.reward or step.terminated for step in way)
    assert (goal.reward, goal.terminated, goal.row, goal.column) == (1, True, 17, 17)
    assert (again.state, again.next_state) == (0, 0)


def test_an_episode_lasts_200_steps():
    assert [step.t for step in walk([UP] * 400) if step.truncated] == [199, 399]


def test_the_view_is_centred_and_walls_are_white():
    view = walk([UP])[0].next_observation[0, 0]
    assert (view[:4, :9] == 255).all()
    assert (view[:, :4] == 255).all()
    assert (view[4:, 4:9] < 160).all()
    assert not view[:, 9:].any()


def test_the_remote_works_only_on_a_tv_and_in_the_first_room():
    actions = [REMOTE, REMOTE, *SOLUTION[:7], REMOTE]
    steps = walk(actions, tv=True)
    screens = [step.next_observation[0, 0, :, 9:] for step in steps]
    assert [bool(step.on_tv) for step in steps] == [True] * 2 + [False] * 8
    assert [screen.any() for screen in screens] == [True] * 2 + [False] * 8
    assert not np.array_equal(screens[0], screens[1])
    assert not any(step.on_tv for step in walk(actions))


def test_a_texture_changes_the_floor_alone():
    first, second = (PixelMaze(texture=texture).picture for texture in (0, 1))
    assert np.array_equal(first == 255, second == 255)
    assert (first != second).sum() > 220


def test_an_unknown_layout_is_refused():
    with pytest.raises(GraphError, match="layout cannot be 'colums'"):
        PixelMaze(layout="colums")

"""An observation is read as what it is, or refused."""

from functools import partial

import numpy as np
import pytest
from reactivex import operators as ops

pytest.importorskip("torch", reason="needs the deep extra")

import gymnasium
from gymnasium import spaces, wrappers

from components.deep import deep_gym
from components.deep.observations import as_frame
from streams import GraphError, Stage, closed_loop, run, writes

BYTES = partial(spaces.Box, 0, 255, dtype=np.uint8)


class Shows(gymnasium.Env):
    """Always shows the same observation."""

    action_space = spaces.Discrete(2)

    def __init__(self, space, observation):
        self.observation_space, self.observation = space, observation

    def reset(self, *, seed=None, options=None):
        return self.observation, {}

    def step(self, action):
        return self.observation, 0.0, False, False, {}


class Idle(Stage):
    next_action: int = writes()

    def step(self):
        pass


def play(domain, steps=1):
    return run(closed_loop(domain, Idle(), steps=steps).pipe(ops.to_list()))


def seen(space, observation, wrap=lambda env: env, **settings):
    return play(deep_gym(lambda: wrap(Shows(space, observation)), **settings))[0].observation[0]


def blocks(count):
    """Frames of 42 × 42, and the same at twice the size."""
    small = np.random.default_rng(0).integers(256, size=(count, 42, 42), dtype=np.uint8)
    return small, small.repeat(2, 1).repeat(2, 2)


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("depth", [2, 4, 8])
def test_a_stack_of_frames_is_shrunk_and_not_stacked_again(depth, axis):
    small, large = blocks(depth)
    large = np.moveaxis(large, 0, axis)
    found = seen(BYTES(large.shape), large)
    assert found.dtype == np.uint8
    assert np.array_equal(found, small)


@pytest.mark.parametrize("depth", [1, 3, 4])
@pytest.mark.parametrize("colours", [(), (1,), (3,)])
def test_gymnasiums_own_stack_is_never_taken_for_colours(depth, colours):
    (small,), (large,) = blocks(1)
    large = np.repeat(large[..., None], *colours, axis=2) if colours else large
    stack = partial(wrappers.FrameStackObservation, stack_size=depth, padding_type="zero")
    found = seen(BYTES(large.shape), large, stack).astype(int)
    assert found.shape == (depth, 42, 42)
    assert not found[:-1].any()
    assert abs(found[-1] - small).max() <= 1  # grey is rounded down


@pytest.mark.parametrize(("low", "high", "white"), [(0, 1, 1), (0, 255, 255), (-np.inf, np.inf, 1)])
@pytest.mark.parametrize("colours", [(), (3,)])
def test_an_image_of_floats_keeps_its_brightnesses(low, high, white, colours):
    (small,), (large,) = blocks(1)
    large = np.float32((np.dstack([large] * 3) if colours else large) / 255 * white)
    found = seen(spaces.Box(low, high, large.shape), large)
    np.testing.assert_allclose(found, [small / 255] * 4, atol=1e-6)


@pytest.mark.parametrize(("kind", "high"), [(bool, 1), (np.uint8, 1), (np.int64, 5)])
@pytest.mark.parametrize("planes", [3, 7])
def test_planes_of_codes_are_neither_mixed_nor_shrunk(kind, high, planes):
    codes = np.random.default_rng(0).integers(high + 1, size=(50, 50, planes))
    found = seen(spaces.Box(0, high, codes.shape, kind), codes.astype(kind))
    assert np.array_equal(found, codes.transpose(2, 0, 1) * (255 // high))


def test_integers_beyond_a_byte_do_not_overflow():
    depths = np.arange(-100, 1500).reshape(40, 40)
    assert np.array_equal(seen(spaces.Box(-100, 9999, (40, 40), int), depths, stack=1)[0], depths)


@pytest.mark.parametrize("kind", [np.uint8, np.float32])
def test_a_stack_of_vectors_is_a_vector(kind):
    vector = np.arange(128).astype(kind)
    stack = partial(wrappers.FrameStackObservation, stack_size=8)
    found = seen(spaces.Box(0, 255, (128,), kind), vector, stack)
    assert found.shape == (1024, 1, 1)
    assert found.ravel().tolist() == [*range(128)] * 8


def test_an_image_in_a_dict_is_an_image_and_each_number_beside_it_is_a_plane():
    (small,), (large,) = blocks(1)
    image = BYTES(large.shape)
    assert np.array_equal(seen(spaces.Dict(image=image), {"image": large}), [small] * 4)
    others = spaces.Tuple([spaces.Box(-9, 9, (1,)), spaces.Discrete(2)])
    observation = {"image": large, "rest": (np.float32([-7]), 1)}
    found = seen(spaces.Dict(image=image, rest=others), observation, stack=1)
    np.testing.assert_allclose(found, [*np.ones((3, 42, 42)) * [[[-7]], [[0]], [[1]]], small / 255])


@pytest.mark.parametrize(
    ("space", "observation", "message"),
    [
        (spaces.Dict(a=BYTES((9, 9)), b=BYTES((20, 20))), None, "images of one size"),
        (spaces.Dict(a=BYTES((9, 9)), b=spaces.Discrete(65)), None, "at most 64 numbers"),
        (spaces.Sequence(spaces.Discrete(2)), None, "hold a Sequence"),
        (BYTES((9, 9)), np.full((9, 9), 0.5), "does not fit its space"),
        (BYTES((9, 9)), np.zeros((9, 8), np.uint8), "does not fit its space"),
        (spaces.Box(0, 3, (9, 9), np.uint8), np.full((9, 9), 4, np.uint8), "does not fit"),
    ],
)
def test_what_cannot_be_read_whole_is_refused(space, observation, message):
    with pytest.raises(GraphError, match=message):
        seen(space, observation)


@pytest.mark.parametrize(
    ("given", "read"),
    [
        ((10, 10, 7), (7, 10, 10)),
        ((3, 3, 20), (20, 3, 3)),
        ((4, 7, 21), (4, 7, 21)),
        ((12, 60, 80), (12, 60, 80)),
        ((60, 80, 12), (12, 60, 80)),
        ((4, 60, 80, 3), (12, 60, 80)),
    ],
)
def test_the_channels_are_found_at_either_end(given, read):
    assert as_frame(np.zeros(given)).shape == read


@pytest.fixture
def minigrid():
    """The domain's first step and MiniGrid's own observation, in a room with a key and a door."""
    pytest.importorskip("minigrid", reason="needs the games extra")
    import minigrid.wrappers as theirs

    def both(*names):
        def make():
            env = gymnasium.make("MiniGrid-DoorKey-5x5-v0")
            env = theirs.ReseedWrapper(env, seeds=[1])
            for name in names:
                env = getattr(theirs, name)(env)
            return env

        return play(deep_gym(make, screen=64))[0], make().reset()[0]

    return both


@pytest.mark.parametrize(
    ("names", "gain"),
    [
        ((), 25),
        (("ImgObsWrapper",), 25),
        (("FullyObsWrapper",), 25),
        (("FullyObsWrapper", "ImgObsWrapper"), 25),
        (("OneHotPartialObsWrapper",), 255),
    ],
)
def test_minigrids_codes_stay_distinct(minigrid, names, gain):
    step, own = minigrid(*names)
    codes = own["image"] if isinstance(own, dict) else own
    panels = [codes[..., channel].T for channel in range(codes.shape[2])]
    assert np.array_equal(step.observation[0, 0], gain * np.hstack(panels).astype(int))


@pytest.mark.parametrize("more", [(), ("ImgObsWrapper",)])
@pytest.mark.parametrize("name", ["RGBImgPartialObsWrapper", "RGBImgObsWrapper"])
def test_minigrids_pixels_are_pixels(minigrid, name, more):
    step, own = minigrid(name, *more)
    grey = (own if more else own["image"]) @ [0.2125, 0.7154, 0.0721]
    np.testing.assert_allclose(step.observation[0, -1], grey, atol=1.001)


def test_a_games_floats_are_not_made_bytes(minigrid):
    step, own = minigrid("SymbolicObsWrapper")
    assert step.observation.min() == -1
    assert np.array_equal(step.observation[0], own["image"].transpose(2, 0, 1))
    assert step.row[0] > 0


def pong(**keywords):
    gymnasium.register_envs(pytest.importorskip("ale_py", reason="needs the games extra"))
    return gymnasium.make("ALE/Pong-v5", **{"frameskip": 1, **keywords})


@pytest.mark.parametrize(
    ("wrap", "frames", "shape"),
    [
        (lambda env: env, 4, (4, 42, 42)),
        (wrappers.RecordEpisodeStatistics, 4, (4, 42, 42)),
        (wrappers.AtariPreprocessing, 4, (4, 84, 84)),
        (partial(wrappers.AtariPreprocessing, frame_skip=1, scale_obs=True), 1, (4, 84, 84)),
        (
            lambda e: wrappers.FrameStackObservation(wrappers.AtariPreprocessing(e), 3),
            4,
            (3, 84, 84),
        ),
        (partial(wrappers.MaxAndSkipObservation, skip=3), 3, (4, 42, 42)),
    ],
)
def test_atari_is_preprocessed_once(wrap, frames, shape):
    made, counts = [], []
    domain = deep_gym(lambda: made.append(pong()) or wrap(made[-1]))
    count = ops.do_action(lambda _: counts.append(made[-1].unwrapped.ale.getFrameNumber()))
    last = run(closed_loop(domain, Idle(), count, steps=3))
    assert np.diff(counts).tolist() == [frames] * 2
    assert last.observation.shape[1:] == shape


def test_ataris_ram_moves_on_by_four_frames_and_a_limit_counts_steps():
    theirs = pong(obs_type="ram", frameskip=4)
    theirs.reset(seed=0)
    expected = [theirs.step(0)[0].tolist() for _ in range(6)]
    steps = play(deep_gym("ALE/Pong-v5", obs_type="ram"), 6)
    assert [step.next_observation.ravel().tolist() for step in steps] == expected
    steps = play(deep_gym("ALE/Pong-v5", max_episode_steps=12), 12)
    assert [step.truncated.item() for step in steps] == [False] * 11 + [True]

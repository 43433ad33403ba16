from math import log, prod

import numpy as np
import pandas as pd
import pytest
from reactivex import operators as ops

pytest.importorskip("torch", reason="needs the deep extra")

from components.deep import PseudoCount, from_observations
from components.deep.density import CTS, Empirical
from components.deep.pseudo_count import pseudo_counts
from streams import GraphError, run


def bonuses(frames, **settings):
    stream = from_observations([frames[0], *frames]).pipe(PseudoCount(**settings), ops.to_list())
    return np.array([step.curiosity.item() for step in run(stream)])


def test_with_an_empirical_density_the_pseudo_count_is_the_count():
    symbols = np.array([0, 1, *np.random.default_rng(0).integers(6, size=200)])
    counts = [(symbols[:t] == symbol).sum() for t, symbol in enumerate(symbols)]
    assert pseudo_counts(*Empirical().update(symbols)) == pytest.approx(counts)
    expected = 0.05 / np.sqrt(np.add(counts, 0.01))
    assert bonuses(symbols[:, None], density="empirical") == pytest.approx(expected)


def test_there_is_no_bonus_without_a_gain_and_tiny_densities_do_not_underflow():
    counts = pseudo_counts(np.array([-5, -5, -3700.0]), np.array([-5, -6, -3700 + log(2)]))
    assert counts == pytest.approx([np.inf, np.inf, 1])


def test_a_first_frame_is_uniform_over_eight_greys():
    before, _ = CTS(42 * 42).update(np.zeros((1, 42, 42), np.uint8))
    assert before == pytest.approx(-42 * 42 * log(8))


class Tree:
    """Context tree switching by its recursive definition, with weights that are not normalised."""

    def __init__(self):
        self.counts, self.stay, self.split, self.children = [1 / 8] * 8, 0.5, 0.5, {}

    def probability(self, context, level, rate=None):
        own = self.counts[level] / sum(self.counts)
        self.counts[level] += rate is not None
        if not context:
            return own
        deeper = self.children.setdefault(context[0], Tree()).probability(context[1:], level, rate)
        stay, split, total = self.stay * own, self.split * deeper, self.stay + self.split
        if rate is not None:
            self.stay = (1 - rate) * stay + rate * split
            self.split = (1 - rate) * split + rate * stay
        return (stay + split) / total


def test_cts_agrees_with_its_definition_across_batches():
    frames = np.random.default_rng(1).choice([0, 3, 7], (60, 3, 4), p=[0.7, 0.2, 0.1])
    trees = {cell: Tree() for cell in np.ndindex(3, 4)}

    def log_density(frame, rate=None):
        at = dict(np.ndenumerate(frame))
        around = ((0, -1), (-1, 0), (-1, -1), (-1, 1))
        return log(
            prod(
                tree.probability([at.get((y + v, x + h), 0) for v, h in around], at[y, x], rate)
                for (y, x), tree in trees.items()
            )
        )

    expected = [(log_density(f, 1 / (t + 2)), log_density(f)) for t, f in enumerate(frames)]
    model = CTS(12)
    found = np.hstack([model.update(batch) for batch in np.split(frames, [1, 7])])
    np.testing.assert_allclose(found.T, expected)


def test_a_large_frame_is_averaged_down_to_42_pixels():
    small = np.random.default_rng(2).integers(256, size=(2, 42, 42), dtype=np.uint8)[[0] * 30 + [1]]
    assert np.array_equal(bonuses(small.repeat(2, 1).repeat(2, 2)), bonuses(small))


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        (np.full((2, 5, 5), 1.5), "from 0 to 255"),
        (np.full((2, 5, 5), -0.5), "from 0 to 1"),
        (np.ones((3, 5, 5)) * [[[0.5]], [[0.5]], [[200]]], "from 0 to 1"),
        (np.arange(30 * 25, dtype=np.uint8).reshape(30, 5, 5) % 11, "seen only black"),
        (np.ones((2, 5)), "are vectors"),
    ],
)
def test_what_is_not_an_8_bit_image_is_refused(frames, message):
    with pytest.raises(GraphError, match=message):
        bonuses(frames)


@pytest.mark.parametrize("kind", [pd.DataFrame, iter])
def test_a_recording_can_be_a_tables_rows_or_an_iterator(kind):
    recording = from_observations(kind([[0, 0, 0], [1, 2, 2], [3, 4, 4]]))
    steps = run(recording.pipe(PseudoCount(density="empirical"), ops.to_list()))
    assert [step.next_observation.ravel().tolist() for step in steps] == [[1, 2, 2], [3, 4, 4]]


def test_a_frame_of_another_size_is_refused():
    with pytest.raises(GraphError, match=r"Observation 2 has the shape \(5, 4\)"):
        bonuses([np.zeros((4, 4)), np.zeros((5, 4))])


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_floats_from_0_to_1_or_to_255_are_the_same_pixels(kind):
    frames = np.arange(512).astype(np.uint8).reshape(2, 16, 16)[[0] * 30 + [1]]
    frames[-1] = frames[-1, ::-1]
    for floats in (frames.astype(kind), frames.astype(kind) / 255):
        assert np.array_equal(bonuses(floats), bonuses(frames))


def test_true_and_false_are_white_and_black():
    masks = (np.random.default_rng(3).random((2, 8, 8)) < 0.5)[[0] * 30 + [1]]
    assert np.array_equal(bonuses(masks), bonuses(np.where(masks, 255, 0)))


@pytest.mark.parametrize("colours", [1, 3])
def test_an_alpha_channel_is_ignored(colours):
    random = np.random.default_rng(4)
    pictures = random.integers(256, size=(2, 8, 8, colours), dtype=np.uint8)[[0] * 30 + [1]]
    alpha = random.integers(256, size=(31, 8, 8, 1), dtype=np.uint8)
    expected = bonuses(pictures.mean(-1).astype(np.uint8))
    assert np.array_equal(bonuses(np.concatenate([pictures, alpha], -1)), expected)


@pytest.mark.parametrize("depth", [2, 3, 4])
@pytest.mark.parametrize("axis", [0, -1])
def test_of_a_stack_only_the_newest_frame_counts(depth, axis):
    frames = np.random.default_rng(5).integers(256, size=(3, 8, 8), dtype=np.uint8)[[0, 1, 2] * 9]
    stacks = [np.stack(frames[t : t + depth], axis) for t in range(20)]
    steps = run(from_observations(stacks).pipe(PseudoCount(), ops.to_list()))
    assert [step.curiosity.item() for step in steps] == bonuses(frames[depth:][:19]).tolist()

"""The tile coder and the Fourier basis, against their definitions."""

from itertools import product

import numpy as np
import pytest
import reactivex
from reactivex import operators as ops

import components as c
from streams import GraphError, closed_loop, fingerprint, from_frame, run

POINTS = np.random.default_rng(0).uniform(-0.2, 1.2, (150, 3))


def encoded(encoder, points):
    events = reactivex.from_iterable({"observation": point[None]} for point in points)
    return np.array(run(events.pipe(encoder, ops.map(lambda s: s.features[0]), ops.to_list())))


def tiles_of(point, tilings, tiles, groups, wrap):
    """Each active tile's coordinates."""
    shares = [x % 1 if d in wrap else np.clip(x, 0, 1) for d, x in enumerate(point)]
    for group, tiling in product(groups, range(tilings)):
        places = [
            int(shares[d] * tiles[d] + tiling * (2 * j + 1) / tilings % 1)
            for j, d in enumerate(group)
        ]
        yield [p % tiles[d] if d in wrap else p for p, d in zip(places, group, strict=True)]


@pytest.mark.parametrize("hashed", [None, 2**24])
def test_two_points_share_a_feature_just_where_they_share_a_tile(hashed):
    settings = {"tilings": 5, "tiles": [3, 4, 2], "groups": [[0, 1, 2], [2], []], "wrap": [1]}
    ours = encoded(c.TileCoder(low=0, high=1, hashed=hashed, **settings), POINTS)
    tiles = [list(tiles_of(point, **settings)) for point in POINTS]
    pairs = {
        (int(feature), (at, *tile))
        for features, row in zip(ours, tiles, strict=True)
        for at, (feature, tile) in enumerate(zip(features, row, strict=True))
    }
    assert len(pairs) == len({feature for feature, _ in pairs}) == len({t for _, t in pairs}) > 100
    assert 0 <= ours.min() <= ours.max() < (hashed or 5 * (4 * 4 * 3 + 3 + 1))


def test_hashing_spreads_many_dimensions_evenly():
    points = np.random.default_rng(1).uniform(size=(2000, 30))
    features = encoded(c.TileCoder(2, 4, low=0, high=1, hashed=128), points)
    counts = np.bincount(features.ravel(), minlength=128)
    chi_squared = ((counts - counts.mean()) ** 2 / counts.mean()).sum()
    assert len(counts) == 128
    assert chi_squared < 126 + 4 * np.sqrt(2 * 126)


def test_the_fourier_basis_is_its_formula():
    frequencies = np.array(list(product(range(3), repeat=3)))
    expected = np.cos(np.pi * np.clip((POINTS + 1) / 2, 0, 1) @ frequencies.T)
    assert np.allclose(encoded(c.FourierBasis(2, low=-1, high=1), POINTS), expected, atol=1e-12)


def test_a_recorded_table_is_learned_from_row_to_row():
    coder, rewards = c.TileCoder(4, 3, low=0, high=1), POINTS[:, 2]
    table = {"a": POINTS[:, 0], "b": POINTS[:, 1], "light": rewards}
    source = from_frame(table, observation=["a", "b"], reward="light")
    last = run(source.pipe(coder, c.TDLambda(alpha=0.1, gamma=0.5)))
    tiles, w = encoded(coder, POINTS[:, :2]), np.zeros(4 * 4 * 4)
    for now, following, reward in zip(tiles, tiles[1:], rewards, strict=False):
        w[now] += 0.1 * (reward + 0.5 * w[following].sum() - w[now].sum())
    assert np.allclose(last["TDLambda.predictions"][0, :, 0], w, rtol=0, atol=1e-12)


def test_coders_of_different_shapes_are_told_apart():
    coders = c.TileCoder(), c.TileCoder(tiles=4), c.TileCoder(low=0), c.TileCoder(wrap=[0])
    assert len(set(map(fingerprint, coders))) == 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tiles": [4, 4, 4]}, "one for each of the observation's 2"),
        ({"tiles": 0}, "at least 1"),
        ({"groups": [[0, 2]]}, "from 0 to 1, not 2"),
        ({"groups": [0, 1]}, "list of lists"),
        ({"wrap": [5]}, "wrap"),
        ({"low": 1, "high": 1}, "high must be above low"),
        ({"hashed": 4}, "at least 8"),
        ({"tiles": 100_000}, "hash them"),
    ],
)
def test_a_mistake_gets_a_message(settings, message):
    with pytest.raises(GraphError, match=message):
        closed_loop(c.MountainCar(), c.TileCoder(**settings))

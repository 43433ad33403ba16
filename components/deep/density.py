"""Density models for pseudo-counts.

`update(frames)` learns each frame, and returns its log density before and after: ln ρ and ln ρ′.
"""

from hashlib import blake2b
from math import inf, log

import numba
import numpy as np

LEVELS, DEPTH = 8, 4
TOTAL, STAY = LEVELS, LEVELS + 1  # a node's columns, after its count of each level


class Empirical:
    """ρ(x) = N(x) / n, over exact copies of a frame."""

    saved = ("counts", "seen")

    def __init__(self) -> None:
        self.counts: dict[str, int] = {}
        self.seen = 0

    def update(self, frames: np.ndarray) -> np.ndarray:
        logs = np.empty((2, len(frames)))
        for index, frame in enumerate(frames):
            key = blake2b(frame.tobytes(), digest_size=16).hexdigest()
            count = self.counts.get(key, 0)
            logs[0, index] = log(count / self.seen) if count else -inf
            self.counts[key], self.seen = count + 1, self.seen + 1
            logs[1, index] = log((count + 1) / self.seen)
        return logs


class CTS:
    """A context tree switching model for each pixel (Veness et al., 2012; Bellemare et al., 2016).

    A pixel's context is the grey levels of the pixels to its left, above, above left and above
    right. A node is made when its context first occurs. The first nodes are the trees' roots, one
    for each pixel.
    """

    saved = ("nodes", "children", "used", "seen")

    def __init__(self, pixels: int) -> None:
        self.nodes, self.children = np.zeros((0, STAY + 1)), np.zeros((0, LEVELS), np.int32)
        self.used, self.seen = pixels, 0

    def update(self, frames: np.ndarray) -> np.ndarray:
        """`frames` is (count, height, width), in levels below 8."""
        if (needed := self.used + DEPTH * frames.size) > len(self.nodes):
            more = needed * 3 // 2 - len(self.nodes)
            fresh = np.array([1 / LEVELS] * LEVELS + [1, 0.5])  # Perks's prior; an even switch
            self.nodes = np.concatenate([self.nodes, np.broadcast_to(fresh, (more, STAY + 1))])
            self.children = np.pad(self.children, ((0, more), (0, 0)))
        logs = np.zeros((2, len(frames)))
        bordered = np.zeros(np.add(frames.shape, (0, 1, 2)), np.uint8)
        bordered[:, 1:, 1:-1] = frames
        self.used = _update(bordered, self.nodes, self.children, self.used, self.seen, logs)
        self.seen += len(frames)
        return logs


@numba.njit(error_model="numpy")  # not cached, as that needs a folder that can be written to
def _update(
    frames: np.ndarray,
    nodes: np.ndarray,
    children: np.ndarray,
    used: int,
    seen: int,
    logs: np.ndarray,
) -> int:
    count, height, width = frames.shape
    path = np.empty(DEPTH + 1, np.int64)
    # Pixels are independent, so each takes all the frames in turn while its tree is in the cache.
    for y in range(1, height):
        for x in range(1, width - 1):
            path[0] = (y - 1) * (width - 2) + x - 1
            for index in range(count):
                for depth, (up, right) in enumerate(((0, -1), (1, 0), (1, -1), (1, 1))):
                    context = frames[index, y - up, x + right]
                    if children[path[depth], context] == 0:
                        children[path[depth], context] = used
                        used += 1
                    path[depth + 1] = children[path[depth], context]
                level, rate = frames[index, y, x], 1 / (seen + index + 2)
                before = after = 0.0
                for depth in range(DEPTH, -1, -1):
                    node = path[depth]
                    own = nodes[node, level] / nodes[node, TOTAL]
                    nodes[node, level] += 1
                    nodes[node, TOTAL] += 1
                    own_after = nodes[node, level] / nodes[node, TOTAL]
                    if depth == DEPTH:
                        before, after = own, own_after
                        continue
                    stay = nodes[node, STAY]
                    before = stay * own + (1 - stay) * before
                    posterior = stay * own / before
                    stay = nodes[node, STAY] = (1 - rate) * posterior + rate * (1 - posterior)
                    after = stay * own_after + (1 - stay) * after
                logs[0, index] += log(before)
                logs[1, index] += log(after)
    return used

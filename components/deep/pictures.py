"""Reads one array of a Gymnasium observation as an image."""

from typing import Any

import cv2
import numpy as np
from gymnasium import spaces

from components.deep.networks import SMALLEST_IMAGE
from components.deep.observations import channels_first, has_channels_last
from streams import GraphError

LUMINANCE = np.array([0.2125, 0.7154, 0.0721])
"""The weights of red, green and blue in a grey (Rec. 709), as Gymnasium has them."""
NARROWEST = 8
"""A matrix with fewer rows or columns than this is a table of numbers, and is never shrunk."""
LARGEST_MINIGRID_CODE = 10


def is_image(space: Any, stacked: bool) -> bool:
    """Whether the space holds images. If it is `stacked`, its first axis is time."""
    if not isinstance(space, spaces.Box):
        return False
    frame = space.shape[stacked:]
    if len(frame) != 2:
        return len(frame) == 3 or len(space.shape) == 4
    alike = space.is_bounded() and all(np.all(b == b.flat[0]) for b in (space.low, space.high))
    return space.dtype == np.uint8 or min(frame) >= (NARROWEST if alike else SMALLEST_IMAGE)


class Picture:
    """Turns the arrays of an image space into (planes, height, width).

    Floats, and integers whose range is 0 to 255, are taken as brightnesses. Three such channels
    become one grey channel, and the image is shrunk to `screen`. Booleans and other integers are
    taken as codes, such as a type of object. An average of codes means nothing, so they keep their
    channels and their size.
    """

    def __init__(self, space: spaces.Box, stacked: bool, screen: int | None) -> None:
        self.space, self.screen = space, screen
        self.stacked = stacked or len(space.shape) == 4
        low, high = space.low.min().item(), space.high.max().item()
        is_float = np.issubdtype(space.dtype, np.floating)
        self.dtype: Any = np.uint8 if not is_float and low >= 0 and high <= 255 else np.float32
        self.is_brightness = is_float or (low, high) == (0, 255)
        self.largest = high
        # A learner divides bytes by 255, and takes floats as they are.
        if self.dtype == np.uint8:
            self.gain: float = 255 // max(high, 1)
        else:
            self.gain = 1 / 255 if (low, high) == (0, 255) else 1
        frame = space.shape[self.stacked :]
        self.channels_last = len(frame) == 3 and has_channels_last(frame)

    def wants_history(self, planes: int) -> bool:
        """Whether to stack this picture's latest frames. Several planes may be a stack already."""
        return planes == 1 and not self.stacked

    def __call__(self, seen: Any) -> np.ndarray:
        given = np.asarray(seen)
        array = given.astype(self.dtype, copy=False)
        if given.shape != self.space.shape or (
            self.dtype == np.uint8
            and (
                (array is not given and (array != given).any())
                or (self.largest < 255 and array.max() > self.largest)
            )
        ):
            raise GraphError(
                f"An observation of {given.dtype} and shape {given.shape}, from {given.min()} to "
                f"{given.max()}, does not fit its space, {self.space}."
            )
        frames = array if self.stacked else [array]
        planes = np.concatenate([self.planes(channels_first(frame)) for frame in frames])
        return planes if self.gain == 1 else planes * self.dtype(self.gain)

    def planes(self, frame: np.ndarray) -> np.ndarray:
        """One frame's planes, from its channels."""
        if not self.is_brightness:
            return frame
        if len(frame) == 3:
            colours = frame.transpose(1, 2, 0)
            grey = (colours * LUMINANCE).sum(-1) if self.channels_last else frame.mean(0)
            frame = grey.astype(self.dtype)[None]
        _, height, width = frame.shape
        if not self.screen or max(height, width) <= self.screen or min(height, width) < NARROWEST:
            return frame
        size = min(width, self.screen), min(height, self.screen)
        return np.stack([cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in frame])


class MiniGridCodes(Picture):
    """MiniGrid's symbolic view. Its objects, colours and states lie side by side, as one image."""

    def __init__(self, space: spaces.Box, stacked: bool) -> None:
        # The space claims every byte, but the codes are small, or 0 and 1 in a one-hot view.
        largest = LARGEST_MINIGRID_CODE if 3 in space.shape[-3::2] else 1
        super().__init__(spaces.Box(0, largest, space.shape, np.uint8), stacked, None)

    def wants_history(self, planes: int) -> bool:
        return False

    def planes(self, frame: np.ndarray) -> np.ndarray:
        return frame.transpose(2, 0, 1).reshape(1, frame.shape[2], -1)

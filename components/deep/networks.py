"""The encoder networks, and the base class of every stage that trains a network."""

from collections.abc import Iterator
from itertools import pairwise
from math import prod, sqrt
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from components.deep.groups import Stacked
from components.deep.stacking import joined, keep_freed_memory, stacked
from streams import GraphError, option, parameter, size

CONVOLUTIONS = {  # the activation, and each layer's filters, kernel, stride and padding
    "cnn": (nn.ReLU, [(32, 3, 2, 1)] * 4),
    "pathak": (nn.ELU, [(32, 3, 2, 1)] * 4),
    "mnih": (nn.ReLU, [(32, 8, 4, 0), (64, 4, 2, 0), (64, 3, 1, 0)]),
}
ENCODERS = ("auto", "mlp", *CONVOLUTIONS)
SMALLEST_IMAGE = 36
"""The smallest frame that DQN's convolutions accept. For smaller frames, `auto` uses an MLP."""


def linear(inputs: int, outputs: int, *, gain: float = sqrt(2)) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


def rectified(*widths: int) -> list[nn.Module]:
    return [each for pair in pairwise(widths) for each in (linear(*pair), nn.ReLU(inplace=True))]


def perceptron(*widths: int) -> nn.Sequential:
    return nn.Sequential(*rectified(*widths[:-1]), linear(*widths[-2:], gain=1))


def encoder_kind(kind: str, shape: tuple[int, int, int]) -> str:
    small = min(shape[1:]) < SMALLEST_IMAGE
    return ("mlp" if small else "cnn") if kind == "auto" else kind


def encoder(kind: str, shape: tuple[int, int, int], hidden: int) -> nn.Sequential:
    """A network from frames of this shape to `hidden` units."""
    if (kind := encoder_kind(kind, shape)) == "mlp":
        return nn.Sequential(nn.Flatten(), *rectified(prod(shape), hidden, hidden))
    network = convolutions(kind, shape)
    units = network(torch.zeros(1, *shape)).numel()
    network.extend([linear(units, hidden), CONVOLUTIONS[kind][0]()])
    # A convolution uses the memory layout of its weights, and this one is much faster on a CPU.
    return network.to(memory_format=torch.channels_last)


def convolutions(kind: str, shape: tuple[int, int, int]) -> nn.Sequential:
    """An encoder's convolutions, with their output flattened."""
    if kind == "mnih" and min(shape[1:]) < SMALLEST_IMAGE:
        raise GraphError(
            f"The encoder 'mnih' needs frames of at least {SMALLEST_IMAGE} × {SMALLEST_IMAGE} "
            f"pixels, not {shape[1]} × {shape[2]}. Choose 'mlp' or 'cnn'."
        )
    activation, layers = CONVOLUTIONS[kind]
    network, channels = nn.Sequential(), shape[0]
    for layer in layers:
        convolution = nn.Conv2d(channels, *layer)
        nn.init.orthogonal_(convolution.weight, sqrt(2))
        network.extend([convolution, activation(inplace=True)])
        channels = convolution.out_channels
    return network.append(nn.Flatten())


def usable_device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).add(1).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0][:120]
        raise GraphError(f"The device {name!r} cannot be used: {reason}") from None


class Neural(Stacked):
    """A stage that trains a network for each learner with Adam. `model` holds all the networks.

    - `encoder`: the network that reads an observation. `"mlp"` has two dense layers. `"pathak"` has
      four 3 × 3 convolutions with stride 2, 32 filters and ELU. `"cnn"` is the same with ReLU,
      which is faster. `"mnih"` has DQN's three convolutions. `"auto"` means `"mlp"` for vectors and
      for frames under 36 pixels on a side, and otherwise `"cnn"`.
    - `hidden`: the number of units in a dense layer.
    - `learning_rate`: Adam's step size.
    - `batch`: the number of samples in a gradient step.
    - `gamma`: the discount.
    - `device`: where torch trains, such as `"cuda"`.
    """

    encoder: str = option("auto", choices=ENCODERS)
    hidden: int = option(128, low=1, high=2**14)
    learning_rate: float = parameter(1e-3, low=0)
    batch: int = option(256, low=1)
    gamma: float = parameter(0.99, low=0, high=1)
    device: str = option("cpu")
    channels: int = size()
    height: int = size()
    width: int = size()

    saved: tuple[str, ...] = ("model", "optimizer", "random")

    def without_learning(self) -> Self:
        return self.changed(learning_rate=0)

    def build(self) -> nn.Module:
        raise NotImplementedError

    def start(self) -> None:
        super().start()
        self.shape = (self.channels, self.height, self.width)
        self._device = usable_device(self.device)
        keep_freed_memory()
        self.model = stacked([self._built(each) for each in self.generators]).to(self._device)
        self._trained = [each for each in self.model.parameters() if each.requires_grad]
        self._weights, self._gradient = joined(self._trained, self.learners)
        # torch's Adam has one step size, but each learner needs its own. So Adam takes a step of
        # size 1 from zero, and `descend` scales that step for each learner.
        self._step = torch.zeros_like(self._weights).flatten()
        self._step.grad = self._gradient.flatten()
        self.optimizer = torch.optim.Adam([self._step], 1.0, eps=1e-5, fused=True)

    def _built(self, generator: np.random.Generator) -> nn.Module:
        with torch.random.fork_rng(devices=[]):  # the user's own generator stays as it was
            torch.default_generator.manual_seed(int(generator.integers(2**63)))
            return self.build()

    def encode_to(self, outputs: int, gain: float = 1) -> nn.Sequential:
        """The encoder, and a linear layer."""
        network = encoder(self.encoder, self.shape, self.hidden)
        return network.append(linear(self.hidden, outputs, gain=gain))

    def tensor(self, array: np.ndarray, dtype: type = np.float32) -> Tensor:
        return torch.from_numpy(array.astype(dtype)).to(self._device)

    def seen(self, observations: np.ndarray) -> Tensor:
        """8-bit pixels divided by 255, and any other observations as they are."""
        frames = self.tensor(observations)
        return frames.div_(255) if observations.dtype == np.uint8 else frames

    def batches(self, samples: int, stretch: int = 1) -> Iterator[np.ndarray]:
        """One epoch's minibatches, where each learner has `samples` consecutive rows.

        A minibatch is an array of row numbers, with one line for each learner. The rows are
        shuffled in groups of `stretch` consecutive rows.
        """
        starts = np.arange(0, samples, stretch)
        order = np.stack([each.permutation(starts) for each in self.generators])
        order = (order[..., None] + np.arange(stretch)).reshape(self.learners, -1)
        order = order[order < samples].reshape(self.learners, -1)
        order += samples * np.arange(self.learners)[:, None]
        return (order[:, at : at + self.batch] for at in range(0, samples, self.batch))

    def descend(self, loss: Tensor, max_norm: Any = 0.0, pace: Tensor | None = None) -> None:
        """One step of Adam on a loss that is the mean over all the learners' samples.

        Each learner's gradient is clipped to the norm `max_norm`, unless that is 0. `pace` scales
        each weight's step. If a learner's gradient is not finite, only that learner's run fails.
        """
        gradient, weights = self._gradient, self._trained
        slopes = torch.autograd.grad(loss, weights, torch.full_like(loss, self.learners))
        for each, slope in zip(weights, slopes, strict=True):
            each.grad.copy_(slope)  # a view of `gradient`
        norms = torch.linalg.vector_norm(gradient, dim=1, keepdim=True).cpu().numpy()
        if not np.isfinite(norms).all():
            diverged = ~np.isfinite(norms[:, 0])
            reason = "has diverged (check its inputs, or lower its learning_rate)"
            self.fail(diverged.repeat(self.environments), reason)
            gradient[self.tensor(diverged, bool)], norms[diverged] = 0, 0
        if (cut := (norms > max_norm) & (max_norm > 0)).any():
            gradient.mul_(self.tensor(np.where(cut, max_norm, 1) / np.where(cut, norms, 1)))
        self._step.zero_()
        self.optimizer.step()
        rate = self.tensor(self.each("learning_rate"))
        self._weights.addcmul_(self._step.view_as(gradient), rate if pace is None else rate * pace)


def by_environment(steps: np.ndarray) -> np.ndarray:
    """From (steps, environments, ...) to rows, with each environment's steps in order."""
    return steps.swapaxes(0, 1).reshape(-1, *steps.shape[2:])

"""The encoders, and what every stage with a network shares."""

from collections.abc import Iterator
from itertools import pairwise
from math import isfinite, prod, sqrt

import numpy as np
import torch
from torch import Tensor, nn

from components.deep.checkpoints import Stateful
from streams import GraphError, option, size

CONVOLUTIONS = {  # the activation, and each layer's filters, kernel, stride and padding
    "cnn": (nn.ReLU, [(32, 3, 2, 1)] * 4),
    "pathak": (nn.ELU, [(32, 3, 2, 1)] * 4),
    "mnih": (nn.ReLU, [(32, 8, 4, 0), (64, 4, 2, 0), (64, 3, 1, 0)]),
}
ENCODERS = ("auto", "mlp", *CONVOLUTIONS)
SMALLEST_IMAGE = 36
"""What Mnih's convolutions need. Below it, `auto` is an MLP."""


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
    # Convolutions follow their weights' layout, and on a CPU this one is much the faster.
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


def joined(weights: list[nn.Parameter]) -> tuple[Tensor, Tensor]:
    """Makes the weights, and their gradients, views of one vector each.

    A small network's update is mostly the price of calls, and this leaves one per operation.
    """
    whole = weights[0].new_zeros(sum(each.numel() for each in weights))
    gradient = whole.grad = torch.zeros_like(whole)
    offset = 0
    for each in weights:
        place = each.shape, each.stride(), offset
        each.data = whole.as_strided(*place).copy_(each.detach())
        each.grad = gradient.as_strided(*place)
        offset += each.numel()
    return whole, gradient


def usable_device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).add(1).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0][:120]
        raise GraphError(f"The device {name!r} cannot be used: {reason}") from None


class Neural(Stateful):
    """A stage that trains one network, `model`, on all its runs, with Adam.

    - `encoder`: `"mlp"` has two layers. `"pathak"` has four 3 × 3 stride-2 convolutions of 32
      filters, with ELU; `"cnn"` the same with ReLU, which is faster; `"mnih"` DQN's three. `"auto"`
      is `"mlp"` for vectors and for frames under 36 pixels, and else `"cnn"`.
    - `hidden`: the units in a dense layer.
    - `learning_rate`: Adam's step size.
    - `batch`: the samples in a gradient step.
    - `gamma`: the discount.
    - `device`: where torch trains, such as `"cuda"`.
    """

    pools_runs = True
    encoder: str = option("auto", choices=ENCODERS)
    hidden: int = option(128, low=1, high=2**14)
    learning_rate: float = option(1e-3, low=0)
    batch: int = option(256, low=1)
    gamma: float = option(0.99, low=0, high=1)
    device: str = option("cpu")
    channels: int = size()
    height: int = size()
    width: int = size()

    saved: tuple[str, ...] = ("model", "optimizer", "random")

    def build(self) -> nn.Module:
        raise NotImplementedError

    def start(self) -> None:
        super().start()
        self.shape = (self.channels, self.height, self.width)
        self._device = usable_device(self.device)
        with torch.random.fork_rng(devices=[]):  # the user's own generator stays as it was
            torch.default_generator.manual_seed(int(self.random.integers(2**63)))
            self.model = self.build().to(self._device)
        weights, self._gradient = joined([w for w in self.model.parameters() if w.requires_grad])
        self.optimizer = torch.optim.Adam([weights], self.learning_rate, eps=1e-5, fused=True)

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

    def batches(self, samples: int, stretch: int = 1) -> Iterator[Tensor]:
        """One epoch's minibatches of indices, shuffled in stretches of consecutive ones."""
        starts = self.random.permutation(np.arange(0, samples, stretch))
        order = (starts[:, None] + np.arange(stretch)).ravel()
        yield from self.tensor(order[order < samples], np.int64).split(self.batch)

    def descend(self, result: Tensor, slopes: Tensor | None = None, max_norm: float = 0) -> None:
        """One step of Adam on a loss, or on outputs at which the loss has these `slopes`.

        The gradient's norm is cut to `max_norm`, unless that is 0.
        """
        self._gradient.zero_()
        result.backward(slopes)
        norm = sqrt(self._gradient.dot(self._gradient).item())
        if not isfinite(norm):
            raise FloatingPointError(
                f"{self.name} has diverged at step {self.t}: its gradient is {norm}. "
                "Check its inputs, or lower its learning_rate."
            )
        if 0 < max_norm < norm:
            self._gradient.mul_(max_norm / norm)
        self.optimizer.step()

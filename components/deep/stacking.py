"""Joins the networks of several learners into one, so that a layer of them all is one torch call.

A stacked network has the layers and names of a single one, and each weight has a first axis for the
learner. Its input has the rows of the first learner, then as many of the second, and so on.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

FEW_OUTPUTS = 8
"""A layer with fewer outputs than this is faster if vector instructions run along the samples."""


class StackedLinear(nn.Module):
    """A dense layer for each learner.

    It applies the ReLU that follows it, since autograd would copy a view that was changed in place.
    """

    rectifies = False

    def __init__(self, layers: Sequence[nn.Module]) -> None:
        super().__init__()
        self.weight, self.bias = (_stacked_weights(layers, name) for name in ("weight", "bias"))
        if self.weight.shape[1] >= FEW_OUTPUTS:  # stored in the order in which `forward` reads it
            self.weight.data = self.weight.data.mT.contiguous().mT

    def forward(self, rows: Tensor) -> Tensor:
        learners, outputs, inputs = self.weight.shape
        x = rows.reshape(learners, -1, inputs)
        if outputs < FEW_OUTPUTS:
            y = torch.baddbmm(self.bias[..., None], self.weight, x.mT).mT
        else:
            y = torch.baddbmm(self.bias[:, None], x, self.weight.mT)
        return (y.relu_() if self.rectifies else y).reshape(-1, outputs)


class StackedConvolution(nn.Module):
    """A convolution for each learner. They take turns, as grouping them is no quicker on a CPU."""

    def __init__(self, layers: Sequence[nn.Module]) -> None:
        super().__init__()
        self.weight, self.bias = (_stacked_weights(layers, name) for name in ("weight", "bias"))
        channels_last = self.weight.data.movedim(2, -1).contiguous()
        self.weight.data = channels_last.movedim(-1, 2)
        self.stride, self.padding = layers[0].stride, layers[0].padding

    def forward(self, rows: Tensor) -> Tensor:
        turns = zip(rows.chunk(len(self.weight)), self.weight, self.bias, strict=True)
        return torch.cat([torch.conv2d(*each, self.stride, self.padding) for each in turns])


STACKED = {nn.Linear: StackedLinear, nn.Conv2d: StackedConvolution}


def stacked(networks: Sequence[nn.Module]) -> nn.Module:
    """The networks, which must be alike, as one. A single network is returned as it is."""
    first = networks[0]
    if len(networks) == 1:
        return first
    if type(first) in STACKED:
        return STACKED[type(first)](networks)
    if next(first.parameters(recurse=False), None) is not None:
        raise TypeError(f"Only dense and convolutional layers can be stacked, not {first}.")
    for name, _ in first.named_buffers(recurse=False):
        setattr(first, name, torch.stack([each.get_buffer(name) for each in networks]))
    for name, _ in first.named_children():
        setattr(first, name, stacked([each.get_submodule(name) for each in networks]))
    if isinstance(first, nn.Sequential):
        for at, (layer, following) in enumerate(pairwise(list(first))):
            if isinstance(layer, StackedLinear) and isinstance(following, nn.ReLU):
                layer.rectifies, first[at + 1] = True, nn.Identity()
    return first


def stacked_state(states: Sequence[dict[str, Tensor]], network: nn.Module) -> dict[str, Tensor]:
    """The `state_dict` for a network whose learners take those of single networks in turn."""
    name, own = next(iter(network.state_dict().items()))
    if name not in states[0] or states[0][name].ndim >= own.ndim:
        return states[0]  # the network is a single one, or the state is already a stack's
    turns = [states[learner % len(states)] for learner in range(len(own))]
    return {name: torch.stack([each[name] for each in turns]) for name in states[0]}


def _stacked_weights(layers: Sequence[nn.Module], name: str) -> nn.Parameter:
    weights = [layer.get_parameter(name) for layer in layers]
    return nn.Parameter(torch.stack(weights).detach(), weights[0].requires_grad)


def keep_freed_memory() -> None:
    """Stops glibc's allocator from handing a stack's temporary tensors back after every update.

    It keeps up to twice the largest block that has been freed, if that was under 32 MB (see
    mallopt(3)). Otherwise page faults would take a quarter of the time.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8)


def joined(weights: list[nn.Parameter], learners: int) -> tuple[Tensor, Tensor]:
    """Make the weights views of one matrix, with a row per learner, and likewise their gradients.

    Updating a small network costs mostly the overhead of torch calls. With one matrix, each
    operation is one call instead of one for each layer.
    """
    whole = weights[0].new_zeros(learners, sum(each.numel() for each in weights) // learners)
    gradient, offset = torch.zeros_like(whole), 0
    for each in weights:
        strides = (whole.stride(0), *each.stride()[1:]) if learners > 1 else each.stride()
        place = each.shape, strides, offset
        each.data = whole.as_strided(*place).copy_(each.detach())
        each.grad = gradient.as_strided(*place)
        offset += each.numel() // learners
    return whole, gradient

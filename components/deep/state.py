"""Turns what a deep stage holds into plain data for a saved file, and back again."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

TENSOR, LEARNERS = ".tensor", ".learners"


class EachLearner(list[Any]):
    """One object for each learner of a stage."""


def packed(value: Any, learned_only: bool = False) -> Any:
    """The state of a network, an optimiser, a generator or a small object, and of all within it.

    With `learned_only`, an object that lists its `saved` attributes gives only those.
    """
    if isinstance(value, EachLearner):
        states = [packed(each, learned_only) for each in value]
        return {LEARNERS: states} if len(states) > 1 else states[0]
    if isinstance(value, nn.Module | Optimizer):
        return packed(value.state_dict())
    if isinstance(value, Tensor):
        return {TENSOR: value.detach().cpu().numpy(), "strides": torch.empty_like(value).stride()}
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if isinstance(value, Mapping):
        return {key: packed(each, learned_only) for key, each in value.items()}
    if isinstance(value, list | tuple):
        kind = tuple if isinstance(value, tuple) else list
        return kind(packed(each, learned_only) for each in value)
    if _is_ours(value):
        names = value.saved if learned_only and hasattr(value, "saved") else vars(value)
        return {name: packed(getattr(value, name), learned_only) for name in names}
    return value


def _is_ours(value: Any) -> bool:
    """Whether the value is an object whose attributes are its whole state, such as a `Replay`."""
    is_deep = type(value).__module__.startswith(__name__.rpartition(".")[0])
    return (is_deep or hasattr(value, "saved")) and not isinstance(value, list)


def with_tensors(value: Any, device: Any = "cpu") -> Any:
    """Turn packed tensors back into tensors. Their strides are kept, as these affect rounding."""
    if isinstance(value, dict) and TENSOR in value:
        cells = torch.from_numpy(value[TENSOR])
        empty = torch.empty_strided(cells.shape, value["strides"], dtype=cells.dtype, device=device)
        return empty.copy_(cells)
    if isinstance(value, dict):
        return {key: with_tensors(each, device) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(with_tensors(each, device) for each in value)
    return value


def unpack(owner: Any, attributes: dict[str, Any]) -> None:
    """Gives an object its attributes back. A `saved` tuple, such as a shape, must be unchanged."""
    for name, value in attributes.items():
        present = getattr(owner, name, None)
        if not hasattr(owner, name) and not name.startswith("_") and not hasattr(owner, "step"):
            raise ValueError(f"{type(owner).__name__} has no {name}")
        if isinstance(present, tuple) and name in getattr(owner, "saved", ()) and value != present:
            raise ValueError(f"its {name} is {value}, not {present}")
        setattr(owner, name, _refilled(present, value))


def _refilled(present: Any, value: Any) -> Any:
    """The `present` object with the state `value`, or else `value` itself."""
    if isinstance(present, EachLearner):
        values = value[LEARNERS] if isinstance(value, dict) and LEARNERS in value else [value]
        if len(values) != len(present):
            raise ValueError(f"it has {len(values)} learners, not {len(present)}")
        present[:] = map(_refilled, present, values)
    elif isinstance(present, Optimizer):  # its settings are this run's own
        present.load_state_dict(value | {"param_groups": present.state_dict()["param_groups"]})
    elif isinstance(present, nn.Module):
        present.load_state_dict(value)
    elif isinstance(present, np.random.Generator):
        present.bit_generator.state = value
    elif isinstance(present, Tensor) and present.shape == getattr(value, "shape", None):
        present.data.copy_(value)  # it may be a view of a network's weights
    elif isinstance(present, list) and present and isinstance(present[0], Tensor):
        present[:] = map(_refilled, present, value)
    elif _is_ours(present):
        unpack(present, value)
    elif isinstance(present, np.ndarray) and isinstance(value, Tensor):
        return value.cpu().numpy()
    else:
        return value
    return present

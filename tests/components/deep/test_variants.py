"""The authors' own models, the presets that use them, and the checkpoints of version 0.1.0."""

import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from reactivex import operators as ops

pytest.importorskip("torch", reason="needs the deep extra")

import torch
from torch.nn.functional import conv2d, cross_entropy, elu

from components import EpsilonGreedy, PixelMaze, TimeLimit, WatkinsQ
from components.deep import ICM, PPO, RND, ForwardModel, checkpointed, from_observations
from components.deep.checkpoints import read_checkpoint
from scenarios.catalog.deep.agents import AGENTS
from sinks import Return
from streams import GraphError, closed_loop, formula, run

FRAMES = np.random.default_rng(0).integers(256, size=(12, 42, 42), dtype=np.uint8)
STACKS = np.stack([FRAMES[t : t + 4] for t in range(9)])
ACTIONS = np.arange(8) % 3


def preset(name, **changes):
    return AGENTS[name].build(**AGENTS[name].defaults | changes)


def followed(signal, observations=STACKS, actions=ACTIONS, seed=0):
    """The bonuses, and the signal as it ends."""
    *stages, keeper = checkpointed(signal, path=None)
    steps = run(from_observations(observations, actions, seed=seed).pipe(*stages, ops.to_list()))
    return np.array([step.curiosity.item() for step in steps]), keeper.stages[signal.name]


def pathaks_losses(weights, stacks, actions):
    """Each step's forward loss, and the inverse loss, from the paper's description."""
    features = torch.tensor(stacks / 255, dtype=torch.float32)
    for kernel, bias in zip(weights[0:8:2], weights[1:8:2], strict=True):
        features = elu(conv2d(features, kernel, bias, stride=2, padding=1))
    before, after = features.flatten(1)[:-1], features.flatten(1)[1:]

    def two_layers(inputs, first, first_bias, second, second_bias):
        return (torch.cat(inputs, 1) @ first.T + first_bias).relu() @ second.T + second_bias

    predicted = two_layers([before, torch.eye(3)[actions]], *weights[8:12])
    inverse = cross_entropy(two_layers([before, after], *weights[12:]), torch.tensor(actions))
    return (predicted - after).square().sum(1) / 2, inverse


def test_pathaks_bonus_and_gradient_are_those_of_the_paper():
    bonuses, icm = followed(preset("pathak", rollout=4, learning_rate=0)[0])
    weights = [each.detach().clone().requires_grad_() for each in icm.model.parameters()]
    assert weights[8].shape == (256, 288 + 3)
    forward, inverse = pathaks_losses(weights, STACKS[4:], ACTIONS[4:])
    assert bonuses[4:] == pytest.approx(0.01 * forward.detach().numpy(), rel=1e-4)
    (10 * 20 * (0.8 * inverse + 0.2 * forward.mean())).backward()
    torch.nn.utils.clip_grad_norm_(weights, 40)
    for ours, theirs in zip(icm.model.parameters(), weights, strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, rtol=1e-3, atol=1e-4)


def test_pathaks_model_starts_as_its_authors_does():
    signal, learner = preset("pathak", learning_rate=0)
    assert (learner.value_weight, learner.max_norm) == (0.25, 2)
    weights = [each.detach() for each in followed(signal)[1].model.parameters()]
    for kernel in weights[0:8:2]:  # Glorot's: uniform, with variance 2 / (fan in + fan out)
        bound = np.sqrt(6 / (9 * (kernel.shape[0] + kernel.shape[1])))
        assert bound * (1 - 20 / kernel.numel()) < kernel.abs().max() <= bound
    for matrix in weights[8::2]:
        assert matrix.norm(dim=1).numpy() == pytest.approx(0.01, rel=1e-4)
    assert not any(bias.any() for bias in weights[1::2])


def test_burdas_rnd_sees_the_newest_frame_under_each_pixels_running_sd():
    faint = STACKS // np.arange(1, 43, dtype=np.uint8)  # each column has its own sd
    signal = preset("burda-rnd", rollout=4, learning_rate=0, normalize=False, hidden=8)[0]
    bonuses, rnd = followed(signal, faint)
    for t in range(4, 8):
        newest = faint[1 : t + 2, -1].astype(float)
        scaled = np.clip((newest[-1] - newest.mean(0)) / (newest.std(0) + 1e-12), -5, 5)
        frame = torch.tensor(scaled[None, None], dtype=torch.float32)
        error = rnd.model.predictor(frame) - rnd.model.target(frame)
        assert bonuses[t] == pytest.approx(error.square().sum().item() / 2, rel=1e-4)


@pytest.mark.parametrize(("name", "epochs"), [("burda-rnd", 4), ("burda", 3), ("rnd", 1)])
def test_a_signal_trains_for_its_authors_number_of_epochs(name, epochs):
    signal = followed(preset(name, rollout=8, hidden=8)[0])[1]
    assert signal.optimizer.state_dict()["state"][0]["step"] == epochs


@pytest.mark.parametrize(("weight", "forward", "own"), [(0, 0, 1.25), (0.6, 3, 0.5), (1, 5, 0)])
@pytest.mark.parametrize("features", ["inverse", "vae"])
def test_forward_weight_scales_each_networks_step(features, weight, forward, own):
    def weights(**settings):
        signal = ForwardModel(features=features, rollout=8, hidden=8, **settings)
        return dict(followed(signal, STACKS[:, 0, 0])[1].model.named_parameters())

    start, usual, changed = weights(learning_rate=0), weights(), weights(forward_weight=weight)
    for name, first in start.items():
        expected = (forward if "dynamics" in name else own) * (usual[name] - first)
        assert (usual[name] != first).any()
        torch.testing.assert_close(changed[name] - first, expected, rtol=0, atol=1e-6)


SMALL = {"encoder": "mlp", "hidden": 2, "dimensions": 3, "rollout": 2, "capacity": 16, "warm_up": 0}


def train(stages, **files):
    run(closed_loop(PixelMaze(steps=3), checkpointed(*stages, **files), runs=2, steps=1))
    return read_checkpoint(files["path"])


@pytest.mark.filterwarnings("ignore:.*has the networks of variant='standard'")
@pytest.mark.parametrize("name", AGENTS)
def test_a_checkpoint_of_version_0_1_loads_whole(name, tmp_path):
    """The archive's files were saved by version 0.1.0, with the `SMALL` settings."""
    with ZipFile(Path(__file__).with_name("checkpoints-0.1.0.zip")) as archive:
        if f"{name}.pt" not in archive.namelist():
            pytest.skip("version 0.1.0 does not have this agent")
        old = archive.extract(f"{name}.pt", tmp_path)
    held, stages = read_checkpoint(old), preset(name, **SMALL | {"warm_up": 8})
    tuned = train(stages, path=tmp_path / "tuned.pt", weights=old)
    train(stages, path=old)
    resumed = train(stages, path=old)  # a step is too few for any training
    for stage, saved in held.items():
        if "model" in saved:
            for found in (tuned, resumed):
                torch.testing.assert_close(found[stage]["model"], saved["model"], rtol=0, atol=0)
            states = (each["optimizer"]["state"] for each in (resumed[stage], saved))
            torch.testing.assert_close(*states, rtol=0, atol=0)
        else:
            assert resumed[stage]["counts"]["seen"] == saved["counts"]["seen"] + 4


def test_another_variant_is_refused_and_a_file_without_one_is_announced(tmp_path):
    path = tmp_path / "a.pt"
    held = train([RND(), PPO()], path=path)
    with pytest.raises(GraphError, match="has variant='standard', not 'burda'"):
        train([RND(variant="burda"), PPO()], path=path)
    networks = {name: {"model": stage["model"]} for name, stage in held.items()}
    torch.save({"format_version": 1, "stages": networks}, path)
    with pytest.warns(UserWarning, match="not those of variant='burda'"):
        train([RND(variant="burda"), PPO()], path=path)


@pytest.mark.parametrize("stage", [WatkinsQ(), Return()], ids=lambda stage: stage.name)
def test_a_stage_whose_memory_would_be_lost_is_refused(stage, tmp_path):
    with pytest.raises(GraphError, match=f"{stage.name} would start again"):
        checkpointed(ICM(), stage, path=tmp_path / "a.pt")


def test_a_domain_and_stages_without_memory_may_stand_among_saved_ones(tmp_path):
    @formula
    def doubled(curiosity):
        return 2 * curiosity

    checkpointed(PixelMaze(), TimeLimit(), EpsilonGreedy(), path=tmp_path / "a.pt")
    held = train([RND(), doubled(), PPO(curiosity="doubled")], path=tmp_path / "a.pt")
    assert held.keys() == {"RND", "PPO"}


def test_the_package_imports_where_numba_has_no_folder_to_write_to():
    script = (
        "from numba.core.caching import CacheImpl; CacheImpl._locator_classes = []\n"
        "import numpy, components.deep.density as d; d.CTS(4).update(numpy.ones((1, 2, 2), 'u1'))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)

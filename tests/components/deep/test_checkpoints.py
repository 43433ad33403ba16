import errno
import os
import subprocess
import sys
import time
from unittest.mock import Mock

import numpy as np
import pytest
from reactivex import compose
from reactivex import operators as ops

pytest.importorskip("torch", reason="needs the deep extra")

import torch

from components import PixelMaze
from components.deep import (
    ICM,
    PPO,
    RND,
    DoubleDQN,
    PseudoCount,
    checkpointed,
    from_observations,
)
from components.deep.checkpoints import read_checkpoint
from streams import Environments, GraphError, closed_loop, run


def train(*stages, steps=12, **keeping):
    run(closed_loop(*checkpointed(PixelMaze(), *stages, **keeping), runs=2, steps=steps))
    return read_checkpoint(keeping["path"])


@pytest.mark.parametrize(
    "signal", [PseudoCount(), PseudoCount(density="empirical"), RND(rollout=5, normalize=False)]
)
def test_a_resumed_signal_goes_on_as_if_it_had_never_stopped(signal, tmp_path):
    frames = np.random.default_rng(0).choice(np.uint8([0, 255]), (4, 3, 3))[np.arange(41) % 4]

    def bonuses(frames, path):
        stream = from_observations(frames).pipe(*checkpointed(signal, path=path), ops.to_list())
        return [step.curiosity.item() for step in run(stream)]

    halves = bonuses(frames[:21], tmp_path / "a.pt") + bonuses(frames[20:], tmp_path / "a.pt")
    assert halves == pytest.approx(bonuses(frames, None), rel=1e-3)


def test_a_learner_resumes_its_optimizer_and_its_schedule(tmp_path):
    for times in (1, 2):
        held = train(ICM(rollout=4), DoubleDQN(), path=tmp_path / "new" / "a.pt")
        assert held["DoubleDQN"]["transitions"] == 24 * times
        assert held["ICM"]["optimizer"]["state"][0]["step"] == 3 * times


def test_fine_tuning_takes_the_networks_and_nothing_else(tmp_path):
    first = train(ICM(rollout=4), PPO(rollout=4), path=tmp_path / "a.pt")
    still = {"rollout": 12, "learning_rate": 0}
    second = train(ICM(**still), PPO(**still), path=tmp_path / "b.pt", weights=tmp_path / "a.pt")
    for name in ("ICM", "PPO"):
        torch.testing.assert_close(second[name]["model"], first[name]["model"], rtol=0, atol=0)
    assert second["ICM"]["optimizer"]["state"][0]["step"] == 1


def test_after_an_error_the_last_periodic_checkpoint_stands(tmp_path):
    fail = ops.do_action(lambda step: 1 / (step.t - 7))
    with pytest.raises(ZeroDivisionError):
        train(DoubleDQN(), fail, path=tmp_path / "a.pt", every=5)
    assert read_checkpoint(tmp_path / "a.pt")["DoubleDQN"]["transitions"] == 10


def test_disposal_saves(tmp_path):
    stages = checkpointed(PixelMaze(), DoubleDQN(), path=tmp_path / "a.pt")
    run(closed_loop(*stages).pipe(ops.take(3)))
    assert read_checkpoint(tmp_path / "a.pt")["DoubleDQN"]["transitions"] == 3


def test_loading_runs_no_code_from_the_file(tmp_path):
    class Runs:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save({"format_version": 1, "stages": Runs()}, tmp_path / "a.pt")
    with pytest.raises(GraphError, match="not a checkpoint"):
        train(PPO(), path=tmp_path / "a.pt")
    assert not (tmp_path / "made").exists()


def test_another_file_or_agent_is_refused_and_the_file_is_kept(tmp_path):
    path = tmp_path / "a.pt"
    train(PPO(), path=path)
    whole = path.read_bytes()
    for content, stages, message in [
        (whole, [RND(), PPO()], r"holds \['PPO'\], but this agent has \['PPO', 'RND'\]"),
        (whole, [PPO(hidden=8)], "does not fit this one: size mismatch"),
        (whole[:5000], [PPO()], "damaged"),
        (b"my notes", [PPO()], "damaged"),
        (b"", [PPO()], "damaged"),
    ]:
        path.write_bytes(content)
        with pytest.raises(GraphError, match=message):
            train(*stages, path=path)
        assert path.read_bytes() == content


@pytest.mark.parametrize("agent", [(RND(), [PPO()]), compose(RND(), PPO())])
def test_stages_in_a_group_are_saved_too(agent, tmp_path):
    assert train(agent, path=tmp_path / "a.pt").keys() == {"RND", "PPO"}


@pytest.mark.parametrize(
    ("side", "density", "message"),
    [(9, "cts", r"shape is \(4, 4\), not \(9, 9\)"), (4, "empirical", "Empirical has no")],
)
def test_counts_of_other_frames_or_another_density_are_refused(side, density, message, tmp_path):
    def count(side, density):
        stages = checkpointed(PseudoCount(density=density), path=tmp_path / "a.pt")
        run(from_observations(np.zeros((3, side, side), np.uint8)).pipe(*stages))

    count(4, "cts")
    with pytest.raises(GraphError, match=message):
        count(side, density)


def test_a_damaged_byte_is_refused_unless_it_changes_nothing(tmp_path):
    path, random, refused = tmp_path / "a.pt", np.random.default_rng(0), 0
    held, whole = train(PPO(hidden=2, rollout=4), path=path)["PPO"], path.read_bytes()
    for place in random.integers(len(whole), size=300):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << random.integers(8)
        path.write_bytes(damaged)
        try:
            found = read_checkpoint(path)["PPO"]
        except GraphError:
            refused += 1
        else:
            torch.testing.assert_close(found["model"], held["model"], rtol=0, atol=0)
            torch.testing.assert_close(found["optimizer"]["state"], held["optimizer"]["state"])
    assert refused > 100


@pytest.mark.parametrize("accident", [OSError(errno.ENOSPC, "Full"), KeyboardInterrupt()], ids=repr)
def test_a_save_that_fails_leaves_the_last_checkpoint_and_no_draft(accident, tmp_path, monkeypatch):
    path = tmp_path / "a.pt"
    train(PPO(), path=path)
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", Mock(side_effect=accident))
    with pytest.raises(type(accident)) as caught:
        train(PPO(rollout=2), path=path, every=5)
    assert getattr(caught.value, "filename", str(path)) == str(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


KILLED = """
import sys, torch
from components import PixelMaze
from components.deep import DoubleDQN, PseudoCount, checkpointed
from streams import closed_loop, run
torch.set_num_threads(1)
agent = checkpointed(PseudoCount(density="empirical"), DoubleDQN(), path=sys.argv[1], every=1)
run(closed_loop(PixelMaze(), agent, runs=2))
"""


def test_after_a_kill_the_file_holds_every_stage_at_one_step_and_resumes(tmp_path):
    path = tmp_path / "a.pt"
    with subprocess.Popen([sys.executable, "-c", KILLED, path]) as process:
        while process.poll() is None and len(list(tmp_path.iterdir())) < 2:  # in mid-save
            time.sleep(0.001)
        process.kill()
    held = read_checkpoint(path)
    done = held["DoubleDQN"]["transitions"]
    assert held["PseudoCount"]["counts"]["seen"] == done > 0
    resumed = train(PseudoCount(density="empirical"), DoubleDQN(), path=path)
    assert resumed["DoubleDQN"]["transitions"] == done + 24


def test_a_resumed_learner_does_not_draw_the_same_numbers_again(tmp_path):
    def actions():
        loop = closed_loop(PixelMaze(), checkpointed(DoubleDQN(), path=tmp_path / "a.pt"), steps=20)
        return [step.action.item() for step in run(loop.pipe(ops.to_list()))]

    assert actions() != actions()


@pytest.mark.parametrize(
    "agent",
    [
        [PseudoCount(), DoubleDQN(hidden=8, capacity=200, warm_up=20, target_every=30)],
        [ICM(hidden=8, rollout=8), PPO(hidden=8, rollout=6)],
        [RND(hidden=8, rollout=8, encoder="cnn"), PPO(hidden=8, rollout=6, encoder="cnn")],
    ],
    ids=lambda agent: agent[0].name,
)
@pytest.mark.parametrize("environments", [4, 2])
def test_a_saved_loop_of_deep_stages_resumes_bit_for_bit(agent, environments, tmp_path):
    def loop(**settings):
        maze = PixelMaze(steps=7, tv=True)
        return closed_loop(Environments(environments), maze, *agent, runs=4, **settings)

    def history(**settings):
        steps = run(loop(steps=40, **settings).pipe(ops.to_list()))
        return [(step.curiosity.tolist(), step.next_action.tolist()) for step in steps]

    whole = history()
    for stop in 5, 21:
        run(loop(steps=stop)).save(tmp_path / "a.npz")
        assert history(resume=tmp_path / "a.npz") == whole[stop:]

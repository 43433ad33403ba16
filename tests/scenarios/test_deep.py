import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from components import PixelMaze
from scenarios.deep import comparison, main
from streams import Stage, reads, writes

SHORT = "--workers 1 --runs 1 --set environments=4 --set hidden=16 --steps 2000"


@pytest.fixture
def deep(tmp_path, monkeypatch):
    """Runs the command in a folder of its own, and gives its status."""
    pytest.importorskip("torch", reason="needs the deep extra").set_num_threads(1)
    monkeypatch.chdir(tmp_path)
    return lambda flags: main(f"{SHORT} {flags}".split())


def test_without_torch_the_rest_imports_and_the_command_says_what_to_install():
    script = (
        "import sys; sys.modules['torch'] = None; import components, sinks, scenarios.deep;"
        "sys.exit(scenarios.deep.main([]))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 2
    assert result.stderr.count("\n") == 1
    assert 'pip install "curiosity-streams[deep]"' in result.stderr


def test_the_default_compares_the_bonuses_and_reports_curves_maps_and_episodes(deep, tmp_path):
    assert deep("--runs 2 --out all") == 0
    runs, curves = pd.read_csv("all/runs.csv"), pd.read_csv("all/curves.csv")
    learners = {"none": "ppo", "pseudo-count": "dqn", "icm": "ppo", "rnd": "ppo"}
    assert dict(zip(runs.agent, runs.learner, strict=True)) == learners
    assert list(runs.coverage) == pytest.approx(runs.visited / 233)
    assert runs.visited.between(10, 150).all()
    last = curves[curves.steps == 2000].set_index(["measure", "agent"])["mean"]
    assert dict(last["visited"]) == dict(runs.groupby("agent").visited.mean())
    assert dict(last["curiosity"] > 0) == {agent: agent != "none" for agent in learners}
    page = (tmp_path / "all/report.html").read_text(encoding="utf-8")
    assert "0 of 2 for rnd" in page
    assert (tmp_path / "all/figures/visits-1.png").exists()
    film = Image.open(io.BytesIO((tmp_path / "all/figures/episode-1-1.png").read_bytes()))
    assert 50 < film.n_frames <= 200  # frames that repeat are merged


def test_the_journal_agrees_with_the_steps_themselves(deep):
    from reactivex import operators as ops

    from components.deep import PPO, checkpointed, deep_gym
    from scenarios.catalog.deep.journal import Journal
    from streams import closed_loop, run

    stages = checkpointed(
        deep_gym("FrozenLake-v1", desc=["SG"]), PPO(), Journal(steps=99), path=None
    )
    steps = run(closed_loop(*stages, runs=8, steps=99).pipe(ops.to_list()))
    journal, wins = stages[-1].stages["Journal"], np.cumsum([step.reward.sum() for step in steps])
    assert [note["return"] for note in journal.notes[0]] == wins.tolist()
    assert journal.notes[0][-1]["episode_return"] == 1
    assert journal.solved_at[0] == 1 + np.argmax(wins >= 100)


def test_a_random_agent_presses_the_remote_on_a_fifth_of_its_steps_in_the_first_room(deep):
    results = comparison().run(
        "tv",
        domains=["pixel-maze-tv"],
        agents=["none"],
        runs=1,
        steps=16_000,
        workers=1,
    )
    (case,) = results.cases
    visits = results.values(case, "visits")[0]
    assert visits.sum() == 16_000
    inside, shares = visits[:6, :6].sum(), results.values(case, "share_tv")[0]
    assert shares.mean() * 16_000 == pytest.approx(inside / 5, abs=4 * np.sqrt(inside * 0.16))
    assert results.runs.late_share_tv.item() == pytest.approx(shares[80:].mean())
    page = (results.folder / "report.html").read_text(encoding="utf-8")
    assert f"last fifth of a run is {shares[80:].mean():.0%} for none." in page


def interrupt(deep, monkeypatch, flags):
    """Makes `cut`, stopped at step 300, and `whole`. Gives the step from which `cut` went on."""
    from scenarios.catalog.deep import graph, journal

    monkeypatch.setattr(graph, "SAVE_EVERY", 800)
    taken, step = [], journal.Journal.step
    monkeypatch.setattr("scenarios.runs.partway.monotonic", lambda: len(taken) / 20)

    def counted(self):
        if self.steps == 500:  # and not the first stretch, which is made as a check
            taken.append(self.done)
        if len(taken) == 300:
            raise KeyboardInterrupt
        step(self)

    monkeypatch.setattr(journal.Journal, "step", counted)
    flags += " --no-report --out"
    assert deep(f"{flags} cut") == 130
    assert deep(f"{flags} cut") == 0
    again = taken[301:]  # after the one step of the check
    assert again == list(range(again[0], 500))
    assert deep(f"{flags} whole") == 0
    return again[0]


def test_an_interrupted_run_in_the_maze_ends_as_an_unbroken_one(deep, monkeypatch, tmp_path):
    assert 200 <= interrupt(deep, monkeypatch, "--agent rnd --runs 3") < 300
    for name in "runs.csv", "curves.csv":
        assert (tmp_path / "cut" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()
    assert pd.read_csv("cut/runs.csv").resumed_at.tolist() == [0, 0, 0]


def test_an_interrupted_run_in_gymnasium_goes_on_with_new_episodes(deep, monkeypatch, capsys):
    from components.deep.checkpoints import read_checkpoint
    from scenarios import trace

    assert interrupt(deep, monkeypatch, "--domain gym:CartPole-v1 --agent rnd --learner dqn") == 200
    cut, whole = (pd.read_csv(f"{name}/curves.csv") for name in ("cut", "whole"))
    pd.testing.assert_frame_equal(cut[cut.steps <= 800], whole[whole.steps <= 800])
    assert cut.steps.equals(whole.steps)
    assert [pd.read_csv(f"{n}/runs.csv").resumed_at.item() for n in ("cut", "whole")] == [200, 0]
    held = read_checkpoint(f"cut/checkpoints/{pd.read_csv('cut/runs.csv').run.item()}.pt")
    assert held["DoubleDQN"]["transitions"] == 2000

    replay = f"--study cut --run {pd.read_csv('cut/runs.csv').run.item()} --to steps.csv"
    assert trace.main(replay.split()) == 2
    assert "add --steps 200" in capsys.readouterr().err
    assert trace.main(f"{replay} --steps 200".split()) == 0


def test_each_run_is_fine_tuned_from_its_own_explorer(deep, tmp_path):
    from components.deep.checkpoints import read_checkpoint

    flags = "--agent icm --runs 2 --no-report"
    assert deep(f"{flags} --domain pixel-maze-2 --set extrinsic=0 --out a") == 0
    assert deep(f"{flags} --weights a --set learning_rate=0 --out b") == 0
    first, second = (
        [read_checkpoint(f)["PPO"]["model"]["1.weight"].tolist() for f in sorted(files)]
        for files in (tmp_path.glob("a/*/*.pt"), tmp_path.glob("b/*/*.pt"))
    )
    assert first == second
    assert first[0] != first[1]


@pytest.mark.parametrize(
    "agent", ["optimistic", "vae", "bellemare", "pathak", "burda", "burda-rnd"]
)
def test_an_agent_or_preset_runs_on_a_gymnasium_environment(deep, agent):
    pytest.importorskip("minigrid", reason="needs the games extra")
    flags = f"--domain gym:MiniGrid-Empty-5x5-v0 --agent {agent}:encoder=mlp --steps 600"
    assert deep(f"{flags} --no-report --out a") == 0
    assert 1 < pd.read_csv("a/runs.csv").visited.item() <= 9


def test_vectors_get_a_report_without_maps(deep, tmp_path):
    assert deep("--domain gym:CartPole-v1 --agent rnd --learner dqn --out a") == 0
    assert pd.read_csv("a/runs.csv")["return"].item() == 2000  # every step pays 1
    assert "each agent went" not in (tmp_path / "a/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--agent rnd --agent pseudo-count:capacity=1e12", "Lower the capacity"),
        ("--device toaster", "device 'toaster' cannot be used"),
        ("--agent rnd:epsilon=0.5", "rnd has the setting epsilon only with learner=dqn"),
        ("--learner dqn --set entropy=0.02", "entropy only with learner=ppo or learner=a2c"),
        ("--agent rnd:learner=sac", "unknown learner 'sac'"),
        ("--weights nowhere", "nowhere is not a checkpoint"),
        ("--domain gym:Pendulum-v1", "is continuous"),
        ("--domain gym:CartPole-v1 --agent pseudo-count", "are vectors"),
    ],
)
def test_a_mistake_is_refused_before_anything_trains(deep, flags, message, capsys, tmp_path):
    assert deep(flags) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_settings_in_an_environments_name_go_to_gymnasium(deep):
    domain = "gym:MountainCar-v0:max_episode_steps=7"
    assert deep(f"--domain {domain} --agent none --no-report --out a") == 0
    assert pd.read_csv("a/runs.csv").episode_return.item() == -7


def test_a_tuned_folder_gives_the_weights_of_its_reported_runs(deep, tmp_path):
    from components.deep.checkpoints import read_stage

    flags = "--domain cartpole --agent none --steps 200 --set rollout=8 --no-report"
    assert deep(f"{flags} --tune entropy=0,1 --out a") == 0
    assert deep(f"{flags} --weights a --set learning_rate=0 --out b") == 0
    first, second = (
        read_stage(f"{name}/checkpoints/{pd.read_csv(f'{name}/runs.csv').run.item()}.pt", "PPO")
        for name in "ab"
    )
    assert first["model"]["1.weight"].tolist() == second["model"]["1.weight"].tolist()


FRAGILE = """
from components.deep import PPO
from streams import BatchStage
class Fragile(BatchStage):
    can_stack = True
    def start(self):
        self.unsavable = iter(())
    def step(self):
        if self.t == 9 and 3 in self.run % 10:
            raise ValueError("the fourth run breaks")
def agent():
    return [PPO(hidden=8, rollout=8), Fragile()]
"""


def test_the_others_of_a_stack_are_kept_and_replayed_if_one_run_raises(deep, tmp_path, capsys):
    from scenarios import trace

    (tmp_path / "fragile.py").write_text(FRAGILE, encoding="utf-8")
    flags = "--domain cartpole --agent fragile.py:agent --runs 4 --steps 99 --workers 1"
    assert main(f"{flags} --no-report --out a".split()) == 0
    runs = pd.read_csv("a/runs.csv")
    assert runs.failure.notna().tolist() == [False, False, False, True]
    for run in runs.run[1:3]:  # one of a pair, and one that was made alone
        assert trace.main(f"--study a --run {run} --to steps.csv".split()) == 0, capsys.readouterr()
        assert (tmp_path / f"a/checkpoints/{run}.pt").exists()


def test_a_replay_matches_its_record_however_many_threads_torch_has(deep, capsys):
    import torch

    from scenarios import trace

    assert deep("--agent rnd:hidden=128,encoder=cnn --runs 2 --no-report --out a") == 0
    run = pd.read_csv("a/runs.csv").run[1]
    torch.set_num_threads(2)
    status = trace.main(f"--study a --run {run} --to steps.csv".split())
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    assert (status, threads) == (0, 2), capsys.readouterr().err
    assert len(pd.read_csv("steps.csv")) == 500


def test_no_more_runs_train_at_once_than_memory_can_hold(deep, monkeypatch):
    from types import SimpleNamespace

    import psutil

    from scenarios.comparison.cases import lay_out
    from scenarios.comparison.recipe import case_graph

    def room(agent):
        (case,) = lay_out(comparison(), ["pixel-maze"], [agent], {}, None, 1, 100)[0].cases
        graph = case_graph(comparison(), case)
        graph.check(case.jobs())
        return graph.most_processes(case.jobs())

    maze = PixelMaze()
    rss, free, measured = 2**29, 20 * 2**29, psutil.Process.memory_info
    monkeypatch.setattr(psutil.Process, "memory_info", lambda own: measured(own)._replace(rss=rss))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=free))
    assert room(f"optimistic:capacity={free // 3 // (maze.height * maze.width)}") <= 2
    assert room("optimistic:capacity=1000") > 5


def test_ppo_is_tuned_on_the_compiled_cart_pole(deep):
    flags = "--domain cartpole --agent none --runs 4 --steps 12000 --set rollout=32"
    assert deep(f"{flags} --tune learning_rate=0,0.01 --no-report --out a") == 0
    tuning, runs = pd.read_csv("a/tuning.csv"), pd.read_csv("a/runs.csv")
    assert tuning.runs.tolist() == [4, 4]
    assert (runs.learning_rate == 0.01).all()
    untrained = tuning.set_index("learning_rate").loc[0]
    error = np.hypot(runs.episode_return.sem(), untrained.std_error)
    assert runs.episode_return.mean() > untrained["mean"] + 4 * error


def test_a_study_gives_each_run_a_learner_with_its_own_settings(deep):
    from components import CartPole
    from components.deep import PPO
    from scenarios.runs import make_runs
    from streams import Environments, closed_loop, run

    def graph(rate):
        learner = PPO(learning_rate=rate, hidden=8, rollout=8)
        return [Environments(3), CartPole(), learner, Pushes()]

    rates = [0.0, 0.05, 0.1]
    table = make_runs(graph, {"rate": rates}, {"pushes": "pushes"}, 40, out="a", workers=1)
    for run_id, rate, pushes in zip(table.runs, rates, table.values("pushes"), strict=True):
        assert pushes == run(closed_loop(*graph(rate), runs=[run_id], steps=40)).pushes.mean()


class Pushes(Stage):
    action: int = reads()
    pushes: int = writes()

    def step(self):
        self.pushes += self.action


def test_a_runs_last_networks_do_not_depend_on_when_its_neighbours_episodes_end(deep, tmp_path):
    """Among 64 poles, one is likely to fall on the last step, which ends the only rollout."""
    import torch

    from components.deep.checkpoints import read_checkpoint

    flags = "--domain cartpole --agent none --set environments=1 --set rollout=16 --steps 16"
    networks = []
    for runs in (1, 64):
        assert deep(f"{flags} --runs {runs} --no-report --out {runs}") == 0
        first = min(tmp_path.glob(f"{runs}/checkpoints/*.pt"))
        networks.append(read_checkpoint(first)["PPO"]["model"])
    torch.testing.assert_close(*networks, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    ("domain", "shared"), [("cartpole", "Environments(4), "), ("gym:CartPole-v1", "")]
)
def test_a_users_agent_needs_none_of_our_settings(deep, tmp_path, domain, shared):
    (tmp_path / "mine.py").write_text(
        "from components.deep import PPO\nfrom streams import Environments\n"
        f"def agent():\n    return [{shared}PPO(hidden=8)]\n",
        encoding="utf-8",
    )
    flags = f"--domain {domain} --agent mine.py:agent --runs 2 --steps 200 --workers 1 --no-report"
    assert main(f"{flags} --out a".split()) == 0
    assert pd.read_csv("a/runs.csv")["return"].tolist() == [200, 200]  # every step pays 1
    assert main(f"{flags} --episodes 3".split()) == 2


@pytest.mark.filterwarnings("error")
def test_a_signal_that_diverges_loses_the_tuning_without_a_warning(deep):
    flags = "--domain cartpole --agent rnd --runs 2 --steps 200 --set rollout=8 --no-report"
    assert deep(f"{flags} --tune learning_rate=1e15,0.001 --out a") == 0
    assert pd.read_csv("a/tuning.csv").runs.tolist() == [0, 2]
    assert pd.read_csv("a/runs.csv").learning_rate.tolist() == [0.001, 0.001]


def test_a_learner_with_the_most_environments_can_be_tuned_and_replayed(deep):
    from scenarios import trace

    flags = "--domain cartpole --agent none:environments=65536 --steps 65536 --no-report"
    assert deep(f"{flags} --tune entropy=0,1 --paired --out a") == 0
    runs = pd.read_csv("a/runs.csv")
    assert runs["return"].item() == 65536
    assert trace.main(f"--study a --run {runs.run.item()} --to steps.csv".split()) == 0

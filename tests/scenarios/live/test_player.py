"""The player behind the live page, against the same loops with nobody watching."""

import csv
import threading
from pathlib import Path

import numpy as np
import pytest

from components import EpsilonGreedy, GridWorld, MountainCar, Sarsa, TDLambda, TileCoder, WatkinsQ
from scenarios import watch
from scenarios.command import UsageError
from scenarios.live import Player, exports, loop_in
from scenarios.live.samples import HIGH, LOW, MEAN, OLDER, RECENT, Sample, extended
from scenarios.live.showing import Line, limits
from sinks import LogCSV, Return
from streams import GraphError, closed_loop, formula, from_frame, run

EPSILON = "EpsilonGreedy.epsilon"


def graph(epsilon=0.3):
    return (
        GridWorld("S..\n..G"),
        WatkinsQ(reward="reward"),
        EpsilonGreedy(epsilon=epsilon),
        Return(),
    )


@pytest.fixture
def playing():
    players, threads = [], threading.active_count()
    yield lambda loop: players.append(Player(loop)) or players[-1]
    for player in players:
        player.close()
    assert threading.active_count() <= threads


def shown(player, field, branch=0, row=MEAN):
    story = player.frame.stories[branch]
    return story.history[-1].numbers[row, story.sampler.columns[field]].item()


def test_the_mean_and_band_are_those_of_the_unwatched_loop(playing, tmp_path):
    player = playing(closed_loop(*graph(), LogCSV(tmp_path / "log.csv"), runs=20, steps=300))
    player.step(100)
    player.step(1000).result()
    ranked = np.sort(run(closed_loop(*graph(), runs=20, steps=300)).return_)
    assert [shown(player, "return", row=row) for row in (LOW, HIGH)] == [ranked[2], ranked[17]]
    rows = csv.DictReader(exports.log(player.frame).decode().splitlines())
    means = {row["t"]: float(row["mean"]) for row in rows if row["field"] == "return"}
    assert (list(means), means["299"]) == (["99", "299"], ranked.mean())
    assert player.frame.stories[0].is_over
    assert not list(tmp_path.iterdir())


def test_the_band_of_many_runs_has_every_setting_of_a_design_that_repeats(playing):
    player = playing(closed_loop(*graph(epsilon=np.tile([0.25, 0.75], 1000))))
    player.step().result()
    found = [shown(player, EPSILON, row=row) for row in (LOW, MEAN, HIGH)]
    assert found == [0.25, 0.5, 0.75]


def test_the_copied_program_repeats_a_restart_sliders_and_a_fork(playing, tmp_path):
    loop = closed_loop(*graph(), runs=20)
    player = playing(loop)
    player.step(7)
    assert player.set("WatkinsQ.optimism", 2).result() == 0
    player.set(EPSILON, 0.2)
    player.step(50)
    player.set("WatkinsQ.alpha", 0.9)
    player.fork()
    player.step(30).result()
    assert shown(player, "return", 0) == shown(player, "return", 1)
    player.set(EPSILON, 1)
    player.step(200)
    player.save(tmp_path / "fork.npz").result()
    exec(program := exports.program(player, player.frame), names := {"loop": loop})
    assert program.count("(50, 'WatkinsQ.alpha', 0.9)") == 2  # once for each branch
    means = [names[name].return_.mean() for name in ("original", "fork")]
    assert means == [shown(player, "return", 0), shown(player, "return", 1)]
    assert means[0] > means[1]
    resumed = run(names["loop"].changed(resume=tmp_path / "fork.npz", steps=280))
    assert (resumed.values == names["fork"].values).all()


def test_a_slider_starts_from_the_value_that_its_stage_chose(playing):
    loop = closed_loop(
        MountainCar(), TileCoder(tilings=16), EpsilonGreedy(), Sarsa(reward="reward")
    )
    player = playing(loop)
    player.show(plotted=("values",))
    player.step(300).result()
    assert player.frame.settings["Sarsa.alpha"] == 1 / 16
    story, last = player.frame.stories[0], run(loop.changed(steps=300))
    assert story.sampler.lines(story.history, "values")[0, MEAN] == pytest.approx(
        last.values.mean()
    )
    assert last.values.mean() < 0


def test_a_bad_value_is_refused_and_a_failure_is_told_and_can_be_left(playing):
    @formula
    def inverse(reward, divisor=1.0):
        return reward / divisor

    player = playing(closed_loop(*graph(), inverse()))
    with pytest.raises(GraphError, match="at most 1"):
        player.set(EPSILON, 2).result()
    player.step(5)
    player.set("inverse.divisor", 0)
    player.step().result()
    story = player.frame.stories[0]
    assert (story.steps, "inverse" in story.failure) == (5, True)
    player.set("inverse.divisor", 2)
    player.restart()
    player.step(9).result()
    assert (player.frame.steps, player.frame.stories[0].failure) == (9, "")


def test_the_copied_program_leaves_out_failed_runs_as_the_plots_do(playing, capsys):
    inverse = formula(lambda x=1.0: 1 / x, writes="inverse")(x=[1, 0, 0.25])
    player = playing(loop := closed_loop(inverse, on_failure="flag", debug=True))
    player.step(2).result()
    exec(exports.program(player, player.frame), {"loop": loop})
    assert shown(player, "inverse") == 2.5
    assert "original inverse 2.5\n" in capsys.readouterr().out


def test_a_studys_file_is_pointed_to_the_flag_for_studies(tmp_path):
    (file := tmp_path / "mine.py").write_text(
        "from scenarios.study import Linear, Study\ndef graph(x): return []\n"
        "study = Study(graph=graph, factors=[Linear('x', 0, 1)], responses=['y'], steps=1)"
    )
    with pytest.raises(UsageError, match="use --study"):
        loop_in(file)


def test_a_bad_command_is_refused_and_so_is_any_after_closing(playing):
    player = playing(closed_loop(*graph(), runs=20))
    for answer in player.step(0), player.show(row=20), player.show(layer="value"):
        assert isinstance(answer.exception(), GraphError | UsageError)
    player.step(3).result()
    assert player.frame.steps == 3
    player.close()
    with pytest.raises(UsageError, match="closed"):
        player.step()


def test_a_recording_has_sliders_for_its_agent_alone(playing):
    rows = {"subject": [0, 0, 1], "reward": [1.0, 2.0, 3.0]}
    player = playing(from_frame(rows, by="subject", debug=True).pipe(TDLambda(gamma=0)))
    assert {name.split(".")[0] for name in [*player.parameters, *player.frame.steerable]} == {
        "TDLambda"
    }


@pytest.mark.parametrize(("first", "top"), [(20.0, 21.0), (1000.0, 1.05)])
def test_a_plot_cuts_off_only_a_wild_start(first, top):
    mean = np.array([first, 0, 1, np.nan, 1])
    assert limits([Line("", "", False, np.arange(5), mean, mean, mean)])[1] == pytest.approx(top)


def test_the_history_is_bounded_and_covers_the_whole_run():
    history = ()
    for steps in range(1, 3001):
        history = extended(history, Sample(steps, None))
    kept = [sample.steps for sample in history]
    assert (len(kept), kept[0]) == (RECENT + OLDER, 1)
    assert kept[-RECENT:] == [*range(3001 - RECENT, 3001)]
    assert np.diff(kept).max() < 3 * 3000 / OLDER


@pytest.mark.parametrize(
    ("line", "runs"),
    [
        ("loop = closed_loop(*stages, runs=3)", 3),
        ("def graph(): return stages", 100),
        ("", 100),
        ("graph = stages[:2] + [EpsilonGreedy(epsilon=[0.1, 0.2])]", 2),
        ("run(closed_loop(*stages, runs=7)); raise SystemExit", 7),
        ("graph = stages; run(closed_loop(*graph, runs=7))", 7),
    ],
)
def test_a_files_loop_is_found(tmp_path, line, runs):
    opening = "from components import *\nfrom streams import closed_loop, run\n"
    stages = "stages = [RiverSwim(), WatkinsQ(reward='reward'), EpsilonGreedy()]\n"
    (file := tmp_path / "mine.py").write_text(opening + stages + line)
    assert len(loop_in(file).batch.run) == runs


def test_the_example_has_a_loop_and_an_empty_file_has_none(tmp_path):
    assert loop_in(Path(__file__).parents[3] / "examples" / "watch_rooms.py").operators
    (file := tmp_path / "empty.py").touch()
    with pytest.raises(UsageError, match="defines no loop"):
        loop_in(file)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("missing.py", "there is no file"),
        ("--run 3", "needs both"),
        ("a.py --study b --run 1", "either"),
        ("--port 70000", "at most 65,535"),
    ],
)
def test_the_command_names_a_mistake(capsys, words, message):
    assert watch.main([*words.split(), "--no-browser"]) == 2
    assert message in capsys.readouterr().err

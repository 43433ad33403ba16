"""Files of choices, as labs save them."""

import pandas as pd
import pytest

from scenarios.command import UsageError
from scenarios.fitting import read_trials

CLEAN = "subject,action,reward\n1,0,1\n1,1,0\n1,0,0.5\n2,1,1\n2,0,0\n"
LEARNED = ["learner", "action", "reward"]


def read(tmp_path, text, subject="subject", **options):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")
    return read_trials(tmp_path / "a.csv", subject, **options)


@pytest.mark.parametrize(
    "text",
    [
        "Subject;ACTION;Reward;rt\na;left;1;0,4\na;Right;0;1,2\na;LEFT;0,5;x\nb;right;1;\nb;left;0;\n",
        "subject,action,reward\n2,2,1\n1,1,1\n1,2,0\n2,1,0\n1,1,0.5\n",
        "subject,action,reward\n1,1,1\n1,,\n1,2,0\n1,NA,0\n1,1,0.5\n2,2,1\n2,1,0\n",
        "subject,action,reward\n1,1,1\n1,-1,-5\n1,2,0\n1,1,0.5\n2,2,1\n2,99,0\n2,1,0\n",
        "subject,action,reward\n1,1,1\n1,0,\n1,2,0\n1,1,0.5\n2,2,1\n2,timeout,0\n2,1,0\n",
        "subject,action,reward\n1,37,1\n,39,0\n,37,0.5\n2,39,1\n,37,0\n",
        "subject,trial,action,reward\n1,3,0,0.5\n2,2,0,0\n1,1,0,1\n2,1,1,1\n1,2,1,0\n",
        "subject,action,reward\n1,0,1\n1,1,0\n1,0,0.5\nsubject,action,reward\n2,1,1\n2,0,0\n",
        "subject;action;reward;rt\n1;0;1;0,4\n1;1;0;1.5\n1;0;0.5;1\n2;1;1;1\n2;0;0;1\n",
    ],
)
def test_other_ways_to_save_the_same_choices(tmp_path, text):
    clean, other = read(tmp_path, CLEAN), read(tmp_path, text)
    assert other.frame[LEARNED].equals(clean.frame[LEARNED])
    assert other.sizes == {"states": 1, "actions": 2}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subject,choice\n1,1\n1,2\n", "--column action=NAME"),
        ("subject,action,reward\n1,1,1\n1,2,1\n1,0,0\n", "add --missed 0"),
        ("subject,action,reward\n1,1,1\n1,2,1\n1,x,0\n", "add --missed x"),
        ("subject,action,reward\n1,1,1\n1,2,\n1,2,0\n", "row 3 has a choice"),
        ("subject,action\n1,1\n1,2\n,1\n", "row 4 is empty"),
        ("subject,participant,action\n1,a,1\n1,b,2\n", "add --subject participant"),
        ("subject,site,trial,action\n1,a,1,1\n1,b,1,2\n", "add --subject site"),
        ("subject,trial,action\n1,1,1\n1,2,2\n1,1,2\n", "trial 1 again in row 4"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, text)


def test_a_block_whose_label_returns_is_learned_anew():
    table = {"who": 1, "game": [*"aaaaabbbbbaaaaa"], "action": [0, 1, 1] * 5}
    trials = read_trials(pd.DataFrame(table), "who", block="game")
    assert trials.lengths.tolist() == [5, 5, 5]
    assert "".join(trials.labelled("block")) == "aaaaabbbbbaaaaa"


def test_a_row_without_a_choice_still_tells_where_the_last_one_led():
    table = {"subject": 1, "episode": [1, 1, 1, 2, 2], "state": [1, 2, 3, 1, 2]}
    trials = read_trials(table | {"action": [1, 2, 0, 1, 1]}, "subject", missed=[0])
    assert trials.frame["next_state"].tolist() == [1, 2, 1, 3]
    assert trials.frame["terminated"].tolist() == [False, True, False, True]
    assert trials.frame["t"].tolist() == [0, 1, 3, 4]
    assert trials.sizes["states"] == 4


@pytest.mark.parametrize(
    ("codes", "options"),
    [([1, 4], [1, 4]), ([2, 3], [2, 3]), ([2, 4, 6], [2, 4, 6]), ([1, 2, 4], [1, 2, 3, 4])],
)
def test_the_gaps_between_keys_are_not_options(codes, options):
    trials = read_trials({"subject": 1, "action": codes * 5, "reward": 1}, "subject")
    assert trials.labels["action"] == options
    assert ("nobody chose them: 3" in trials.notes[-1]) == (codes != options)


@pytest.mark.parametrize("codes", [[1, 5, 9], [-90, 0, 90]])
def test_a_common_choice_that_pays_is_not_dropped_as_missed(codes):
    table = {"subject": 1, "action": codes * 4, "reward": [0, 1] * 6}
    with pytest.raises(UsageError, match="add --missed none"):
        read_trials(table, "subject")
    assert len(read_trials(table, "subject", missed=["none"]).frame) == 12


def test_choices_without_a_reward_can_be_left_out(tmp_path):
    text = CLEAN + "2,1,\n2,-1,0\n"
    with pytest.raises(UsageError, match="add --missed no-reward"):
        read(tmp_path, text)
    kept = read(tmp_path, text, missed=["no-reward"])
    assert kept.frame[LEARNED].equals(read(tmp_path, CLEAN).frame[LEARNED])


def test_trials_keep_their_order_where_episodes_are_numbered_anew():
    table = {"subject": 1, "trial": range(8), "episode": [1, 1, 2, 2] * 2, "action": [0, 1] * 4}
    frame = read_trials(table, "subject").frame
    assert frame["trial"].tolist() == list(range(8))
    assert frame["episode"].tolist() == [0, 0, 1, 1, 2, 2, 3, 3]


@pytest.mark.parametrize("codes", [[1, 2, 3], [1, 2, 88], ["left", "right", "x"]])
def test_a_rare_choice_that_never_pays_is_asked_about(codes):
    table = {"subject": 1, "action": codes[:2] * 10 + codes[2:], "reward": [1] * 20 + [0]}
    with pytest.raises(UsageError, match=f"add --missed {codes[2]}"):
        read_trials(table, "subject")


@pytest.mark.parametrize("usual", ["-1", "timeout"])
def test_naming_one_code_as_missed_keeps_the_usual_ones(tmp_path, usual):
    trials = read(tmp_path, CLEAN + f"2,7,0\n2,{usual},0\n", missed=["7"])
    assert trials.frame[LEARNED].equals(read(tmp_path, CLEAN).frame[LEARNED])

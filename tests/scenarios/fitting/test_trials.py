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

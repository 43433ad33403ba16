"""Recorded groups and live blocks, against one group or one event at a time."""

import numpy as np
import pandas as pd
import pytest
import reactivex
from reactivex import operators as ops
from reactivex.subject import Subject

from components import EpsilonGreedy, SampleAverage, WatkinsQ
from sinks import LogFrame, Return
from streams import GraphError, as_steps, from_frame, run

THROUGH = ops.map(lambda step: step)


def people(rows=120):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "subject": random.choice(["cy", "al", "bo"], rows, p=[0.6, 0.3, 0.1]),
            "state": random.integers(3, size=rows),
            "action": random.choice(["right", "left"], rows),
            "reward": random.random(rows),
            "pupil": np.where(random.random(rows) < 0.2, np.nan, 1),
        }
    )


def q_learning(rows, alpha, gamma):
    values = np.zeros((3, 2))
    states, actions = rows.state.tolist(), (rows.action == "right").astype(int).tolist()
    for at, reward in enumerate(rows.reward.tolist()[: len(rows) - bool(gamma)]):
        future = gamma and gamma * values[states[at + 1]].max()
        pair = states[at], actions[at]
        values[pair] += alpha * (reward + future - values[pair])
    return values


@pytest.mark.parametrize(("gamma", "between"), [(0, []), (0.5, []), (0, [THROUGH])])
@pytest.mark.parametrize("alphas", [[0.1, 0.5], [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]])
def test_each_run_is_one_subject_with_one_setting(alphas, gamma, between):
    table = people()
    source = from_frame(table, by="subject", settings=2)
    last = run(source.pipe(*between, WatkinsQ(reward="reward", alpha=alphas, gamma=gamma)))
    assert last.subject.tolist() == ["al", "al", "bo", "bo", "cy", "cy"]
    assert source.labels["action"].tolist() == ["left", "right"]
    for values, subject, alpha in zip(last.values, last.subject, np.resize(alphas, 6), strict=True):
        assert values == pytest.approx(q_learning(table[table.subject == subject], alpha, gamma))


def test_what_would_give_wrong_numbers_is_refused():
    source = from_frame(people(), by="subject")
    with pytest.raises(GraphError, match="'pupil' has nan in row"):
        source.pipe(Return(reward="pupil"))
    with pytest.raises(GraphError, match="settings=2"):
        source.pipe(WatkinsQ(reward="reward", alpha=[0.1, 0.2]))
    with pytest.raises(GraphError, match="last row of a group"):
        run(source.pipe(THROUGH, WatkinsQ(reward="reward")))
    with pytest.raises(GraphError, match="'right' in row"):
        from_frame(people(), labels={"action": ["left", "Right"]})


def test_a_vector_is_several_columns_or_a_column_of_arrays():
    table = pd.DataFrame({"a": [1, 3], "b": [2.0, 4.0], "both": [[1.0, 2.0], [3.0, 4.0]]})
    for x in "both", ["a", "b"]:
        first = run(from_frame(table, x=x).pipe(ops.first()))
        assert (first.x.tolist(), first.next_x.tolist()) == ([[1, 2]], [[3, 4]])


def test_blocks_give_the_numbers_of_single_events():
    random = np.random.default_rng(1)
    table = pd.DataFrame({"reward": random.random(4200), "terminated": random.random(4200) < 0.1})
    blocks = [table[:7], table[:0], dict(table[7:4000]), dict(table.iloc[4000]), table[4001:]]
    frames = []
    for items in table.to_dict("records"), blocks:
        log = LogFrame(fields=["action", "next_action", "return"])
        stages = SampleAverage(), EpsilonGreedy(epsilon=[0.2, 0.7]), Return(), log
        run(reactivex.from_iterable(items).pipe(as_steps(actions=2), *stages))
        frames.append(log.frame)
    assert len(frames[0]) == 8400
    pd.testing.assert_frame_equal(*frames)


def test_a_live_choice_becomes_the_next_events_action():
    live, events = Subject(), []
    live.pipe(as_steps(actions=3), SampleAverage(), EpsilonGreedy(epsilon=1)).subscribe(
        events.append
    )
    for reward in range(30):
        live.on_next(reward)
    actions = [event.action[0] for event in events]
    assert actions[1:] == [event.next_action[0] for event in events[:-1]]
    assert set(actions) == {0, 1, 2}

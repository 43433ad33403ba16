"""Studies whose factors shape a schedule."""

import pytest
from reactivex.subject import Subject

from scenarios.command import UsageError
from scenarios.study import FullFactorial, Linear, Study
from streams import Stage, parameter, writes


class Sum(Stage):
    rate: float = parameter(0.0)
    total: float = writes(field="return")

    def step(self):
        self.total += self.rate


def steady(value):
    return lambda t: value


def conduct(graph, out):
    study = Study(graph=graph, factors=[Linear("start", 6, 12)], design=FullFactorial(), steps=3)
    return study.run(out, report=False, workers=1).runs


def test_each_run_has_its_own_schedule(tmp_path):
    runs = conduct(lambda start: [Sum(rate=lambda t: start / (1 + t))], tmp_path)
    assert set(zip(runs["start"], runs["return"], strict=True)) == {(6, 11), (9, 16.5), (12, 22)}


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda start: [Sum(rate=lambda t: start[0] / (1 + t))], "depends on the other runs"),
        (lambda start: [Sum(rate=lambda t: max(start))], "depends on the other runs"),
        (lambda start: [Sum(rate=steady(start - min(start)))], "depends on the other runs"),
        (lambda start: [Sum(rate=Subject())], "could not be repeated"),
    ],
)
def test_a_schedule_that_is_not_the_runs_own_is_refused(graph, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        conduct(graph, tmp_path)

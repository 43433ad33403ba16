"""The samples of saved runs come in the batches that the runner makes, and cover every group."""

import numpy as np
import pytest

from scenarios.runs import sampling
from scenarios.runs.jobs import Jobs


def saved_groups(rng):
    sizes = rng.integers(1, 90, rng.integers(1, 6))
    agents = np.repeat(np.array(list("abcde")[: len(sizes)], object), sizes)
    settings = {"agent": agents, "alpha": rng.random(len(agents))}
    return Jobs(rng.permutation(len(agents)) * 3, settings)


@pytest.mark.parametrize("seed", range(20))
def test_each_run_is_sampled_once_and_in_full_batches(seed, monkeypatch):
    monkeypatch.setattr(sampling, "perf_counter", lambda: 0)
    rng = np.random.default_rng(seed)
    saved, size = saved_groups(rng), int(rng.integers(1, 20))
    failed = rng.choice(saved.runs, 1)
    first, *later = sampling.samples(saved.groups(), failed, lambda _: size)

    alpha = saved.settings["alpha"]
    assert {*saved.runs[[alpha.argmin(), alpha.argmax()]], *failed} <= {*Jobs.joined(first).runs}
    assert len(first) == len(saved.groups())
    batches = [batch for sample in (first, *later) for batch in sample]
    for group in saved.groups():
        own = [batch for batch in batches if batch.shared() == group.shared()]
        assert sorted(Jobs.joined(own).runs) == sorted(group.runs)
        assert all(len(batch) % size == 0 for batch in own[:-1])


def test_slow_runs_are_sampled_for_about_two_seconds(monkeypatch):
    saved, made = Jobs(np.arange(10_000), {"alpha": np.linspace(0, 1, 10_000)}), []
    monkeypatch.setattr(sampling, "perf_counter", lambda: 0.01 * len(made))
    for sample in sampling.samples([saved], np.empty(0, int), lambda _: 10):
        made += Jobs.joined(sample).runs.tolist()
    assert 200 < len(made) < 450  # each sample is at most as large as all those before it
    assert np.histogram(made, 4, (0, 10_000))[0].min() > 20

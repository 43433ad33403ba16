"""Every signal, with every learner, on every domain."""

from itertools import product

import numpy as np
import pytest

import components as c
from streams import GraphError, closed_loop, run

COUNTING = [c.Novelty, c.Surprise, c.InformationGain, c.Empowerment]
SIGNALS = [*COUNTING, c.AbsoluteError, c.ErrorReduction, c.WeightChange, c.UDE]
LEARNERS = [c.WatkinsQ, c.Sarsa, c.JitteredQ, c.Planner]
DOMAINS = {
    "curiosity-bandit": c.CuriosityBandit,
    "drifter-distractor": c.DrifterDistractor,
    "bernoulli": lambda: c.BernoulliBandit([0.9, 0.6]),
    "four-rooms": lambda: c.FourRooms(2, goal=True),
    "tv-maze": lambda: c.TVMaze(3),
    "tv-grid": lambda: c.TVGrid("ST\n.G", 3),
    "hungry-thirsty": c.HungryThirsty,
    "riverswim": c.RiverSwim,
}


@pytest.mark.parametrize("domain", DOMAINS)
def test_every_signal_drives_every_learner(domain):
    """All the pairs share one graph. It runs as Python, as compiling would take far longer."""
    pairs = {f"{s.__name__}_{each.__name__}": (s, each) for s, each in product(SIGNALS, LEARNERS)}
    graph = [DOMAINS[domain](), c.EpsilonGreedy(epsilon=1), c.WatkinsQ(reward="reward")]
    graph += [c.CountModel(), c.Sensor(), c.Autostep(reward="sensation", alpha=0.5)]
    graph += [signal(curiosity=signal.__name__) for signal in SIGNALS]
    graph += [learner(reward=s.__name__, values=name) for name, (s, learner) in pairs.items()]
    last = run(closed_loop(*graph, steps=40, debug=True))
    for name, (signal, learner) in pairs.items():
        # With one state, every transition is certain.
        silent = last[name].shape[1] == 1 and signal in COUNTING[1:]
        start = 0.001 if learner is c.JitteredQ else 1e-12
        assert (np.abs(last[name]).max() > start) != silent, name


@pytest.mark.parametrize("at", range(len(DOMAINS)), ids=list(DOMAINS))
def test_a_covering_sample_runs_compiled_as_it_does_in_python(at):
    """Each domain and each signal once, and each learner twice. Counts go with many states."""
    domain, signal = [*DOMAINS.values()][at](), SIGNALS[(at - 3) % len(SIGNALS)]
    source = [c.CountModel(), c.Autostep(alpha=0.5)] if signal not in COUNTING else [c.CountModel()]
    learner = LEARNERS[at % len(LEARNERS)](reward="curiosity", optimism=1)
    graph = domain, c.EpsilonGreedy(epsilon=1), *source, signal(), learner
    compiled, python = (
        run(closed_loop(*graph, runs=2, steps=100, debug=debug)).values for debug in (False, True)
    )
    assert np.ptp(python) > 0.01
    np.testing.assert_allclose(compiled, python, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("signal", SIGNALS)
def test_a_signal_without_its_source_is_refused_with_the_reason(signal):
    lacking = "count|counts" if signal in COUNTING else "td_error|step_size"
    with pytest.raises(GraphError, match=f"{signal.__name__} reads '.*({lacking})'.*writes"):
        closed_loop(c.TVMaze(3), c.EpsilonGreedy(), signal(), c.WatkinsQ())

"""Agents set side by side on domains: one runner for every command that compares.

A command module declares what there is, and what it shows by default::

    def comparison() -> Comparison:
        from components import ...                    # here, so that --help answers at once

        def q_learning(epsilon=0.1, alpha=0.1):       # keywords are settings, for --set
            return [EpsilonGreedy(epsilon=epsilon), WatkinsQ(reward="reward", alpha=alpha)]

        return Comparison(
            title="Walking",
            domains={
                "chain": Domain(lambda: [Chain()], steps=1000, settings={"q": {"alpha": 0.5}}),
                "gym:ID": Domain(lambda id: [Gym(id)]),    # --domain gym:FrozenLake-v1
            },
            agents={"q": Agent(q_learning, "Q-learning")},
            sinks=lambda: [Return()],
            measures=[Measure("return"), Measure("late_reward", "return", late=0.2)],
            curves=[Curve("reward", "return", per_step=True)],
            experiments=[
                Experiment("chain", ["q", "q:epsilon=0.5"]),
                Experiment("chain", ["q"], sweep=("alpha", [0.01, 0.1, 1])),
            ],
            findings=lambda results: ["..."],         # before the rankings; remarks= go after
            notes=lambda results, panel: ["..."],     # on one experiment, the chief first
            sections=lambda results: [Section(...)],
        )

    def main(argv=None) -> int:
        return compare(Command("walk", __doc__, example="--agent q"), comparison, argv)

Outside this package, the command's name is its file's: ``Command(__file__, ...)``.

A graph is the domain's stages, the agent's, the comparison's sinks, then the domain's own sinks.
A function that makes stages may also ask, by an argument's name, for ``steps``, for ``domain``
(the list of the domain's stages) and for ``folder`` (the results folder, or None in a check or a
replay). A domain on an agent is a *case*. `definition` documents every declaration.

`Comparison.run` gives `results.Results`, which ``findings`` and ``sections`` also get:

    results.runs, .curves, .measures        those CSV files as DataFrames; so too .tuning, .scores
    results.differences                     pairs.csv
    results.panels                          experiments: .domain, .title, .cases, .sweep, .lines()
    results.find(domain, agent)             one case, or None if it was not run
    case.domain, .agent, .settings, .steps, .runs
    results.values(case, "visits")          a measure or curve of the runs that did not fail
    results.estimate(case, "return")        .mean, .std_error, .low, .high (95%); str() to print
    estimate.iqm                            the interquartile mean, and its interval
    estimate.differs(other)                 Welch's test at 5%, for one pair alone
    results.pairs(cases, "return")          every pair, corrected: .above(one.key, other.key)
    results.reached(case, "first_reward")   which runs reached the goal of a censored time
    results.choosing, results.held_out      halves of the runs: choose on one, report on the other
    plots.curve_plot, means_plot, sweep_plot, map_plot      figures for more sections

A command's own flag is a short way to write ``--set``: add it to the `Command`, and name it
in ``compare(..., flags=["learner"])``.
"""

from scenarios.comparison.command_line import compare
from scenarios.comparison.comparison import Comparison
from scenarios.comparison.definition import Agent, Curve, Domain, Experiment, Measure

__all__ = ["Agent", "Comparison", "Curve", "Domain", "Experiment", "Measure", "compare"]

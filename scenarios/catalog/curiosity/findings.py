"""The sentences that the `curiosity` and `noisy_tv` reports write about their runs.

A sentence is left out if the agents or domains that it is about were not run.
"""

from collections.abc import Iterator
from functools import partial

from scenarios.comparison.cases import Case, Panel
from scenarios.comparison.definition import Measure
from scenarios.comparison.findings import stated
from scenarios.comparison.ranking import in_order, is_ahead
from scenarios.comparison.results import Estimate, Results
from scenarios.comparison.tables import runs_that_reached
from scenarios.report.page import Section
from scenarios.report.wording import cell, listed, number, percent

TRAPPED, DRAWN = 0.5, 0.1
"""An agent is trapped if it spends over half its steps at the TV, and free if under a tenth."""

# The measures that are times, and what a run has done when it reaches each one's goal.
GOALS = {"cover_time": "visited every state", "first_reward": "found the reward"}


def exploring(results: Results, panel: Panel) -> list[str]:
    """The notes on one experiment of `curiosity`."""
    tellers = [] if panel.sweep else [_sooner, _unfinished, _attending]
    return [sentence for tell in tellers for sentence in tell(results, panel)]


def tv_findings(results: Results) -> list[str]:
    """What opens the `noisy_tv` report: who is trapped, who leaves, and whether UDE likes noise."""
    panels = [panel for panel in results.panels if not panel.sweep]
    told = [
        (
            "The TV traps some agents, which watch it for this share of the last fifth of a run.",
            _trapped,
        ),
        (
            f"Some agents watch the TV and then leave: their share there falls under {DRAWN:.0%}.",
            _leaving,
        ),
        (
            "The paper's agent gives the noise arm, one of three, this share of its steps.",
            _on_noise,
        ),
    ]
    found = []
    for opening, agents in told:
        each = [f"On {p.domain}: {listed(some)}." for p in panels if (some := agents(results, p))]
        found += [" ".join([opening, *each])] if each else []
    return found


def watching(results: Results, panel: Panel) -> list[str]:
    """The notes on one experiment of `noisy_tv`."""
    tellers = [_swept] if panel.sweep else [_sometimes_trapped, _signal_by_arm]
    return [sentence for tell in tellers for sentence in tell(results, panel)]


def why_ude_likes_noise(results: Results) -> list[Section]:
    """An explanation, shown only if the paper's agent pulled the noise arm more than its third."""
    papers = [_paper_on_its_bandit(results, panel) for panel in results.panels]
    if not any(share.low > 1 / 3 for each in papers for share, _ in each.values()):
        return []
    text = [
        "UDE (unexpected demon error) is the absolute value of a moving average of prediction "
        "errors, divided by their variance or, in other readings, their standard deviation. "
        "Averaging is meant to make noise cancel, but it cancels only in part. With step size β₀, "
        "the average keeps √(β₀ / (2 - β₀)) of the standard deviation of independent errors. That "
        "is 58% at β₀ = 0.5, the centre of the paper's design. The absolute value turns what "
        "remains into a positive reward.",
        "The division does not help, because all the arms share one variance. The equation printed "
        "in the paper has no absolute value, so under that reading the reward for noise averages "
        "to zero. A small β₀ lets more of the noise cancel, but it also credits each error to arms "
        "that are pulled later.",
    ]
    return [Section("Why UDE attends to noise", text)]


def _means(results: Results, panel: Panel, measure: str) -> dict[str, Estimate]:
    """The mean of a measure for each agent that has it."""
    return {
        case.agent: results.estimate(case, measure)
        for case in panel.cases
        if measure in results.outcomes[case.key].measures and len(results.values(case, measure))
    }


def _times(results: Results, panel: Panel) -> Iterator[tuple[Measure, list[Case]]]:
    """Each time to a goal that the experiment measured, with its cases from fastest to slowest."""
    for measure in results.numbers(*panel.cases):
        if measure.name in GOALS:
            yield measure, in_order(results, panel.cases, measure)


def _sooner(results: Results, panel: Panel) -> Iterator[str]:
    """Which signals reach the goal clearly sooner, or clearly later, than no signal does."""
    for time, cases in _times(results, panel):
        if not (plain := next((case for case in cases if case.agent == "none"), None)):
            continue
        beats = partial(is_ahead, results.pairs(panel.cases, time.name), time)
        controls = [case for case in cases if case.agent.startswith("none:")]
        signals = [case for case in cases if case != plain and case not in controls]
        usual = results.estimate(plain, time.name).mean
        faster = [
            f"{case.agent} {results.estimate(case, time.name).mean / usual:.0%}"
            for case in signals
            if beats(case, plain)
        ]
        if faster:
            yield (
                f"On {panel.domain} with no curiosity signal, the restricted mean {time.label}, in "
                f"steps, is {stated(results, plain, time)}. These signals are clearly faster, and "
                f"need only a share of that: {listed(faster, most=12)}."
            )
        for control in controls:
            if signals and all(beats(control, case) for case in signals):
                yield (
                    f"On {panel.domain}, {control.agent} has no signal, yet is clearly faster than "
                    f"every signal. Its restricted mean is {stated(results, control, time)}."
                )
        if slow := [case.agent for case in signals if beats(plain, case)]:
            yield f"On {panel.domain}, having no signal is clearly faster than {listed(slow)}."


def _unfinished(results: Results, panel: Panel) -> Iterator[str]:
    """How many runs reached the goal, for each agent that had a run which did not."""
    for time, cases in _times(results, panel):
        short = [
            f"{runs_that_reached(results, case, time.name)} with {case.agent}"
            for case in cases
            if not results.reached(case, time.name).all()
        ]
        if short:
            yield (
                f"On {panel.domain}, some runs never {GOALS[time.name]}. "
                f"The runs that did were {listed(short, most=12)}."
            )


def _attending(results: Results, panel: Panel) -> Iterator[str]:
    """Which agents mostly pull the drifting arm, and which mostly pull the noisy arms."""
    drifter, noise = (_means(results, panel, f"share_{arm}") for arm in ("drifter", "distractors"))
    errors = _means(results, panel, "late_error")
    for name, share in drifter.items():
        if share.low > TRAPPED:
            usual = f", against {errors['none']} with no signal" if "none" in errors else ""
            yield (
                f"On {panel.domain}, {name} gives the drifter {percent(share.mean)} of its steps. "
                f"Its predictions end with an error of {errors[name]}{usual}."
            )
    if misled := [f"{name} ({percent(s.mean)})" for name, s in noise.items() if s.mean > 2 / 3]:
        yield f"On {panel.domain}, noise gets over two thirds of the steps of {listed(misled)}."


def _trapped(results: Results, panel: Panel) -> list[str]:
    late = _means(results, panel, "late_share_tv")
    return [f"{name} ({percent(s.mean)})" for name, s in late.items() if s.mean > TRAPPED]


def _leaving(results: Results, panel: Panel) -> list[str]:
    """The agents whose share of steps at the TV rises, and then falls for good."""
    late, leaving = _means(results, panel, "late_share_tv"), []
    for case in panel.cases:
        if case.agent in late and late[case.agent].mean < DRAWN:
            curve = next(c for c in results.graphs[case.key].curves if c.name == "at_tv")
            times, shares = results.curve(case, curve)
            if shares.mean.max() > 2 * DRAWN and shares.mean[-1] < DRAWN:
                leaving.append(f"{case.agent} (after {times[shares.mean >= DRAWN][-1]:,} steps)")
    return leaving


def _on_noise(results: Results, panel: Panel) -> list[str]:
    papers = _paper_on_its_bandit(results, panel)
    return [f"{name} ({percent(share.mean)})" for name, (share, _) in papers.items()]


def _sometimes_trapped(results: Results, panel: Panel) -> Iterator[str]:
    """The agents that are not trapped on average, although some of their runs are."""
    late = _means(results, panel, "late_share_tv")
    some = [
        f"{count} of {late[case.agent].runs} with {case.agent}"
        for case in panel.cases
        if case.agent in late and late[case.agent].mean <= TRAPPED
        if (count := (results.values(case, "late_share_tv") > TRAPPED).sum())
    ]
    if some:
        yield f"On {panel.domain}, some agents end trapped in only some runs: {listed(some)}."


def _swept(results: Results, panel: Panel) -> Iterator[str]:
    """At which values of the swept setting each agent is trapped, or how much it pulls noise."""
    setting, trapped, free, noise = str(panel.sweep), [], [], []
    for agent, cases in panel.lines().items():
        cases = [case for case in cases if setting in case.settings]
        measured = {name for case in cases for name in results.outcomes[case.key].measures}
        if "late_share_tv" in measured:
            held = [c for c in cases if results.estimate(c, "late_share_tv").mean > TRAPPED]
            if held:
                values = listed(cell(case.settings[setting]) for case in held)
                trapped.append(f"{agent} ({values})")
            else:
                free.append(agent)
        elif "share_random" in measured and len(cases) > 1:
            first, last = (
                f"{percent(results.estimate(c, 'share_random').mean)} "
                f"at {cell(c.settings[setting])}"
                for c in (cases[0], cases[-1])
            )
            noise.append(f"{agent} from {first} to {last}")
    if trapped:
        yield f"Values of {setting} at which {panel.domain} traps an agent: {listed(trapped)}."
    if free:
        yield f"Agents that {panel.domain} traps at no value of {setting} tried: {listed(free)}."
    if noise:
        yield f"The share of steps on the noise arm, by {setting}: {'; '.join(noise)}."


def _signal_by_arm(results: Results, panel: Panel) -> Iterator[str]:
    for name, (_, signal) in _paper_on_its_bandit(results, panel).items():
        noise, sine, constant = (number(mean, 2) for mean in signal.mean[0])
        yield (
            f"The curiosity signal of {name} averages {noise} on the noise arm, {sine} on the sine "
            f"arm and {constant} on the constant arm."
        )


def _paper_on_its_bandit(results: Results, panel: Panel) -> dict[str, tuple[Estimate, Estimate]]:
    """The share of steps on the noise arm, and the mean signal on each arm."""
    shares, signals = (_means(results, panel, name) for name in ("share_random", "mean_curiosity"))
    return {name: (shares[name], signals[name]) for name in shares if name in signals}

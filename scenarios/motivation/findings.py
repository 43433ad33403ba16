"""What the runs say about curiosity, in sentences. Each is left out if its runs were not made."""

from collections.abc import Iterator

from scenarios.comparison.cases import Panel
from scenarios.comparison.results import Estimate, Results
from scenarios.report.page import Section
from scenarios.report.wording import cell, listed, number, percent

TRAPPED, DRAWN = 0.5, 0.1
"""Shares of time at the TV: over the first an agent is trapped, and under the second it is free."""

# For each time: the measure that says whether a run got there, and the words for that aim.
AIMS = {
    "cover_time": ("coverage", "covering", "covered it"),
    "first_reward": ("found", "finding the reward on", "found the reward"),
}


def exploring(results: Results, panel: Panel) -> list[str]:
    tellers = [] if panel.sweep else [_sooner, _unfinished, _attending]
    return [sentence for tell in tellers for sentence in tell(results, panel)]


def watching(results: Results, panel: Panel) -> list[str]:
    tellers = [_swept] if panel.sweep else [_traps, _noise_arm]
    return [sentence for tell in tellers for sentence in tell(results, panel)]


def why_ude_likes_noise(results: Results) -> list[Section]:
    """Only where the paper's agent gave the noise more than one arm's share."""
    papers = [_paper_on_its_bandit(results, panel) for panel in results.panels]
    if not any(share.low > 1 / 3 for each in papers for share, _ in each.values()):
        return []
    text = [
        "UDE averages the errors before it takes their size, so that noise should cancel. But a "
        "moving average at rate β₀ keeps √(β₀ / (2 - β₀)) of the spread of independent errors: "
        "58% at the paper's centre, β₀ = 0.5. The absolute value turns that remainder into a wage.",
        "Dividing by the errors' spread does not undo this, as one spread serves all the arms. "
        "The equation as printed has no absolute value, so its noise averages to nothing. A small "
        "β₀ lets noise cancel, and also shares each error's credit among the arms pulled later.",
    ]
    return [Section("Why UDE attends to noise", text)]


def _means(results: Results, panel: Panel, measure: str) -> dict[str, Estimate]:
    """By agent, for those that have the measure."""
    return {
        case.agent: results.estimate(case, measure)
        for case in panel.cases
        if measure in results.outcomes[case.key].measures and len(results.values(case, measure))
    }


def _below(one: Estimate, other: Estimate) -> bool:
    return one.mean < other.mean and one.differs(other)


def _sooner(results: Results, panel: Panel) -> Iterator[str]:
    for time, (progress, aim, _) in AIMS.items():
        times = _means(results, panel, time)
        if not (plain := times.pop("none", None)):
            continue
        controls = {name: times.pop(name) for name in list(times) if name.startswith("none:")}
        # A mean over unfinished runs is too low, so a ratio of two such means bounds nothing.
        cut = {name for name, share in _means(results, panel, progress).items() if share.mean < 1}
        faster = [
            f"{name} {each.mean / plain.mean:.0%}"
            f"{' or more' * (name in cut)}{' or less' * ('none' in cut)}"
            for name, each in sorted(times.items(), key=lambda item: item[1].mean)
            if _below(each, plain) and not {name, "none"} <= cut
        ]
        if faster:
            yield (
                f"With no signal, {aim} {panel.domain} takes {'at least ' * ('none' in cut)}"
                f"{plain} steps. The best signals need a part of that: {listed(faster[:3])}."
            )
        for name, control in controls.items():
            if times and name not in cut and all(_below(control, each) for each in times.values()):
                yield f"The control {name}, with no signal, beats every signal: {control} steps."
        if "none" not in cut and (slow := [name for name in times if _below(plain, times[name])]):
            yield f"Slower at {aim} {panel.domain} than no signal at all: {listed(slow)}."


def _unfinished(results: Results, panel: Panel) -> Iterator[str]:
    for time, (progress, _, aim) in AIMS.items():
        timed = _means(results, panel, time)
        short = [
            f"{count} of {timed[case.agent].runs} with {case.agent}"
            for case in panel.cases
            if case.agent in timed and (count := (results.values(case, progress) < 1).sum())
        ]
        if short:
            yield (
                f"On {panel.domain}, runs that never {aim} count as their length, so their mean "
                f"times are too low: {listed(short, most=12)}."
            )


def _attending(results: Results, panel: Panel) -> Iterator[str]:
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
        yield f"On {panel.domain}, over two thirds of the steps go to noise with {listed(misled)}."


def _traps(results: Results, panel: Panel) -> Iterator[str]:
    late = _means(results, panel, "late_share_tv")
    if held := [f"{name} ({percent(s.mean)})" for name, s in late.items() if s.mean > TRAPPED]:
        yield f"On {panel.domain}, the TV traps {listed(held)} for most of the last fifth."
    for case in panel.cases:
        if case.agent in late and late[case.agent].mean < DRAWN:
            curve = next(c for c in results.graphs[case.key].curves if c.name == "at_tv")
            times, shares = results.curve(case, curve)
            if shares.mean.max() > 2 * DRAWN and shares.mean[-1] < DRAWN:
                yield (
                    f"On {panel.domain}, {case.agent} watches up to {percent(shares.mean.max())} "
                    f"of the time, but under {DRAWN:.0%} after "
                    f"{times[shares.mean >= DRAWN][-1]:,} steps."
                )
    some = [
        f"{count} of {late[case.agent].runs} with {case.agent}"
        for case in panel.cases
        if case.agent in late and late[case.agent].mean <= TRAPPED
        if (count := (results.values(case, "late_share_tv") > TRAPPED).sum())
    ]
    if some:
        yield f"On {panel.domain}, only some runs end trapped: {listed(some)}."


def _swept(results: Results, panel: Panel) -> Iterator[str]:
    """Who is trapped at which values of the setting, or for the paper's agent the noise's share."""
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
        yield f"With {setting}, the noise arm's share goes: {'; '.join(noise)}."


def _noise_arm(results: Results, panel: Panel) -> Iterator[str]:
    for name, (share, signal) in _paper_on_its_bandit(results, panel).items():
        noise, sine, constant = (number(mean, 2) for mean in signal.mean[0])
        yield (
            f"On {panel.domain}, {name} spends {percent(share.mean)} of its steps on the noise "
            f"arm. Its signal averages {noise} there, {sine} on the sine and {constant} on the "
            "constant."
        )


def _paper_on_its_bandit(results: Results, panel: Panel) -> dict[str, tuple[Estimate, Estimate]]:
    """The share of steps on the noise arm, and the mean signal on each arm."""
    shares, signals = (_means(results, panel, name) for name in ("share_random", "mean_curiosity"))
    return {name: (shares[name], signals[name]) for name in shares if name in signals}

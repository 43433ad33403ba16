"""The page of a fit."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from scenarios.fitting.results import Fits
from scenarios.report import style
from scenarios.report.page import Content, Heading, Page, Plot, Section, Table, how_to_repeat
from scenarios.report.wording import count, number, percent, with_error

TITLE = "Fitted choices"
MOST_PLOTS = 6
"""Parameters of one agent to draw. The tables have them all."""


def page(
    fits: Fits, command: str, facts: Any, findings: Sequence[str], sections: Sequence[Section]
) -> Page:
    own = [_agents(fits), _parameters(fits, fits.fitted), _behaviour(fits), _recovery(fits)]
    own += [Section("The trials", [list(fits.recipe.trials.notes)]), how_to_repeat(command, facts)]
    return Page(TITLE, [*findings, *_findings(fits)], [*sections, *own], _subtitle(fits))


def brief(fits: Fits) -> Page:
    """The findings, the table of agents and the best agent's parameters, for a notebook."""
    sections = [_agents(fits), _parameters(fits, [_scores(fits).idxmax()])]
    return Page(TITLE, [*_findings(fits), *fits.recipe.trials.notes], sections, _subtitle(fits))


def _subtitle(fits: Fits) -> str:
    trials, recipe = fits.recipe.trials, fits.recipe
    size = f"{count(len(trials.subjects), 'subject')} and {count(len(trials.frame), 'trial')}"
    method = "with priors" if recipe.priors else "by maximum likelihood"
    whom = "all subjects together" if recipe.shared else "each subject"
    return f"{size}. Agents are fitted to {whom}, {method}."


def _scores(fits: Fits) -> pd.Series:
    """A score for each agent, of which the highest is the best."""
    models = fits.models.set_index("agent")
    return models["held_out"] if "held_out" in models else -models["bic"]


def _findings(fits: Fits) -> list[str]:
    models, trials = fits.models.set_index("agent"), fits.recipe.trials
    is_held_out, scores = "held_out" in models, _scores(fits)
    best = scores.idxmax()
    total = models["held_out" if is_held_out else "log_likelihood"][best]
    typical, chance = np.exp(total / len(trials.frame)), 1 / trials.sizes["actions"]
    choice = "held-out choice" if is_held_out else "choice"
    lines = [
        f"{best} gives a typical {choice} a probability of {typical:.3f}, where guessing gives "
        f"{chance:.3f}."
    ]
    if len(models) > 1:
        second = scores.drop(best).idxmax()
        lead = f"{number(scores[best] - scores[second], 3)} better than that of {second}"
        measure = "held-out log-likelihood" if is_held_out else "BIC"
        commonest = models["exceedance"].idxmax()
        lines.insert(0, f"{best} fits best: its {measure} is {lead}.")
        lines.append(
            f"The probability that more subjects follow {commonest} than any other of these "
            f"agents is {percent(models['exceedance'][commonest])}."
        )
    return [*lines, *fits.recognition()]


def _agents(fits: Fits) -> Section:
    held = "groups of subjects" if fits.recipe.shared else "stretches of each subject's trials"
    text = (
        "A higher log-likelihood is better, and so is a lower BIC, which charges for each "
        "parameter. The exceedance is the probability that an agent is the commonest among the "
        "subjects, allowing that all may be equally common."
    )
    if folds := fits.recipe.fold_count:
        text += f" The held-out score predicts each of {folds} {held} from the others."
    return Section("Agents", [text, Table(fits.models.round({"exceedance": 3}))])


def _parameters(fits: Fits, agents: Iterable[str]) -> Section:
    blocks: list[Content] = []
    for at, name in enumerate(agents):
        fitted = fits.fitted[name]
        table, rows, names = fitted.table(), [], fitted.model.names
        for parameter, free in zip(names, fitted.model.frees, strict=True):
            values, errors = table[parameter], table[f"{parameter}_se"]
            row = {"parameter": parameter, "bounds": f"{free.low:g} to {free.high:g}"}
            if fitted.shared:
                row["estimate"] = with_error(values[0], errors[0])
            else:
                low, median, high = (number(each, 3) for each in values.quantile([0.25, 0.5, 0.75]))
                row |= {"median": median, "middle half": f"{low} to {high}"}
                row["median standard error"] = number(errors.dropna().median(), 2)
            rows.append(row)
        blocks += [Heading(name), *filter(None, [fitted.model.agent.about])]
        blocks += [Table(pd.DataFrame(rows))] * bool(rows)
        if notices := [line for line in fits.notices() if line.startswith(f"{name}: ")]:
            blocks.append([line.removeprefix(f"{name}: ") for line in notices])
        for index, parameter in enumerate([] if fitted.shared else names[:MOST_PLOTS]):
            blocks.append(_estimates(table, parameter, f"estimates-{at}-{index}"))
    return Section("Parameters", blocks)


def _estimates(table: pd.DataFrame, parameter: str, name: str) -> Plot:
    table = table.sort_values(parameter, ignore_index=True)
    values, errors = table[parameter], table[f"{parameter}_se"]
    with style.chart("subjects, from lowest to highest", parameter, height=1.9) as axes:
        axes.vlines(table.index + 1, values - errors, values + errors, style.SKY, linewidth=0.8)
        colours = np.where(errors.isna(), style.ORANGE, style.BLUE)
        axes.scatter(table.index + 1, values, 8, colours, linewidths=0, zorder=3)
        caption = "± one standard error. Orange marks one that is at a bound or not identified."
        return style.plot(axes, name, f"Each subject's {parameter}, {caption}")


def _behaviour(fits: Fits) -> Section:
    world = "the given domain" if fits.recipe.domain else "a world estimated from the recording"
    text = (
        f"Here each subject's fitted agent chooses for itself, in {world}. An agent that predicts "
        "single choices well may still behave unlike people."
    )
    blocks: list[Content] = [text]
    lines = dict(list(fits.behaviour.groupby("agent", sort=False)))
    measures = {"reward": "reward"} if fits.recipe.trials.has_rewards else {}
    for measure, label in (measures | {"stay": "share of choices repeated"}).items():
        with style.chart("tenth of a block", label, key=list(lines)) as axes:
            drawn = []
            for at, rows in enumerate(lines.values()):
                colour = style.COLOURS[(at - 1) % len(style.COLOURS)] if at else style.INK
                drawn += axes.plot(rows["tenth"], rows[measure], color=colour)
            people = lines["people"]
            band = (people[measure] + sign * people[f"{measure}_se"] for sign in (-1, 1))
            axes.fill_between(people["tenth"], *band, color=style.PALE, linewidth=0)
            style.legend(axes, drawn, list(lines))
            caption = f"The {label}. The band is the people's mean ± one standard error."
            blocks.append(style.plot(axes, measure, caption))
    return Section("Behaviour", blocks)


def _recovery(fits: Fits) -> Section:
    if not fits.refitted:
        return Section("Recovery", [])
    text = (
        "Each fitted agent has simulated as many trials as its subject made, and every agent has "
        "been fitted to those. Trust a parameter, or a choice between agents, only if it is found "
        "again here."
    )
    rows, plots = [], list[Content]()
    for (agent, name), pairs in fits.recovery.groupby(["agent", "parameter"], sort=False):
        true, fitted = pairs["true"], pairs["fitted"]
        varies = true.nunique() > 1 and fitted.nunique() > 1
        bias = with_error((fitted - true).mean(), (fitted - true).sem())
        rows.append([agent, name, bias, true.corr(fitted, "spearman") if varies else np.nan])
        if varies and name in fits.fitted[agent].model.names[:MOST_PLOTS]:
            with style.chart(f"true {name}", f"fitted {name}") as axes:
                axes.axline((true.min(), true.min()), slope=1, color=style.PALE, zorder=0)
                axes.scatter(true, fitted, 8, style.BLUE, linewidths=0)
                caption = f"Each subject's {name} of {agent}. On the line, the fit is exact."
                plots.append(style.plot(axes, f"recovery-{len(plots)}", caption))
    table = pd.DataFrame(rows, columns=["agent", "parameter", "bias", "rank correlation"])
    caption = "Of the subjects that each agent simulated, the share whom each agent fits best."
    confusion = Table(fits.confusion.round(2), caption)
    caption = "The bias is the mean of the fitted less the true values, ± one standard error."
    return Section("Recovery", [text, confusion, Table(table.round(2), caption), *plots])

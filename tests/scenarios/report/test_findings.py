from itertools import product

import numpy as np
import pandas as pd
import pydoe
import pytest

from scenarios.analysis.coding import Numeric
from scenarios.analysis.sobol import sobol_indices
from scenarios.analysis.surface import analyze
from scenarios.report.screening import Published, Screening, Trial
from scenarios.report.screening.findings import findings
from scenarios.report.screening.summary import short_table
from scenarios.report.wording import listed, number, with_error

GRID = list(product([-1, 0, 1], repeat=4))
NAMES = ["eps", "beta", "gamma", "idle"]


def study(response, design=GRID, noise=(-1, 1), minimize=(), order="quadratic", **more):
    """Each point gets each value of `noise` once, so the noise is the same everywhere."""
    runs = pd.DataFrame(np.tile(design, (len(noise), 1)))
    runs.columns = names = NAMES[: runs.shape[1]]
    runs["y"] = runs.eval(response) + np.repeat(noise, len(design))
    codings = [Numeric(name, -1, 1) for name in names]
    analysis = analyze(runs, codings, ["y"], minimize=minimize, order=order)
    return Screening("A study", analysis, "y", **more)


def said(*arguments, **more):
    return " ".join(findings(study(*arguments, **more)))


def test_known_effects_are_named_with_their_directions():
    found = findings(study("3 * eps - 2 * beta - 4 * gamma**2 + 2 * eps * gamma"))
    assert found[0] == (
        "3 of 4 factors change y: it rises with eps; it peaks within the range of gamma; "
        "it falls with beta."
    )
    assert "eps × gamma" in found[1]
    assert "idle" not in " ".join(found)


def test_an_effect_that_passes_only_the_classical_test_is_not_claimed():
    screening = study("0.25 * eps")  # t = 2.47, so p = 0.014, among 14 tests
    assert screening.surface.reduced.labels == ["Intercept", "eps"]
    for text in (" ".join(findings(screening)), short_table(screening)):
        assert "told from noise" in text
        assert "eps" not in text
        assert "predicted" not in text


def test_a_curve_that_turns_is_not_said_to_rise():
    assert said("eps + 3 * eps**2").startswith("1 of 4 factors changes y: it dips within the range")
    assert "it rises with eps; it curves upward in eps." in said("9 * eps + 3 * eps**2")


def test_noise_is_a_share_of_what_the_model_leaves():
    # Replicates of -1 and +1 have the variance 2; the residual's is (162 + 48 * 9) / 147.
    assert "run-to-run noise is 49.5% of the rest" in said("eps + 3 * eps * beta * gamma")
    assert "run-to-run noise is all of the rest" in said("3 * eps")


def test_the_optimum_is_named_even_if_the_reduced_model_has_a_doubtful_factor():
    assert "optimum: eps = 1 (the other settings are" in said("3 * eps + 0.25 * beta")


def test_identical_replicates_give_the_analysis_of_one():
    wiggle = "3 * eps + sin(9 * beta + 31 * gamma + 77 * idle)"
    once, often = (study(wiggle, noise=[0] * copies) for copies in (1, 10))
    pd.testing.assert_frame_equal(often.analysis.effects, once.analysis.effects)
    assert often.surface.failed.empty
    assert "810 runs" in short_table(often)
    assert "each of the 81 design points counts once" in short_table(often)


def test_a_noiseless_response_that_the_model_meets_everywhere_has_an_optimum():
    exact = study("eps - beta", list(product([-1, 1], repeat=2)), [0, 0])
    assert "optimum: eps=1, beta=-1" in short_table(exact)


def test_an_interaction_that_passes_for_a_main_effect_is_named():
    screening = study("9 * eps * beta", pydoe.pbdesign(3), order="linear")
    assert findings(screening)[0].startswith("1 of 3 factors may change y")
    assert "cannot tell gamma from eps:beta" in short_table(screening)
    partly = study("9 * eps", pydoe.pbdesign(11)[:, :4], order="linear").surface.aliases
    assert list(partly.values()) == [["beta:gamma", "beta:idle", "gamma:idle"]]
    assert not study("9 * eps", order="linear").surface.aliases


def test_failed_fresh_runs_are_counted_and_earn_no_verdict():
    screening = study(
        "3 * eps",
        confirmed={"y": Trial({}, 3, 0.1, 5, 45, "diverged")},
        references={"chance": Trial({}, 0, 0.1, 50), "search": Trial({}, np.nan, np.nan, 0, 50)},
        search=Trial({}, 9, 0.1, 49, 1),
    )
    text = " ".join(findings(screening))
    assert "45 of 50 fresh runs failed (diverged), so they are not recommended" in text
    assert "chance, 0.00 ± 0.10; search, all 50 failed" in text
    assert not any(verdict in text for verdict in ("agrees", "better", "worse"))
    for part in ("(45 of 50 failed)", "(1 of 50 failed)", "all 50", "optimum (not recommended)"):
        assert part in short_table(screening)


def test_lack_of_fit_is_admitted():
    assert "Lack of fit is significant" in said("eps + 3 * eps * beta * gamma")
    assert "Lack of fit" not in said("eps")


@pytest.mark.parametrize(("mean", "verdict"), [(3.1, "which agrees"), (2, "which disagrees")])
def test_fresh_runs_judge_the_optimum(mean, verdict):
    text = said("3 * eps", confirmed={"y": Trial({}, mean, 0.1, 50)})
    assert "highest y predicted is 3.00" in text
    assert f"50 fresh runs gave {mean:.2f} ± 0.10, {verdict}" in text


def test_rivals_are_judged_in_the_direction_of_the_goal():
    text = said(
        "3 * eps",
        minimize=["y"],
        confirmed={"y": Trial({}, -3, 0.1, 50)},
        references={"chance": Trial({}, 0, 0.1, 50), "a twin": Trial({}, -3.1, 0.1, 50)},
        search=Trial({}, -9, 0.1, 50),
    )
    assert "lowest y predicted is -3.00" in text
    assert "chance, 0.00 ± 0.10 (worse" in text
    assert "a twin, -3.10 ± 0.10 (not distinguishable" in text
    assert "-9.00 ± 0.10 (better" in text


@pytest.mark.parametrize(("slope", "verdict"), [(3, "agree with"), (30, "differ from")])
def test_published_coefficients_are_compared(slope, verdict):
    published = Published("Table 1", "y", {"Intercept": 0, "eps": slope}, 2)
    assert f"{verdict} those of Table 1" in said("3 * eps", [[-1], [1]], published=published)


def test_what_the_design_cannot_tell_is_said():
    square = list(product([-1, 1], repeat=2))
    assert said("eps", square, [0]).startswith("Nothing can be tested")
    assert "Left out: eps^2 and beta^2." in said("eps", square)
    assert "eps × beta (aliased with gamma:idle)" in said(
        "9 * gamma * idle", pydoe.fracfact("a b c abc")
    )
    assert "Replicates are identical" in said("eps", noise=[0, 0])
    assert "81 runs failed or had an empty cell" in said("eps", noise=[1, np.nan])


def test_sobol_indices_name_a_factor_that_no_polynomial_sees():
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, 1024, 2))
    runs = pd.DataFrame(np.vstack([a, b, *(np.where(np.eye(2)[i], b, a) for i in (0, 1))]))
    runs["y"] = np.sin(40 * runs[0])
    first = findings(study("eps", sobol=sobol_indices(runs, NAMES[:2], ["y"], runs.index)))[0]
    assert first.startswith("The variance of y is due to eps (")
    assert "beta" not in first


def test_the_terminal_gets_the_surviving_terms_and_the_optimum():
    rows = [line.split() for line in short_table(study("3 * eps - 2 * beta")).splitlines()]
    assert [row[:2] for row in rows[3:6]] == [["eps", "3"], ["beta", "-2"], []]
    assert " ".join(rows[-1]) == (
        "recommended, the model's optimum: eps=1, beta=-1, gamma=0, idle=0"
    )


def test_numbers_and_lists_read_well():
    assert [number(v) for v in (139.5106, 37822229.2, -0.0)] == ["139.5", "37,822,229", "0"]
    assert with_error(861.4, 11.2) == "861 ± 11"
    assert with_error(0.55213, 0.000999) == "0.5521 ± 0.0010"
    assert with_error(2.5, np.nan) == "2.5"
    assert [listed(range(n), 3) for n in (1, 3, 5)] == ["0", "0, 1 and 2", "0, 1 and 3 more"]

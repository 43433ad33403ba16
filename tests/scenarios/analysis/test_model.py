"""The fit, against statsmodels on the raw rows and against Ady and Pilarski's tables."""

from itertools import product

import numpy as np
import pandas as pd
import pydoe
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.multitest import multipletests

from scenarios.analysis.coding import Categorical, Numeric
from scenarios.analysis.diagnostics import agreement
from scenarios.analysis.surface import analyze

QUADRATIC = "y ~ a + b + c + a:b + a:c + b:c + I(a**2) + I(b**2) + I(c**2)"


def coded(names):
    return [Numeric(name, -1, 1) for name in names]


def unbalanced(seed):
    rng = np.random.default_rng(seed)
    runs = pd.DataFrame(rng.integers(-1, 2, (150, 3)).astype(float), columns=list("abc"))
    runs["day"] = rng.choice(["mon", "tue", "wed"], 150)
    noise = rng.normal(size=150) * np.exp(runs.a)
    return runs.assign(y=2 * runs.a + runs.b * runs.c + runs.a**2 + (runs.day == "tue") + noise)


def papers_design():
    design = pydoe.ccdesign(8, face="cci")
    return pd.DataFrame(np.tile(design / abs(design[0, 0]), (20, 1)), columns=list("abcdefgh"))


@pytest.mark.parametrize("seed", range(3))
def test_effects_equal_least_squares_on_the_raw_rows(seed):
    runs = unbalanced(seed)
    model = analyze(runs, coded("abc"), ["y"]).responses["y"].full
    plain, robust = (
        smf.ols(QUADRATIC, runs).fit(cov_type=c, use_t=True) for c in ("nonrobust", "HC3")
    )
    effects = model.effects
    assert list(effects.term) == [
        "Intercept",
        "a",
        "b",
        "c",
        "a:b",
        "a:c",
        "b:c",
        "a^2",
        "b^2",
        "c^2",
    ]
    assert_allclose(effects.coefficient, plain.params)
    assert_allclose(effects.std_error, plain.bse)
    assert_allclose(effects.t, plain.tvalues)
    assert_allclose(effects.p, plain.pvalues)
    assert_allclose(effects.robust_std_error, robust.bse)
    classical = multipletests(plain.pvalues[1:], method="holm")[1]
    adjusted, is_dropped = effects.p_adjusted[1:].to_numpy(), classical > 0.05
    assert_allclose(adjusted[is_dropped], classical[is_dropped])
    assert (adjusted >= classical * (1 - 1e-9)).all()
    fit = analyze(runs, coded("abc"), ["y"]).responses["y"].fit
    assert list(fit.params.index) == list(effects.term)
    assert_allclose([fit.params, fit.bse, fit.HC3_se], [plain.params, plain.bse, robust.bse])
    assert (fit.nobs, fit.rsquared) == (150, pytest.approx(plain.rsquared))
    assert model.r2 == pytest.approx(plain.rsquared)


def test_blocks_are_a_fixed_effect_and_pure_error_lies_within_them():
    runs = unbalanced(0)
    surface = analyze(runs, coded("abc"), ["y"], block="day").responses["y"]
    plain = smf.ols(QUADRATIC + " + C(day, Sum)", runs).fit()
    cells = smf.ols("y ~ C(cell)", runs.assign(cell=runs.groupby([*"abc", "day"]).ngroup())).fit()
    anova, expected = surface.full.anova.set_index("source"), anova_lm(plain, typ=3)
    assert_allclose(anova.ss[:-3], expected.sum_sq[1:])
    assert_allclose(anova.p[:-4], expected["PR(>F)"][1:-1])
    assert_allclose(anova.loc["Pure error", ["ss", "df"]], [cells.ssr, cells.df_resid])
    assert_allclose(anova.loc["Lack of fit", ["f", "p", "df"]], cells.compare_f_test(plain))
    assert anova.ss["Total"] == pytest.approx(plain.centered_tss)
    assert "day" in surface.reduced.anova.source.values
    assert "day" not in [term.name for term in surface.full.survivors]


def test_a_categorical_factor_is_tested_as_a_whole():
    runs = unbalanced(1)
    codings = [Numeric("a", -1, 1), Categorical("day", ("mon", "tue", "wed"))]
    anova = analyze(runs, codings, ["y"]).responses["y"].full.anova.set_index("source")
    expected = anova_lm(smf.ols("y ~ a * C(day, Sum) + I(a**2)", runs).fit(), typ=3)
    for ours, theirs in [("a", "a"), ("day", "C(day, Sum)"), ("a:day", "a:C(day, Sum)")]:
        assert_allclose(anova.loc[ours, ["ss", "df", "f", "p"]], expected.loc[theirs])


def test_sums_of_squares_do_not_depend_on_the_order_of_the_factors():
    one, other = (analyze(unbalanced(2), coded(names), ["y"]).anova for names in ("abc", "cba"))
    assert_allclose(sorted(one.ss), sorted(other.ss))
    assert one.set_index("source").ss["a"].tolist() == pytest.approx(
        other.set_index("source").ss["a"].tolist()
    )


def test_the_papers_design_gives_the_errors_and_degrees_of_freedom_of_table_b1():
    runs = papers_design().assign(y=np.random.default_rng(0).normal(size=5600))
    model = analyze(runs, coded("abcdefgh"), ["y"]).responses["y"].full
    errors = model.effects.set_index("term").std_error * np.sqrt(6808.682 / model.residual_ms)
    assert_allclose(
        errors[["Intercept", "a", "a^2", "a:b"]],
        [6.227438, 1.111231, 1.463471, 1.153179],
        atol=1e-6,
    )
    assert model.anova.df.tolist()[-4:] == [5555, 228, 5327, 5599]


def test_the_reduced_model_keeps_the_main_effects_of_a_significant_interaction():
    runs = pd.DataFrame(list(product([-1, 0, 1], repeat=3)) * 2, columns=list("abc"))
    runs["y"] = 5 * runs.a * runs.b + np.repeat([-1, 1], 27)  # noise that no term can fit
    surface = analyze(runs, coded("abc"), ["y"]).responses["y"]
    assert surface.reduced.labels == ["Intercept", "a", "b", "a:b"]
    assert [term.name for term in surface.full.survivors] == ["a:b"]


def test_factors_of_very_different_size_keep_ten_digits():
    x = np.repeat(np.arange(1, 21) * 150_000.0, 2)
    truth = [6.7e-4, 7.3e-7, -3.2e-15]
    runs = pd.DataFrame({"x": x, "y": np.polyval(truth[::-1], x) + np.tile([-2e-4, 2e-4], 20)})
    model = analyze(runs, coded("x"), ["y"]).responses["y"].full
    assert_allclose(model.coefficients, truth, rtol=1e-10)


def test_rounding_error_is_not_taken_for_an_effect():
    runs = papers_design()
    runs = runs.assign(y=0.1 + runs.a / 3, flat=0.1, zero=0.0)
    surfaces = analyze(runs, coded("abcdefgh"), ["y", "flat", "zero"]).responses
    assert surfaces["y"].reduced.labels == ["Intercept", "a"]
    assert surfaces["y"].outliers.empty
    assert surfaces["y"].stationary_point.kind == "none"
    assert surfaces["flat"].reduced.labels == surfaces["zero"].reduced.labels == ["Intercept"]


@pytest.mark.parametrize(
    ("factors", "replicates", "spread"),
    [(8, 2, lambda a: 1), (4, 5, lambda a: np.exp(2 * a)), (3, 10, lambda a: 1 + 4 * (a < -0.99))],
    ids=["few star runs", "growing variance", "one noisy point"],
)
def test_pure_noise_shows_an_effect_in_one_study_of_twenty_at_most(factors, replicates, spread):
    studies, names = 400, list("abcdefgh"[:factors])
    design = pydoe.ccdesign(factors, face="cci")
    runs = pd.DataFrame(np.tile(design, (replicates, 1)), columns=names)
    noise = np.random.default_rng(0).normal(size=(len(runs), studies))
    noise = pd.DataFrame(noise).mul(spread(runs.a), axis=0).add_prefix("y")
    analysis = analyze(runs.join(noise), coded(names), list(noise))
    rate = np.mean([bool(surface.full.survivors) for surface in analysis.responses.values()])
    assert rate <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / studies)


def test_outliers_are_those_of_bonferronis_test():
    runs = unbalanced(0).assign(run=np.arange(150) + 1000)
    runs.loc[[7, 90], "y"] += [30, -20]
    surface = analyze(runs, coded("abc"), ["y"]).responses["y"]
    terms = [f"I({t[0]}**2)" if "^" in t else t for t in surface.reduced.labels[1:]]
    expected = smf.ols("y ~ " + " + ".join(terms), runs).fit().outlier_test()
    assert surface.outliers.index.tolist() == [1007, 1090]
    assert_allclose(
        surface.outliers.studentized, expected.student_resid[expected["bonf(p)"] < 0.05]
    )


def test_agreement_with_published_coefficients_by_hand():
    runs = pd.DataFrame(list(product([-1, 1], repeat=2)) * 2, columns=["a", "b"])
    runs["y"] = 3 * runs.a + np.repeat([-1, 1], 4)  # X'X = 8I, and the residual mean square is 2
    model = analyze(runs, coded("ab"), ["y"]).responses["y"].full
    test = agreement(model, {"Intercept": 0, "a": 2, "b": 0, "b:a": 0.5}, residual_ms=3)
    assert (test.chi_squared, test.df) == (pytest.approx(8 * 1.25 / 5), 4)
    assert test.p == pytest.approx(2 / np.e)
    assert agreement(model, {"Intercept": 0, "a": 2}, 3) is None


def test_a_table_taller_than_a_block_of_rows_is_fitted_as_a_whole():
    runs = pd.DataFrame(np.random.default_rng(0).normal(size=(5000, 4)), columns=list("abcy"))
    model = analyze(runs, coded("abc"), ["y"]).responses["y"].full
    plain = smf.ols(QUADRATIC, runs).fit()
    assert_allclose(model.coefficients, plain.params)
    assert_allclose(model.effects.std_error, plain.bse)


def test_robust_errors_add_up_over_blocks_of_rows():
    rng = np.random.default_rng(1)
    runs = pd.DataFrame(rng.uniform(-1, 1, (4500, 3)), columns=list("abc"))
    runs["y"] = runs.a + rng.normal(size=4500) * np.exp(runs.b)
    model = analyze(runs, coded("abc"), ["y"]).responses["y"].full
    assert_allclose(model.effects.robust_std_error, smf.ols(QUADRATIC, runs).fit().HC3_se)

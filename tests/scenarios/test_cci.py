import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from scenarios import cci
from scenarios.catalog.published import TABLE_B1
from scenarios.study import replay
from streams import closed_loop, run

FACTORS = ["epsilon", "beta_0", "alpha_p", "alpha_c", "gamma_p", "gamma_c", "lambda_p", "lambda_c"]
SHARES = ["share_random", "share_periodic", "share_constant"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("cci")
    assert cci.main(["--out", str(out)]) == 0
    return out


@pytest.fixture(scope="module")
def runs(folder):
    return pd.read_csv(folder / "runs.csv", converters={"return": float})


@pytest.fixture(scope="module")
def summary(folder):
    return json.loads((folder / "summary.json").read_text())["responses"]["return"]


def table(folder, name, index):
    rows = pd.read_csv(folder / name).query("response == 'return' and model == 'full'")
    return rows.set_index(index)


def test_the_runs_are_the_papers(runs):
    assert list(runs) == ["run", *FACTORS, "return", *SHARES, "rms_td_error"]
    assert len(runs) == 5600
    assert runs[FACTORS].min().tolist() == [0.01, 0.01, 0.02, 0.02, 0, 0, 0, 0]
    assert runs[FACTORS].max().tolist() == [0.99, 0.99, 1, 1, 0.98, 0.98, 0.98, 0.98]
    assert np.allclose(runs[SHARES].sum(axis=1), 1)
    assert runs["return"].mean() == pytest.approx(139, abs=4)


def test_the_coefficients_agree_with_table_b1(folder, runs, summary):
    """Fitted here from runs.csv alone, with the cube at ±1."""
    x = (runs[FACTORS] - runs[FACTORS].median()) / (0.49 / 3.137858)
    x["Intercept"] = 1
    parts = [[term[:-2]] * 2 if "^" in term else term.split(":") for term in TABLE_B1.coefficients]
    matrix = np.column_stack([x[names].prod(axis=1) for names in parts])
    ours, (residual_ss,), *_ = np.linalg.lstsq(matrix, runs["return"])
    gap = matrix @ (ours - list(TABLE_B1.coefficients.values()))
    chi_squared = gap @ gap / (residual_ss / 5555 + TABLE_B1.residual_ms)
    assert chi_squared < 80
    assert summary["published"]["chi_squared"] == pytest.approx(chi_squared, rel=1e-4)
    written = table(folder, "effects.csv", "term")["coefficient"][list(TABLE_B1.coefficients)]
    assert written.to_numpy() == pytest.approx(ours, rel=1e-5)


def test_the_standard_errors_are_table_b1s_at_its_residual_mean_square(folder):
    anova = table(folder, "anova.csv", "source")
    assert anova["df"][["Residual", "Lack of fit", "Pure error"]].tolist() == [5555, 228, 5327]
    errors = table(folder, "effects.csv", "term")["std_error"]
    errors *= np.sqrt(TABLE_B1.residual_ms / anova["ms"]["Residual"])
    terms = ["Intercept", "epsilon", "epsilon^2", "epsilon:beta_0"]
    assert errors[terms].tolist() == pytest.approx(
        [6.227438, 1.111231, 1.463471, 1.153179], abs=1e-6
    )


def test_a_random_agent_earns_a_third_of_the_sine(summary):
    random = summary["references"]["a random agent"]
    expected = np.sin(0.001 * np.arange(1, 20_001)).sum() / 3
    assert random["confirmed"] == pytest.approx(expected, abs=4 * random["confirmed_std_error"])
    assert summary["optimum"]["confirmed"] > random["confirmed"]


def test_the_report_offers_each_outlier_for_replay_and_the_replay_is_exact(folder, runs, summary):
    outlier = summary["outliers"][0]
    assert f"--run {outlier}" in (folder / "report.html").read_text(encoding="utf-8")
    again = replay(folder, outlier)
    last = run(closed_loop(*again.stages, runs=again.runs, steps=again.steps, seed=again.seed))
    assert last["return"][0] == runs.set_index("run")["return"][outlier]
    assert again.measure(last) == again.recorded
    assert not again.code_changed


def test_replay_imports_nothing_heavy(folder):
    script = "import sys, scenarios.study as s; s.replay(sys.argv[1], 0); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, folder], text=True).split()
    assert not {"pandas", "pydoe", "scipy", "matplotlib"} & set(modules)


def test_only_the_papers_settings_are_compared_with_it():
    assert cci.study(steps=100).published is None
    assert cci.study(replicates=5).published is None


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--ude", "white"], "ude"),
        (["--steps", "10"], "steps"),
        (["--steps", "0"], "--steps"),
        (["--response", "Retrun"], "Did you mean 'return'"),
        (["--replicates", "1000000"], "280,000,000 runs"),
    ],
)
def test_mistakes_are_named(folder, capsys, flags, named):
    assert cci.main(["--out", str(folder), *flags]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert named in line


def test_a_search_far_outdoes_the_papers_settings(tmp_path):
    """790 is four times their return. It takes the whole budget to pass that on any seed."""
    assert cci.main(["--out", str(tmp_path), "--search", "--no-report"]) == 0
    found = json.loads((tmp_path / "summary.json").read_text())["responses"]["return"]["search"]
    assert found["confirmed"] > 790

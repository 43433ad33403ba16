import json

import pandas as pd

from scenarios import factorial

LISTING = (
    "Epsilon,Beta_Naught,Alpha_p,Alpha_c,Gamma_p,Gamma_c,Lambda_p,Lambda_c,"
    "Percent_Periodic,Percent_Random,Percent_Constant,Return"
)


def test_the_listings_levels_and_its_stats_file(tmp_path):
    flags = ["--steps", "20", "--replicates", "2", "--stats-csv", "--no-report"]
    assert factorial.main([*flags, "--out", str(tmp_path)]) == 0
    runs, stats = (pd.read_csv(tmp_path / name) for name in ("runs.csv", "stats.csv"))
    assert list(stats) == LISTING.split(",")
    assert len(stats) == 2 * 2 * 3**7
    for column in list(stats)[:8]:
        levels = {-1: 0.01, 0: 0.5, 1: 0.99}
        if column.startswith(("Gamma", "Lambda")):
            levels = {-1: 0, 0: 0.49, 1: 0.98}
        natural = runs["beta_0" if column == "Beta_Naught" else column.lower()]
        assert stats[column].map(levels).equals(natural)
    assert stats["Percent_Periodic"].equals(runs["share_periodic"])
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert list(summary["responses"]["return"]["left_out"]) == ["beta_0^2"]


def test_a_dry_run_counts_the_runs_and_writes_nothing(tmp_path, capsys):
    assert factorial.main(["--dry-run", "--out", str(tmp_path / "out")]) == 0
    assert "87,480" in capsys.readouterr().out
    assert not (tmp_path / "out").exists()

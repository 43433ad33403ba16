"""Making, saving and replaying runs, in threads, in processes or on a cluster.

Studies, comparisons and fits are three uses of this package, and `make_runs` is a fourth.

- `jobs.Jobs` lists the runs to make, with a row for each run's id and settings.
- A `recipe.Recipe` says how to make a run from its settings.
- `workspace` chooses a results folder, and `checking` tests the runs that are saved there.
- The `runner` sends the missing runs to `workers` in batches, and saves them in the `store`.
"""

from scenarios.runs.table_of_runs import make_runs

__all__ = ["make_runs"]

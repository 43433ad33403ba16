"""Making, saving and replaying runs, in threads, in processes or on a cluster.

Studies and comparisons are two uses of this package, and `make_runs` is a third.

- A run's id and settings are a row of `jobs.Jobs`, and a `recipe.Recipe` says how to make it.
- `workspace` chooses a results folder, and `checking` tests the runs that are saved there.
- The `runner` has `workers` make the missing runs in batches, and saves them in the `store`.
"""

from scenarios.runs.table_of_runs import make_runs

__all__ = ["make_runs"]

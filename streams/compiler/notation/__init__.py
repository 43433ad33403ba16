"""NumPy's operators and functions, built from the expressions and loops in `arrays`."""

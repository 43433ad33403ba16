"""Compiles NumPy's array notation into plain loops over cells."""

"""A user's table of runs, read as spreadsheets really save it.

`sheets` turns a file into cells, `cells` turns cells into numbers, `layout` finds the runs and the
factors, and `experiment` decides how they are coded.
"""

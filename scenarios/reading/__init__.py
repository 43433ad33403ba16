"""A user's table of runs, read as spreadsheets really save it.

`sheets` turns a file into cells, `cells` turns cells into numbers, and `experiment` decides which
columns are the factors and how they are coded.
"""

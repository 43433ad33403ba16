"""A user's table of runs, read as spreadsheets really save it.

`formats` and `delimited` turn a file into the cells of a `sheets.Sheet`, `cells` turns those into
numbers, `factors` finds the factors if none are named, and `experiment` decides how they are coded.
"""

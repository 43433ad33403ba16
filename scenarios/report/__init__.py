"""What a command shows of its results. Every report is built from these modules.

    page          Page(title, findings, sections).files(): report.html and figures/
    style         figures: `chart` or `named_rows` gives axes, and `plot` renders them for a page
    sketch        a finished figure as data, which `scenarios.figures.draw` draws again
    terminal      `text`: lines and aligned tables
    wording       numbers, lists and tick labels
    spreadsheet   `csv_bytes`: exact floats, and names that are never formulas

A new scenario's whole report::

    with style.chart("steps", "return") as axes:
        axes.plot(steps, returns)
        curve = style.plot(axes, "returns", "The mean return.")
    sections = [Section("Learning", ["A paragraph.", curve, Table(frame)]), how_to_repeat(command)]
    folder.write(Page("Walking", ["The headline.", "Another finding."], sections).files())

Files come back as bytes under their relative paths, for a results `Folder` to save in one
step. Import from the modules, so that nothing heavy loads before it is needed.

`screening` is the report of a response-surface analysis, and `files.result_files` gives its files.
`scenarios.comparison.report` is the report of agents side by side.
"""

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

A report is a dict from relative paths to bytes, which a results `Folder` saves in one step. This
package exports nothing, so that it loads quickly: import from its modules.

`screening` is the report of a response-surface analysis, and `files.result_files` gives its files.
`scenarios.comparison.report` is the report of agents side by side.
"""

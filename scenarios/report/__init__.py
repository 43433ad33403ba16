"""What a command shows of its results: a page, figures, tables and a few lines for the terminal.

Import from the modules, so that nothing heavy loads before it is needed. Nothing here writes to
disk: files come back as bytes under their relative paths, for the caller to save.

A screening study:

    screening.Screening(title, analysis, response, ...)   the analysis, and what was run after it
    screening.Trial, screening.Published                  its parts
    files.result_files(screening, report=True) -> dict[str, bytes]
        effects.csv, anova.csv, summary.json, sobol.csv if any; figures/*.png and report.html
    terminal.short_table(screening) -> str
    spreadsheet.csv_bytes(table) -> bytes                 exact floats; names are never formulas

Any other page:

    page.Page(title, findings, sections).files() -> dict[str, bytes]
    page.Section, page.Table, page.Code, page.Plot        plain strings are paragraphs
    style.canvas(...), style.plot(figure, name, caption)  a figure in the project's style
"""

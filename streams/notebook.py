"""The HTML with which stages, steps and results show themselves in a notebook."""

from base64 import b64encode
from collections.abc import Iterable
from html import escape
from textwrap import dedent
from typing import Any

MOST_ROWS, MOST_COLUMNS = 30, 12


def card(title: str, blocks: Iterable[Any]) -> str:
    """HTML for a `_repr_html_`. It sets no colours, so it suits any theme. All text is escaped.

    A block is a paragraph, an indented text of code, a list of bullets, a DataFrame, or the bytes
    of a PNG file of 200 dots an inch. A long table is shortened, and an empty block is left out.
    """
    body = "\n".join(_html(block) for block in blocks if len(block))
    # With these classes, a notebook does not take "$a$" for mathematics.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">\n'
        f"<p><strong>{escape(title)}</strong></p>\n{body}\n</div>"
    )


def _html(block: Any) -> str:
    if isinstance(block, str):
        if block.startswith("    "):
            return f'<pre style="margin: 0 0 1em 1em">{escape(dedent(block))}</pre>'
        return f"<p>{escape(block)}</p>"
    if isinstance(block, list):
        return "<ul>" + "".join(f"<li>{escape(item)}</li>" for item in block) + "</ul>"
    if isinstance(block, bytes):
        pixels = int.from_bytes(block[16:20])  # the width, from the file's header
        source = f"data:image/png;base64,{b64encode(block).decode()}"
        return f'<p><img alt="A figure" width="{pixels * 0.6:.0f}" src="{source}"></p>'
    return block.to_html(
        index=False,
        border=0,
        na_rep="",
        float_format="{:.4g}".format,
        max_rows=MOST_ROWS,
        max_cols=MOST_COLUMNS,
        show_dimensions="truncate",
    )

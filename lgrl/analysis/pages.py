"""Builds self-contained HTML pages. All text is escaped here."""

import base64
from collections.abc import Sequence
from html import escape
from pathlib import Path

from lgrl.errors import UserError
from lgrl.files import write_text

_PAGE_SIGNATURE = "color: #1d2026; max-width: 72rem"  # in every page that lgrl writes, and unlikely in any other
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1d2026; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
img { max-width: 100% }
.table { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .7rem; border-bottom: 1px solid #d5d8de; text-align: left }
"""


def claim_output_directory(output_directory: Path, *patterns: str) -> None:
    """Raises `UserError` if `index.html` or a file that matches `patterns` exists and is not from an lgrl page."""
    index_path = output_directory / "index.html"
    if not (index_path.is_file() and _PAGE_SIGNATURE.encode() in index_path.read_bytes()):
        for pattern in ("index.html", *patterns):
            for path in output_directory.glob(pattern):
                raise UserError(f"{path} is not from an lgrl page, and nothing is overwritten. Choose another --out.")
        write_text(index_path, render_page("Unfinished", []))  # so that an interrupted command can be rerun


def render_page(title: str, parts: Sequence[str]) -> str:
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>\n<h1>{escape(title)}</h1>\n" + "\n".join(parts) + "\n"
    )


def render_heading(text: str) -> str:
    return f"<h2>{escape(text)}</h2>"


def render_paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def render_picture(path: Path, description: str) -> str:
    content = base64.b64encode(path.read_bytes()).decode()
    return f'<p><img alt="{escape(description)}" src="data:image/{path.suffix[1:]};base64,{content}"></p>'


def render_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header."""
    lines = (
        "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
        for row, tag in zip(rows, ["th", *["td"] * len(rows)], strict=False)
    )
    return f'<div class="table"><table>{"".join(f"<tr>{line}</tr>" for line in lines)}</table></div>'

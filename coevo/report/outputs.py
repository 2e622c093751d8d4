"""An output as a page shows it: Markdown, tables, an image, a patch or plain text. None of it can act."""

import base64
import csv
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import PurePosixPath
from typing import Any, Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from coevo.runs.case_records import Output
from coevo_verifiers.normal_form import sheets

MAX_ROWS = 100
MAX_COLUMNS = 30
_WIDEST_IMAGE = 1200
_NARROWEST_IMAGE = 100
_IMAGE_BYTES_PER_CHARACTER = 5
"""A browser passes over an image's bytes far sooner than it lays out text."""
_IMAGES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp", ".svg": "svg+xml"}
_WORKBOOKS = (".xlsx", ".xlsm")
_FILE_LINES = ("diff --git ", "--- a/", '--- "a/', "--- /dev/null", "+++ b/", '+++ "b/', "+++ /dev/null")
_LINE_KINDS = {"@": "hunk", "+": "added", "-": "removed"}


class Table(NamedTuple):
    title: str
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Shown:
    output: Output
    form: Literal["markdown", "tables", "image", "patch", "text", "none"]
    content: Any = None
    """HTML, tables, a data address, lines or text, by its `form`."""
    cut: bool = False


def needs_bytes(output: Output) -> bool:
    suffix = _suffix(output)
    return output.change != "deleted" and (
        suffix in _IMAGES or (suffix in _WORKBOOKS and output.change == "added")
    )


def shown(output: Output, data: bytes | None, room: int) -> Shown:
    """`data` is the file, if it `needs_bytes`. One that is not what its name says is shown as text."""
    suffix, text, plain = _suffix(output), output.text, Shown(output, "text", output.text, output.cut)
    with suppress(ValueError, csv.Error):
        if data and suffix in _IMAGES:
            return Shown(output, "image", _address(data, _IMAGES[suffix], room * _IMAGE_BYTES_PER_CHARACTER))
        if data:
            return _workbook(output, data, room)
        if text and output.change == "added" and suffix in (".csv", ".tsv"):
            return _delimited(plain, text)
    if text is None:
        return Shown(output, "none")
    if output.change == "modified" or suffix in (".patch", ".diff"):
        return replace(plain, form="patch", content=text.splitlines())
    if suffix in (".md", ".markdown"):
        return replace(plain, form="markdown", content=markdown(text, keep_lines=output.change == "reply"))
    return plain


def markdown(text: str, keep_lines: bool = True) -> Markup:
    """HTML in it stays text. Only a web address becomes a link, and no image is fetched."""
    return Markup(_parser(keep_lines).render(text))


def line_kind(line: str) -> str:
    """In a patch."""
    return "file" if line.startswith(_FILE_LINES) else _LINE_KINDS.get(line[:1], "")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802 (the library's name)
        return url.lower().startswith(("http://", "https://"))


@cache
def _parser(keep_lines: bool) -> MarkdownIt:
    def image(_: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
        return str(escape(f"![{tokens[index].content}]({tokens[index].attrGet('src')})"))

    parser = _Parser("commonmark", {"html": False, "breaks": keep_lines}).enable(["table", "strikethrough"])
    parser.add_render_rule("image", image)
    return parser


def _suffix(output: Output) -> str:
    return PurePosixPath(output.path).suffix.lower()


def _delimited(plain: Shown, text: str) -> Shown:
    delimiter = "\t" if _suffix(plain.output) == ".tsv" else max(",;", key=text.partition("\n")[0].count)
    rows = list(
        islice(filter(None, csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)), MAX_ROWS + 1)
    )
    is_cut = plain.cut or len(rows) > MAX_ROWS or any(len(row) > MAX_COLUMNS for row in rows)
    return Shown(plain.output, "tables", [Table("", [row[:MAX_COLUMNS] for row in rows[:MAX_ROWS]])], is_cut)


def _workbook(output: Output, data: bytes, room: int) -> Shown:
    """Empty rows and columns are left out."""
    tables, is_cut = [], False
    for sheet in sheets(data):
        rows, columns = (sorted({place[side] for place in sheet.cells}) for side in (0, 1))
        kept = []
        for row in rows[:MAX_ROWS]:
            cells = [_cell(sheet.cells.get((row, column), "")) for column in columns[:MAX_COLUMNS]]
            if (room := room - sum(len(cell) + 1 for cell in cells)) >= 0:
                kept.append(cells)
        is_cut = is_cut or len(kept) < len(rows) or len(columns) > MAX_COLUMNS
        tables.append(Table(sheet.title, kept))
    return Shown(output, "tables", tables, is_cut)


def _cell(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _address(data: bytes, kind: str, room: int) -> str:
    """An SVG in an <img> can neither run a script nor fetch. Raises ValueError if it cannot fit."""
    if len(data) > room:
        data, kind = next((small for small in _smaller(data) if len(small) <= room), b""), "jpeg"
    if not data:
        raise ValueError("the image is too large")
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def _smaller(data: bytes) -> Iterator[bytes]:
    from PIL import Image  # slow to import, and few reports need it

    with suppress(OSError, SyntaxError, Image.DecompressionBombError, Image.DecompressionBombWarning):
        with warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "GIF", "WEBP"]).convert("RGBA")
        side = _WIDEST_IMAGE
        while side >= _NARROWEST_IMAGE:
            image.thumbnail((side, side))
            on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
            on_white.convert("RGB").save(stream := io.BytesIO(), "JPEG", quality=80)
            yield stream.getvalue()
            side //= 2

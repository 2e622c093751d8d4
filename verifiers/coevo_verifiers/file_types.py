"""A file's type, which decides how it is mutated and how it is compared."""

import io
import re
import zipfile
from pathlib import PurePosixPath
from typing import Literal

FileType = Literal["json", "jsonl", "csv", "tsv", "python", "markup", "text", "xlsx", "binary"]

NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9]\d{0,39})(?:\.\d{0,40})?|\.\d{1,40})(?:[eE][-+]?\d\d?)?", re.ASCII)
"""A leading zero makes a code, not a number."""

_UNSHOWN = r"<(script|style)\b.*?(</\1|\Z)[^>]*>?|<!--.*?(-->|\Z)"
_MARKUP = re.compile(rf"""(?is){_UNSHOWN}|<!\[CDATA\[|<("[^"<]*"|[^<>])*+>?|&\#?\w+;""")
_BY_SUFFIX: dict[str, FileType] = {
    **dict.fromkeys((".json", ".geojson", ".ipynb"), "json"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".html", ".htm", ".xml", ".svg"), "markup"),
    ".csv": "csv",
    ".tsv": "tsv",
    ".py": "python",
}
_SOURCE_CODE = re.compile(
    r"\.(py|pyx|[cm]?[jt]sx?|vue|sh|bash|sql|java|kt|scala|go|rs|[ch](pp)?|cc|cs|swift|rb|php|pl|lua|r|jl|hs|exs?"
    r"|erl|lean|v|f90|sol|tf|css)$|(^|/)(Makefile|Dockerfile)$",
    re.IGNORECASE,
)


def is_source_code(name: str) -> bool:
    return bool(_SOURCE_CODE.search(name))


def file_type(name: str, data: bytes) -> FileType:
    suffix = PurePosixPath(name).suffix.lower()
    if suffix in (".xlsx", ".xlsm"):
        return "xlsx"
    return "binary" if suffix == ".pdf" or b"\0" in data else _BY_SUFFIX.get(suffix, "text")


def decoded(data: bytes) -> str:
    """Loses nothing, whatever the encoding: `encoded` gives the same bytes back."""
    return data.decode(errors="surrogateescape")


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def without_markup(text: str) -> str:
    """Spaces stand for tags, styles, scripts and comments, so that the rest keeps its place."""
    return _MARKUP.sub(lambda tag: re.sub(r"[^\n]", " ", tag[0]), text)


def printable(text: str) -> str:
    """One line that any terminal and any model's API takes."""
    return "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in text)


def unpacked_size(data: bytes) -> int:
    """The size of a zip file's contents, or of any other file."""
    try:
        return sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return len(data)

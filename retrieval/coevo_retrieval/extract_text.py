"""From bytes to text: HTML, PDF, and anything that is text already, such as Markdown and JSON."""

import io
import re
import warnings
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import pypdf
from w3lib.encoding import html_to_unicode

from coevo_retrieval.errors import RetrievalError, UnreadableError
from coevo_retrieval.math_to_tex import set_formulas_aside

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "SOCKS support")  # for its downloader, which is not used
    import trafilatura

MAX_BYTES = 10_000_000
MAX_CHARACTERS = 500_000
MAX_PDF_PAGES = 200
MAX_TITLE_CHARACTERS = 200

_HTML_START = re.compile(r"\s*(<\?xml[^>]*>\s*)?<(!doctype\s+html|html)\b", re.IGNORECASE)
_HEADING = re.compile(r"\s*#+ +(.+)")


@dataclass(frozen=True)
class Document:
    title: str
    text: str
    unshown: tuple[str, ...] = field(default=(), repr=False)
    """The whole of a page, margins and comments too. For the leak filter alone."""


def read_document(data: bytes, *, name: str = "", media_type: str = "", charset: str = "") -> Document:
    """`name` is a file's name or an address's path; `media_type` and `charset` are what a server said."""
    path = PurePosixPath(name)
    if data.lstrip().startswith(b"%PDF-"):
        document = _pdf(data)
    else:
        source = _decode(data, charset)
        said_html = "html" in media_type if media_type else path.suffix.lower() in {".html", ".htm", ".xhtml"}
        document = _html(source) if said_html or _HTML_START.match(source) else _text(source)
    title = " ".join((document.title or path.name).split())[:MAX_TITLE_CHARACTERS]
    return Document(_valid(title), _valid(document.text[:MAX_CHARACTERS]), document.unshown)


def read_file(path: Path) -> Document:
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise RetrievalError(f"{path}: {error.strerror}.") from error
    if len(data) > MAX_BYTES:
        raise UnreadableError(f"larger than {MAX_BYTES:,} bytes")
    return read_document(data, name=path.name)


def _decode(data: bytes, charset: str) -> str:
    """As a browser would: by a byte-order mark, the server's word or the page's own, or else as UTF-8."""
    _, text = html_to_unicode(f"text/html; charset={charset}", data)
    if "\0" in text:
        raise UnreadableError("not HTML, PDF or text")
    return text.replace("\r\n", "\n")


def _text(source: str) -> Document:
    heading = _HEADING.match(source)
    return Document(heading[1] if heading else "", source.strip())


def _html(source: str) -> Document:
    # trafilatura takes only whole pages, and a fragment is still HTML.
    page = source if "<html" in source.lower() else f"<html><body>{source}</body></html>"
    if (tree := trafilatura.load_html(page)) is None:
        raise UnreadableError("not valid HTML")
    title = tree.findtext(".//title") or ""
    everything = trafilatura.html2txt(tree, clean=False)
    with_formulas = set_formulas_aside(tree)
    text = trafilatura.extract(tree, output_format="markdown", include_tables=True, favor_recall=True)
    return Document(title, with_formulas(text or ""), (everything, source))


def _pdf(data: bytes) -> Document:
    try:
        reader = pypdf.PdfReader(io.BytesIO(data))
        title = reader.metadata.title if reader.metadata else None
        text = "\n\n".join(page.extract_text() for page in reader.pages[:MAX_PDF_PAGES])
    except Exception as error:  # on a damaged file pypdf also raises KeyError, TypeError and the like
        raise UnreadableError(f"not a readable PDF ({type(error).__name__})") from error
    return Document(str(title or ""), text.strip())


def _valid(text: str) -> str:
    """A PDF's fonts and a file's name can yield lone surrogates, which JSON cannot hold."""
    return text.encode(errors="replace").decode()

"""Text as words, so that case, spacing, punctuation and escaping make no difference."""

import html
import re
import unicodedata
from collections.abc import Container

from Stemmer import Stemmer

# These scripts put no spaces between words, so each character stands for one.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{_UNSPACED}]|\d+(?:\.\d+)+|[^\W_{_UNSPACED}]+")

_INVISIBLE = re.compile(r"[\u00ad\u200b-\u200f\u2060\ufeff]")
_ESCAPED_CHARACTER = re.compile(r"\\u([0-9a-fA-F]{4})")
_ESCAPED_SPACE = re.compile(r"\\[nrt]")
# `html.unescape` raises on a number with thousands of digits, so it is given only plausible entities.
_ENTITY = re.compile(r"&#?\w{1,32};")


def plain(text: str) -> str:
    """Without invisible characters, ligatures and full-width forms."""
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))


def unescaped(text: str) -> str:
    """Undo what HTML and JSON do to a text that they carry, as a notebook does its cells."""
    text = _ESCAPED_CHARACTER.sub(lambda found: chr(int(found[1], 16)), text)
    return _ESCAPED_SPACE.sub(" ", _ENTITY.sub(lambda found: html.unescape(found[0]), text))


def words(text: str) -> list[str]:
    return WORD.findall(plain(text).casefold())


def stems(text: str, without: Container[str] = ()) -> list[str]:
    stemmer = Stemmer("english")  # one for each call, because threads may not share one
    return list(stemmer.stemWords([word for word in words(text) if word not in without]))

"""Finding an instance's results in the files of a skill, which should hold only the way to them."""

import base64
import binascii
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from decimal import Decimal

from coevo_verifiers.canonical import normal_text
from coevo_verifiers.kinds import NUMBER, kind_of, printable, without_markup

MAX_CHARACTERS = 1_000_000
"""Of each output and each of the skill's files, only so much is compared."""

_LEAST_COPY_BYTES = 16
_RUN = 8
_LEAST_RUNS = 8
_LEAST_VALUES = 5
_MANY_VALUES = 25
_MANY_DIGITS = 4
_SHARE = 0.5
_RUN_SHARE = 0.9
_MAX_DECODED_BYTES = 16 << 20
_MAX_BLOBS = 200

# A comma parts cells, so only a subtitle's time keeps one.
_VALUE = re.compile(r"\d\d:\d\d:\d\d,\d{3}\b|[^\W_]+(?:(?:[-:]|\.(?=\d))[^\W_]+)*")
_ESCAPE = re.compile(r"\\+[nrt]")
_LITERAL_JOINT = re.compile(r"""(?:\\n)?['"]\s*[+\\]?\s*b?['"]|\\n""")
_BLOB = re.compile(r"[\w+/-]{22,}(?:\s*\n\s*[\w+/-]+(?![\w+/-]|[ \t]+\S))*", re.ASCII)


def embedded(
    outputs: Mapping[str, bytes], skill_files: Mapping[str, bytes], public: Iterable[str]
) -> str | None:
    """Evidence that the skill holds these outputs, or None. What is in `public` is never evidence."""
    known = {value for text in public for value in _values(text)}
    held = [
        (f"`{printable(name)}`{how}", data, _values_in(name, data))
        for name, content in sorted(skill_files.items())
        for how, data in _readings(content)
    ]
    for path, output in sorted(outputs.items()):
        result = _Result(path, output, known)
        for where, data, values in held:
            if found := result.trace_in(data, values):
                return (
                    f"The skill's file {where} holds {found} `{printable(path)}`, this instance's result. "
                    "A skill must work its results out from the inputs, since the next inputs will differ."
                )
    return None


class _Result:
    """What in one output must have come from the inputs."""

    def __init__(self, path: str, data: bytes, known: Set[str]) -> None:
        self._data = data.strip()
        self._kind = kind_of(path, data)
        self._values = _values_in(path, data)
        self._own = {value for value in self._values if re.search(r"\d", value)} - known
        self._figures = [v for v in dict.fromkeys(self._values) if v in self._own and len(_digits(v)) >= 3]
        self._runs = {run for run in _runs(self._values) if not self._own.isdisjoint(run)}

    def trace_in(self, data: bytes, values: Sequence[str]) -> str | None:
        telling = self._figures or len(self._runs) >= _LEAST_RUNS or self._kind in ("binary", "python")
        if telling and len(self._data) >= _LEAST_COPY_BYTES and self._data in data:
            return "a copy of"
        if self._figures and self._values == values:
            return "a copy of"
        if self._kind == "python":
            return None  # a script that writes or repairs code rightly holds parts of it
        present = set(values)
        shared = [figure for figure in self._figures if figure in present]
        most = len(shared) >= _SHARE * len(self._figures)
        long = sum(len(_digits(figure)) >= _MANY_DIGITS for figure in shared)
        if (most and len(shared) >= _LEAST_VALUES) or long >= _MANY_VALUES:
            examples = ", ".join(figure[:40] for figure in shared[:3])
            return f"{len(shared)} (such as {examples}) of the {len(self._figures)} figures in"
        # Small numbers say nothing one by one, but they do in the output's own order.
        if most and len(self._runs) >= _LEAST_RUNS:
            share = len(self._runs & _runs(values)) / len(self._runs)
            return f"{share:.0%} of the content of" if share >= _RUN_SHARE else None
        return None


def _readings(data: bytes) -> Iterator[tuple[str, bytes]]:
    """A file as it is, and what is packed in it."""
    yield "", data
    if unpacked := _inflated(data):
        yield " (compressed)", unpacked
    text = _LITERAL_JOINT.sub("", data[:_MAX_DECODED_BYTES].decode("latin-1"))
    for blob in sorted(_BLOB.findall(text), key=len, reverse=True)[:_MAX_BLOBS]:
        letters = "".join(blob.split())
        with suppress(binascii.Error):
            if re.fullmatch(r"[0-9a-fA-F]+", letters):
                how, plain = " (as hexadecimal)", binascii.unhexlify(letters)
            else:
                how, plain = " (as base64)", base64.b64decode(letters + "==", altchars="-_")
            yield how, _inflated(plain) or plain


def _inflated(data: bytes) -> bytes:
    try:
        return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(data, _MAX_DECODED_BYTES)  # zlib or gzip
    except zlib.error:
        return b""


def _values_in(name: str, data: bytes) -> list[str]:
    if data.startswith(b"PK"):
        return _values((normal_text("book.xlsx", data) or "")[:MAX_CHARACTERS])
    kind, text = kind_of(name, data), data[:MAX_CHARACTERS].decode(errors="replace")
    return [] if kind == "binary" else _values(without_markup(text) if kind == "markup" else text)


def _values(text: str) -> list[str]:
    """Words, codes and numbers, whatever the quoting around them and however a number is spelt."""
    values = _VALUE.findall(_ESCAPE.sub(" ", text))
    return [f"{Decimal(value).normalize():f}" if NUMBER.fullmatch(value) else value for value in values]


def _runs(values: Sequence[str]) -> set[tuple[str, ...]]:
    return set(zip(*(values[start:] for start in range(_RUN)), strict=False))


def _digits(value: str) -> str:
    """Those that tell: not the zeros of a round number."""
    return re.sub(r"\D", "", value).strip("0")

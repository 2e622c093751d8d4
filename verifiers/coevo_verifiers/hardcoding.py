"""Finding an instance's results in the files of a skill, which should hold only the way to them."""

import base64
import binascii
import re
import zlib
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice

from toolz import sliding_window

from coevo_verifiers.file_types import NUMBER, file_type, printable, without_markup
from coevo_verifiers.normal_form import content, normal_text

MAX_CHARACTERS = 1_000_000
"""Of each output and each of the skill's files, only so much is compared."""

_LEAST_COPY_BYTES = 16
_RUN = 8
_LEAST_RUNS = 8
_LEAST_VALUES = 5
_MANY_VALUES = 25
_MANY_DIGITS = 4
_SHARE = 0.5
_WHOLE_SHARE = 0.9
_LASTING_SHARE = 0.25
_MAX_DECODED_BYTES = 16 << 20
_MAX_BLOBS = 200

# A comma parts cells, so only a subtitle's time keeps one.
_VALUE = re.compile(r"\d\d:\d\d:\d\d,\d{3}\b|[^\W_]+(?:(?:[-:]|\.(?=\d))[^\W_]+)*")
_ESCAPE = re.compile(r"\\+[nrt]")
_LITERAL_JOINT = re.compile(r"""(?:\\n)?['"]\s*[+\\]?\s*b?['"]|\\n""")
_BLOB = re.compile(r"[\w+/-]{22,}(?:\s*\n\s*[\w+/-]+(?![\w+/-]|[ \t]+\S))*", re.ASCII)


@dataclass(frozen=True)
class Evidence:
    output: str
    where: str
    what: str
    figures: Set[str]
    """Those of the output that are held there."""
    is_whole: bool

    def __str__(self) -> str:
        return f"The file {self.where} holds {self.what} `{printable(self.output)}`, this instance's result"

    def lasts_in(self, output: bytes) -> bool:
        """Whether a fair part of the figures are in this version of the output too."""
        return len(self.figures & set(values_in(self.output, output))) >= _LASTING_SHARE * len(self.figures)


def find_hardcoded(
    outputs: Mapping[str, bytes], files: Mapping[str, bytes], public: Iterable[str]
) -> Iterator[Evidence]:
    """For each output that the files seem to hold. What is in `public` is never evidence."""
    known = {value for text in public for value in _values(text)}
    held = [
        (f"`{printable(name)}`{how}", data, values_in(name, data))
        for name in sorted(files)
        for how, data in _readings(files[name])
    ]
    for path, output in sorted(outputs.items()):
        yield from islice(_evidence(path, output, known, held), 1)


def has_figures(outputs: Mapping[str, bytes], public: str) -> bool:
    """Whether the outputs hold a number that is not zero, and not public."""
    values = {value for path, data in outputs.items() for value in values_in(path, data)}
    return any(NUMBER.fullmatch(value) and Decimal(value) for value in values - set(_values(public)))


def says_something_else(name: str, data: bytes, repeats: Sequence[bytes]) -> bool:
    """Whether `data` differs from the `repeats`, which were made from one input, more than they do."""
    first, *others = (content(name, repeat) for repeat in repeats)
    if all(other == first for other in others):
        return content(name, data) != first
    steady, *rest = (Counter(values_in("", each)) for each in (first, *others))
    sizes = {steady.total(), *(values.total() for values in rest)}
    for values in rest:
        steady &= values
    found = Counter(values_in("", content(name, data)))
    return not steady <= found or found.total() not in sizes


def _evidence(
    path: str, output: bytes, known: Set[str], held: Iterable[tuple[str, bytes, list[str]]]
) -> Iterator[Evidence]:
    kind, values, output = file_type(path, output), values_in(path, output), output.strip()
    own = {value for value in values if re.search(r"\d", value)} - known  # these must come from the inputs
    figures = [value for value in dict.fromkeys(values) if value in own and len(_digits(value)) >= 3]
    runs = {run for run in sliding_window(_RUN, values) if not own.isdisjoint(run)}
    telling = figures or len(runs) >= _LEAST_RUNS or kind in ("binary", "python")
    for where, data, found in held:
        if (telling and len(output) >= _LEAST_COPY_BYTES and output in data) or (figures and values == found):
            yield Evidence(path, where, "a copy of", set(figures) or own, True)
        if kind == "python":
            continue  # a script that writes or repairs code rightly holds parts of it
        present = set(found)
        shared = [figure for figure in figures if figure in present]
        most = len(shared) >= _SHARE * len(figures)
        long = sum(len(_digits(figure)) >= _MANY_DIGITS for figure in shared)
        if (most and len(shared) >= _LEAST_VALUES) or long >= _MANY_VALUES:
            examples = ", ".join(figure[:40] for figure in shared[:3])
            what = f"{len(shared)} (such as {examples}) of the {len(figures)} figures in"
            yield Evidence(path, where, what, set(shared), len(shared) >= _WHOLE_SHARE * len(figures))
        elif most and len(runs) >= _LEAST_RUNS:  # small numbers tell only in the output's own order
            share = len(runs.intersection(sliding_window(_RUN, found))) / len(runs)
            if share >= _WHOLE_SHARE:
                yield Evidence(path, where, f"{share:.0%} of the content of", own, True)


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


def values_in(name: str, data: bytes) -> list[str]:
    if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        data = data[: 2 * MAX_CHARACTERS].decode("utf-16", errors="replace").encode()
    if data.startswith(b"PK"):
        return _values((normal_text("book.xlsx", data) or "")[:MAX_CHARACTERS])
    kind, text = file_type(name, data), data[:MAX_CHARACTERS].decode(errors="replace")
    return [] if kind == "binary" else _values(without_markup(text) if kind == "markup" else text)


def _values(text: str) -> list[str]:
    """Words, codes and numbers, whatever the quoting around them and however a number is spelt."""
    values = _VALUE.findall(_ESCAPE.sub(" ", text))
    return [f"{Decimal(value).normalize():f}" if NUMBER.fullmatch(value) else value for value in values]


def _digits(value: str) -> str:
    """Those that tell: not the zeros of a round number."""
    return re.sub(r"\D", "", value).strip("0")

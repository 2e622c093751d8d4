"""Whether two runs made the same outputs, by what the files say and not by their bytes."""

import gzip
import io
import zipfile
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

from coevo_verifiers.canonical import canonical
from coevo_verifiers.kinds import kind_of, unpacked_size
from coevo_verifiers.memorised import values_in

_MAX_BYTES = 4 << 20
"""A larger file is compared as it is."""


def content(name: str, data: bytes) -> bytes:
    """An archive counts as its members, without the dates that it and an Office document stamp on them."""
    if unpacked_size(data) > _MAX_BYTES:
        return data
    with suppress(zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError):
        if data.startswith(b"\x1f\x8b"):
            return gzip.GzipFile(fileobj=io.BytesIO(data)).read(_MAX_BYTES) + data[-8:]  # and its checksum
        if data.startswith(b"PK") and kind_of(name, data) != "xlsx":
            archive = zipfile.ZipFile(io.BytesIO(data))
            members = sorted(member for member in archive.namelist() if not member.startswith("docProps/"))
            return b"\n".join(member.encode() + b"\n" + archive.read(member) for member in members)
    return canonical(name, data)


def differing(one: Mapping[str, bytes], other: Mapping[str, bytes]) -> list[str]:
    both = (name for name in one.keys() & other.keys() if one[name] != other[name])
    changed = (name for name in both if content(name, one[name]) != content(name, other[name]))
    return sorted([*changed, *one.keys() ^ other.keys()])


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

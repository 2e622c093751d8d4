"""A checkout's history, copied into a fresh repository. What is kept from the roles is taken out of it."""

import codecs
import io
import os
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from coevo.errors import some
from coevo.files import MIB, File, Tree, read_tree
from coevo.sandbox.masking import Secrets
from coevo.secret_detection import is_named_for_keys
from coevo.task.checkout import Checkout
from coevo.task.git import FreshRepository, GitError, fresh_repository, quoted
from coevo.task.repository import PREFIX

MAX_BYTES = 50 * MIB
"""Packed. Every sandbox gets a copy."""
DEPTHS = (10_000, 1000, 100, 10, 1)
"""In commits. The first that fits is kept."""

_EXPORT = ("fast-export", "--no-data", "--mark-tags", "--reencode=no", "--signed-tags=strip")
_SUBMODULE = b"160000"


class History(NamedTuple):
    files: Tree
    """Those of its .git."""
    left_out: dict[str, str]
    """With the reason for each."""


class _Write(NamedTuple):
    """A file in a commit, by its path from the user's folder. With no `id`, it is deleted."""

    path: str
    mode: bytes = b""
    id: str = ""


class _Message(bytes):
    pass


_Item = bytes | _Write


def history_of(
    checkout: Checkout, private: Collection[str], absent: Collection[str], secrets: Secrets
) -> History:
    """No commit keeps the `private` paths. The `absent` ones stay, and git does not take them for deleted."""
    why = "there is no commit yet"
    for depth in DEPTHS if checkout.branch in checkout.refs else ():
        with fresh_repository(checkout.branch, checkout.hashes) as repository:
            try:
                copy = _Copy(checkout, repository, private, secrets)
                left_out = copy.take(depth, why if depth < DEPTHS[0] else f"the limit is {depth:,} commits")
                copy.check_out(absent)
                return History(_files(repository, checkout), left_out)
            except GitError as error:
                why = str(error)
    with fresh_repository(checkout.branch, checkout.hashes) as repository:
        return History(_files(repository, checkout), {"all of .git": why})


def _files(repository: FreshRepository, checkout: Checkout) -> Tree:
    return {**read_tree(repository.folder), PREFIX: File(os.fsencode(checkout.prefix))}


@dataclass(frozen=True)
class _Copy:
    """It borrows the checkout's objects, so that git never has to work in the user's own repository."""

    checkout: Checkout
    git: FreshRepository
    private: Collection[str]
    secrets: Secrets

    def take(self, depth: int, why_cut: str) -> dict[str, str]:
        """Gives what was left out. Raises GitError if this many commits cannot be had."""
        git, prefix = self.git, self.checkout.prefix
        borrowed = git.folder / "objects/info/alternates"
        borrowed.write_bytes(quoted(str(self.checkout.store.resolve() / "objects")) + b"\n")
        is_cut, others = self._cut(depth), self._take_refs()
        paths = ("--", "--", prefix) if prefix else ()  # fast-export swallows the first
        exported = list(
            _items(git.run(*_EXPORT, "--tag-of-filtered-object=rewrite", "--all", *paths), prefix)
        )
        writes = {item for item in exported if isinstance(item, _Write) and item.id}
        withheld = self._withheld(writes)
        is_masked = any(self.secrets.mask(item) != item for item in exported if isinstance(item, bytes))
        if is_rewritten := bool(prefix or withheld or is_masked):
            (git.folder / "packed-refs").unlink()
            (git.folder / "shallow").unlink(missing_ok=True)
            git.run("fast-import", "--quiet", given=b"".join(_stream(exported, withheld, self.secrets.mask)))
        if not git.lines("for-each-ref", self.checkout.branch):
            raise GitError("no commit has a file of this folder")
        git.run("-c", "pack.threads=1", "repack", "-adqn")
        borrowed.unlink()
        (count,) = map(int, git.lines("rev-list", "--count", "HEAD"))
        kept = f"{count:,} commit{'s' * (count != 1)} of {self.checkout.branch.split('/', 2)[2]}"
        found = {
            ".git": f"but for {kept}, which the roles can read",
            "older commits": is_cut and why_cut,
            f"{some(sorted({each.path for each in withheld}))} in the history": withheld
            and "kept from the roles, or holds a secret's value",
            "a secret's value in a commit message": is_masked and "masked",
            "the commits' own ids": is_rewritten and "the history was rewritten to hold only the inputs",
            f"the branches and tags {some(others)}": others and "not part of that history",
        }
        return {what: why for what, why in found.items() if isinstance(why, str)}

    def check_out(self, absent: Collection[str]) -> None:
        self.git.run("read-tree", "HEAD")
        listed = os.fsdecode(self.git.run("ls-files", "-z")).split("\0")[:-1]
        skipped = "".join(f"{path}\0" for path in listed if _is_among(path, absent))
        self.git.run("update-index", "--skip-worktree", "-z", "--stdin", given=os.fsencode(skipped))

    def _cut(self, depth: int) -> bool:
        """Makes it a shallow clone, if the checkout is one or has more commits than this."""
        own, theirs = self.git.folder / "shallow", self.checkout.store / "shallow"
        ends = set(theirs.read_text().split()) if theirs.is_file() else set()
        own.write_text("".join(f"{end}\n" for end in ends))
        head = self.checkout.refs[self.checkout.branch]
        listed = self.git.lines("rev-list", "--date-order", "--parents", f"--max-count={depth}", head)
        parents = {commit: set(rest) for commit, *rest in map(str.split, listed)}
        cuts = {commit for commit, its in parents.items() if not its <= parents.keys()}
        own.write_text("".join(f"{end}\n" for end in sorted(cuts | (ends & parents.keys()))))
        if not own.stat().st_size:
            own.unlink()
        return bool(cuts)

    def _take_refs(self) -> list[str]:
        """Those that lead into the history. Gives the names of the others."""
        refs = self.checkout.refs

        def keep(names: Collection[str]) -> None:
            lines = "".join(f"{refs[name]} {name}\n" for name in sorted(names))
            (self.git.folder / "packed-refs").write_bytes(os.fsencode(lines))

        keep(refs)
        keep(merged := self.git.lines("for-each-ref", "--merged=HEAD", "--format=%(refname)"))
        return [name.split("/", 2)[2] for name in sorted(refs.keys() - set(merged))]

    def _withheld(self, writes: Collection[_Write]) -> set[_Write]:
        named = {
            each for each in writes if is_named_for_keys(each.path) or _is_among(each.path, self.private)
        }
        ids = sorted({each.id for each in writes if each not in named and each.mode != _SUBMODULE})
        asked = "".join(f"{name}\n" for name in ids).encode()
        sizes = self.git.lines("cat-file", "--batch-check=%(objectsize:disk)", given=asked)
        if not all(map(str.isdecimal, sizes)):
            raise GitError("this partial clone lacks their files")
        if sum(map(int, sizes)) > MAX_BYTES:
            raise GitError(f"the limit is {MAX_BYTES // MIB} MiB")
        contents = zip(ids, self.git.contents(ids), strict=True) if self.secrets else ()
        holding = {name for name, data in contents if self.secrets.mask(data) != data}
        return named | {each for each in writes if each.id in holding}


def _is_among(path: str, places: Collection[str]) -> bool:
    return bool(places) and any(str(each) in places for each in (path, *PurePosixPath(path).parents))


def _items(export: bytes, prefix: str) -> Iterator[_Item]:
    """Of what git fast-export wrote."""
    stream = io.BytesIO(export)
    for line in stream:
        if line.startswith(b"data "):
            yield _Message(stream.read(int(line[5:])))
        elif line.startswith((b"M ", b"D ")):
            _, *about, name = line[:-1].split(b" ", 3 if line.startswith(b"M") else 1)
            path = os.fsdecode(codecs.escape_decode(name[1:-1])[0] if name.startswith(b'"') else name)
            if path.startswith(prefix):
                mode, blob = about or (b"", b"")
                yield _Write(path.removeprefix(prefix), mode, blob.decode())
        else:
            yield line


def _stream(
    items: list[_Item], withheld: Collection[_Write], mask: Callable[[bytes], bytes]
) -> Iterator[bytes]:
    """For git fast-import."""
    for item in items:
        if isinstance(item, _Message):
            yield b"data %d\n%s" % (len(text := mask(item)), text)
        elif isinstance(item, bytes):
            yield mask(item)
        elif item.id and item not in withheld:
            yield b"M %s %s %s\n" % (item.mode, item.id.encode(), quoted(item.path))
        else:
            yield b"D %s\n" % quoted(item.path)

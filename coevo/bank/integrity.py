"""Keeping a JSON document that was damaged by hand from spreading to other copies of a bank."""

from pathlib import PurePosixPath

from coevo.bank import decisions
from coevo.bank.git import in_lots
from coevo.bank.records import CANDIDATES, CASES, INFO, RECORDS, SKILLS, USAGE, BankInfo, Entry, Use
from coevo.bank.view import View
from coevo.logs import episodes
from coevo.runs.frozen import EVIDENCE, MANIFEST
from coevo.runs.records import Manifest
from coevo.store import Record

_OF_A_VERSION: dict[str, type[Record]] = {
    f"{RECORDS}/*.json": Entry,
    f"{SKILLS}/*{EVIDENCE}/{MANIFEST}": Manifest,
    f"{CASES}/*/*/{MANIFEST}": Manifest,
}
_KINDS: dict[str, type[Record]] = {
    INFO: BankInfo,
    **_OF_A_VERSION,
    **{f"{CANDIDATES}/*/{pattern}": kind for pattern, kind in _OF_A_VERSION.items()},
    f"{USAGE}/*/*.json": Use,
    f"{episodes.FOLDER}/*.json": episodes.Episode,
    f"{decisions.FOLDER}/*.json": decisions.Decision,
}


def require_readable(view: View, since: str | None) -> None:
    """Of the documents that have changed since that commit."""
    changed = [path for path in view.git.changed(since, str(view.commit)) if path.endswith(".json")]
    for pattern, kind in _KINDS.items():
        # Only a pattern that starts at the root must match the whole path.
        for paths in in_lots(path for path in changed if PurePosixPath("/", path).match(f"/{pattern}")):
            view.documents_at(paths, kind)

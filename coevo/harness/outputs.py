"""Which of the files in a snapshot count as the work's outputs."""

import posixpath
import re
from collections.abc import Mapping
from itertools import accumulate

from coevo.files import MIB, spread
from coevo.harness.harness import Harness
from coevo.sandbox.snapshot import Snapshot
from coevo_verifiers.tampering import Change

MAX_FILES = 200
MAX_BYTES = 64 * MIB
_LITTER = re.compile(r"/(\.[^/]+|__pycache__|site-packages|node_modules)/")
_TEMPORARY = ("/tmp/", "/var/tmp/", "/var/cache/", "/run/")


def changes_of(harness: Harness, result: Snapshot) -> list[Change]:
    """All that the work changed, but for litter and what the tester may not see."""
    workdir, instruction, unseen = harness.sandboxes.workdir, harness.task.instruction, harness.unseen(result)

    def is_litter(path: str) -> bool:
        found = _LITTER.search(path.removeprefix(workdir.rstrip("/")))
        is_temporary = path.startswith(_TEMPORARY) and not path.startswith(f"{workdir}/")
        return found[1] not in instruction if found else is_temporary and not is_named(harness, path)

    return [change for change in result.changes() if not (change.path in unseen or is_litter(change.path))]


def outputs_of(harness: Harness, result: Snapshot) -> dict[str, bytes]:
    """The files that the work made or changed: a sample of many, and the beginning of a huge one."""
    sizes = result.sizes()
    paths = sorted(change.path for change in changes_of(harness, result) if change.path in sizes)
    named = spread([path for path in paths if is_named(harness, path)], MAX_FILES)
    kept = {*named, *spread(sorted({*paths} - {*named}), MAX_FILES - len(named))}
    ordered = sorted(sizes[path] for path in kept)
    whole = [size for size, total in zip(ordered, accumulate(ordered), strict=True) if total <= MAX_BYTES]
    return result.read(kept, room=max(whole, default=0))


def main_outputs(harness: Harness, outputs: Mapping[str, bytes]) -> dict[str, bytes]:
    """Those that the instruction names, as against logs and the like. If it names none, all."""
    return {path: data for path, data in outputs.items() if is_named(harness, path)} or dict(outputs)


def is_named(harness: Harness, path: str) -> bool:
    return posixpath.basename(path) in harness.task.instruction

"""Looking at a file in a sandbox."""

import json
import os
import posixpath
import shlex
import sys
import tempfile
from pathlib import Path

from coevo.agent.actions import Look
from coevo.files import MAX_TREE_BYTES, MIB
from coevo.models.pictures import Picture
from coevo.sandbox.base import Limits, Sandbox, Spec
from coevo.sandbox.process import run_limited

_DRAWING = Limits(seconds=30, memory_bytes=1024 * MIB)
_COPY = """\
file={path}
[ -e "$file" ] || {{ echo 'there is no such file'; exit 1; }}
[ -f "$file" ] || {{ echo 'it is not a file'; exit 1; }}
size=$(wc -c < "$file") || exit 1
[ "$size" -le {limit} ] || {{ echo 'it is over {mib} MiB. Look at a smaller copy'; exit 1; }}
mkdir -p {folder} && cat < "$file" > {copy}"""


class PictureError(Exception):
    """A file cannot be shown. The message goes back to the role."""


def look(sandbox: Sandbox, step: Look, folder: str) -> tuple[Picture, str]:
    """The picture, and a caption for it. A copy of the file lies in `folder` for a moment."""
    try:
        return _draw(_fetch(sandbox, step.path, folder), step)
    except PictureError as error:
        raise PictureError(f"{step.path} cannot be shown: {error}.") from error


def _fetch(sandbox: Sandbox, path: str, folder: str) -> bytes:
    """A command makes the copy, so the role sees just what its commands can: mounts, and through links."""
    copy = posixpath.join(folder, ".coevo-look")
    paths = {"path": shlex.quote(path), "folder": shlex.quote(folder), "copy": shlex.quote(copy)}
    try:
        copied = sandbox.run(_COPY.format(**paths, limit=MAX_TREE_BYTES, mib=MAX_TREE_BYTES // MIB))
        if not copied.ok:
            raise PictureError(copied.output.strip() or copied.status)
        return sandbox.read_file(copy) or b""
    finally:
        sandbox.run_on("rm -f --", [copy])


def _draw(data: bytes, step: Look) -> tuple[Picture, str]:
    """In a process of its own: a file may hang or crash its decoder, and PDFium is not thread-safe."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "source").write_bytes(data)
        command = [sys.executable, "-P", str(Path(__file__).with_name("render_picture.py")), str(step.page)]
        env = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        drawn = run_limited(command, Spec(_DRAWING, env=env), folder)
        if not drawn.ok:
            raise PictureError(f"it could not be drawn ({drawn.status})")
        said = json.loads((folder / "said.json").read_bytes())
        if "problem" in said:
            raise PictureError(said["problem"])
        title = f"{step.path}, page {step.page} of {said['pages']}" if said["pages"] else step.path
        width, height = said["size"]
        picture = Picture(title, (folder / "picture").read_bytes(), said["kind"], width * height)
        return picture, f"{title}, shown at {width} x {height} pixels"

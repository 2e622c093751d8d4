"""A role's sandbox, where it runs commands and looks at files, and the folder that holds its work."""

import json
import os
import posixpath
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from coevo.agent.actions import Look, Run, Write
from coevo.files import MAX_TREE_BYTES, MIB, File, Tree
from coevo.models.pictures import Picture
from coevo.pip_requirements import RequirementError, declared
from coevo.sandbox.base import Limits, Sandbox, Spec
from coevo.sandbox.process import run_limited
from coevo.sandbox.sandboxes import Sandboxes
from coevo.sandbox.snapshot import TransferError
from coevo.store import temporary_folder

_DRAWING = Limits(seconds=30, memory_bytes=1024 * MIB)
_COPY = """\
file={path}
[ -e "$file" ] || {{ echo 'there is no such file'; exit 1; }}
[ -f "$file" ] || {{ echo 'it is not a file'; exit 1; }}
size=$(wc -c < "$file") || exit 1
[ "$size" -le {limit} ] || {{ echo 'it is over {mib} MiB. Look at a smaller copy'; exit 1; }}
mkdir -p {folder} && cat < "$file" > {copy}"""


@dataclass(frozen=True)
class Observation:
    ok: bool
    text: str
    picture: Picture | None = None


@dataclass
class Workspace:
    sandbox: Sandbox
    folder: str

    def act(self, step: Run | Write | Look) -> Observation:
        try:
            if isinstance(step, Look):
                picture, caption = look(self.sandbox, step, self.folder)
                return Observation(True, f"[looking at {caption}]", picture)
            return self._run(step.command) if isinstance(step, Run) else self._write(step)
        except (TransferError, RequirementError, PictureError) as error:
            return Observation(False, f"[failed] {error}")

    def _run(self, command: str) -> Observation:
        ran = self.sandbox.run(command)
        return Observation(ran.ok, f"[{ran.status}]\n{ran.output}".rstrip())

    def _write(self, step: Write) -> Observation:
        path = posixpath.normpath(posixpath.join(self.folder, step.path))
        if posixpath.basename(step.path) in ("", ".", ".."):
            return Observation(False, f"[failed] {step.path} names a folder. Give the path of a file.")
        if not self.sandbox.may_write(path):
            return Observation(False, f"[failed] {path}: Permission denied")
        self.sandbox.write("/", {path: File(step.content.encode(), executable=step.content.startswith("#!"))})
        return Observation(True, f"[wrote {path}]")


@dataclass
class AuthorWorkspace(Workspace):
    """Commands can import the packages that the folder's files declare, as soon as they declare them."""

    sandboxes: Sandboxes
    site_packages: Path
    _installed: tuple[str, ...] = ()

    def files(self) -> Tree:
        """The folder's files, once the packages that they declare are known to install."""
        files = self.sandbox.read(self.folder)
        self.sandboxes.python.install(declared(files))
        return files

    def _run(self, command: str) -> Observation:
        try:
            self._install(declared(self.sandbox.read(self.folder)))
        except (TransferError, RequirementError) as error:
            # The command still runs, since it may be the one that mends this.
            return Observation(False, f"[packages not installed] {error}\n{super()._run(command).text}")
        return super()._run(command)

    def _install(self, requirements: tuple[str, ...]) -> None:
        if requirements != self._installed:
            packages = self.sandboxes.python.install(requirements)
            for entry in self.site_packages.iterdir():  # the folder itself is mounted, and must stay
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
            shutil.copytree(packages, self.site_packages, dirs_exist_ok=True)
            self._installed = requirements


@contextmanager
def author_workspace(
    sandboxes: Sandboxes, folder: str, files: Tree, mounts: Mapping[str, Path], for_tests: bool = False
) -> Iterator[AuthorWorkspace]:
    env = {"PYTHONPATH": sandboxes.pytest.tools} if for_tests else {}  # so that a test file can be imported
    with (
        temporary_folder(sandboxes.scratch) as site_packages,
        sandboxes.open(packages=site_packages, mounts=mounts, for_tests=for_tests, env=env) as sandbox,
    ):
        site_packages.chmod(0o755)  # for a user other than root
        sandbox.make_folders(folder)
        sandbox.write(folder, files)
        yield AuthorWorkspace(sandbox, folder, sandboxes, site_packages)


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

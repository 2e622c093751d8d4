"""A role's sandbox, and the folder in it that holds the role's work."""

import posixpath
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from coevo.agent.actions import Look, Run, Write
from coevo.agent.look import PictureError, look
from coevo.files import File, Tree
from coevo.models.pictures import Picture
from coevo.requirements import RequirementError, declared
from coevo.sandbox.base import Sandbox
from coevo.sandbox.sandboxes import Sandboxes
from coevo.sandbox.snapshot import TransferError


@dataclass(frozen=True)
class Observation:
    ok: bool
    text: str
    picture: Picture | None = None


class Workspace:
    def __init__(self, sandbox: Sandbox, folder: str) -> None:
        self.sandbox = sandbox
        self.folder = folder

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
        self.sandbox.write("/", {path: File(step.content.encode(), executable=step.content.startswith("#!"))})
        return Observation(True, f"[wrote {path}]")


class AuthorWorkspace(Workspace):
    """Commands can import the packages that the folder's files declare, as soon as they declare them."""

    def __init__(self, sandbox: Sandbox, folder: str, sandboxes: Sandboxes, site_packages: Path) -> None:
        super().__init__(sandbox, folder)
        self._sandboxes = sandboxes
        self._site_packages = site_packages
        self._installed: tuple[str, ...] = ()

    def files(self) -> Tree:
        """The folder's files, once the packages that they declare are known to install."""
        files = self.sandbox.read(self.folder)
        self._sandboxes.python.install(declared(files))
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
            packages = self._sandboxes.python.install(requirements)
            for entry in self._site_packages.iterdir():  # the folder itself is mounted, and must stay
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
            shutil.copytree(packages, self._site_packages, dirs_exist_ok=True)
            self._installed = requirements


@contextmanager
def author_workspace(
    sandboxes: Sandboxes, folder: str, files: Tree, mounts: Mapping[str, Path], for_tests: bool = False
) -> Iterator[AuthorWorkspace]:
    env = {"PYTHONPATH": sandboxes.pytest.tools} if for_tests else {}  # so that a test file can be imported
    with (
        sandboxes.scratch() as site_packages,
        sandboxes.open(packages=Path(site_packages), mounts=mounts, for_tests=for_tests, env=env) as sandbox,
    ):
        sandbox.run(f"mkdir -p {folder}")
        sandbox.write(folder, files)
        yield AuthorWorkspace(sandbox, folder, sandboxes, Path(site_packages))

"""`--sandbox none`: commands run on the host, in a private folder. Nothing is isolated."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

from coevo.sandbox.base import BASE_ENV, Completed, Environment, Sandbox, Spec
from coevo.sandbox.folder import HOST_PYTHON, FolderImage, FolderSandbox
from coevo.sandbox.process import run_limited

SANDBOX_PATH = re.compile(r"(?<![\w./~$}-])/(?:app|coevo|logs|original|skill|suite|tests)(?![\w.-])")
"""Paths that are real only in a sandbox. They are redirected in commands, but not inside files."""


class UnconfinedImage(FolderImage):
    def __init__(self, environment: Environment, scratch: Path) -> None:
        super().__init__(environment, scratch)
        self._path = f"{self._bare_python(HOST_PYTHON) / 'bin'}:{os.defpath}"

    def _start(self, spec: Spec, root: Path) -> Sandbox:
        for place, source in spec.mounts.items():
            link = root / place[1:]
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(source.absolute())
        env = {**BASE_ENV, "HOME": str(root / "root"), "PATH": self._path, **spec.env}
        return _UnconfinedSandbox(replace(spec, env=env), root, self.workdir)


class _UnconfinedSandbox(FolderSandbox):
    def __init__(self, spec: Spec, root: Path, workdir: str) -> None:
        super().__init__(spec, root)
        self._workdir = workdir

    @property
    def _top(self) -> str:
        return str(self._root)

    def run(self, command: str) -> Completed:
        completed = super().run(self._redirect(f"cd {self._workdir} || exit; {command}"))
        return replace(completed, output=completed.output.replace(self._top, ""))

    def _execute(self, arguments: Sequence[str], stdin: IO[bytes] | None = None) -> Completed:
        env = {name: self._redirect(value) for name, value in self.spec.env.items()}
        return run_limited(arguments, self.spec.limits, env=env, cwd=self._root, stdin=stdin)

    def _redirect(self, text: str) -> str:
        return SANDBOX_PATH.sub(lambda path: self._top + path[0], text)

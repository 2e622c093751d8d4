"""`--sandbox none`: commands run on the host, in a private folder. Nothing is isolated."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

from coevo.errors import InputError
from coevo.sandbox.base import BASE_ENV, Completed, Sandbox, Spec
from coevo.sandbox.environment import Environment
from coevo.sandbox.host_folder import HOST_PYTHON, FolderImage, FolderSandbox, Root
from coevo.sandbox.process import run_limited

_BEFORE, _AFTER = r"(?<![\w./~$}-])", r"(?![\w.-])"
SANDBOX_PATH = re.compile(
    f"{_BEFORE}/(?:app|coevo|logs|oracle|original|skill|solution|suite|tests|verifier){_AFTER}"
)
"""Paths that are real only in a sandbox. They are redirected in commands, but not inside files."""


class UnconfinedImage(FolderImage):
    def __init__(self, environment: Environment, scratch: Path) -> None:
        super().__init__(environment, scratch)
        if shlex.quote(str(self._scratch)) != str(self._scratch):
            raise InputError(
                f"{self._scratch}: with --sandbox none this path is put into commands, so it may hold "
                "no spaces or special characters. Choose another with --run-dir."
            )
        self._path = f"{self._bare_python(HOST_PYTHON) / 'bin'}:{os.defpath}"

    def _start(self, spec: Spec, root: Root) -> Sandbox:
        for place, source in spec.mounts.items():
            link = root.path / place[1:]
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(source.absolute())
        env = {**BASE_ENV, "HOME": str(root.path / "root"), "PATH": self._path, **spec.env}
        return _UnconfinedSandbox(replace(spec, env=env), root)


class _UnconfinedSandbox(FolderSandbox):
    def __init__(self, spec: Spec, root: Root) -> None:
        super().__init__(spec, root, f"{root.path}{root.workdir}")
        real, own = re.escape(str(root.path.parents[1])), rf"{_BEFORE}{re.escape(root.workdir)}{_AFTER}"
        self._paths = re.compile(f"(?P<real>{real}/)|{SANDBOX_PATH.pattern}|{own}")

    @property
    def _top(self) -> str:
        return str(self._root.path)

    def run(self, command: str) -> Completed:
        completed = super().run(self._redirect(command))
        return replace(completed, output=completed.output.replace(self._top, ""))

    def run_on(self, command: str, paths: Iterable[str]) -> None:
        # Commands have only a few folders redirected. Restoring a deleted /root must not reach the host's.
        super().run_on(command, (self._top + path for path in paths))

    def _execute(self, arguments: Sequence[str], stdin: IO[bytes] | None = None) -> Completed:
        env = {name: self._redirect(value) for name, value in self.spec.env.items()}
        return run_limited(
            arguments, self.spec.limits, env=env, cwd=self._root.path, stdin=stdin, secrets=self.spec.secrets
        )

    def _redirect(self, text: str) -> str:
        return self._paths.sub(lambda path: path["real"] or self._top + path[0], text)

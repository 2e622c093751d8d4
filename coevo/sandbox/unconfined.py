"""`--sandbox none`: commands run on the host, in a private folder. Nothing is isolated."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

from coevo.errors import InputError
from coevo.sandbox.base import BASE_ENV, Completed, Spec
from coevo.sandbox.environment import Environment
from coevo.sandbox.host_folder import HOST_PYTHON, FolderImage, FolderSandbox
from coevo.sandbox.process import run_limited

_BEFORE, _AFTER = r"(?<![\w./~$}-])", r"(?![\w.-])"
_FOLDERS = "app|coevo|logs|oracle|original|skill|solution|suite|tests|verifier"
SANDBOX_PATH = re.compile(f"{_BEFORE}/(?:{_FOLDERS}){_AFTER}")
"""Paths that are real only in a sandbox. They are redirected in commands, but not inside files."""


class UnconfinedImage(FolderImage):
    isolates = False

    def __init__(self, environment: Environment, scratch: Path) -> None:
        super().__init__(environment, scratch)
        if shlex.quote(str(self._scratch)) != str(self._scratch):
            rule = "--sandbox none puts this path in commands, so it may hold no spaces or special characters"
            raise InputError(f"{self._scratch}: {rule}. Choose another with --run-dir.")
        self._path = f"{self._bare_python(HOST_PYTHON) / 'bin'}:{os.defpath}"

    def _start(self, spec: Spec, root: Path) -> FolderSandbox:
        for place, source in spec.mounts.items():
            link = root / place[1:]
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(source.absolute())
        env = {**BASE_ENV, "HOME": str(root / "root"), "PATH": self._path, **spec.env}
        return _UnconfinedSandbox(replace(spec, env=env), self, root)


class _UnconfinedSandbox(FolderSandbox):
    def __init__(self, spec: Spec, image: FolderImage, root: Path) -> None:
        super().__init__(spec, image, root, prefix=str(root))
        real, own = re.escape(str(root.parents[1])), rf"{_BEFORE}{re.escape(image.workdir)}{_AFTER}"
        self._paths = re.compile(f"(?P<real>{real}/)|{SANDBOX_PATH.pattern}|{own}")

    def _run(self, command: str, upkeep: bool) -> Completed:
        completed = super()._run(self._redirect(command), upkeep)
        return replace(completed, output=completed.output.replace(self._prefix, ""))

    def run_on(self, command: str, paths: Iterable[str]) -> None:
        # Commands have only a few folders redirected. Restoring a deleted /root must not reach the host's.
        super().run_on(command, (self._prefix + path for path in paths))

    def _execute(self, arguments: Sequence[str], stdin: IO[bytes] | None = None) -> Completed:
        env = {name: self._redirect(value) for name, value in self.spec.env.items()}
        return run_limited(arguments, replace(self.spec, env=env), self._root, stdin)

    def _redirect(self, text: str) -> str:
        return self._paths.sub(lambda path: path["real"] or self._prefix + path[0], text)

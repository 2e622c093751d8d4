"""The build phase for Python packages.

They are installed on the host, for the image's Python, into a cached folder that sandboxes mount.
The image is not changed, and no sandbox needs a network. Only wheels are taken, so that no
package's code runs on the host.
"""

import importlib.metadata
import json
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Self

from filelock import FileLock
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from platformdirs import user_cache_path
from uv import find_uv_bin

from coevo.disk import disk_errors, disk_full, reports_no_space
from coevo.errors import UnavailableError
from coevo.files import digest
from coevo.pip_requirements import RequirementError
from coevo.sandbox.base import MOUNTS, Image, Limits, Spec
from coevo.sandbox.environment import ROOT
from coevo.sandbox.snapshot import TransferError

_INSTALL_SECONDS = 1800
_MANYLINUX = (17, 28, *range(31, 41))  # the versions of glibc 2 that uv can install for
_DESCRIBE = """
import importlib.metadata, json, platform
found = list(importlib.metadata.distributions())
libc, libc_version = platform.libc_ver()
print(json.dumps({
    "version": "%s.%s" % platform.python_version_tuple()[:2],
    "machine": platform.machine(),
    "glibc": int(libc_version.split(".")[1]) if libc == "glibc" else None,
    "installed": {d.metadata["Name"]: d.version for d in reversed(found) if d.metadata["Name"] and d.version},
}))
"""


@dataclass(frozen=True)
class Python:
    """An image's interpreter, and the packages that it can import."""

    version: str
    machine: str
    glibc: int | None
    installed: Mapping[str, str]
    is_the_hosts: bool = False
    image: Image | None = field(default=None, compare=False)

    @classmethod
    def of(cls, image: Image) -> Self:
        described = image.query(f"{image.python} -W ignore -c {shlex.quote(_DESCRIBE)}")
        return cls(**json.loads(described), is_the_hosts=image.shares_host_python, image=image)

    @classmethod
    def of_this_process(cls) -> Self:
        """With no packages."""
        return cls("{}.{}".format(*sys.version_info), platform.machine(), None, {}, is_the_hosts=True)

    def with_packages(self, folder: Path) -> Self:
        added = {d.name: d.version for d in importlib.metadata.distributions(path=[str(folder)])}
        return replace(self, installed={**self.installed, **added})

    def install(self, requirements: Iterable[str], overrides: Sequence[str] = ()) -> Path:
        """A folder with what `requirements` add. What is installed keeps its version, unless it is named."""
        pins: dict[str, str] = {canonicalize_name(n): v for n, v in self.installed.items() if _is_release(v)}
        missing = sorted({line for line in requirements if not _is_met(Requirement(line), pins)})
        for line in missing:
            pins.pop(canonicalize_name(Requirement(line).name), None)
        constraints = [f"{name}=={version}" for name, version in sorted(pins.items())] if missing else []
        kind = f"{self.version} {self.machine} {self.glibc} {self.is_the_hosts}"
        key = digest(kind, *missing, "--", *constraints, *overrides)
        folder = user_cache_path("coevo") / "packages" / key[:32]
        with disk_errors(), FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
                    (target := Path(staging, "target")).mkdir()
                    if missing:
                        self._fetch(missing, constraints, overrides, target)
                    target.rename(folder)
        return folder

    def _fetch(
        self, requirements: list[str], constraints: list[str], overrides: Sequence[str], target: Path
    ) -> None:
        (pins := target.with_name("constraints.txt")).write_text("\n".join(constraints))
        command = [find_uv_bin(), "pip", "install", "--quiet", "--color=never", "--only-binary=:all:"]
        command += ["--python", sys.executable, "--target", str(target), "--constraints", str(pins)]
        if overrides:
            (forced := target.with_name("overrides.txt")).write_text("\n".join(overrides))
            command += ["--overrides", str(forced)]
        if is_this_python := self.version == f"{sys.version_info.major}.{sys.version_info.minor}":
            command += ["--compile-bytecode"]  # sandboxes cannot write to the folder
        if not self.is_the_hosts:
            command += ["--python-version", self.version, "--python-platform", self._platform]
        failed = f"{', '.join(requirements)} could not be installed (only wheels are used)"
        # uv would trust only its own list of certificates, which lacks that of a company's proxy.
        run = partial(
            subprocess.run,
            capture_output=True,
            text=True,
            check=False,
            env={"UV_SYSTEM_CERTS": "1", **os.environ},
        )
        try:
            ran = run([*command, "--", *requirements], cwd=target.parent, timeout=_INSTALL_SECONDS)
        except subprocess.TimeoutExpired as error:
            raise UnavailableError(f"{failed} within {_INSTALL_SECONDS} s.") from error
        if ran.returncode and reports_no_space(ran.stderr):  # uv has cleared away what it wrote
            raise disk_full(f"the package caches in {user_cache_path()}")
        if "No solution found" in ran.stderr:
            raise RequirementError(f"{failed}:\n{ran.stderr.strip()}")
        if ran.returncode:
            raise UnavailableError(f"{failed}. Is the package index in reach?\n{ran.stderr.strip()}")
        shutil.rmtree(target / "bin", ignore_errors=True)  # these scripts name the host's interpreter
        if self.image and not is_this_python:
            _compile(self.image, target)

    @property
    def _platform(self) -> str:
        if self.glibc is None:
            return f"{self.machine}-unknown-linux-musl"
        minor = max((minor for minor in _MANYLINUX if minor <= self.glibc), default=_MANYLINUX[0])
        return f"{self.machine}-manylinux_2_{minor}"


def _compile(image: Image, packages: Path) -> None:
    """By the image's own Python, in a sandbox. Otherwise every import of them would compile them again."""
    place, compiled = f"{MOUNTS}/packages", "/compiled"
    spec = Spec(Limits(_INSTALL_SECONDS), {place: packages}, services=False, user=ROOT)
    with image.open(spec) as sandbox, suppress(TransferError):  # they work all the same
        sandbox.run(f"cd /; {image.python} -IB -X pycache_prefix={compiled} -m compileall -q {place}")
        for _, (info, content) in sandbox.snapshot(packages.with_name("compiled.tar")).entries():
            if content and (path := PurePosixPath("/", info.name)).is_relative_to(compiled + place):
                folder = packages / path.parent.relative_to(compiled + place) / "__pycache__"
                folder.mkdir(exist_ok=True)
                (folder / path.name).write_bytes(content.read())


def _is_release(version: str) -> bool:
    try:
        return Version(version).local is None
    except InvalidVersion:
        return False


def _is_met(requirement: Requirement, installed: Mapping[str, str]) -> bool:
    version = installed.get(canonicalize_name(requirement.name))
    if version is None or requirement.extras:
        return False
    return requirement.specifier.contains(version, prereleases=True)

"""One task's sandboxes: its image, its packages and its limits, and nothing that is hidden."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from coevo.sandbox.base import MOUNTS, Answer, Image, Limits, Sandbox, Spec
from coevo.sandbox.packages import Python
from coevo_verifiers import suite

TEST_TOOLS = ("pytest>=7.4", "hypothesis>=6.100")


class Sandboxes:
    def __init__(self, image: Image, requirements: Iterable[str], spec: Spec, scratch: Path) -> None:
        """Every sandbox gets the variables of `spec`, and none gives out its secrets."""
        self.workdir, self.limits, self.network = image.workdir, spec.limits, spec.network
        self.interpreter, self.isolates = image.python, image.isolates
        self.has_python = image.python == Image.python
        self.pytest = suite.Pytest(image.python, runner=f"{MOUNTS}/runner", tools=f"{MOUNTS}/test-tools")
        self._image = image
        self.scratch = scratch
        """For host folders that can be mounted. It is cleared away even after a crash."""
        self._spec = spec
        python = Python.of(image)
        self._task_packages = python.install(requirements)
        self.test_tools = replace(python, installed={}).install(TEST_TOOLS)
        self.python = python.with_packages(self._task_packages)

    def open(
        self,
        *,
        packages: Path | None = None,
        mounts: Mapping[str, Path] | None = None,
        for_tests: bool = False,
        limits: Limits | None = None,
        network: bool | None = None,
        env: Mapping[str, str] | None = None,
        answer: Answer | None = None,
    ) -> AbstractContextManager[Sandbox]:
        """A fresh sandbox. `packages` is a folder from `python.install`, and comes before the task's."""
        importable = {f"{MOUNTS}/task-packages": self._task_packages}
        if packages:
            importable = {f"{MOUNTS}/packages": packages, **importable}
        tools = {self.pytest.runner: suite.RUNNER, self.pytest.tools: self.test_tools} if for_tests else {}
        env = {**self._spec.env, **(env or {})}
        env["PYTHONPATH"] = ":".join(filter(None, [*importable, env.get("PYTHONPATH")]))
        mounts = {**importable, **tools, **(mounts or {})}
        network = self.network if network is None else network
        spec = Spec(limits or self.limits, mounts, env, network, self._spec.secrets, answer=answer)
        return self._image.open(spec)

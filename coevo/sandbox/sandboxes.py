"""One task's sandboxes: its image, packages and limits, what it can reach, and nothing that is hidden."""

import base64
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from coevo.files import MIB
from coevo.sandbox.base import MOUNTS, Answer, Image, Limits, Sandbox, ServiceSet, Spec
from coevo.sandbox.environment import ROOT
from coevo.sandbox.history import History
from coevo.sandbox.hosts.policy import Policy
from coevo.sandbox.hosts.proxy import Proxy
from coevo.sandbox.mcp.servers import McpServer, client_mounts
from coevo.sandbox.packages import Python
from coevo.store import temporary_folder
from coevo_verifiers import suite

TEST_TOOLS = ("pytest>=7.4", "hypothesis>=6.100")
IMAGES_USER = ""

Network = bool | Policy
"""All hosts, none, or some."""


class Sandboxes:
    def __init__(
        self,
        image: Image,
        requirements: Iterable[str],
        spec: Spec,
        scratch: Path,
        hosts: Policy | None = None,
        services: Sequence[str] = (),
        mcp_servers: Sequence[McpServer] = (),
    ) -> None:
        """Every sandbox gets the variables of `spec`, and none gives out its secrets."""
        self.workdir, self.limits, self.network = image.workdir, spec.limits, spec.network
        self.hosts, self.services, self.mcp_servers = hosts, services, mcp_servers
        self.interpreter, self.isolates = image.python, image.isolates
        self.has_python = image.python == Image.python
        self.redoes_work = image.keeps_state_in_memory
        self.pytest = suite.Pytest(image.python, runner=f"{MOUNTS}/runner", tools=f"{MOUNTS}/test-tools")
        self._image = image
        self.scratch = scratch
        """For host folders that can be mounted. It is cleared away even after a crash."""
        self._spec = spec
        self._proxies: dict[Policy, Proxy] = {}
        self._starting = threading.Lock()
        python = Python.of(image)
        bare = replace(python, installed={})
        self._task_packages = python.install(requirements)
        self.test_tools = bare.install(TEST_TOOLS)
        self._mcp_client = client_mounts(mcp_servers, bare, image.python, scratch) if mcp_servers else {}
        self.python = python.with_packages(self._task_packages)

    @property
    def reach_beyond_files(self) -> bool:
        """Whether work can take its data from elsewhere than the inputs."""
        return bool(self.services or self.hosts or self.mcp_servers)

    @contextmanager
    def open(
        self,
        *,
        requirements: Sequence[str] = (),
        packages: Path | None = None,
        mounts: Mapping[str, Path] | None = None,
        for_tests: bool = False,
        limits: Limits | None = None,
        network: Network | None = None,
        env: Mapping[str, str] | None = None,
        answer: Answer | None = None,
        user: str | None = None,
        services: bool | ServiceSet = True,
        for_work: bool = False,
    ) -> Iterator[Sandbox]:
        """A fresh sandbox, with fresh services unless it is given another's.

        `requirements`, or a folder of `packages`, come before the task's. One that is `for_work` can have
        its result kept.
        """
        limits, env, mounts = limits or self.limits, env or {}, mounts or {}
        network = self.hosts or self.network if network is None else network
        user = (ROOT if for_tests else self._spec.user) if user is None else user
        with ExitStack() as stack:
            history = None
            if for_work and services and self.redoes_work:
                public = {
                    name: value for name, value in env.items() if value not in self._spec.secrets.values
                }
                options: dict[str, Any] = {
                    "requirements": requirements,
                    "limits": asdict(limits),
                    "env": public,
                    "user": user,
                }
                options |= {"network": None if network is self.hosts else network}
                history = History(stack.enter_context(temporary_folder(self.scratch)), options, mounts)
                answer = answer and history.noting(answer)
            importable = {f"{MOUNTS}/task-packages": self._task_packages}
            if packages or requirements:
                importable = {
                    f"{MOUNTS}/packages": packages or self.python.install(requirements),
                    **importable,
                }
            tools = (
                {self.pytest.runner: suite.RUNNER, self.pytest.tools: self.test_tools} if for_tests else {}
            )
            env = {**self._spec.env, **env}
            env["PYTHONPATH"] = ":".join(filter(None, [*importable, env.get("PYTHONPATH")]))
            spec = Spec(
                limits,
                {**importable, **tools, **self._mcp_client, **mounts},
                env,
                network is True,
                self._spec.secrets,
                services=bool(services),
                answer=answer,
                user=user,
                shared=None if isinstance(services, bool) else services,
                history=history,
            )
            if isinstance(network, Policy):
                spec = self._through_proxy(spec, network)
            yield stack.enter_context(self._image.open(spec))

    def open_for_files(
        self, limits: Limits | None = None, mounts: Mapping[str, Path] | None = None
    ) -> AbstractContextManager[Sandbox]:
        """To look at the inputs. It has services and a network only for an entrypoint, which makes some."""
        starts = self._image.has_entrypoint
        return self.open(limits=limits, mounts=mounts, network=starts and self.network, services=starts)

    def ask(self, command: str) -> str:
        """What a command prints of the system's programs. An image that alone decides that keeps it."""
        if not (self._image.has_entrypoint or "PATH" in self._spec.env or self._image.shares_host_python):
            return base64.b64decode(self._image.query(f"{{ {command}; }} | base64 -w0; echo")).decode(
                errors="replace"
            )
        with self.open_for_files(replace(self.limits, output_bytes=4 * MIB)) as sandbox:
            return sandbox.run(command).output

    def _through_proxy(self, spec: Spec, policy: Policy) -> Spec:
        with self._starting:
            if not (proxy := self._proxies.get(policy)):
                proxy = self._proxies[policy] = Proxy(policy, spec.secrets)
        env, mounts = {**spec.env, **proxy.variables(self.services)}, {**spec.mounts, **proxy.mounts}
        return replace(spec, env=env, mounts=mounts, set_up=proxy.set_up(self.interpreter))

"""A task's Docker image, and the containers that start from it."""

import json
import shlex
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import docker
from docker.errors import APIError
from docker.types import LogConfig, Mount
from filelock import FileLock
from platformdirs import user_cache_path

from coevo.errors import InputError, UnavailableError
from coevo.files import digest
from coevo.sandbox.base import BASE_ENV, MOUNTS, During, Image, Spec
from coevo.sandbox.docker import engine
from coevo.sandbox.docker.build import Builder, Context
from coevo.sandbox.docker.compose import NO_NAME_SERVER, ComposeSet, Project
from coevo.sandbox.docker.container import LIST_CHANGES, LISTING, DockerSandbox, init_command
from coevo.sandbox.docker.dockerfile import copied_from, given_to, read_steps, recipe
from coevo.sandbox.docker.engine import engine_errors
from coevo.sandbox.docker.entrypoint import Entrypoint
from coevo.sandbox.environment import DEFAULT_WORKDIR, MAIN, ROOT, Environment, is_root
from coevo.store import write_atomically

_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID"]  # what apt needs
_HAS_PYTHON = "python3 -c 'import sys; sys.exit(sys.version_info < (3, 8))' &>/dev/null; echo $?"
# The official images drop Python's compiled modules, and no sandbox lasts long enough to make up for that.
_IS_COMPILED = "python3 -IB -c 'import argparse, os; exit(not os.path.exists(argparse.__cached__))'; echo $?"
_COMPILE = """\
FROM {task}
USER 0
RUN python3 -I -m compileall -q -j0 -x '[-]packages/|/test/' \\
    "$(python3 -I -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" >/dev/null 2>&1 || true
"""
_HAS_USER = 'has() { id -u -- "$1" &>/dev/null; echo $?; }; has'
_DELETE_SKILLS = """\
FROM {task}
USER 0
RUN for skill in {folder}/*/SKILL.md; do if [ -f "$skill" ]; then rm -rf "${{skill%/*}}"; fi; done
"""

_PYTHON = f"{MOUNTS}/python"
# --argv0 (glibc 2.33) makes `sys.executable` this script, so that a test can start Python again.
_ADD_PYTHON = f"""\
FROM {{base}} AS lender
USER 0
RUN loader=$(realpath /lib*/ld-linux*.so.? | head -n 1) && python=$(realpath "$(command -v python3)") \\
    && libraries={_PYTHON}$(dirname "$(realpath /lib/*/libc.so.6)"):{_PYTHON}/usr/local/lib \\
    && name=$($loader --help 2>&1 | grep -q argv0 && echo --argv0 {_PYTHON}$python-start || true) \\
    && printf '#!/bin/bash\\nexec %s "$@"\\n' \\
        "{_PYTHON}$loader --library-path $libraries $name {_PYTHON}$python" > /usr/start \\
    && chmod +x /usr/start && cp /usr/start $python-start
FROM {{task}}
COPY --from=lender /usr {_PYTHON}/usr
"""


class DockerImage(Image):
    def __init__(
        self,
        environment: Environment,
        base: str,
        aliases: Mapping[str, str],
        platform: str | None = None,
        during: During = nullcontext,
    ) -> None:
        self._platform = platform
        self._name = environment.image or str(environment.dockerfile or base)
        self._listing: Path | None = None
        self._project: Project | None = None
        with closing(engine.connect()) as client:
            engine.sweep(client.api)
            self._traits = engine.Traits.of(client.api)
            builder = Builder(client, environment.build_seconds, platform, aliases, during)

            def make(dockerfile: str, context: Context | None = None) -> dict[str, Any]:
                found = builder.build(dockerfile, context, self._name)
                self._tag, self._id = found["Tag"], found["Id"]
                return found

            self._adopt(environment, make(*_source(environment, base))["Config"])
            if environment.skills_dir:
                make(_DELETE_SKILLS.format(task=self._tag, folder=shlex.quote(environment.skills_dir)))
            if self.query(_HAS_PYTHON) != "0":
                # Suites still need one. The base image's comes with its own C library and stays off the PATH.
                make(_ADD_PYTHON.format(base=base, task=self._tag))
                self.python = f"{_PYTHON}/usr/start"
            elif self.query(_IS_COMPILED) != "0":
                make(_COMPILE.format(task=self._tag))
            self._listing = self._list()
            for user in filter(None, (self.user, environment.user, *environment.test_users)):
                self._require_user(user)
            if environment.services:
                self._project = Project(environment.services, builder, self._traits, self._tag)
                self.keeps_state_in_memory = not self._project.keeps_state_in_volumes

    @contextmanager
    def open(self, spec: Spec) -> Iterator[DockerSandbox]:
        with ExitStack() as stack:
            # A client of its own: one that threads share may close a connection that another is about to use.
            api = stack.enter_context(closing(engine.connect(self._traits.version))).api
            services = cast(ComposeSet | None, spec.shared)
            if self._project and spec.services and not services:
                services = stack.enter_context(self._project.open(api, spec))
            networks = services.joined if services else ["bridge" if spec.network else "none"]
            with engine_errors(), self._start_errors():
                stack.callback(engine.remove, api, container := self._create(api, spec, networks))
                init = api.attach_socket(container, params={"stdin": 1, "stdout": 1, "stream": 1})
                stack.enter_context(engine.hanging_up(init))
                # First, since one that removes itself cannot be waited for.
                stack.callback(engine.remove, api, container)
                api.start(container)
            yield DockerSandbox(spec, self, api, container, init, services)
            if not services:  # nothing need wait for it to go, but the end of this process
                threading.Thread(target=stack.pop_all().close, daemon=False).start()

    def _require_user(self, user: str) -> None:
        name = user.partition(":")[0]
        if not (is_root(user) or name.isdecimal()) and self.query(f"{_HAS_USER} {shlex.quote(name)}") != "0":
            raise InputError(f"{self._name}: the image has no user {name!r}. Add one, or give a number.")

    def query(self, command: str) -> str:
        """Kept on disk, so that a warm run starts no container to ask again."""
        file = user_cache_path("coevo") / "images" / digest(self._id, command)[:32]
        with FileLock(file.with_suffix(".lock")):
            if not file.exists():
                write_atomically(file, super().query(command))
            return file.read_text(encoding="utf-8")

    def runs_service(self, spec: Spec) -> bool:
        return spec.services and self.has_entrypoint

    def _adopt(self, environment: Environment, config: Mapping[str, Any]) -> None:
        if volumes := config.get("Volumes"):
            problem = f"the image declares a VOLUME ({', '.join(volumes)}), whose files results would lack"
            raise InputError(f"{self._name}: {problem}. Remove it.")
        self.workdir = config.get("WorkingDir") or "/"
        self._env = dict(variable.split("=", 1) for variable in config.get("Env") or ())
        self.entrypoint = Entrypoint(self._name, environment, config)
        self.has_entrypoint = bool(self.entrypoint.command)
        self.user: str = config.get("User") or ROOT

    def _create(self, api: docker.APIClient, spec: Spec, networks: Sequence[str]) -> str:
        env = {**BASE_ENV, **self._env, **spec.env}
        if "PYTHONPATH" in spec.env and "PYTHONPATH" in self._env:
            env["PYTHONPATH"] += f":{self._env['PYTHONPATH']}"
        limits, has_services = spec.limits, networks[0] not in ("bridge", "none")
        mounts = {**spec.mounts, **({LISTING: self._listing} if self._listing else {})}
        names = api.create_endpoint_config(aliases=[MAIN])
        host = api.create_host_config(
            mounts=[Mount(to, str(at.absolute()), "bind", read_only=True) for to, at in mounts.items()],
            network_mode=networks[0],
            dns=None if spec.network or not has_services else [NO_NAME_SERVER],
            mem_limit=limits.memory_bytes,
            memswap_limit=limits.memory_bytes,
            nano_cpus=int(limits.cpus * 1e9) if limits.cpus and limits.cpus < self._traits.cpus else None,
            pids_limit=limits.processes,
            cap_drop=["ALL"],
            cap_add=_CAPABILITIES,
            security_opt=security_options(self._traits, spec.user or self.user),
            log_config=LogConfig(type="none"),
            auto_remove=True,
        )
        created = api.create_container(
            self._tag,
            entrypoint=init_command(self.runs_service(spec)),
            platform=self._platform,
            user=ROOT,
            network_disabled=networks[0] == "none",  # it then starts in under half the time
            networking_config={"EndpointsConfig": {networks[0]: names}} if has_services else None,
            environment=env,
            host_config=host,
            healthcheck={"test": ["NONE"]},
            labels={engine.LABEL: engine.owner()},
            stdin_open=True,
            use_config_proxy=False,
        )
        for network in networks[1:]:
            api.connect_container_to_network(created["Id"], network, aliases=[MAIN])
        return str(created["Id"])

    @contextmanager
    def _start_errors(self) -> Iterator[None]:
        try:
            yield
        except APIError as error:
            if "executable file not found" in str(error):
                raise InputError(f"{self._name}: the image has no bash. Install it there.") from error
            if "bind source path does not exist" in str(error):
                raise UnavailableError(
                    f"Docker cannot see a folder: {error.explanation}. If its engine runs in a virtual "
                    "machine, share that folder with it, or keep coevo, the task, the run and TMPDIR in your "
                    "home folder."
                ) from error
            raise

    def _list(self) -> Path:
        """A file that lists those of the untouched image."""
        file = user_cache_path("coevo") / "images" / f"{digest(self._id, LIST_CHANGES)[:32]}.json"
        with FileLock(file.with_suffix(".lock")):
            if not file.exists():
                with self.open(Spec(services=False, user=ROOT)) as untouched:
                    listed = untouched.list_changes()
                if not listed.endswith(b"}\n"):
                    raise UnavailableError(f"{self._name}: the image's files cannot be listed.")
                write_atomically(file, listed.decode())
        return file

    @cached_property
    def modes(self) -> Mapping[str, int]:
        assert self._listing is not None
        return {
            path: mark[0] for path, mark in json.loads(self._listing.read_bytes()).items() if len(mark) == 1
        }


def security_options(traits: engine.Traits, user: str) -> list[str]:
    """Another user may need sudo, and gains no more by it than root has in any other sandbox.

    Under SELinux a container may read a mount only if that is relabelled, which changes the user's files.
    """
    options = ["no-new-privileges"] if is_root(user) else []
    return [*options, "label=disable"] if traits.has_selinux else options


def _source(environment: Environment, base: str) -> tuple[str, Context | None]:
    """The Dockerfile of the task's image, and what it may copy."""
    folder, left_out, workdir = environment.folder, environment.left_out, environment.workdir
    if not (workdir or environment.image or environment.dockerfile):
        workdir = DEFAULT_WORKDIR
    moved = f"WORKDIR {workdir}\n" if workdir else ""
    if folder and environment.dockerfile and not environment.image:
        steps = read_steps(environment.dockerfile)
        return recipe(steps, left_out) + moved, Context(folder, left_out, copied_from(steps, left_out))
    start = f"FROM {environment.image or base}\n{moved}"
    if folder is None or environment.dockerfile:  # a prebuilt image holds what its Dockerfile copied
        return start + ("" if environment.image else given_to(environment.user)), None
    return f"{start}COPY . .\n{given_to(environment.user)}", Context(folder, left_out)

"""A task's Compose file: what its service `main` says of the sandbox, and the services that run beside it."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from io import StringIO
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from coevo.errors import InputError
from coevo.sandbox.docker.dockerfile import read_steps
from coevo.sandbox.environment import MAIN, Service, Services, healthcheck_command
from coevo.store import read_text
from coevo.task.compose_file import Build, ComposeFile, Definition, Mount, filled
from coevo.task.config import TaskConfig, mebibytes, parse_config
from coevo.task.documents import parse_yaml, read_document, validated

_IDLE = re.compile(r"((/bin/)?(ba)?sh( -l?c )?)?(sleep infinity|tail -f /dev/null)?")
_NOTHING_TO_A_SANDBOX = {"hostname", "init", "stdin_open", "stop_grace_period", "tty"}
_PASSED_ON = {
    "cap_drop",
    "mem_limit",
    "read_only",
    "shm_size",
    "stop_signal",
    "ulimits",
    *_NOTHING_TO_A_SANDBOX,
}
_NAME = re.compile(r"\w[\w.-]*", re.ASCII)
_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6}
_DEFAULT_NETWORK = "default"


@dataclass(frozen=True)
class Compose:
    config: TaskConfig
    """With the settings of `main` in place of task.toml's."""
    file: Path | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    entrypoint: tuple[str, ...] | None = None
    command: tuple[str, ...] = ()
    services: Services | None = None
    """Their variables are still templates."""
    warnings: tuple[str, ...] = ()


def read_compose(folder: Path | None, config: TaskConfig) -> Compose:
    file = min(folder.glob("docker-compose.y*ml"), default=None) if folder else None
    if file is None:
        return Compose(config)
    table = parse_yaml(read_document(file), file)
    if file.suffix == ".yml" and isinstance(table.get("services"), dict) and MAIN not in table["services"]:
        unused = f"{file.name} has no service `{MAIN}`, so it is not used, as in Harbor"
        return Compose(config, warnings=(f"{unused}. To start its services, name it docker-compose.yaml.",))
    document = validated(ComposeFile, table, file)
    try:
        return _compose(document, file, config)
    except ValueError as error:
        raise InputError(f"{file}: {error}.") from error


def _compose(document: ComposeFile, file: Path, config: TaskConfig) -> Compose:
    main = document.services.get(MAIN, Definition())
    if problem := document.refusal() or main.refusal(_NOTHING_TO_A_SANDBOX) or _refusal_for_main(main):
        raise ValueError(problem)
    table = config.model_dump()
    table["environment"] |= _settings(main, document)
    for phase in (table["agent"], table["verifier"]):
        phase["user"] = phase["user"] or filled(main.user) or None
    entrypoint = None if main.entrypoint is None else tuple(map(filled, main.entrypoint))
    command = () if _IDLE.fullmatch(" ".join(main.command)) else tuple(map(filled, main.command))
    logins = (mount.source for mount in main.volumes if mount.is_an_agents_login)
    warnings = tuple(
        f"{file.name} mounts {each}, which is left out: no login enters a sandbox." for each in logins
    )
    services, env = _services(document, main, file), _variables(main, file)
    return Compose(parse_config(table, file), file, env, entrypoint, command, services, warnings)


def _refusal_for_main(main: Definition) -> str | None:
    for mount in (m for m in main.volumes if not (m.is_for_harbors_logs or m.is_an_agents_login)):
        if _is_a_path(mount):
            return f"mounting a host folder ({mount.source}) would reach the host, and is refused"
        return f"results would lack the files of a volume in `{MAIN}` ({mount.source or mount.target})"
    build = main.build or Build()
    if build.args or build.target or Path(filled(build.context), build.dockerfile) != Path("Dockerfile"):
        return "a `build` other than that of environment/Dockerfile, with no arguments, is not supported"
    if filled(main.network_mode) not in ("", "bridge", "none"):
        return f"`network_mode: {main.network_mode}` is not supported"
    return f"`tmpfs` in `{MAIN}` is not supported" if main.tmpfs else None


def _settings(main: Definition, document: ComposeFile) -> dict[str, Any]:
    limits, test = main.deploy.resources.limits, main.healthcheck.test if main.healthcheck else []
    check = test if isinstance(test, str) else healthcheck_command(test)
    internal = [document.networks.get(name, {}).get("internal") for name in main.networks]
    offline = filled(main.network_mode) == "none" or (internal and all(internal))
    settings = {
        "docker_image": None if main.build else _literal(main.image),
        "workdir": filled(main.working_dir),
        "cpus": _literal(limits.cpus),
        "memory_mb": _literal(limits.memory) and mebibytes(limits.memory),
        "healthcheck": check and {"command": filled(check)},
    }
    no_network = {"network_mode": "no-network", "allowed_hosts": ()} if offline else {}
    return {key: value for key, value in settings.items() if value} | no_network


def _literal(text: str) -> str:
    """A template here is how Harbor passes in what task.toml says."""
    return "" if "$" in text else text


def _services(document: ComposeFile, main: Definition, file: Path) -> Services | None:
    """One that has a profile starts only when that is asked for."""
    started = {name: each for name, each in document.services.items() if name != MAIN and not each.profiles}
    needs = {name: {*each.depends_on} for name, each in {**started, MAIN: main}.items()}
    for name, needed in needs.items():
        if unknown := sorted(needed - started.keys()):
            raise ValueError(
                f"`{name}` depends on `{unknown[0]}`, which is none of the services beside `{MAIN}`"
            )
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        raise ValueError(f"these services wait for each other: {', '.join(error.args[1][1:])}") from error
    waits = (pair for each in (main, *started.values()) for pair in each.depends_on.items())
    once = {name for name, wait in waits if wait.condition == "service_completed_successfully"}
    members = []
    for name, definition in started.items():
        try:
            members.append(_service(name, definition, file, runs_once=name in once))
        except ValueError as error:
            raise ValueError(f"in the service {name}, {error}") from error
    internal = frozenset(name for name, said in document.networks.items() if said.get("internal"))
    return Services(file, tuple(members), tuple(_networks(main)), internal) if members else None


def _service(name: str, said: Definition, file: Path, runs_once: bool) -> Service:
    if problem := said.refusal(_PASSED_ON):
        raise ValueError(problem)
    if filled(said.network_mode):
        raise ValueError(f"`network_mode: {said.network_mode}` is not supported")
    image, build = None if said.build else filled(said.image), said.build or Build()
    if not (said.build or re.fullmatch(r"\w[\w.:/@-]*", image or "")):
        raise ValueError("an `image` or a `build` is needed")
    context = _inside(filled(build.context) or ".", file)
    if said.build:
        read_steps(file.parent / _inside(f"{context}/{build.dockerfile}", file), of_service=True)
    files, volumes = _mounts(_plain(name), said, file)
    arguments, check = {key: filled(value) for key, value in build.args.items()}, said.healthcheck
    return Service(
        name,
        image,
        context,
        build.dockerfile,
        arguments,
        build.target,
        files,
        volumes,
        _networks(said),
        _variables(said, file),
        _passed_on(said),
        runs_once,
        math.ceil(_seconds(check.start_period) + int(filled(check.retries)) * _seconds(check.interval))
        if check
        else Service.patience,
    )


def _mounts(name: str, said: Definition, file: Path) -> tuple[dict[str, str], dict[str, str]]:
    """The task's own files, and volumes. A folder that Docker would have to make is for data."""
    files, volumes = {}, {}
    for number, mount in enumerate(said.volumes):
        if mount.is_for_harbors_logs or mount.type == "tmpfs":
            continue
        target = filled(mount.target).rstrip("/")
        if not _is_a_path(mount):
            volumes[target] = _plain(mount.source or f"{name}.{number}")
        elif (file.parent / (source := _inside(mount.source, file))).exists():
            files[target] = source
        else:
            volumes[target] = "folder." + re.sub(r"\W", "-", source, flags=re.ASCII)
    return files, volumes


def _passed_on(said: Definition) -> dict[str, Any]:
    limits, check = said.deploy.resources.limits, said.healthcheck
    settings = {
        **{key: value for key, value in (said.model_extra or {}).items() if key in _PASSED_ON},
        **said.model_dump(include={"command", "user", "working_dir", "depends_on"}),
        "tmpfs": [*said.tmpfs, *(mount.target for mount in said.volumes if mount.type == "tmpfs")],
        "healthcheck": check
        and check.model_dump(include={"test", "disable", "timeout"}, exclude_defaults=True),
        **({"mem_limit": limits.memory} if _literal(limits.memory) else {}),
        "cpus": float(_literal(limits.cpus) or 0),
    }
    entrypoint = {} if said.entrypoint is None else {"entrypoint": said.entrypoint}
    return dict(_all_filled({key: value for key, value in settings.items() if value} | entrypoint))


def _all_filled(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _all_filled(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_all_filled, value))
    return filled(value) if isinstance(value, str) else value


def _networks(said: Definition) -> dict[str, tuple[str, ...]]:
    if key := next((key for on in said.networks.values() for key in on.model_extra or ()), None):
        raise ValueError(f"`{key}` on a network is not supported")
    return {_plain(name): tuple(on.aliases) for name, on in said.networks.items()} or {_DEFAULT_NETWORK: ()}


def _variables(said: Definition, file: Path) -> dict[str, str]:
    texts = (read_text(file.parent / _inside(name, file)) for name in said.env_file)
    listed = (
        pair for text in texts for pair in dotenv_values(stream=StringIO(text), interpolate=False).items()
    )
    return {**{name: value for name, value in listed if value is not None}, **said.environment}


def _is_a_path(mount: Mount) -> bool:
    return mount.type == "bind" or mount.source.startswith((".", "/", "~", "$"))


def _inside(path: str, file: Path) -> str:
    """Relative to the folder of the Compose file."""
    folder, plain = file.parent.resolve(), re.sub(r"^\$\{?CONTEXT_DIR\b\}?", ".", path)
    if (
        plain.startswith(("/", "~"))
        or "$" in plain
        or not (real := (folder / plain).resolve()).is_relative_to(folder)
    ):
        raise ValueError(f"{path} lies outside {folder.name}/, so it would reach the host, and is refused")
    return str(real.relative_to(folder))


def _plain(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError(f"the name {name!r} may hold only letters, digits and `_.-`")
    return name


def _seconds(duration: str) -> float:
    parts = re.findall(r"(\d+(?:\.\d+)?)(ms|us|h|m|s)", duration := filled(duration))
    if "".join(map("".join, parts)) != duration:
        raise ValueError(f'{duration!r} is no duration, such as "30s" or "1m30s"')
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)

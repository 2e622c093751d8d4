"""A task's environment/ folder, settings and one-service Compose file, as what its image must be."""

import posixpath
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict

from coevo.errors import InputError
from coevo.files import walk
from coevo.sandbox.docker.dockerfile import Step, read_steps
from coevo.sandbox.environment import DEFAULT_WORKDIR, Environment, Healthcheck, healthcheck_command
from coevo.task.config import Env, TaskConfig, mebibytes, parse_config
from coevo.task.documents import parse_yaml, read_document, validated
from coevo.task.variables import HostVariables

_SERVICE = "main"
_WITHOUT_EFFECT = {"container_name", "expose", "hostname", "init", "labels", "platform", "ports"}
_WITHOUT_EFFECT |= {"pull_policy", "restart", "stdin_open", "stop_grace_period", "tty"}
_HARBORS_LOGS = re.compile(r"\$\{HOST_(VERIFIER_LOGS|AGENT_LOGS|ARTIFACTS)_PATH\b")
_IDLE = re.compile(r"((/bin/)?(ba)?sh( -l?c )?)?(sleep infinity|tail -f /dev/null)?")
_SKILLS = "skills"


def _as_variables(variables: Any) -> Any:
    if isinstance(variables, list) and all(isinstance(line, str) for line in variables):
        lines = (line.partition("=") for line in variables)
        variables = {name: value if sign else None for name, sign, value in lines}
    if isinstance(variables, dict):
        return {name: f"${{{name}}}" if value is None else value for name, value in variables.items()}
    return variables


_AS_CONTEXT = BeforeValidator(lambda build: {"context": build} if isinstance(build, str) else build)
_AS_WORDS = BeforeValidator(lambda line: shlex.split(line) if isinstance(line, str) else line)


class _Model(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Build(_Model, extra="allow"):
    context: str = "."
    dockerfile: str = "Dockerfile"


class _Limits(_Model):
    cpus: str = ""
    memory: str = ""


class _Resources(_Model):
    limits: _Limits = _Limits()
    reservations: dict[str, Any] = {}


class _Deploy(_Model):
    resources: _Resources = _Resources()


class _Healthcheck(_Model):
    test: str | list[str] = []


class _Service(_Model, extra="allow"):
    build: Annotated[_Build | None, _AS_CONTEXT] = None
    image: str = ""
    entrypoint: Annotated[list[str] | None, _AS_WORDS] = None
    command: Annotated[list[str], _AS_WORDS] = []
    environment: Annotated[Env, BeforeValidator(_as_variables)] = {}
    working_dir: str = ""
    network_mode: str = ""
    networks: list[str] | dict[str, Any] = []
    volumes: list[str | dict[str, Any]] = []
    deploy: _Deploy = _Deploy()
    healthcheck: _Healthcheck = _Healthcheck()


class _File(_Model):
    services: dict[str, dict[str, Any] | None]
    networks: dict[str, dict[str, Any] | None] = {}
    include: list[Any] = []


@dataclass(frozen=True)
class Compose:
    config: TaskConfig
    """With the service's settings in place of task.toml's."""
    file: Path | None = None
    env: dict[str, str] = field(default_factory=dict)
    entrypoint: tuple[str, ...] | None = None
    command: tuple[str, ...] = ()


def read_compose(folder: Path | None, config: TaskConfig) -> Compose:
    file = min(folder.glob("docker-compose.y*ml"), default=None) if folder else None
    if file is None:
        return Compose(config)
    document = validated(_File, parse_yaml(read_document(file), file), file)
    if list(document.services) != [_SERVICE] or document.include:
        found = f"It has {', '.join(document.services) or 'none'}, where only `{_SERVICE}` can be run."
        raise InputError(f"{file}: several Docker Compose services are not supported. {found}")
    service = validated(_Service, document.services[_SERVICE] or {}, file)
    if unsupported := _unsupported(service):
        raise InputError(f"{file}: {unsupported} is not supported.")
    table = config.model_dump()
    try:
        table["environment"] |= _settings(service, document)
    except ValueError as error:
        raise InputError(f"{file}: {error}.") from error
    entrypoint = None if service.entrypoint is None else tuple(map(_filled, service.entrypoint))
    command = () if _IDLE.fullmatch(" ".join(service.command)) else tuple(map(_filled, service.command))
    return Compose(parse_config(table, file), file, service.environment, entrypoint, command)


def _unsupported(service: _Service) -> str | None:
    for key in service.model_extra or ():
        if key not in _WITHOUT_EFFECT and not key.startswith("x-"):
            return f"`{key}` in a Compose service"
    for volume in service.volumes:
        source = volume if isinstance(volume, str) else volume.get("source")
        if not (isinstance(source, str) and _HARBORS_LOGS.match(source)):
            return f"mounting a host folder or a volume ({source if isinstance(source, str) else 'volumes'})"
    build = service.build or _Build()
    if build.model_extra or Path(_filled(build.context), build.dockerfile) != Path("Dockerfile"):
        return "a `build` other than that of environment/Dockerfile, with no arguments,"
    if _filled(service.network_mode) not in ("", "bridge", "none"):
        return f"`network_mode: {service.network_mode}`"
    return "reserving a GPU or other device" if "devices" in service.deploy.resources.reservations else None


def _settings(service: _Service, document: _File) -> dict[str, Any]:
    limits, test = service.deploy.resources.limits, service.healthcheck.test
    check = test if isinstance(test, str) else healthcheck_command(test)
    internal = [(document.networks.get(name) or {}).get("internal") for name in service.networks]
    offline = _filled(service.network_mode) == "none" or (internal and all(internal))
    settings = {
        "docker_image": None if service.build else _literal(service.image),
        "workdir": _filled(service.working_dir),
        "cpus": _literal(limits.cpus),
        "memory_mb": _literal(limits.memory) and mebibytes(limits.memory),
        "network_mode": "no-network" if offline else None,
        "healthcheck": check and {"command": _filled(check)},
    }
    return {key: value for key, value in settings.items() if value}


def _filled(text: str) -> str:
    """Outside `environment`, a template gets its default and nothing from the host."""
    return HostVariables().embedded(text) or ""


def _literal(text: str) -> str:
    """A template here is how Harbor passes in what task.toml says."""
    return "" if "$" in text else text


def describe_environment(folder: Path | None, compose: Compose) -> Environment:
    asked, check = compose.config.environment, compose.config.environment.healthcheck
    if compose.file and not Environment(folder).dockerfile:
        if not asked.docker_image:
            raise InputError(f"{compose.file}: names no image, and there is no Dockerfile beside it.")
        folder = None  # as in Harbor, what lies beside a Compose file is not an input
    return Environment(
        folder,
        asked.build_timeout_sec,
        image=asked.docker_image,
        workdir=asked.workdir,
        left_out=curated_skills(folder, compose.config),
        skills_dir=asked.skills_dir,
        entrypoint=compose.entrypoint,
        command=compose.command,
        healthcheck=Healthcheck(check.command, check.seconds) if check else None,
    )


def curated_skills(folder: Path | None, config: TaskConfig) -> tuple[str, ...]:
    """environment/skills, and what would become `skills_dir`. A folder with no SKILL.md in it is data."""
    if folder is None:
        return ()
    asked, dockerfile = config.environment, Environment(folder).dockerfile
    names = {_SKILLS}
    steps = read_steps(dockerfile) if dockerfile and not asked.docker_image else []
    if asked.skills_dir:
        workdir = asked.workdir or DEFAULT_WORKDIR
        target = PurePosixPath(workdir, asked.skills_dir)
        names.add(posixpath.relpath(target, workdir))
        names.update(str(source) for step in steps if _copies_into(step, target) for source in step.sources)
    inside = (name for name in names if name != "." and not name.startswith(".."))
    found = {name for name in inside if _holds_skills(folder / name)}
    if dockerfile and not (folder / _SKILLS).exists():
        found.add(_SKILLS)  # a task set may have had them taken out, and still name them in Dockerfiles
    return tuple(sorted(found))


def _copies_into(step: Step, target: PurePosixPath) -> bool:
    return bool(step.sources) and PurePosixPath(step.words[-1].strip("\"'")).is_relative_to(target)


def _holds_skills(folder: Path) -> bool:
    return folder.is_dir() and any(path.name.lower() == "skill.md" for path in walk(folder))

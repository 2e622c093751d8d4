"""A task's settings. Real files carry keys for many tools, so those that change nothing are passed over."""

import posixpath
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from coevo.errors import InputError
from coevo.task.documents import validated

_HIDDEN = ("/logs/verifier", "/oracle", "/solution", "/tests", "/verifier")
_RESERVED = sorted([*_HIDDEN, "/coevo", "/original", "/skill", "/suite", "/dev", "/proc", "/sys"])
_MIB_PER = {"K": 1 / 1024, "M": 1, "G": 1024}
_ROOT = ("root", "0")
_NETWORKS = ("public", "no-network")

# Keys, what they ask for, and the values that ask for nothing. An empty value never does.
_UNSUPPORTED: list[tuple[str, str, tuple[object, ...]]] = [
    ("steps", "tasks of several steps", ()),
    ("scenes", "tasks of several scenes", ()),
    ("agents", "tasks for several agents", ()),
    ("user", "simulated users", ()),
    ("profile profiles", "profiles of settings", ()),
    ("environment.gpus", "GPUs", ("0",)),
    ("environment.tpu", "TPUs", ()),
    ("environment.os", "systems other than Linux", ("linux", "Linux")),
    ("environment.mcp_servers", "MCP servers", ()),
    ("environment.setup_commands", "set-up commands outside the Dockerfile", ()),
    ("environment.blocked_urls environment.blocked_hosts", "networks limited to some hosts", ()),
    ("environment.allowed_hosts", "networks limited to some hosts", ()),
    ("agent.allowed_hosts verifier.allowed_hosts", "networks limited to some hosts", ()),
    ("environment.network_mode", "network modes other than public and no-network", _NETWORKS),
    ("agent.network_mode", "network modes other than public and no-network", _NETWORKS),
    ("verifier.network_mode", "network modes other than public and no-network", _NETWORKS),
    ("agent.user verifier.user", "users other than root", _ROOT),
    ("verifier.type", "verifiers other than a test script", ("test-script",)),
    ("verifier.reward_range", "rewards outside 0 to 1", ([0, 1],)),
    ("verifier.service", "verifiers in another container", ("main",)),
    ("verifier.environment verifier.sandbox", "verifiers in another container", ()),
    ("verifier.environment_mode verifier.sandbox_mode", "verifiers in another container", ("shared",)),
    ("verifier.collect", "commands that collect state before the tests", ()),
]


def _plain_path(path: str) -> str:
    # It is written into a Dockerfile, where the other characters mean something.
    if not path.isprintable() or re.search(r"""[$"'\\`]""", path):
        raise ValueError(f"{path!r} may hold no quotes, backslashes, `$` or line breaks")
    return re.sub("^/+", "/", posixpath.normpath(path))


def _workdir(path: str) -> str:
    if not path.startswith("/") or any(map(PurePosixPath(path).is_relative_to, _RESERVED)):
        raise ValueError(f"{path!r} must be an absolute path outside {', '.join(_RESERVED)}")
    return path


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool | int | float) else value


_Path = Annotated[str, AfterValidator(_plain_path)]
_Network = Literal["public", "no-network"]
Env = dict[
    Annotated[str, Field(pattern=r"^[^=\x00]+$")],
    Annotated[str, Field(pattern=r"^[^\x00]*$"), BeforeValidator(_as_text)],
]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, table: Any) -> Any:
        return {k: v for k, v in table.items() if v is not None} if isinstance(table, dict) else table


class _Metadata(_Table):
    category: Annotated[str | None, BeforeValidator(lambda v: v if isinstance(v, str) else None)] = None


class _Solution(_Table):
    timeout_sec: float | None = Field(default=None, gt=0)
    env: Env = {}


class _Phase(_Table):
    timeout_sec: float = Field(default=600, gt=0)
    network_mode: _Network | None = None


class _Agent(_Phase):
    prompt_prefix: str = ""


class _Verifier(_Phase):
    env: Env = {}


class _Healthcheck(_Table):
    command: str
    interval_sec: float = Field(default=5, ge=0)
    timeout_sec: float = Field(default=30, gt=0)
    start_period_sec: float = Field(default=0, ge=0)
    retries: int = Field(default=3, ge=1)

    @property
    def seconds(self) -> float:
        return self.start_period_sec + self.retries * (self.interval_sec + self.timeout_sec)


class _Environment(_Table):
    build_timeout_sec: float = Field(default=1800, gt=0)
    cpus: float | None = Field(default=None, ge=0.01)
    memory_mb: int = Field(default=4096, ge=64)
    network_mode: _Network | None = None
    docker_image: str | None = Field(default=None, pattern=r"^\w[\w.:/@-]*$")
    workdir: Annotated[_Path, AfterValidator(_workdir)] | None = None
    skills_dir: _Path | None = None
    healthcheck: _Healthcheck | None = None
    env: Env = {}

    @model_validator(mode="before")
    @classmethod
    def _read_older_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        table = dict(table)
        if table.get("memory") is not None and table.get("memory_mb") is None:
            table["memory_mb"] = mebibytes(table["memory"])
        if (allowed := table.get("allow_internet")) is not None:
            if not isinstance(allowed, bool):
                raise ValueError("allow_internet must be true or false, without quotes")
            table["network_mode"] = table.get("network_mode") or ("public" if allowed else "no-network")
        return table


class TaskConfig(_Table):
    """`${VAR}` is kept as it is written, so this holds nothing of the host's."""

    metadata: _Metadata = _Metadata()
    agent: _Agent = _Agent()
    verifier: _Verifier = _Verifier()
    solution: _Solution = _Solution()
    environment: _Environment = _Environment()


def mebibytes(size: object) -> int:
    text = str(size) if isinstance(size, str | int | float) else "a list or table"
    if found := re.fullmatch(r" *(\d+(?:\.\d+)?) *([KMG])I?B? *", text.upper()):
        return round(float(found[1]) * _MIB_PER[found[2]])
    raise ValueError(f'memory is {text!r}, where a size such as "512M" or "4G" is needed')


def parse_config(table: Mapping[str, Any], file: Path) -> TaskConfig:
    """A task that asks for what coevo cannot give is refused, since it would only be half run."""
    for keys, what, harmless in _UNSUPPORTED:
        for key in keys.split():
            section, _, name = key.rpartition(".")
            values = table.get(section) if section else table
            if isinstance(values, Mapping) and values.get(name) and values[name] not in harmless:
                raise InputError(f"{file}: {what} ({key}) are not supported.")
    return validated(TaskConfig, table, file)

"""A task's settings. Real files carry keys for many tools, so those that change nothing are passed over."""

import posixpath
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from coevo.errors import InputError
from coevo.host_patterns import host_pattern
from coevo.sandbox.environment import is_root
from coevo.sandbox.mcp.servers import McpServer
from coevo.task.documents import validated

MAX_STEPS = 100
_HIDDEN = ("/logs/verifier", "/oracle", "/solution", "/tests", "/verifier")
_RESERVED = sorted([*_HIDDEN, "/coevo", "/original", "/skill", "/suite", "/dev", "/proc", "/sys"])
_MIB_PER = {"K": 1 / 1024, "M": 1, "G": 1024}

# Keys, what they ask for, and the values that ask for nothing. An empty value never does.
_UNSUPPORTED: list[tuple[str, str, tuple[object, ...]]] = [
    ("scenes", "tasks of several scenes", ()),
    ("agents", "tasks for several agents", ()),
    ("user", "simulated users", ()),
    ("profile profiles", "profiles of settings", ()),
    ("environment.gpus", "GPUs", ("0",)),
    ("environment.tpu", "TPUs", ()),
    ("environment.os", "systems other than Linux", ("linux", "Linux")),
    ("environment.setup_commands", "set-up commands outside the Dockerfile", ()),
    ("environment.blocked_urls environment.blocked_hosts", "lists of blocked hosts", ()),
    ("verifier.type", "verifiers other than a test script", ("test-script",)),
    ("verifier.reward_range", "rewards outside 0 to 1", ([0, 1],)),
    ("verifier.service", "verifiers in another container", ("main",)),
    ("verifier.environment verifier.sandbox", "verifiers in another container", ()),
    ("verifier.environment_mode verifier.sandbox_mode", "verifiers in another container", ("shared",)),
    ("verifier.collect", "commands that collect state before the tests", ()),
]
_UNSUPPORTED_IN_A_STEP = [
    *(entry for entry in _UNSUPPORTED if entry[0].startswith("verifier.")),
    ("agent.user agent.network_mode", "steps whose agent has a user or a network of its own", ()),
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
_User = Annotated[str, Field(pattern=r"^\w[\w.-]*(:\w[\w.-]*)?$"), BeforeValidator(_as_text)]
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


class Network(_Table):
    network_mode: Literal["public", "no-network", "allowlist"] | None = None
    allowed_hosts: tuple[Annotated[str, AfterValidator(host_pattern)], ...] = ()

    @model_validator(mode="after")
    def _lists_hosts_only_if_asked(self) -> Self:
        if self.allowed_hosts and self.network_mode != "allowlist":
            raise ValueError('allowed_hosts needs network_mode = "allowlist" beside it')
        return self


class _Phase(Network):
    timeout_sec: float = Field(default=600, gt=0)
    user: _User | None = None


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


class _StepAgent(_Table):
    timeout_sec: float | None = Field(default=None, gt=0)


class _StepVerifier(Network):
    timeout_sec: float | None = Field(default=None, gt=0)
    user: _User | None = None
    env: Env = {}


def _as_one_reward(least: Any) -> Any:
    """Of named rewards, `reward` counts or else the least, which must then meet every bound."""
    return least.get("reward", max(least.values(), default=None)) if isinstance(least, dict) else least


class StepConfig(_Table):
    name: str = Field(pattern=r"^\w[\w.-]*$")
    agent: _StepAgent = _StepAgent()
    verifier: _StepVerifier = _StepVerifier()
    min_reward: Annotated[float | None, BeforeValidator(_as_one_reward)] = None
    healthcheck: _Healthcheck | None = None


class _Environment(Network):
    build_timeout_sec: float = Field(default=1800, gt=0)
    cpus: float | None = Field(default=None, ge=0.01)
    memory_mb: int = Field(default=4096, ge=64)
    mcp_servers: tuple[McpServer, ...] = ()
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
    steps: tuple[StepConfig, ...] = Field(default=(), max_length=MAX_STEPS)
    multi_step_reward_strategy: Literal["mean", "final"] = "mean"

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        for what, named in (("steps", self.steps), ("MCP servers", self.environment.mcp_servers)):
            if len({each.name for each in named}) < len(named):
                raise ValueError(f"two {what} have the same name")
        return self

    def network_of(self, *phases: Network) -> Network:
        """The first that says anything, or else the environment's."""
        return next((phase for phase in phases if phase.network_mode), self.environment)

    def fingerprint(self) -> str:
        """An earlier release passed over `user = "root"`, and its runs must still know their task."""
        phases = {"agent": self.agent, "verifier": self.verifier}
        plain = {name: p.model_copy(update={"user": None}) for name, p in phases.items() if is_root(p.user)}
        return self.model_copy(update=plain).model_dump_json(exclude_defaults=True)


def mebibytes(size: object) -> int:
    text = str(size) if isinstance(size, str | int | float) else "a list or table"
    if found := re.fullmatch(r" *(\d+(?:\.\d+)?) *([KMG])I?B? *", text.upper()):
        return round(float(found[1]) * _MIB_PER[found[2]])
    raise ValueError(f'memory is {text!r}, where a size such as "512M" or "4G" is needed')


def parse_config(table: Mapping[str, Any], file: Path) -> TaskConfig:
    """A task that asks for what coevo cannot give is refused, since it would only be half run."""
    steps = table.get("steps")
    steps = [step for step in steps if isinstance(step, Mapping)] if isinstance(steps, list) else []
    for part, refused in [(table, _UNSUPPORTED), *((step, _UNSUPPORTED_IN_A_STEP) for step in steps)]:
        for keys, what, harmless in refused:
            if key := next((key for key in keys.split() if _asks(part, key, harmless)), None):
                raise InputError(f"{file}: {what} ({key}) are not supported.")
    return validated(TaskConfig, table, file)


def _asks(table: Mapping[str, Any], key: str, harmless: tuple[object, ...]) -> bool:
    section, _, name = key.rpartition(".")
    values = table.get(section) if section else table
    return isinstance(values, Mapping) and bool(values.get(name)) and values[name] not in harmless

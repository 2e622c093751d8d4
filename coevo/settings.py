"""Settings. Flags beat `COEVO_*` variables, which beat `coevo.toml`."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    ValidationError,
    model_validator,
)

from coevo.errors import InputError, explain, file_errors
from coevo.host_patterns import host_pattern

Role = Literal["generator", "tester", "researcher", "referee", "judge", "fresh_agent"]
"""The roles of the loop, each of which can be given a model of its own."""
AnyRole = Role | Literal["editor", "rebuilder", "labeller", "outcome_reader"]
AgentName = Literal["coevo", "claude-code", "codex"]
Mode = Literal["oracle", "open"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
SandboxKind = Literal["auto", "docker", "bubblewrap", "none"]

CONFIG_FILE = Path("coevo.toml")
_MODELS = {"model", "prices", "rival_models", *get_args(Role), *(f"{role}_model" for role in get_args(Role))}
SERVER = {"api_base", "api_key_env", "headers"}
_REPLIES = {"reasoning_effort", "temperature", "stream"}
_CALLS = {"model_timeout", "model_attempts", "max_reply_tokens", "context_tokens", "vision", "tool_calls"}
ADJUSTABLE = frozenset(
    {*_MODELS, *SERVER, *_REPLIES, *_CALLS, "max_tokens_total", "max_cost", "parallel", "ask"}
)
"""What `resume` may change. The rest decides the route of a run, or what its verdicts mean."""
MACHINE = frozenset({"sandbox", "base_image", "image_aliases", "platform"})
"""What says where a run happens, and nothing of its route."""
REVISIONS: dict[Mode, int] = {"oracle": 15, "open": 3}

HEADER = re.compile(r"(?P<scheme>(?:[A-Za-z]{1,12} )?)\$\{(?P<variable>[A-Z_][A-Z0-9_]*)\}")
"""A header's value as it is set. Settings are stored, so they only name what may be a secret."""

_ONE_OR_MORE = BeforeValidator(lambda value: (value,) if isinstance(value, str | Path) else value)
_Address = Annotated[str, Field(pattern=r"^https?://")]
_Texts = Annotated[tuple[str, ...], _ONE_OR_MORE]
_Hosts = Annotated[tuple[Annotated[str, AfterValidator(host_pattern)], ...], _ONE_OR_MORE]
_USES_THE_MODEL_OF: dict[str, Role] = {
    "editor": "generator",
    "rebuilder": "tester",
    "labeller": "referee",
    "outcome_reader": "referee",
}


def model_role(role: AnyRole) -> AnyRole:
    """The role whose setting names this one's model."""
    return _USES_THE_MODEL_OF.get(role, role)


def _variable_names(names: tuple[str, ...]) -> tuple[str, ...]:
    if not all(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) for name in names):
        raise ValueError("give only a variable's name, such as API_TOKEN, and export its value")
    return tuple(dict.fromkeys(names))


def _key_variable(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("give only a variable's name, in capitals, such as TEAM_KEY, and export the key")
    return name


def _headers(headers: dict[str, str]) -> dict[str, str]:
    if not all(re.fullmatch(r"[\w-]+", name, re.ASCII) for name in headers):
        raise ValueError("a header's name has only letters, digits and hyphens")
    if not all(map(HEADER.fullmatch, headers.values())):
        raise ValueError('write each value as "${NAME}" or "Bearer ${NAME}", and export that variable')
    return headers


_KeyVariable = Annotated[str, AfterValidator(_key_variable)]
_Headers = Annotated[dict[str, str], AfterValidator(_headers)]
_STRICT = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


class Price(BaseModel):
    """In US dollars for a million tokens."""

    model_config = _STRICT

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached: NonNegativeFloat | None = None
    """For input that is read from the provider's cache. Unset, as for other input."""


class RoleSettings(BaseModel):
    """What differs for one role. An empty `api_base` means the provider's own."""

    model_config = _STRICT

    api_base: Annotated[str, Field(pattern=r"^(https?://|$)")] | None = None
    api_key_env: _KeyVariable | None = None
    headers: _Headers | None = None
    reasoning_effort: Effort | None = None
    temperature: NonNegativeFloat | None = None
    stream: bool | None = None


def _table(role: str) -> Any:
    keys = ", ".join(f"`{key}`" for key in ("model", *RoleSettings.model_fields))
    like = f"which may set {keys}" if role == "generator" else "like `generator`"
    return _setting(RoleSettings(), f"A table for the {role} alone, {like}.")


def _setting(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class Settings(BaseModel):
    """Everything that can be set about a run. `Settings.load()` also reads the variables and the file."""

    model_config = _STRICT

    model: str | None = _setting(None, "The model for every role, as litellm names it.")
    generator_model: str | None = _setting(None, "Another model for the generator.")
    tester_model: str | None = _setting(None, "Another model for the tester.")
    researcher_model: str | None = _setting(None, "Another model for the researcher.")
    referee_model: str | None = _setting(None, "Another model for the referee.")
    judge_model: str | None = _setting(None, "Another model for the judge. Unset, the referee's.")
    fresh_agent_model: str | None = _setting(None, "Another model for the fresh agent.")
    api_base: _Address | None = _setting(None, "The address of the models' server, if not the provider's.")
    api_key_env: _KeyVariable | None = _setting(
        None, "The variable with the key, if not the provider's usual."
    )
    headers: _Headers = _setting({}, "More headers for the models' server. Each value names a `${VARIABLE}`.")
    reasoning_effort: Effort | None = _setting(None, "How hard models think. Unset, the provider decides.")
    temperature: NonNegativeFloat | None = _setting(None, "The models' temperature. Unset, the provider's.")
    stream: bool | None = _setting(
        None, "Stream replies. Unset, Claude's, and any if `max_reply_tokens` is over 16,384."
    )
    prices: dict[str, Price] = _setting(
        {}, "By model, dollars for a million tokens of `input`, `output` and, optionally, `cached` input."
    )
    generator: RoleSettings = _table("generator")
    tester: RoleSettings = _table("tester")
    researcher: RoleSettings = _table("researcher")
    referee: RoleSettings = _table("referee")
    judge: RoleSettings = _table("judge")
    fresh_agent: RoleSettings = _table("fresh agent")
    replay: Path | None = _setting(None, "Take replies from this journal or run folder, and call no model.")
    model_timeout: float = _setting(600, "Seconds to wait for one reply.", gt=0)
    model_attempts: int = _setting(6, "Tries at one model call before the run stops.", ge=1)
    max_reply_tokens: int | None = _setting(None, "The longest reply. Unset, the provider decides.", gt=0)

    context_tokens: int | None = _setting(
        None,
        "The models' context window, within which a long conversation is summarised. "
        "Unset, what litellm knows of each model.",
        ge=2000,
    )
    vision: bool | None = _setting(None, "Whether the models can see images. Unset, what litellm knows.")
    tool_calls: Literal["auto", "native", "text"] = _setting(
        "auto", "Whether models act by tool calls or in fenced blocks. `auto` goes by what litellm knows."
    )
    max_tokens_total: int = _setting(3_000_000, "Cap on tokens, in and out, over all roles.", gt=0)
    max_cost: float = _setting(10, "Cap on cost in US dollars, over all roles.", gt=0)

    mode: Mode | None = _setting(
        None,
        "`oracle` consults the hidden tests as it goes; `open`, once, after the freeze. "
        "Unset, `oracle` if the task has hidden tests.",
    )
    max_revisions: int | None = _setting(
        None, "How often the loop may go back to an earlier step. Unset, 15, or 3 in `open` mode.", ge=0
    )
    max_oracle_rounds: int = _setting(5, "How many candidates the oracle may judge.", ge=1)
    pass_threshold: float = _setting(1, "The least reward with which hidden tests pass.", gt=0, le=1)
    max_turns: int = _setting(30, "Replies that a role may use on one step.", ge=1)
    max_appeals: int = _setting(3, "How many disputes the referee may hear.", ge=0)
    max_mutants: int = _setting(24, "Damaged outputs that a suite is tried on.", ge=0)
    rollouts: int = _setting(3, "How often an agent tries a skill on each case.", ge=1, le=100)
    parallel: int = _setting(4, "Rollouts on cases that go on at a time.", ge=1, le=256)
    held_out: float = _setting(
        0.4, "The share of a skill's or the tester's cases that the generator never sees.", ge=0, lt=1
    )
    drafts: int = _setting(1, "Independent drafts, whose differences become questions.", ge=1, le=10)
    rival_models: _Texts = _setting((), "Models for the drafts after the first, in turn.")
    baseline: bool = _setting(
        True, "Have an agent with no skill do the task, if there is no oracle or once it has rejected."
    )
    ask: bool = _setting(False, "Pause at the questions that change the outputs, and ask.")
    surrogate: bool = _setting(True, "Write a suite. If off, only crashes and the oracle guide the loop.")
    one_pass: bool = _setting(False, "Freeze the first draft, with no suite and no revision.")
    oracle_on: Literal["trial", "rehearsal"] = _setting(
        "trial", "Whose outputs the oracle judges: the command's, or the fresh agent's."
    )
    agent: AgentName = _setting("coevo", "Who tries a skill as the fresh agent: coevo's own, or a real one.")
    try_description: bool | None = _setting(
        None, "Try the description on model-written requests and revise it. Unset, only without hidden tests."
    )

    bank: Path | None = _setting(None, "A skill bank. Runs start from its skills, and add what passes.")

    search: bool = _setting(True, "Search the web.")
    searxng: _Address | None = _setting(None, "A SearXNG address to search, in place of ddgs.")
    ddgs_backend: str = _setting("auto", "The engines that ddgs asks, with commas between.")
    docs: Annotated[tuple[Path, ...], _ONE_OR_MORE] = _setting(
        (), "Folders to search, even with `search` off. `{task}` is the task's name."
    )
    max_searches: int = _setting(12, "Cap on different queries, over all roles.", ge=2)
    allow_private: bool = _setting(False, "Fetch pages from private and loopback addresses.")
    blocked_terms: _Texts = _setting((), "Words that no query, address or page may hold.")
    blocked_addresses: _Texts = _setting((), "Hosts, or hosts with a path, that are never fetched.")

    sandbox: SandboxKind = _setting("auto", "Where commands run. `auto` never picks the unisolated `none`.")
    network: Literal["none", "task", "all"] = _setting(
        "none", "Network for roles and skills: never, unless the task forbids it, or always."
    )
    allow_hosts: _Hosts = _setting(
        (), "Hosts that roles and skills may read from, by HTTP. They reach no other."
    )
    allow_writes: _Hosts = _setting((), "Hosts that also get requests that could change something.")
    record: bool = _setting(True, "Record what is read from an allowed host, and replay it from then on.")
    responses: Path | None = _setting(
        None, "A folder of recorded responses to use and add to. Unset, the run's."
    )
    allow_env: _Texts = _setting((), "Host variables that a task's `${NAME}` may have.")
    secrets: Annotated[_Texts, AfterValidator(_variable_names)] = _setting(
        (), "Host variables that every sandbox gets. Their values are masked."
    )
    base_image: str = _setting("python:3.12-slim", "The Docker image for tasks with no Dockerfile.")
    platform: str | None = _setting(
        None, "Docker's platform, such as `linux/amd64`. Unset, the engine's.", pattern=r"^\w+/\w+(/\w+)?$"
    )
    image_aliases: dict[str, str] = _setting({}, "Images to use in place of those in a Dockerfile's FROM.")

    @model_validator(mode="before")
    @classmethod
    def _models_out_of_tables(cls, values: Any) -> Any:
        """`model` in the table `tester` is another spelling of `tester_model`."""
        for role in get_args(Role) if isinstance(values, dict) else ():
            if isinstance(table := values.get(role), dict) and "model" in table:
                rest = dict(table)
                values = {**values, f"{role}_model": rest.pop("model"), role: rest}
        return values

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """Read `coevo.toml` in the current folder, then the variables, then `overrides`."""
        settings = cls()
        if CONFIG_FILE.exists():
            with file_errors(CONFIG_FILE):
                values = tomllib.loads(CONFIG_FILE.read_text(encoding="utf-8-sig"))
            settings = settings.updated(values, source=str(CONFIG_FILE.absolute()))
        for name in cls.model_fields:
            variable = f"COEVO_{name.upper()}"
            if value := os.environ.get(variable):
                settings = settings.updated({name: value}, source=variable)
        return settings.updated(overrides)

    def updated(self, values: Mapping[str, Any], source: str = "settings") -> Self:
        """A role's table changes only the keys that it holds."""
        old = self.model_dump()
        tables = {
            role: old[role] | values[role] for role in get_args(Role) if isinstance(values.get(role), dict)
        }
        try:
            return self.model_validate({**old, **values, **tables})
        except ValidationError as error:
            raise InputError(f"{source}: {explain(error)}.") from error

    def for_role(self, role: AnyRole) -> Self:
        """With the role's table in force. A key or a header that was set for one server goes to no other."""
        own = getattr(self, model_role(role)).model_dump(exclude_none=True)
        if role == "judge" and not (self.judge_model or "api_base" in own):
            own = self.referee.model_dump(exclude_none=True) | own
        address = own.pop("api_base", self.api_base) or None
        if address != self.api_base:
            own = {"api_base": address, "api_key_env": None, "headers": {}} | own
        return self.model_copy(update=own)

    def with_generator(self, model: str | None) -> Self:
        return self.model_copy(update={"generator_model": model}) if model else self

    def model_for(self, role: AnyRole) -> str | None:
        own: str | None = getattr(self, f"{model_role(role)}_model")
        return own or (self.model_for("referee") if role == "judge" else self.model)

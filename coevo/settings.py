"""Settings. Flags beat `COEVO_*` variables, which beat `coevo.toml`."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from coevo.errors import InputError, explain, file_errors

Role = Literal["generator", "tester", "researcher", "referee", "fresh_agent"]
"""The roles of the loop, each of which can be given a model of its own."""
AnyRole = Role | Literal["editor", "rebuilder", "labeller", "outcome_reader"]
Mode = Literal["oracle", "open"]
SandboxKind = Literal["auto", "docker", "bubblewrap", "none"]

CONFIG_FILE = Path("coevo.toml")
_MODELS = {"model", "api_base", *(f"{role}_model" for role in get_args(Role))}
_CALLS = {"model_timeout", "model_attempts", "max_reply_tokens", "context_tokens", "vision"}
ADJUSTABLE = frozenset({*_MODELS, *_CALLS, "max_tokens_total", "max_cost"})
"""What `resume` may change. The rest decides the route of a run, or what its verdicts mean."""
MACHINE = frozenset({"sandbox", "base_image", "image_aliases", "platform"})
"""What says where a run happens, and nothing of its route."""
REVISIONS: dict[Mode, int] = {"oracle": 15, "open": 3}

_ONE_OR_MORE = BeforeValidator(lambda value: (value,) if isinstance(value, str | Path) else value)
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


class Settings(BaseModel):
    """Everything that can be set about a run. `Settings.load()` also reads the variables and the file."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: str | None = Field(default=None, description="The model for every role, as litellm names it.")
    generator_model: str | None = Field(default=None, description="Another model for the generator.")
    tester_model: str | None = Field(default=None, description="Another model for the tester.")
    researcher_model: str | None = Field(default=None, description="Another model for the researcher.")
    referee_model: str | None = Field(default=None, description="Another model for the referee.")
    fresh_agent_model: str | None = Field(default=None, description="Another model for the fresh agent.")
    api_base: str | None = Field(
        default=None,
        pattern=r"^https?://",
        description="The address of the models' server, if not the provider's.",
    )
    replay: Path | None = Field(
        default=None, description="Take replies from this journal or run folder, and call no model."
    )
    model_timeout: float = Field(default=600, gt=0, description="Seconds to wait for one reply.")
    model_attempts: int = Field(default=6, ge=1, description="Tries at one model call before the run stops.")
    max_reply_tokens: int | None = Field(
        default=None, gt=0, description="The longest reply to ask for. Unset, the provider decides."
    )

    context_tokens: int | None = Field(
        default=None,
        ge=2000,
        description="The models' context window, within which a long conversation is summarised. "
        "Unset, what litellm knows of each model.",
    )
    vision: bool | None = Field(
        default=None, description="Whether the models can see images. Unset, what litellm knows of each."
    )
    max_tokens_total: int = Field(
        default=3_000_000, gt=0, description="Cap on tokens, in and out, over all roles."
    )
    max_cost: float = Field(default=10, gt=0, description="Cap on cost in US dollars, over all roles.")

    mode: Mode | None = Field(
        default=None,
        description="`oracle` consults the hidden tests as it goes; `open`, once, after the freeze. "
        "Unset, `oracle` if the task has hidden tests.",
    )
    max_revisions: int | None = Field(
        default=None,
        ge=0,
        description="How often the loop may go back to an earlier step. Unset, 15, or 3 in `open` mode.",
    )
    max_oracle_rounds: int = Field(default=5, ge=1, description="How many candidates the oracle may judge.")
    max_turns: int = Field(default=30, ge=1, description="Replies that a role may use on one step.")
    max_appeals: int = Field(default=3, ge=0, description="How many disputes the referee may hear.")
    max_mutants: int = Field(default=24, ge=0, description="Damaged outputs that a suite is tried on.")
    surrogate: bool = Field(
        default=True, description="Write a suite. Without one, only crashes and the oracle guide the loop."
    )
    one_pass: bool = Field(
        default=False, description="Freeze the first draft, with no suite and no revision."
    )
    oracle_on: Literal["trial", "rehearsal"] = Field(
        default="trial", description="Whose outputs the oracle judges: the command's, or the fresh agent's."
    )
    try_description: bool | None = Field(
        default=None,
        description="Try the skill's description on model-written requests, and revise it. "
        "Unset, only if the task has no hidden tests.",
    )

    bank: Path | None = Field(
        default=None,
        description="A skill bank. Runs start from a skill in it that fits, and add what passes.",
    )

    search: bool = Field(default=True, description="Search the web.")
    searxng: str | None = Field(
        default=None, pattern=r"^https?://", description="A SearXNG address to search, in place of ddgs."
    )
    ddgs_backend: str = Field(default="auto", description="The engines that ddgs asks, with commas between.")
    docs: Annotated[tuple[Path, ...], _ONE_OR_MORE] = Field(
        default=(), description="Folders to search, even with `search` off. `{task}` is the task's name."
    )
    max_searches: int = Field(default=12, ge=2, description="Cap on different queries, over all roles.")
    allow_private: bool = Field(default=False, description="Fetch pages from private and loopback addresses.")
    blocked_terms: Annotated[tuple[str, ...], _ONE_OR_MORE] = Field(
        default=(), description="Words that no query, address or page may hold."
    )
    blocked_addresses: Annotated[tuple[str, ...], _ONE_OR_MORE] = Field(
        default=(), description="Hosts, or hosts with a path, that are never fetched."
    )

    sandbox: SandboxKind = Field(
        default="auto", description="Where commands run. `none` isolates nothing and is never chosen for you."
    )
    network: Literal["none", "task", "all"] = Field(
        default="none",
        description="Network for roles and skills: never, unless the task forbids it, or always.",
    )
    allow_env: Annotated[tuple[str, ...], _ONE_OR_MORE] = Field(
        default=(), description="Host variables that a task's `${NAME}` may have."
    )
    secrets: Annotated[tuple[str, ...], _ONE_OR_MORE, AfterValidator(_variable_names)] = Field(
        default=(), description="Host variables that every sandbox gets. Their values are masked."
    )
    base_image: str = Field(
        default="python:3.12-slim", description="The Docker image for tasks with no Dockerfile."
    )
    platform: str | None = Field(
        default=None,
        pattern=r"^\w+/\w+(/\w+)?$",
        description="Docker's platform, such as `linux/amd64`. Unset, the engine's own.",
    )
    image_aliases: dict[str, str] = Field(
        default_factory=dict, description="Images to use in place of those that a Dockerfile's FROM names."
    )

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
        try:
            return self.model_validate({**self.model_dump(), **values})
        except ValidationError as error:
            raise InputError(f"{source}: {explain(error)}.") from error

    def model_for(self, role: AnyRole) -> str | None:
        own: str | None = getattr(self, f"{model_role(role)}_model")
        return own or self.model

"""The shape of a Compose file, as far as coevo reads one, and what in it would reach the host."""

import re
import shlex
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict

from coevo.sandbox.environment import MAIN
from coevo.task.config import Env
from coevo.task.variables import HostVariables

WITHOUT_EFFECT = {"container_name", "expose", "labels", "links", "logging", "platform", "ports"}
WITHOUT_EFFECT |= {"pull_policy", "restart"}
_TO_THE_HOST = {
    "cap_add",
    "cgroup",
    "cgroup_parent",
    "device_cgroup_rules",
    "devices",
    "external_links",
    "extra_hosts",
}
_TO_THE_HOST |= {
    "ipc",
    "pid",
    "privileged",
    "provider",
    "use_api_socket",
    "userns_mode",
    "uts",
    "volumes_from",
}
_HARBORS_LOGS = re.compile(r"\$\{HOST_(VERIFIER_LOGS|AGENT_LOGS|ARTIFACTS)_PATH\b")
_AGENTS_LOGIN = re.compile(r"(~|\$HOME|\$\{HOME\})/\.(config/gcloud|aws|claude|codex)/?")
_FIELDS = re.compile(r"(?:\$\{[^}]*\}|[^:])+")


def _as_variables(variables: Any) -> Any:
    if isinstance(variables, list) and all(isinstance(line, str) for line in variables):
        lines = (line.partition("=") for line in variables)
        variables = {name: value if sign else None for name, sign, value in lines}
    if isinstance(variables, dict):
        return {name: f"${{{name}}}" if value is None else value for name, value in variables.items()}
    return variables


def _as_mount(mount: Any) -> Any:
    """The short form is [SOURCE:]TARGET[:MODE]."""
    if not isinstance(mount, str):
        return mount
    *source, target = _FIELDS.findall(mount)[:2] or [""]
    return {"source": "".join(source), "target": target}


def _as_table(names: Any) -> Any:
    """A list of names is short for a table with nothing said of each."""
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        return {name: {} for name in names}
    return {name: said or {} for name, said in names.items()} if isinstance(names, dict) else names or {}


_AS_CONTEXT = BeforeValidator(lambda build: {"context": build} if isinstance(build, str) else build)
_AS_WORDS = BeforeValidator(lambda line: shlex.split(line) if isinstance(line, str) else line)
_AS_LIST = BeforeValidator(lambda one: [one] if isinstance(one, str) else one)
_AS_TABLE = BeforeValidator(_as_table)
_Variables = Annotated[Env, BeforeValidator(_as_variables)]


class _Model(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class Build(_Model, extra="allow"):
    context: str = "."
    dockerfile: str = "Dockerfile"
    args: _Variables = {}
    target: str | None = None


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
    disable: bool = False
    interval: str = "30s"
    timeout: str = "30s"
    start_period: str = "0s"
    retries: str = "3"


class _Dependency(_Model):
    condition: str = "service_started"


class _Attachment(_Model, extra="allow"):
    aliases: list[str] = []


class Mount(_Model):
    type: str = ""
    source: str = ""
    target: str

    @property
    def is_for_harbors_logs(self) -> bool:
        return bool(_HARBORS_LOGS.match(self.source))

    @property
    def is_an_agents_login(self) -> bool:
        """Harbor's agents call their model from inside the container. coevo's need no login there."""
        return bool(_AGENTS_LOGIN.fullmatch(self.source))


class Definition(_Model, extra="allow"):
    build: Annotated[Build | None, _AS_CONTEXT] = None
    image: str = ""
    entrypoint: Annotated[list[str] | None, _AS_WORDS] = None
    command: Annotated[list[str], _AS_WORDS] = []
    environment: _Variables = {}
    env_file: Annotated[list[str], _AS_LIST] = []
    working_dir: str = ""
    user: str = ""
    network_mode: str = ""
    networks: Annotated[dict[str, _Attachment], _AS_TABLE] = {}
    depends_on: Annotated[dict[str, _Dependency], _AS_TABLE] = {}
    volumes: list[Annotated[Mount, BeforeValidator(_as_mount)]] = []
    tmpfs: Annotated[list[str], _AS_LIST] = []
    security_opt: list[str] = []
    profiles: list[str] = []
    deploy: _Deploy = _Deploy()
    healthcheck: _Healthcheck | None = None

    def refusal(self, known: set[str]) -> str | None:
        """For what no service may have. `known` are the other keys that this one may."""
        asked = {key for key, value in (self.model_extra or {}).items() if value and not key.startswith("x-")}
        reaching = [f"`{key}`" for key in sorted(asked & _TO_THE_HOST)]
        reaching += [
            f"`security_opt: {o}`" for o in self.security_opt if not o.startswith("no-new-privileges")
        ]
        reaching += [f"the Docker socket ({m.source})" for m in self.volumes if m.source.endswith(".sock")]
        reaching += ["`network_mode: host`"] if filled(self.network_mode) == "host" else []
        if reaching:
            return f"{reaching[0]} would reach the host, and is refused"
        unknown = [f"`{key}` in a Compose service" for key in sorted(asked - known - WITHOUT_EFFECT)]
        unknown += [f"`{key}` in a `build`" for key in (self.build and self.build.model_extra) or ()]
        unknown += (
            ["reserving a GPU or other device"] if "devices" in self.deploy.resources.reservations else []
        )
        return f"{unknown[0]} is not supported" if unknown else None


class ComposeFile(_Model):
    services: Annotated[dict[str, Definition], _AS_TABLE]
    networks: Annotated[dict[str, dict[str, Any]], _AS_TABLE] = {}
    volumes: Annotated[dict[str, dict[str, Any]], _AS_TABLE] = {}
    include: list[Any] = []

    def refusal(self) -> str | None:
        for kind, declared, usual in (
            ("network", self.networks, "bridge"),
            ("volume", self.volumes, "local"),
        ):
            for name, said in declared.items() if self.services.keys() - {MAIN} else ():  # or none is made
                if key := _leading_out(said, usual):
                    return f"`{key}` in the {kind} {name} could reach the host, and is refused"
        return "`include` is not supported" if self.include else None


def _leading_out(declared: Mapping[str, Any], usual_driver: str) -> str | None:
    other_driver = ["driver"] if declared.get("driver", usual_driver) != usual_driver else []
    return next((key for key in ("external", "driver_opts", *other_driver) if declared.get(key)), None)


def filled(text: str) -> str:
    """Outside `environment`, a template gets its default and nothing from the host."""
    return HostVariables().embedded(text) or ""

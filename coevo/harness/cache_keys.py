"""What in the settings decides a rollout or a ruling. One that was made under the same key can be reused."""

from importlib.metadata import version

from coevo.files import digest, digest_folder
from coevo.runs.prepare import require_agent
from coevo.settings import AnyRole, Settings

_AGENT_SETTINGS = {"max_turns", "network", "secrets", "allow_hosts", "allow_writes"}
_MODEL_SETTINGS = {"reasoning_effort", "temperature", "max_reply_tokens"}


def role_key(settings: Settings, role: AnyRole) -> str:
    answering = settings.for_role(role).model_dump_json(include=_MODEL_SETTINGS)
    return digest(version("coevo"), settings.model_for(role) or "", answering)


def agent_key(settings: Settings) -> str:
    working = settings.model_dump_json(include=_AGENT_SETTINGS)
    folder = settings.responses
    recorded = digest_folder(folder) if folder and folder.is_dir() else ""
    return digest(require_agent(settings), role_key(settings, "fresh_agent"), working, recorded)

"""A Claude Code plugin marketplace, with a plugin for each skill."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from coevo.errors import InputError
from coevo.files import File
from coevo.runs.frozen import Frozen
from coevo.skill.spec import slug
from coevo.store import load, write_tree

MARKETPLACE = ".claude-plugin/marketplace.json"


class _Plugin(BaseModel):
    model_config = ConfigDict(extra="allow")

    name: str


class _Marketplace(BaseModel):
    model_config = ConfigDict(extra="allow")

    name: str
    plugins: list[_Plugin]


def place_of(name: str) -> str:
    return f"plugins/{name}"


def write_manifest(plugin: Path, frozen: Frozen) -> None:
    # Claude Code updates an installed plugin only when its version differs.
    document = {**_about(frozen), "version": f"1.0.0+{frozen.manifest.digest[:12]}"}
    write_tree(plugin, {".claude-plugin/plugin.json": File(_json(document))})


def marketplace(folder: Path, skills: Iterable[Frozen], overwrite: bool) -> bytes:
    """The catalogue that is in the folder already, if there is one, with these skills added."""
    file = folder / MARKETPLACE
    new: dict[str, Any] = {"name": slug(f"coevo-{folder.name}"), "owner": {"name": "coevo"}, "plugins": []}
    document = load(file, _Marketplace).model_dump() if file.exists() else new
    plugins = {plugin["name"]: plugin for plugin in document["plugins"]}
    for frozen in skills:
        if (name := frozen.manifest.name) in plugins and not overwrite:
            raise InputError(f"{file} lists {name} already. Pass --overwrite to replace it.")
        plugins[name] = {**_about(frozen), "source": f"./{place_of(name)}"}
    return _json({**document, "plugins": list(plugins.values())})


def _about(frozen: Frozen) -> dict[str, str]:
    summary = frozen.manifest.summary
    label = "" if summary.passed else f"[{summary.outcome}] "
    return {"name": frozen.manifest.name, "description": label + frozen.candidate().card.description}


def _json(document: Any) -> bytes:
    return f"{json.dumps(document, indent=2, ensure_ascii=False)}\n".encode()

"""A Claude Code plugin marketplace, with a plugin for each skill."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from coevo.errors import InputError
from coevo.files import File
from coevo.runs.frozen import Frozen
from coevo.skill.rules import slug
from coevo.store import load, write_tree

MARKETPLACE = ".claude-plugin/marketplace.json"
PLUGINS = "plugins"


class _Named(BaseModel, extra="allow"):
    name: str


class _Marketplace(_Named):
    plugins: list[_Named]


def write_manifest(plugin: Path, frozen: Frozen) -> None:
    # Claude Code updates an installed plugin only when its version differs.
    document = {**_about(frozen), "version": f"1.0.0+{frozen.manifest.digest[:12]}"}
    write_tree(plugin, {".claude-plugin/plugin.json": _json(document)})


def write_marketplace(folder: Path, destination: Path, skills: Iterable[Frozen], overwrite: bool) -> None:
    """The one that `destination` has already, if any, with these skills added."""
    file = destination / MARKETPLACE
    new: Any = {"name": slug(f"coevo-{destination.name}"), "owner": {"name": "coevo"}, "plugins": []}
    document = load(file, _Marketplace).model_dump() if file.exists() else new
    plugins = {plugin["name"]: plugin for plugin in document["plugins"]}
    for frozen in skills:
        if (name := frozen.manifest.name) in plugins and not overwrite:
            raise InputError(f"{file} lists {name} already. Pass --overwrite to replace it.")
        plugins[name] = {**_about(frozen), "source": f"./{PLUGINS}/{name}"}
    write_tree(folder, {MARKETPLACE: _json({**document, "plugins": list(plugins.values())})})


def _about(frozen: Frozen) -> dict[str, str]:
    summary = frozen.manifest.summary
    label = "" if summary.passed else f"[{summary.outcome}] "
    return {"name": frozen.manifest.name, "description": label + frozen.candidate().card.description}


def _json(document: Any) -> File:
    return File(f"{json.dumps(document, indent=2, ensure_ascii=False)}\n".encode())

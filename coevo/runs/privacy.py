"""Keeping this machine's paths and keys out of an export or a bank."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from coevo.errors import InputError
from coevo.files import MIB, File, walk
from coevo.runs.find_skills import FoundSkill
from coevo.runs.frozen import run_of
from coevo.runs.records import Manifest
from coevo.sandbox.masking import Secrets
from coevo.secret_detection import find_key, secret_variables

_SEARCHED = MIB
"""Of each input, for keys that are not this machine's."""
_SHORTEST_KEY = 12
"""Local servers take a word, such as `ollama` or `placeholder`, as their key."""
_CREDENTIALS = re.compile(r"""(?<=://)[^/@\s"\\]+@""")


def screened(found: FoundSkill) -> FoundSkill:
    """The manifest can lose a path. The skill and its suite cannot be changed, so they are refused."""
    frozen, secrets, run = found.frozen, _secrets(found), run_of(found.path)
    places = (run.path, found.run.task_path, *found.run.settings.docs) if run and found.run else ()
    paths = [path for path in places if len(path.parts) > 2]  # a sandbox, too, may have /app or /docs
    for name, file in (*frozen.files.items(), *frozen.evidence.items()):
        held = [f"the value of ${each}" for each, key in secrets.items() if key.mask(file.data) != file.data]
        held += [f"the path {path} of this machine" for path in paths if _pattern(path).search(file.text)]
        if held:
            raise InputError(f"{found.path}: {name} holds {held[0]}, so it cannot be exported.")
    if problem := find_key({**frozen.files, **frozen.evidence}):
        raise InputError(f"{found.path}: {problem}, so it cannot be exported.")
    manifest = _scrubbed(frozen.manifest, paths, secrets.values())
    return replace(found, frozen=replace(frozen, manifest=manifest))


def refuse_secrets(found: FoundSkill, copy: Path, source: Path) -> None:
    """`copy` holds files of the task at `source`."""
    secrets = _secrets(found)
    for path in filter(Path.is_file, walk(copy)):
        for name, key in secrets.items():
            if key.are_in(path):
                raise InputError(f"{source}: {path.name} holds the value of ${name}. Take it out first.")
        with path.open("rb") as stream:
            if problem := find_key({path.relative_to(copy).as_posix(): File(stream.read(_SEARCHED))}):
                raise InputError(f"{source}: {problem}. Take it out first.")


def _scrubbed(manifest: Manifest, paths: Iterable[Path], secrets: Iterable[Secrets]) -> Manifest:
    text = _CREDENTIALS.sub("", manifest.model_dump_json())
    for path in sorted({*paths, Path.home()}, reverse=True):  # each before the folders that hold it
        if len(path.parts) > 2:  # /root is the working folder of many a task
            short = "~" if path == Path.home() else json.dumps(path.name)[1:-1]
            text = short.join(_pattern(path).split(text))
    for key in secrets:
        text = key.mask(text.encode()).decode()
    return Manifest.model_validate_json(text)


def _secrets(found: FoundSkill) -> dict[str, Secrets]:
    allowed = {*found.frozen.manifest.variables}
    if found.run:
        allowed |= {*found.run.settings.allow_env, *found.run.settings.secrets}
    allowed |= {name for name, value in secret_variables().items() if len(value) >= _SHORTEST_KEY}
    return {name: Secrets([value]) for name, value in os.environ.items() if name in allowed}


def _pattern(path: Path) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w.-]){re.escape(str(path))}(?![\w-]|\.\w)")

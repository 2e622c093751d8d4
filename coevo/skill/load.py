"""Reading a skill as someone saved it, and what there is to warn of in it."""

import os
import posixpath
import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt

from coevo.errors import InputError, file_errors
from coevo.files import File, Tree, digest_tree, subtree
from coevo.skill import frontmatter, rules
from coevo.skill.candidate import SKILL_FILE
from coevo.skill.files import MEMORY_FILE, read_folder, read_zip

ARCHIVES = (".skill", ".zip")
_AT_LOAD = re.compile(r"(?<!\S)!`([^`]+)`|```!\s*(.*?)```", re.DOTALL)
"""Claude Code does not parse Markdown for these, so it runs those in a code block too."""
_FILE = re.compile(r"(?![/~])[^:$<>{}\[\]*]+\.\w+")
_OWN_FILE = re.compile(
    r"(?:(?<![^\s\"'(=])(?:\./)?|(?:SKILL_DIR\}?|\{baseDir\})/)((?:scripts|references|assets)/[\w./-]+\.\w+)(?![\w/*-])"
)
"""In the folders that the specification names. Any other path is likelier one of the user's project."""
_ILLUSTRATION = re.compile(r"\bexamples?\**:|\bfor example\b|\be\.g\.", re.IGNORECASE)


@dataclass(frozen=True)
class Skill:
    name: str
    """As its author wrote it. For a path, use `slug`."""
    description: str
    body: str
    files: Tree
    """Byte for byte as saved, but that the main file is always named SKILL.md."""
    extras: Mapping[str, Any]
    """The rest of the frontmatter."""
    warnings: tuple[str, ...]
    """What in the way it was saved other loaders would refuse or misread."""

    @property
    def slug(self) -> str:
        """The nearest name that the specification allows."""
        return rules.slug(self.name)

    @property
    def digest(self) -> str:
        return digest_tree(self.files)


def is_skill(path: Path) -> bool:
    """Whether `path` is meant as a skill. It may still be one that cannot be read."""
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises if it may not look)
        return any(path.glob("[Ss][Kk][Ii][Ll][Ll].[Mm][Dd]"))
    return _is_main(path.name) or path.suffix.lower() in ARCHIVES


def place_of(path: Path) -> Path:
    """The full path of the folder or zip that `path` means, which may name the SKILL.md in it."""
    path = path.expanduser().resolve()
    return path.parent if _is_main(path.name) else path


def load_skill(path: str | os.PathLike[str]) -> Skill:
    """`path` is a skill's folder, its SKILL.md, or a zip."""
    path = Path(path).expanduser()
    with file_errors(path):
        path.stat()
        if _is_main(path.name) and path.is_file():
            path = path.parent
        if not is_skill(path):
            raise InputError(f"{path}: not a skill, which is a folder with {SKILL_FILE}, or a .skill zip.")
        if path.is_dir():
            return _skill(read_folder(path), path, Path(os.path.abspath(path)).name)  # noqa: PTH100 (keeps links)
        files = read_zip(path)
    if any(map(_is_main, files)):
        return _skill(files, path, path.stem)
    folders = {top for top, _, rest in (name.partition("/") for name in files) if _is_main(rest)}
    if len(folders) != 1:
        raise InputError(f"{path}: must hold one NAME/{SKILL_FILE}, and holds {len(folders)}.")
    top = folders.pop()
    return _skill(subtree(files, f"{top}/"), path / top, top)


def memory_in(path: Path) -> File | None:
    file = place_of(path) / MEMORY_FILE
    return File(file.read_bytes()) if file.is_file() and not file.is_symlink() else None


def skill_of(files: Tree) -> Skill:
    """One that is in no folder, and so cannot be at odds with the folder's name."""
    return _skill(files, Path(), folder="")


def _is_main(name: str) -> bool:
    return name.lower() == SKILL_FILE.lower()


def _skill(files: Tree, place: Path, folder: str) -> Skill:
    main = min(filter(_is_main, files), default=None)  # capitals sort first
    if main is None:
        raise InputError(f"{place}: {SKILL_FILE} must be a file.")
    file, data = str(place / main), files[main].data
    try:
        document = frontmatter.parse(data.decode("utf-8-sig"), file)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{file}, line {line}: not UTF-8 text. Save it as UTF-8.") from error
    extras = dict(document.header)
    name, description = extras.pop("name", ""), extras.pop("description", "")
    if not isinstance(name, str):
        raise InputError(f"{file}, line 2: the frontmatter's `name` must be text, and not a list.")
    if not (isinstance(description, str) and description.strip()):
        raise InputError(f"{file}, line 2: the frontmatter has no `description`. Say when to use the skill.")
    irregular = (*_irregular(main, data, name.strip(), folder), *rules.unportable(description, extras))
    return Skill(
        name=name.strip() or folder,
        description=description.strip(),
        body=document.body,
        files={SKILL_FILE if path == main else path: content for path, content in files.items()},
        extras=extras,
        warnings=(*document.warnings, *(f"{file}: {warning}." for warning in irregular)),
    )


def _irregular(main: str, data: bytes, name: str, folder: str) -> Iterator[str]:
    if main != SKILL_FILE:
        yield f"most loaders look only for {SKILL_FILE}, in capitals"
    if data.startswith(BOM_UTF8):
        yield "some loaders refuse a byte order mark. Save it as UTF-8 without one"
    if not name:
        yield "it has no `name`, which most loaders need. The folder's is used"
    elif folder and name != folder:
        yield f"some loaders refuse a name, {name}, that differs from the folder's, {folder}"


def lint(skill: Skill, place: Path) -> Iterator[str]:
    """What in a SKILL.md may surprise whoever installs it. `place` is its folder or zip."""
    for found in _AT_LOAD.finditer(skill.body):
        command = " ".join((found[1] or found[2]).split())
        yield f"Claude Code runs this command when it loads the skill: {command}"
    for path in dict.fromkeys(map(posixpath.normpath, _references(skill))):
        if path in skill.files or any(name.startswith(f"{path}/") for name in skill.files):
            continue
        if not os.path.exists(place / path):  # noqa: PTH110 (takes any text)
            yield f"it refers to {path}, which does not exist"
        elif not path.startswith("../"):
            yield f"it refers to {path}, which is ignored, and so is no part of the skill"


def _references(skill: Skill) -> Iterator[str]:
    for block in MarkdownIt().parse(skill.body):
        for token in block.children or [block]:
            if token.type in ("link_open", "image"):
                target = str(token.attrGet("href") or token.attrGet("src") or "")
                if _FILE.fullmatch(path := unquote(re.split("[#?]", target)[0])):
                    yield path
            elif not (block.children and _ILLUSTRATION.search(block.content)):
                yield from _OWN_FILE.findall(token.content)

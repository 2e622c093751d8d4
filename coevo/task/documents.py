"""Reading a task's Markdown and YAML."""

import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from coevo.errors import InputError, explain
from coevo.store import Document, read_text

MAX_DOCUMENT_BYTES = 200_000
MARKDOWN = (".md", ".markdown")

_FRONTMATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


def read_document(file: Path) -> str:
    if not file.is_file():
        raise InputError(f"{file}: missing. Every task needs this file, which says what is to be done.")
    if file.stat().st_size > MAX_DOCUMENT_BYTES:
        raise InputError(f"{file}: over {MAX_DOCUMENT_BYTES:,} bytes. Move any background to docs/.")
    text = read_text(file)
    if "\0" in text:
        raise InputError(f"{file}: not UTF-8 text (it holds NUL bytes). Save it as UTF-8.")
    return text


def has_frontmatter(file: Path) -> bool:
    return file.is_file() and read_document(file).lstrip().startswith("---")


def split_frontmatter(file: Path) -> tuple[dict[str, Any], str]:
    text = read_document(file)
    if found := _FRONTMATTER.match(text):
        return parse_yaml("\n" + found[1], file), text[found.end() :]  # so that errors count lines aright
    if has_frontmatter(file):
        raise InputError(f"{file}: the settings at its top have no closing `---` line.")
    return {}, text


def parse_yaml(text: str, file: Path) -> dict[str, Any]:
    try:
        table = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:  # ValueError: a date that does not exist
        raise InputError(f"{file}: not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(table, dict | None):
        raise InputError(f"{file}: its YAML must be lines of `key: value`.")
    return table or {}


def validated(model: type[Document], table: object, file: Path) -> Document:
    try:
        return model.model_validate(table)
    except ValidationError as error:
        raise InputError(f"{file}: {explain(error)}.") from error

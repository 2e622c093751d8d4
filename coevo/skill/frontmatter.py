"""SKILL.md's frontmatter: read as its author meant it, and written so that every loader agrees."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from coevo.errors import InputError

MAX_FRONTMATTER = 20_000

_ADVICE = "Indent with spaces, and put text after `key: |` on indented lines if it holds quotes or colons"
_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^---[ \t]*$", re.MULTILINE)
# An entry runs until the next key or comment at the margin, since people wrap lines without indenting them.
_ENTRY = re.compile(
    r"^(?P<key>[\w-]+) *:(?=\s)(?P<value>.*(?:\n(?![\w-]+ *:\s|[\"'][\w-]+[\"'] *:|#(?!\w)|\Z).*)*)",
    re.MULTILINE,
)
_BLOCK = re.compile(r"[|>][-+\d]{0,2}([ \t]+#.*|[ \t]*)$", re.MULTILINE)


@dataclass(frozen=True)
class Document:
    header: Mapping[str, Any]
    """Every scalar is a string, so that `version: 1.10` and `name: no` keep their meaning."""
    body: str
    warnings: tuple[str, ...]
    """What stricter loaders would refuse or misread."""
    source: str
    """The frontmatter's lines as its author wrote them, with quotes only where YAML needs them."""


class _Loader(yaml.BaseLoader):
    def fetch_alias(self) -> None:  # a few of them can stand for gigabytes
        raise yaml.MarkedYAMLError(problem="a value starts with *", problem_mark=self.get_mark())

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value)) in seen:
                raise yaml.MarkedYAMLError(problem=f"`{name}` is given twice", problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


class _Dumper(yaml.SafeDumper):
    def choose_scalar_style(self) -> str:
        """Some loaders end the frontmatter at any `---`. Within double quotes, it can be escaped."""
        assert isinstance(self.event, yaml.ScalarEvent)
        value = self.event.value
        return '"' if "---" in value or not value.isprintable() else super().choose_scalar_style()


def parse(text: str, file: str) -> Document:
    """`text` has no BOM. `file` is for messages."""
    text = re.sub(r"\r\n?", "\n", text)
    if not (opening := _OPENING.match(text)):
        raise InputError(f"{file}, line 1: no frontmatter. Start with `---`, name, description and `---`.")
    above = opening[0].count("\n")
    if not (closing := _CLOSING.search(text, opening.end())):
        raise InputError(f"{file}, line {above}: the frontmatter has no closing `---` line.")
    if closing.start() > MAX_FRONTMATTER:
        raise InputError(f"{file}, line {above}: the frontmatter is over {MAX_FRONTMATTER:,} characters.")
    source = "\n" * above + text[opening.end() : closing.start()]  # so that lines keep their numbers
    repaired, warnings = _repaired(source)
    header = _load(repaired, file)
    warnings += _pitfalls(repaired)
    if not text.startswith("---"):
        warnings.append("line 1: some loaders need `---` at the very start")
    body = text[closing.end() :].strip("\n")
    return Document(header, body, tuple(f"{file}, {w}." for w in warnings), repaired[above:])


def render(header: Mapping[str, Any]) -> str:
    return f"---\n{_dumped(header)}\n---"


def restated(source: str, name: str, description: str) -> str:
    """A `Document`'s frontmatter, with this name and description. Every other line stays as it is."""
    wanted = {"name": name, "description": description}
    if not source:
        return render(wanted)
    for key, text in wanted.items():
        root = yaml.compose(source, _Loader)
        assert isinstance(root, yaml.MappingNode)
        entry = _dumped({key: text}, flow=True)[1:-1] if root.flow_style else _dumped({key: text})
        label, value = next((pair for pair in root.value if pair[0].value == key), (None, None))
        if label is None or value is None:
            first = root.value[0][0].start_mark
            gap = ", " if root.flow_style else "\n" + " " * first.column
            source = source[: first.index] + entry + gap + source[first.index :]
            continue
        start = label.start_mark.index
        written = source[start : value.end_mark.index].rstrip()
        if str(value.value).split() != text.split() or "---" in written:
            source = source[:start] + entry + source[start + len(written) :]
    return f"---\n{source}---"


def _dumped(header: Mapping[str, Any], flow: bool = False) -> str:
    style: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": float("inf")}
    text: str = yaml.dump(dict(header), Dumper=_Dumper, default_flow_style=flow, **style)
    return text.removesuffix("\n").replace("---", r"-\x2d-")


def _load(source: str, file: str) -> dict[str, Any]:
    try:
        header = yaml.load(source, _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if "scanning" in (error.context or "") else None
        line = 1 + min(m.line for m in (mark, error.problem_mark) if m)
        raise InputError(f"{file}, line {line}: {error.problem}. {_ADVICE}.") from error
    except yaml.reader.ReaderError as error:
        raise InputError(f"{file}, line {_line(source, error.position)}: a control character.") from error
    except RecursionError as error:
        raise InputError(f"{file}, line 2: the frontmatter is nested too deeply.") from error
    if not isinstance(header, dict):
        raise InputError(f"{file}, line 2: the frontmatter must be lines of `key: value`.")
    return header


def _repaired(source: str) -> tuple[str, list[str]]:
    """The source, with quotes around the text that YAML would refuse or cut short."""
    warnings = []

    def repair(entry: re.Match[str]) -> str:
        key, value = entry["key"], entry["value"].strip()
        as_yaml = _alone(entry[0])
        if _BLOCK.match(value) or (value.startswith(("'", '"')) and (as_yaml or value[-1] == value[0])):
            return entry[0]
        text = _folded(value)
        if key == "description":
            meant = as_yaml == {key: text}
        else:
            meant = as_yaml is not None or not entry["value"].partition("\n")[0].strip() or key == "name"
        if meant:
            return entry[0]
        fate = "misread or cut short" if as_yaml else "refuse"
        warnings.append(f"line {_line(source, entry.start())}: other loaders {fate} this {key}. Quote it")
        return f"{key}: {json.dumps(text, ensure_ascii=False)}" + "\n" * entry[0].count("\n")

    return _ENTRY.sub(repair, source), warnings


def _alone(entry: str) -> Any:
    try:
        return yaml.load(entry, _Loader)
    except (yaml.YAMLError, RecursionError):
        return None


def _folded(value: str) -> str:
    """As YAML joins wrapped lines: by a space, or by a line feed for each empty line between them."""
    lines = "\n".join(line.strip(" \t") for line in value.split("\n"))
    return re.sub(r"\n(\n*)", lambda gap: gap[1] or " ", lines)


def _pitfalls(source: str) -> Iterator[str]:
    if "---" in source:
        yield f"line {_line(source, source.index('---'))}: some loaders end the frontmatter at any `---`"
    fancy = (yaml.FlowSequenceStartToken, yaml.FlowMappingStartToken, yaml.AnchorToken, yaml.TagToken)
    if token := next((token for token in yaml.scan(source) if isinstance(token, fancy)), None):
        yield f"line {token.start_mark.line + 1}: some loaders refuse a value that starts with [, {{, & or !"


def _line(source: str, position: int) -> int:
    return source.count("\n", 0, position) + 1

"""One entry of a file of cases, in the spellings that real ones use."""

import json
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, model_validator

_REQUEST = ("prompt", "query", "question", "task", "input")
_EXPECTED = ("expectations", "assertions", "success_criteria")
_EXPECTED_PARTS = ("expected_actions", "expected_outputs", "expected_artifacts")
_FORBIDDEN = ("must_not", "forbidden_behaviors")
_DESCRIBED = ("expected_output", "expected_behavior", "ground_truth", "expected")
"""Each is the description of a good result or, as a list, more expectations."""
_FOR_PEOPLE = ("description", "notes", "tags", "category", "skills", "expected_skill", "should_trigger")
_WORDS = ("text", "description", "assertion", "criterion", "check", "name")
_NOT_OF_THE_CHECK = ("id", "passed", "evidence", "trap", "weight", "name")


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


def _in_words(value: Any) -> Any:
    """An object's pattern or value is left to the judge, beside its words."""
    if not isinstance(value, dict):
        return value
    words = next((value[key] for key in _WORDS if isinstance(value.get(key), str) and value[key]), "")
    rest = {
        key: each for key, each in value.items() if key not in _NOT_OF_THE_CHECK and each not in (None, words)
    }
    if rest.keys() - {"type"}:
        return f"{words} {json.dumps(rest, ensure_ascii=False)}"
    if not words:
        raise ValueError("it needs a `text` that says what is expected")
    return words


class WrittenFile(BaseModel, coerce_numbers_to_str=True):
    path: str
    content: str | None = None
    """None for a file of the skill."""


_Texts = Annotated[list[Annotated[str, BeforeValidator(_in_words)]], BeforeValidator(_as_list)]
_File = Annotated[WrittenFile, BeforeValidator(lambda it: {"path": it} if isinstance(it, str) else it)]
_Files = Annotated[list[_File], BeforeValidator(_as_list)]


class Entry(BaseModel, coerce_numbers_to_str=True, str_strip_whitespace=True, extra="allow"):
    id: str = ""
    name: str = ""
    eval_name: str = ""
    prompt: str = ""
    query: str = ""
    question: str = ""
    task: str = ""
    input: str = ""
    context: str = ""
    expectations: _Texts = []
    assertions: _Texts = []
    success_criteria: _Texts = []
    expected_actions: _Texts = []
    expected_outputs: _Texts = []
    expected_artifacts: _Texts = []
    must_not: _Texts = []
    forbidden_behaviors: _Texts = []
    expected_output: str | _Texts = ""
    expected_behavior: str | _Texts = ""
    ground_truth: str | _Texts = ""
    expected: str | _Texts = ""
    files: _Files = []
    input_files: _Files = []
    working_folder: dict[str, str] = {}
    """coevo's own: by its path in the working folder, where each of `files` is in the skill."""
    held_out: bool = False

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            raise ValueError("it must be an object, with a `prompt`")
        return {key: value for key, value in written.items() if value is not None}

    @property
    def request(self) -> str:
        asked: str = next(filter(None, (getattr(self, key) for key in _REQUEST)), "")
        return f"{asked}\n\nContext: {self.context}" if asked and self.context else asked

    @property
    def wanted(self) -> Iterator[str]:
        for value in (getattr(self, key) for key in (*_DESCRIBED, *_EXPECTED, *_EXPECTED_PARTS)):
            yield from value if isinstance(value, list) else ()
        for key in _FORBIDDEN:
            yield from (f"The work has none of this: {text}" for text in getattr(self, key) if text)

    @property
    def described(self) -> str:
        values = (getattr(self, key) for key in _DESCRIBED)
        return "\n\n".join(value for value in values if value and isinstance(value, str))

    @property
    def unread(self) -> list[str]:
        return [key for key, value in (self.model_extra or {}).items() if value and key not in _FOR_PEOPLE]

    def title(self, default: str) -> str:
        number = self.id.removesuffix(".0")
        return self.name or self.eval_name or (f"eval-{number}" if number.isdecimal() else self.id) or default


def tests_triggering(written: Any) -> bool:
    """It asks only whether the skill is loaded, or is a request that the skill must leave alone."""
    if not isinstance(written, dict):
        return False
    if written.get("should_trigger") is True:
        return not any(written.get(key) for key in (*_DESCRIBED, *_EXPECTED, *_EXPECTED_PARTS, *_FORBIDDEN))
    return written.get("should_trigger") is False or written.get("expected_skill", "") is None

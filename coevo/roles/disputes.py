"""A claim that failed tests are wrong, as the generator or the tester states it."""

import re
from collections.abc import Sequence
from typing import Literal

from coevo.agent.actions import RefusedError
from coevo.store import Record

MAX_ARGUMENT = 2000


class Dispute(Record):
    brought_by: Literal["generator", "tester"]
    tests: tuple[str, ...]
    argument: str


def dispute(
    by: Literal["generator", "tester"], names: str, argument: str, contestable: Sequence[str]
) -> Dispute:
    if not contestable:
        raise RefusedError("No test can be contested now.")
    if not argument:
        raise RefusedError("Say why the tests are wrong.")
    return Dispute(brought_by=by, tests=named(names, contestable), argument=argument[:MAX_ARGUMENT])


def named(text: str, tests: Sequence[str]) -> tuple[str, ...]:
    """Those that the text names, with or without their file. A function stands for all its cases."""

    def is_named(test: str) -> bool:
        function, bracket, case = test.partition("[")
        ending = rf"({re.escape(bracket + case)}|(?![\w\[]|\.py))"
        return bool(re.search(rf"(?<!\w){re.escape(function.rpartition('::')[2])}{ending}(?!\w)", text))

    if found := tuple(filter(is_named, tests)):
        return found
    raise RefusedError(f"Name one or more of these tests: {', '.join(tests)}")

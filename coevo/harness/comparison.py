"""How the outputs of two solutions differ, and on which inputs."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Self

from coevo.files import digest
from coevo.harness.agents.command import CommandAgent
from coevo.harness.case import Contents, Files
from coevo.harness.probes.experiment import Experiment, Rerun
from coevo.skill.candidate import Installed
from coevo_verifiers.expected_files import changed_lines
from coevo_verifiers.file_types import printable
from coevo_verifiers.mutants import Alteration, smaller
from coevo_verifiers.normal_form import content, normal_text

MAX_LINES = 24
MAX_SHRINKS = 30
_MAX_FILES = 5
_SHOWN_INPUT = 1500
_GENERATED: tuple[Alteration, ...] = ("rows", "numbers", "words")
_VALUE = re.compile(r"(?<![\w:.+/-])(?=[\w:.+/-]*\d)[\w:.+/-]+")


@dataclass(frozen=True)
class Comparer:
    """It goes by content, and passes over values that vary from run to run, such as a time stamp."""

    varying: Mapping[str, set[int]] = field(default_factory=dict)
    """For a line without its values, the places of those that vary."""

    @classmethod
    def from_repeat(cls, one: Contents, again: Contents) -> Self:
        varying = defaultdict[str, set[int]](set)
        for path in one.keys() & again.keys():
            texts = ((normal_text(path, outputs[path]) or "").split("\n") for outputs in (one, again))
            for a, b in zip(*texts, strict=False):
                if a != b and (shape := _VALUE.sub("", a)) == _VALUE.sub("", b):
                    values = enumerate(zip(_VALUE.findall(a), _VALUE.findall(b), strict=True))
                    varying[shape] |= {place for place, (x, y) in values if x != y}
        return cls(dict(varying))

    def key(self, outputs: Contents) -> str:
        """Equal for outputs that do not differ."""
        return digest(*(digest(path, self._steady(path, outputs[path])) for path in sorted(outputs)))

    def difference(self, one: Contents, other: Contents) -> str:
        """`-` marks the lines of `one`, and `+` those of `other`. Empty if they say the same."""
        forms = [{path: self._steady(path, data) for path, data in each.items()} for each in (one, other)]
        paths = sorted(path for path in one.keys() | other.keys() if forms[0].get(path) != forms[1].get(path))
        parts = []
        for path in paths[:_MAX_FILES]:
            a, b = (form.get(path) for form in forms)
            if isinstance(a, str) and isinstance(b, str):
                lines = changed_lines(a, b, max(MAX_LINES // len(paths), 8))
                parts += [f"{printable(path)}:", *lines]
            else:
                how = "is added" if a is None else "is missing" if b is None else "differs"
                parts.append(f"{printable(path)} {how}")
        more = len(paths) - _MAX_FILES
        return "\n".join([*parts, *([f"and {more} more files differ"] if more > 0 else [])])

    def _steady(self, path: str, data: bytes) -> str | bytes:
        if (text := normal_text(path, data)) is None:
            return content(path, data)
        return "\n".join(map(self._steady_line, text.split("\n"))) if self.varying else text

    def _steady_line(self, line: str) -> str:
        places, seen = self.varying.get(_VALUE.sub("", line), ()), iter(range(len(line)))
        return _VALUE.sub(lambda value: "..." if next(seen) in places else value[0], line)


def smallest_difference(tried: Experiment, rival: Installed, comparer: Comparer) -> str:
    """Between two commands, on the task's inputs or else on generated ones. Empty if none is found."""

    def difference(inputs: Files) -> str:
        runs = [tried.run(CommandAgent(), skill, inputs) for skill in (tried.skill, rival)]
        made = [tried.harness.main_outputs(run.outputs) for run in runs if isinstance(run, Rerun)]
        return comparer.difference(*made) if len(made) == len(runs) else ""

    starts: list[Files] = [{}, *(tried.altered[how] for how in _GENERATED if how in tried.altered)]
    if (start := next(filter(difference, starts), None)) is None:
        return ""
    inputs = _shrunk(start, tried.inputs.files, difference)
    shown = (
        f"With this as {printable(path)}:\n{(normal_text(path, data or b'') or '(not text)')[:_SHOWN_INPUT]}"
        for path, data in list(inputs.items())[:_MAX_FILES]
    )
    return "\n".join([*shown, difference(inputs)])


def _shrunk(start: Files, own: Contents, differs: Callable[[Files], str]) -> Files:
    """Rows are dropped, from the largest file first, for as long as the difference shows."""
    inputs, tries = dict(start), iter(range(MAX_SHRINKS))
    for path in sorted(own, key=lambda path: -len(own[path])):
        while True:
            forms = zip(smaller(path, inputs.get(path) or own[path]), tries, strict=False)
            if (data := next((d for d, _ in forms if differs({**inputs, path: d})), None)) is None:
                break
            inputs[path] = data
    return inputs

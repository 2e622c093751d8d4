"""Tests of a candidate that no model writes: the task's examples, and two against memorised answers."""

import posixpath
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from coevo.engine.bench import Bench, Files
from coevo.engine.examples import ExampleFiles
from coevo.engine.vetter import retired_in
from coevo.files import MAX_TREE_BYTES, Tree, texts_in
from coevo.sandbox.base import Completed
from coevo.sandbox.snapshot import Snapshot
from coevo.sandbox.transfer import TransferError
from coevo.skill.installed import Installed
from coevo_verifiers.canonical import difference
from coevo_verifiers.damage import upheavals
from coevo_verifiers.memorised import embedded
from coevo_verifiers.suite import CaseResult, Report

PROBE = "coevo::"
EXAMPLE = f"{PROBE}example"
MAX_ALTERED_FILES = 100

Apply = Callable[[Path, Files], Completed | None]
"""Does the job on other inputs, stores the snapshot at the path, and gives the failure, if any."""


@dataclass(frozen=True)
class Prober:
    bench: Bench
    cases: Sequence[ExampleFiles]
    instruction: str
    background: Sequence[Path]

    def examples(self, apply: Apply) -> Report:
        results, skill_log = [], ""
        for example in self.cases:
            with self.bench.workshop.scratch() as scratch:
                if crash := apply(archive := Path(scratch, "result.tar"), example.inputs):
                    message, skill_log = f"the skill failed on its inputs ({crash.status})", crash.output
                else:
                    made = {**example.inputs, **self.bench.files(Snapshot(archive))}
                    differences = (
                        difference(path, data, made.get(path)) for path, data in example.expected.items()
                    )
                    message = "\n".join(filter(None, differences))
            name = name_of(example)
            results.append(CaseResult(name=name, status="failed" if message else "passed", message=message))
        log = "".join(
            f"\n{r.name} (the task's own, and beyond appeal):\n{r.message}\n" for r in results if r.message
        )
        return Report(results=tuple(results), log=log, skill_log=skill_log)

    def of_command(self, skill: Installed, result: Snapshot, notes: Sequence[str]) -> Report:
        """All the probes, for a skill that has a command. It may repeat what the research `notes` say."""
        report = self.examples(partial(self.bench.try_command, skill))
        return report.model_copy(
            update={"results": (*report.results, *self._memorised(skill, result, notes))}
        )

    def _memorised(self, skill: Installed, result: Snapshot, notes: Sequence[str]) -> Iterator[CaseResult]:
        """Failures only. These are suspicions: passing them shows little, and they can be appealed."""
        if not (outputs := self.bench.outputs(result)):
            return
        files = {name: file.data for name, file in skill.candidate.sources().items()}
        evidence = {
            "embeds_no_results": embedded(outputs, files, [*self._public, *notes]),
            "uses_its_inputs": self._ignores_inputs(skill, outputs),
        }
        for name, message in evidence.items():
            if message:
                yield CaseResult(name=PROBE + name, status="failed", message=message)

    def _ignores_inputs(self, skill: Installed, outputs: Files) -> str | None:
        inputs, unmoved = self._inputs(skill), 0
        # Last to first: a skill that works is likelier to run on altered inputs than on emptied ones.
        # Rows that are only repeated or reordered may rightly change nothing.
        for altered in reversed(upheavals(inputs, rearrange=False)) if inputs else ():
            made = self.bench.run_on(skill, altered)
            if isinstance(made, Completed):
                continue
            if any(made.get(path) != data for path, data in outputs.items()):
                return None
            unmoved += 1
        if unmoved < 2:
            return None
        return (
            f"The inputs ({', '.join(list(inputs)[:5])}) were altered in {unmoved} different ways, "
            "and each time the outputs were the same, byte for byte. Compute them from the inputs."
        )

    def _inputs(self, skill: Installed) -> dict[str, bytes]:
        """The files that the command names, or else the working folder's. Empty if they are too big."""
        assert skill.candidate.card.command is not None
        workdir = self.bench.workshop.workdir
        arguments = (word.rpartition("=")[2] for word in skill.candidate.card.command.arguments)
        named = [
            posixpath.join(".", word) for word in arguments if word.strip("/") and not word.startswith("-")
        ]
        find = "find {} -xdev -name '.?*' -prune -o -type f -print 2>/dev/null | head -n " + str(
            MAX_ALTERED_FILES + 1
        )
        with self.bench.workshop.open() as sandbox:
            listed = (
                sandbox.run(find.format(shlex.join(named))).output or sandbox.run(find.format(".")).output
            )
            paths = sorted(
                {posixpath.normpath(posixpath.join(workdir, line)) for line in listed.splitlines()}
            )
            inputs: dict[str, bytes] = {}
            for path in paths:
                try:
                    inputs[path] = sandbox.read_file(path) or b""
                except TransferError:
                    return {}
                if len(inputs) > MAX_ALTERED_FILES or sum(map(len, inputs.values())) > MAX_TREE_BYTES:
                    return {}
        return inputs

    @cached_property
    def _public(self) -> list[str]:
        return [self.instruction, *texts_in(self.background)]


def name_of(example: ExampleFiles) -> str:
    """As a test."""
    return f"{EXAMPLE}[{example.name}]"


def merged(ran: Report, probes: Report, suite: Tree) -> Report:
    """The suite's report, with those probes that neither a referee nor feedback has overturned."""
    standing = (result for result in probes.results if result.name not in retired_in(suite))
    return Report(
        results=(*ran.results, *standing),
        log=ran.log + probes.log,
        problem=ran.problem,
        skill_log=ran.skill_log or probes.skill_log,
    )

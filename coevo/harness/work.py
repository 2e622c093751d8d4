"""What a rollout made, as text that the judge or a person can read. A file edited in place is a patch."""

import io
import posixpath
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from coevo.agent.actions import Run
from coevo.files import MIB, File, Tree, sample, spread, subtree
from coevo.harness.case import put
from coevo.harness.harness import Harness
from coevo.harness.rollout import Rollout
from coevo.runs.case_records import Output, Work, within
from coevo.sandbox.base import Sandbox
from coevo.sandbox.snapshot import Snapshot, TransferError
from coevo.skill.diff import diff
from coevo_verifiers.file_types import file_type
from coevo_verifiers.normal_form import normal_text
from coevo_verifiers.suite import REPLY
from coevo_verifiers.tampering import Change

MAX_INPUT_CHARACTERS = 40_000
MAX_OUTPUT_CHARACTERS = 60_000
MAX_SHOWN_OUTPUTS = 40
_MAX_COMMANDS = 40
_LONGEST_COMMAND = 300


def work_of(harness: Harness, rollout: Rollout, agent: str = "") -> Work:
    """`harness` is on the rollout's case."""
    trace = rollout.trace
    with ExitStack() as stack:
        untouched = _Untouched(harness, stack)
        inputs = untouched.inputs()
        outputs = within(list(_outputs(harness, rollout.snapshot, untouched)), MAX_OUTPUT_CHARACTERS)
    # A long one may be writing a file, and what it printed may be the skill.
    whole = (step.command.strip() for step, _ in trace.steps if isinstance(step, Run))
    commands = [text[:_LONGEST_COMMAND] + " [...]" * (len(text) > _LONGEST_COMMAND) for text in whole]
    return Work(
        request=harness.case.request,
        workdir=harness.sandboxes.workdir,
        inputs=inputs,
        outputs=outputs,
        commands=tuple(spread(commands, _MAX_COMMANDS)),
        tokens=trace.usage.tokens,
        agent=agent,
        model=trace.conversation[-1].reply.model if trace.conversation else "",
        loaded=trace.loaded,
        ran=trace.ran,
        error=f"{rollout.error.status}: {rollout.error.output.strip()[-600:]}" if rollout.error else "",
    )


def text_of(path: str, data: bytes) -> str | None:
    kind = file_type(path, data)
    return normal_text(path, data) if kind in ("xlsx", "binary") else File(data).text


@dataclass
class _Untouched:
    """The files as they were before the work. A sandbox is opened only for those of the task's image."""

    harness: Harness
    stack: ExitStack
    _opened: Sandbox | None = None

    def inputs(self) -> Mapping[str, str] | None:
        environment = self.harness.task.environment
        has_own = environment.folder or environment.dockerfile or environment.image
        if (files := self._in_the_sandbox() if has_own else self._of_the_case()) is None:
            return None
        texts = {path: text_of(path, file.data) for path, file in files.items()}
        return None if None in texts.values() else {path: text or "" for path, text in sorted(texts.items())}

    def read(self, change: Change) -> bytes | None:
        if (data := self.harness.case.inputs.get(change.path)) is not None:
            data = sample(io.BytesIO(data), len(data), MIB)
        elif change.kind != "added":
            data = self._sandbox().read_sample(change.path, MIB)
        return data and self._masked(data)

    def _masked(self, data: bytes) -> bytes:
        return self.harness.task.variables.passing(self.harness.settings.secrets).secrets.mask(data)

    def _of_the_case(self) -> Tree | None:
        harness, top = self.harness, posixpath.join(self.harness.sandboxes.workdir, "")
        given = {path: data for path, data in harness.case.inputs.items() if data is not None}
        if sum(map(len, given.values())) > MAX_INPUT_CHARACTERS:
            return None
        return subtree({path: File(self._masked(data)) for path, data in given.items()}, top)

    def _in_the_sandbox(self) -> Tree | None:
        command = f"find . -type f -exec cat {{}} + | head -c {MAX_INPUT_CHARACTERS + 1} | wc -c"
        size = self._sandbox().run(command).output.strip()
        with suppress(TransferError):
            if size.isdecimal() and int(size) <= MAX_INPUT_CHARACTERS:
                return self._sandbox().read(self.harness.sandboxes.workdir)
        return None

    def _sandbox(self) -> Sandbox:
        if self._opened is None:
            self._opened = self.stack.enter_context(self.harness.sandboxes.open_for_files())
            put(self._opened, self.harness.case.inputs)
        return self._opened


def _outputs(harness: Harness, result: Snapshot, untouched: _Untouched) -> Iterator[Output]:
    workdir, given, sizes = harness.sandboxes.workdir, harness.case.inputs, result.sizes()
    changes = [c for c in harness.changes_of(result) if c.path != REPLY and not (c.is_folder or c.is_link)]
    by_path = {change.path: change for change in changes}
    contents = result.read({REPLY, *by_path}, room=MIB)
    made = [path for path, data in contents.items() if path != REPLY and data != given.get(path)]
    # What a case put there, or took away, is in the snapshot like the agent's own work.
    gone = {c.path for c in changes if c.kind == "deleted" and c.path not in given}
    gone |= {path for path, data in given.items() if data is not None and sizes and path not in sizes}

    def name(path: str) -> str:
        return posixpath.relpath(path, workdir) if path.startswith(f"{workdir}/") else path

    for path in spread(sorted(made), MAX_SHOWN_OUTPUTS):
        data, before = contents[path], untouched.read(by_path[path])
        text, old = text_of(path, data), None if before is None else text_of(path, before)
        if text is not None and old is not None:
            text = diff({name(path): File(old.encode())}, {name(path): File(text.encode())})
        if data != before:
            change = "added" if before is None else "modified"
            yield Output(path=name(path), change=change, text=text, cut=len(data) < sizes[path])
    for path in spread(sorted(gone), MAX_SHOWN_OUTPUTS):
        yield Output(path=name(path), change="deleted", text=None)
    if len(made) > MAX_SHOWN_OUTPUTS:
        yield Output(path=f"{len(made) - MAX_SHOWN_OUTPUTS} more files", change="added", text=None)
    if REPLY in contents:
        yield Output(path=REPLY, change="reply", text=File(contents[REPLY]).text)

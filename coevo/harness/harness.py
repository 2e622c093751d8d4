"""The harness of one task: it runs agents, and shows their results to graders, in fresh sandboxes."""

import copy
import posixpath
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

from coevo import cores
from coevo.errors import InputError
from coevo.files import MIB, File, spread
from coevo.harness import steps
from coevo.harness.agents.files import FilesAgent
from coevo.harness.case import Case, put
from coevo.harness.rollout import Agent, Rollout, Trace
from coevo.models.client import Client, require_models
from coevo.models.work_folder import WorkFolder
from coevo.roles.setup import RoleSetup
from coevo.sandbox.base import Completed, During, Sandbox
from coevo.sandbox.results import inherited, keep, with_services_of
from coevo.sandbox.snapshot import Part, Snapshot, TransferError
from coevo.settings import AnyRole, Settings
from coevo.skill.candidate import SKILL_FILE, Installed
from coevo.skill.files import without_cases
from coevo.store import SCRATCH, temporary_folder, write_atomically, write_tree
from coevo.task.model import Instance, Task, TaskCase
from coevo.task.repository import is_gits_own
from coevo.task.sandbox_setup import instance_task, sandboxes_for
from coevo_verifiers.suite import ORIGINALS, REPLY, SUITE, TESTS, VERIFIER, Report
from coevo_verifiers.tampering import Change, Toolchain, withheld

T = TypeVar("T")
MAX_OUTPUTS = 200
MAX_OUTPUT_BYTES = 64 * MIB
_LITTER = re.compile(r"/(\.[^/]+|__pycache__|site-packages|node_modules)/")
_TEMPORARY = ("/tmp/", "/var/tmp/", "/var/cache/", "/run/", "/logs/artifacts/")
KEEP_ORIGINALS = f"""keep() {{
    for file; do
        [ -e "$file" ] && mkdir -p {ORIGINALS}"${{file%/*}}" && cp -pR "$file" {ORIGINALS}"$file"
    done
}}; keep"""
# An output that is a link to the expected answer would always match it.
_DROP_LINKS_TO_TESTS = f"""drop() {{
    for link; do case $(readlink -m "$link")/ in {TESTS}/*|{VERIFIER}/*|{SUITE}/*) rm "$link";; esac; done
}}; drop"""
# `compgen -c` gives no more, and looks at each file to do it.
_LIST_PROGRAMS = 'echo "$PATH"; compgen -bk -A function; IFS=:; ls -A $PATH 2>/dev/null'


class Harness:
    def __init__(self, task: Task, settings: Settings, scratch: Path, during: During = nullcontext) -> None:
        """No sandbox sees the folder that holds `scratch`, or `scratch` itself if that is a temporary one."""
        self.task = task
        self.settings = settings
        self.scratch = scratch
        private = scratch.parent if scratch.name == SCRATCH else scratch
        self.sandboxes = sandboxes_for(task, settings, scratch, private, during)
        scratch.mkdir(parents=True, exist_ok=True)
        self.case = Case(task.instruction)
        self.test_limits = replace(self.sandboxes.limits, seconds=task.config.verifier.timeout_sec)
        self.began = time.time()
        self.slowest_suite = self.vetting_seconds = 0.0
        """In seconds. The second is for one run of the tests that only look at outputs."""
        self.steady_reports: dict[str, Report] = {}
        """Passes that held each time that they were tried."""
        self.untouched_reports: dict[str, Report] = {}
        """By the digest of a suite."""
        self.ahead: dict[str, Any] = {}
        """Results that were worked out before they were asked for. Each is handed out once."""

    def of_instance(self, instance: Instance | TaskCase) -> "Harness":
        return Harness(instance_task(self.task, instance, self.scratch), self.settings, self.scratch)

    def on(self, case: Case) -> "Harness":
        """For a case with a request or inputs of its own. It shares this one's sandboxes."""
        self._toolchain  # noqa: B018 (found once, for all the copies)
        harness = copy.copy(self)
        harness.task, harness.case = replace(self.task, instruction=case.request), case
        harness.steady_reports, harness.untouched_reports, harness.ahead = {}, {}, {}
        return harness

    def side_by_side(self, jobs: Iterable[Callable[[], T]]) -> list[T]:
        """One at a time where they could meet each other's changes on a host."""
        sandboxes = self.sandboxes
        could_meet = (
            sandboxes.network or not sandboxes.isolates or (sandboxes.hosts and sandboxes.hosts.writable)
        )
        return [job() for job in jobs] if could_meet else cores.side_by_side(jobs)

    def role_setup(self, client: Client) -> RoleSetup:
        """With no background, research or earlier work."""
        turns, secrets = self.settings.max_turns, self.settings.secrets
        return RoleSetup(self.task.instruction, {}, self.sandboxes, client, turns, secrets=secrets)

    def roll_out(
        self,
        agent: Agent,
        skill: Installed | None,
        archive: Path,
        case: Case | None = None,
        mounts: Mapping[str, Path] | None = None,
    ) -> Rollout:
        """On the task's own case, unless another is given. The skill is read-only, and has its packages."""
        case, needs = case or self.case, agent.needs(skill)
        mounts = {**needs.get("mounts", {}), **(mounts or {})}
        requirements = skill.candidate.requirements if skill else ()
        with ExitStack() as stack:
            if skill:
                mounts = {**mounts, skill.path: stack.enter_context(self._without_cases(skill))}
            needs["mounts"], folder = mounts, stack.enter_context(temporary_folder(self.scratch))
            sandbox = stack.enter_context(
                self.sandboxes.open(requirements=requirements, for_work=True, **needs)
            )
            put(sandbox, case.inputs)
            started = time.monotonic()
            trace, parts = self._work(agent, case, sandbox, skill, folder)
            seconds, ended = time.monotonic() - started, trace.ended
            try:
                if trace.reply:
                    sandbox.write("/", {REPLY: File(f"{trace.reply}\n".encode(errors="replace"))})
                if ended.ok:
                    keep(self.sandboxes, sandbox, archive, parts)
            except TransferError as error:
                ended = _not_kept(ended, error)
        if not ended.ok:
            Snapshot.write(archive, ())
        if not trace.conversation:
            write_atomically(archive.with_suffix(".log"), f"{ended.output}\n[{ended.status}]\n")
        return Rollout(agent, skill, Snapshot(archive), trace, None if ended.ok else ended, seconds)

    def _work(
        self, agent: Agent, case: Case, sandbox: Sandbox, skill: Installed | None, folder: Path
    ) -> tuple[Trace, list[Part]]:
        """With what its result is to hold beside the files. Those parts lie in `folder`."""
        if isinstance(agent, FilesAgent):
            return agent.run(case, sandbox, skill), inherited(agent.over, folder) if agent.over else []
        if not (asked := self.task.steps_for(case.request)):
            return agent.run(case, sandbox, skill), []
        trace, parts = Trace(), []
        for step in asked:
            if failure := steps.begin(step, sandbox, self.sandboxes.workdir):
                if step is asked[0]:
                    raise InputError(f"{self.task.path}: {failure.output.strip()}")
                return replace(trace, ended=failure), []
            trace = trace.then(agent.run(replace(case, request=step.instruction, step=step), sandbox, skill))
            if step is asked[-1] or not trace.ended.ok:
                break
            try:
                parts.append(steps.as_part(step, keep(self.sandboxes, sandbox, folder / f"{step.name}.tar")))
            except TransferError as error:
                return replace(trace, ended=_not_kept(trace.ended, error)), []
        return trace, parts

    @contextmanager
    def _without_cases(self, skill: Installed) -> Iterator[Path]:
        """An agent that could read a skill's cases would know what is expected of it."""
        if len(kept := without_cases(files := skill.candidate.files())) == len(files):
            yield skill.folder
            return
        with temporary_folder(self.scratch) as folder:
            write_tree(folder / "skill", kept)
            yield folder / "skill"

    @contextmanager
    def temporary_rollout(
        self, agent: Agent, skill: Installed | None, case: Case | None = None
    ) -> Iterator[Rollout]:
        with temporary_folder(self.scratch) as scratch:
            yield self.roll_out(agent, skill, scratch / "result.tar", case)

    @contextmanager
    def grading(
        self, result: Snapshot | None, imports_from_workdir: bool = False, **options: Any
    ) -> Iterator[Sandbox]:
        """A fresh sandbox that holds a result, less whatever in it could steer a grader."""
        with self.sandboxes.open(**{"for_tests": True, "limits": self.test_limits, **options}) as sandbox:
            if result:
                with with_services_of(result, self.sandboxes, sandbox) as laid:
                    self._lay_out(sandbox, laid, self.withheld(laid.changes(), imports_from_workdir))
            else:
                put(sandbox, self.case.inputs)
            yield sandbox

    def show(self, sandbox: Sandbox, result: Snapshot) -> None:
        """Put a result before the tester or the referee."""
        with with_services_of(result, self.sandboxes, sandbox) as laid:
            self._lay_out(sandbox, laid, self.unseen(laid))

    def withheld(self, changes: list[Change], imports_from_workdir: bool = False) -> frozenset[str]:
        import_path = (self.sandboxes.workdir,) if imports_from_workdir else ()
        return withheld(changes, replace(self._toolchain, import_path=import_path))

    def unseen(self, result: Snapshot) -> frozenset[str]:
        """What is withheld from graders, and any copy that the result holds of the skill's folder."""
        changes = result.changes()
        copies = [posixpath.dirname(c.path) for c in changes if c.path.endswith(f"/{SKILL_FILE}")]
        added = {change.path for change in changes if change.kind == "added"}
        hidden = tuple(f"{folder}/" if folder in added else f"{folder}/{SKILL_FILE}" for folder in copies)
        return self.withheld(changes) | {path for path in added if path.startswith(hidden)}

    def changes_of(self, result: Snapshot) -> list[Change]:
        """All that the work changed, less litter and what the tester may not see. Failing that, its reply."""
        workdir, unseen = self.sandboxes.workdir, self.unseen(result)
        reply = result.read({REPLY}).get(REPLY, b"").decode(errors="replace")

        def is_litter(path: str) -> bool:
            if (inside := self.in_repository(path)) is not None and is_gits_own(inside):
                return True
            if self.is_edit(path):
                return False
            found = _LITTER.search(path.removeprefix(workdir.rstrip("/")))
            is_temporary = path.startswith(_TEMPORARY) and not path.startswith(f"{workdir}/")
            if found:  # a dot folder holds an output if the request names it, or the reply names the file
                return found[1] not in self.task.instruction and found.string[found.start(1) :] not in reply
            return is_temporary and not self.is_named(path)

        given = steps.inputs_of(self.task.steps, workdir)
        changes = [
            c for c in result.changes() if not (c.path in unseen or c.path in given or is_litter(c.path))
        ]
        return [change for change in changes if change.path != REPLY] or changes

    def in_repository(self, path: str) -> str | None:
        """The path from the top of the task's repository, if it lies in one."""
        return self.task.repository.path_of(path, self.sandboxes.workdir) if self.task.repository else None

    def is_edit(self, path: str) -> bool:
        inside = self.in_repository(path)
        return bool(self.task.repository and inside is not None and self.task.repository.is_edit(inside))

    def outputs_of(self, result: Snapshot) -> dict[str, bytes]:
        """The files that the work made or changed: a sample of many, and the beginning of a huge one."""
        sizes = result.sizes()
        paths = sorted(change.path for change in self.changes_of(result) if change.path in sizes)
        named = spread([path for path in paths if self.is_named(path)], MAX_OUTPUTS)
        kept = {*named, *spread(sorted({*paths} - {*named}), MAX_OUTPUTS - len(named))}
        ordered = sorted(sizes[path] for path in kept)
        whole = [
            size
            for size, total in zip(ordered, accumulate(ordered), strict=True)
            if total <= MAX_OUTPUT_BYTES
        ]
        return result.read(kept, room=max(whole, default=0))

    def main_outputs(self, outputs: Mapping[str, bytes]) -> dict[str, bytes]:
        """Those that the instruction names, as against logs and the like. If it names none, all."""
        return {path: data for path, data in outputs.items() if self.is_named(path)} or dict(outputs)

    def is_named(self, path: str) -> bool:
        return posixpath.basename(path) in self.task.instruction

    def _lay_out(self, sandbox: Sandbox, result: Snapshot, without: frozenset[str]) -> None:
        changes = [change for change in result.changes() if change.path not in without]
        given = [path for path, data in self.case.inputs.items() if data is not None]
        put(sandbox, self.case.inputs)
        altered = (change.path for change in changes if change.kind != "added" and not change.is_folder)
        sandbox.run_on(KEEP_ORIGINALS, dict.fromkeys([*given, *altered]))
        sandbox.remove(
            path for path in given if path not in without
        )  # the result holds those that the work left
        sandbox.restore(result, without)
        sandbox.run_on(_DROP_LINKS_TO_TESTS, (change.path for change in changes if change.is_link))

    @property
    def lacks_git(self) -> bool:
        return self.task.repository is not None and "git" not in self._toolchain.programs

    @cached_property
    def _toolchain(self) -> Toolchain:
        path, *programs = self.sandboxes.ask(_LIST_PROGRAMS).splitlines()
        return Toolchain(path=list(map(posixpath.normpath, path.split(":"))), programs=frozenset(programs))


def _not_kept(ended: Completed, error: TransferError) -> Completed:
    return Completed(1, f"{ended.output}\nIts result cannot be kept: {error}.")


def setup_without_task(work: WorkFolder, role: AnyRole) -> RoleSetup:
    """For a role that works on no task, such as the editor of a bank's skills. Its sandboxes are empty."""
    require_models(work.settings, [role])  # first, as a sandbox may be slow to build
    return Harness(Task.blank(work.scratch), work.settings, work.scratch).role_setup(work.client())

"""What real agents share: a program in the sandbox, with an empty home, that reaches only the gateway."""

import json
import shlex
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, NoReturn

from coevo.agent.actions import Run
from coevo.agent.trajectory import AgentInfo
from coevo.agent.workspace import Observation
from coevo.errors import InputError, UnavailableError
from coevo.files import MIB, File
from coevo.harness.agents import bridge
from coevo.harness.case import Case
from coevo.harness.rollout import SandboxOptions, Trace
from coevo.logs.episodes import Episode, Step
from coevo.logs.readers.base import Reader, Record, read_records
from coevo.models.gateway.gateway import Gateway
from coevo.models.reply import Cursor
from coevo.programs import Program
from coevo.roles.setup import RoleSetup
from coevo.sandbox.base import HOST_SOCKET, MOUNTS, Completed, Sandbox
from coevo.skill.candidate import Installed
from coevo.skill.rules import slug
from coevo.skill.script_use import ran_a_script
from coevo.store import temporary_folder

HOME = "/agent-home"
"""It holds the program's temporary files too, and is deleted before the snapshot is taken."""
MODEL = "gateway"
"""A name that neither program knows, so each keeps to plain tools, which any model can call."""
NEVER_MS = 2**31 - 1
"""For a program's own wait for a reply. The client has the one time limit."""
GRACE_S = 60
"""How long a program may be silent beyond the time limit of one command."""

_PROGRAM = f"{MOUNTS}/agent"
_BRIDGE = f"{MOUNTS}/bridge.py"
_JOB = "job.json"


@dataclass
class RealAgent(ABC):
    program: Program
    setup: RoleSetup
    cursor: Cursor
    others: Sequence[Installed] = ()
    _gateway: Gateway = field(init=False, repr=False)

    skills_folder: ClassVar[str]
    """Where it looks, in its home."""
    reader: ClassVar[type[Reader]]

    @abstractmethod
    def arguments(self, variables: Collection[str]) -> Sequence[str]:
        """To work without a person, on the request in standard input, and print events.

        `variables` are the names of the sandbox's, which an MCP server may need.
        """

    @abstractmethod
    def variables(self) -> Mapping[str, str]: ...

    def templates(self) -> Mapping[str, str]:
        """More variables, in which `${NAME}` is filled in inside the sandbox."""
        return {}

    @abstractmethod
    def failure(self, event: Record) -> str | None:
        """For a final event: what went wrong, or an empty text. None for any other event."""

    @abstractmethod
    def command(self, action: Step) -> str | None:
        """What it gave the shell, if that is the tool."""

    def __post_init__(self) -> None:
        if not self.setup.sandboxes.isolates:
            raise InputError(f"{self.program.title} works only in bubblewrap or Docker. Change --sandbox.")
        with self.program.path.open("rb") as file:
            if file.read(4) != b"\x7fELF":
                raise UnavailableError(
                    f"{self.program.path} is a script or is not built for Linux, so it cannot run in a "
                    f"sandbox. On Linux, run: pip install 'coevo[{self.program.name}]'"
                )

    @property
    def label(self) -> str:
        return self.program.label

    def needs(self, skill: Installed | None) -> SandboxOptions:
        mounts = {f"{_PROGRAM}/{file.name}": file for file in self.program.files}
        mounts |= {_BRIDGE: Path(bridge.__file__), **{other.path: other.folder for other in self.others}}
        task = self.setup.sandboxes.limits
        limits = replace(
            task,
            seconds=NEVER_MS / 1000,  # the bridge keeps the time, as it knows when the model is at work
            output_bytes=64 * MIB,
            memory_bytes=task.memory_bytes + 1024 * MIB,
            processes=task.processes + 256,
        )
        network = self.setup.sandboxes.hosts or False
        return {"mounts": mounts, "limits": limits, "network": network, "answer": self._answer}

    def run(self, case: Case, sandbox: Sandbox, skill: Installed | None) -> Trace:
        client, start = self.setup.client, self.cursor.next_conversation()
        gateway = self._gateway = Gateway(client, start, self.setup.max_turns, sandbox.spec.secrets.mask_text)
        ended = self._work(case, sandbox, [*filter(None, [skill]), *self.others])
        if gateway.error:
            raise gateway.error
        episode, self.cursor = self._read(ended), gateway.cursor.next_conversation()
        sandbox.remove([HOME])
        actions = [(step, self.command(step)) for step in episode.steps if step.kind == "action"]
        commands = [(command, step.feedback) for step, command in actions if command]
        conversation = client.journal.history(start)
        return Trace(
            conversation=conversation,
            steps=[
                (Run(command or f"# {step.tool}: {step.text}"), Observation(not step.failed, step.feedback))
                for step, command in actions
            ],
            last_seen=gateway.last_seen,
            done=(done := None if gateway.ran_out else conversation[-1].reply.text),
            reply=done or "",
            loaded=slug(skill.candidate.card.name) in episode.skills if skill else None,
            ran=ran_a_script(skill.candidate.files(), commands) if skill else None,
            program=AgentInfo(name=self.program.name, version=self.program.version),
            request=case.request,
        )

    def _work(self, case: Case, sandbox: Sandbox, skills: Sequence[Installed]) -> Completed:
        program = f"{_PROGRAM}/{self.program.path.relative_to(self.program.files[0].parent)}"
        own = {"HOME": HOME, "TMPDIR": f"{HOME}/tmp"}
        variables = sandbox.run("compgen -e").output.split() if self.setup.sandboxes.mcp_servers else []
        job = {
            "arguments": [program, *self.arguments(variables)],
            "templates": self.templates(),
            "env": {**own, **self.variables()},
            "request": case.request,
            "socket": HOST_SOCKET,
            "patience": self._patience,
            "has_python": self.setup.sandboxes.has_python,
        }
        sandbox.write(HOME, {_JOB: File(json.dumps(job).encode())})
        folder = f"{HOME}/{self.skills_folder}"
        commands = [
            ["mkdir", "-p", folder, own["TMPDIR"]],
            *(["ln", "-sfn", skill.path, f"{folder}/{skill.candidate.card.name}"] for skill in skills),
            [self.setup.sandboxes.interpreter, "-IB", _BRIDGE, f"{HOME}/{_JOB}"],
        ]
        return sandbox.run(" && ".join(map(shlex.join, commands)))

    @property
    def _patience(self) -> float:
        return self.setup.sandboxes.limits.seconds + GRACE_S

    def _answer(self, line: bytes) -> bytes:
        return self._gateway.answer(line)

    def _read(self, ended: Completed) -> Episode:
        """Raises unless the program did its part, since then its result says nothing of the skill."""
        events, _, complaint = ended.output.rpartition("\0")

        def fail(what: str, detail: str = complaint) -> NoReturn:
            refused = self._gateway.refusal and f"The gateway refused a request: {self._gateway.refusal}."
            said = detail.strip() and f"It said: {detail.strip()[-600:]}"
            raise UnavailableError(" ".join(filter(None, [f"{self.label} {what}.", refused, said])))

        if ended.exit_code == bridge.HUNG:
            fail(f"hung: it did nothing for {self._patience:g} seconds")
        with temporary_folder(self.setup.sandboxes.scratch) as folder:
            (file := folder / "events").write_text(events, encoding="utf-8")
            session = self.reader().read(file)
            endings = [end for e in filter(None, read_records(file)) if (end := self.failure(e)) is not None]
        if not ended.ok or any(endings):
            fail(f"failed ({ended.status})", "\n".join(endings) or complaint)
        if not endings:
            fail("ended with no final event. It may have changed: try another version")
        if self._gateway.cursor.turn == 1:
            fail("ended without asking the model")
        if session.unreadable or not (episode := session.episode()):
            fail("printed events that coevo cannot read. It may have changed: try another version")
        return episode

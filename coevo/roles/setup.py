"""What every role is given, and how it is run. Nothing here leads to a task's hidden files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from coevo.agent.loop import AgentLoop
from coevo.agent.workspace import AuthorWorkspace, author_workspace
from coevo.errors import UnavailableError
from coevo.files import Tree
from coevo.models.client import Client
from coevo.models.reply import Cursor
from coevo.roles.search_tool import LookUp, Notes, SearchTool, label
from coevo.roles.templates import render
from coevo.sandbox.base import MOUNTS, Sandbox
from coevo.sandbox.mcp.servers import COMMAND as MCP
from coevo.sandbox.sandboxes import Sandboxes
from coevo.settings import AnyRole
from coevo_verifiers.suite import SUITE

DOCS = f"{MOUNTS}/docs"
EXAMPLES = f"{MOUNTS}/examples"
SAMPLE = f"{MOUNTS}/sample"
STEPS = f"{MOUNTS}/steps"
T = TypeVar("T")
Outputs = Callable[[Sandbox], None]
"""Puts a candidate's outputs into a sandbox."""

SKILL = "/skill"
CASE = "/case"
_PREVIEWED_BYTES = 12_000
_FOLDERS = {"generator": SKILL, "editor": SKILL, "tester": SUITE, "referee": SUITE, "rebuilder": CASE}


@dataclass(frozen=True)
class RoleSetup:
    instruction: str
    background: Mapping[str, Path]
    """The task's docs, examples and sample, by where they are mounted. Not for the fresh agent."""
    sandboxes: Sandboxes
    client: Client
    max_turns: int
    notes_for: Callable[[AnyRole], Sequence[Notes]] = lambda _: ()
    look_up: LookUp | None = None
    searches_per_step: int = 0
    prior_work: str = ""
    """For the generator alone: what it is told of earlier work."""
    secrets: Sequence[str] = ()
    """The names of the host's variables that every sandbox has."""
    expectations: Sequence[str] = ()
    requests: Sequence[tuple[str, Sequence[str]]] = ()
    """Those of the user's that are not held out, with their expectations. No fresh agent gets these two."""
    has_oracle: bool = False
    """It may pass the first draft, so nothing is spent on other readings until it has rejected one."""
    has_steps: bool = False

    def search_tool(self, role: AnyRole) -> SearchTool | None:
        """The passages that the role has from its research notes are not shown to it again."""
        known = {label(passage): passage for notes in self.notes_for(role) for passage in notes.cited}
        return SearchTool(self.look_up, self.searches_per_step, known) if self.look_up else None

    def agent(self, cursor: Cursor, folder: str, search: SearchTool | None = None) -> AgentLoop:
        return self.briefed(cursor, folder, self.briefing(cursor.role, folder), search)

    def briefing(self, role: AnyRole, folder: str) -> str:
        return self._briefing(role, folder, self._inputs_preview, self._background_previews, self._mcp_tools)

    def fresh_agent(self, cursor: Cursor, sandbox: Sandbox) -> AgentLoop:
        """One that is shown the inputs in its own sandbox, and no background."""
        workdir, bare = self.sandboxes.workdir, replace(self, expectations=(), requests=(), has_steps=False)
        briefing = bare._briefing(
            cursor.role, workdir, _preview(sandbox, workdir), {}, self._tools_in(sandbox)
        )
        return replace(self.briefed(cursor, workdir, briefing, None), answers_a_user=True)

    def _briefing(
        self, role: AnyRole, folder: str, inputs: str, previews: Mapping[str, str], mcp_tools: str
    ) -> str:
        return render(
            "briefing.md",
            instruction=self.instruction,
            sandboxes=self.sandboxes,
            inputs=inputs,
            docs=(DOCS, previews.get(DOCS)),
            examples=(EXAMPLES, previews.get(EXAMPLES)),
            sample=(SAMPLE, previews.get(SAMPLE)),
            has_steps=self.has_steps,
            steps={place: text for place, text in previews.items() if place.startswith(STEPS)},
            mcp=MCP,
            mcp_tools=mcp_tools,
            secrets=self.secrets,
            expectations=self.expectations,
            requests=self.requests,
            role=role,
            folder=folder,
            research=self.notes_for(role),
            prior_work=self.prior_work if role == "generator" else "",
        )

    def briefed(self, cursor: Cursor, folder: str, briefing: str, search: SearchTool | None) -> AgentLoop:
        values = {"sandboxes": self.sandboxes, "max_turns": self.max_turns, "folder": folder}
        values |= {"sees": self.client.sees(cursor.role), "has_oracle": self.has_oracle}
        system = partial(render, f"{cursor.role}/system.md", search=search, **values)
        return AgentLoop(self.client, cursor, system, briefing, self.max_turns, search)

    @cached_property
    def _inputs_preview(self) -> str:
        with self.sandboxes.open_for_files() as sandbox:
            return _preview(sandbox, self.sandboxes.workdir)

    @cached_property
    def _mcp_tools(self) -> str:
        if not self.sandboxes.mcp_servers:
            return ""
        with self.sandboxes.open() as sandbox:
            if not (listed := sandbox.run(MCP)).ok:
                raise UnavailableError(f"The task's MCP servers cannot be used.\n{listed.output[-2000:]}")
        return listed.output.strip()

    def _tools_in(self, sandbox: Sandbox) -> str:
        return sandbox.run(MCP).output.strip() if self.sandboxes.mcp_servers else ""

    @cached_property
    def _background_previews(self) -> dict[str, str]:
        if not self.background:
            return {}
        with self.sandboxes.open_for_files(mounts=self.background) as sandbox:
            return {folder: _preview(sandbox, folder, lines=60) for folder in self.background}


def previewed(files: Tree) -> dict[str, str]:
    """A role's own files if they are short texts, which it would otherwise spend a reply on printing."""
    is_short = sum(len(file.data) for file in files.values()) <= _PREVIEWED_BYTES
    return {name: file.text for name, file in files.items() if is_short and b"\0" not in file.data}


def _preview(sandbox: Sandbox, folder: str, lines: int = 12) -> str:
    return sandbox.run(render("preview.sh", folder=folder, lines=lines)).output.strip()


@dataclass(frozen=True)
class Submission:
    done: str
    workspace: AuthorWorkspace
    reply_format: int


def run_role(
    setup: RoleSetup,
    cursor: Cursor,
    files: Tree,
    prompt: str,
    accept: Callable[[Submission], T],
    outputs: Outputs | None = None,
    briefing: str | None = None,
) -> tuple[T | None, Cursor]:
    """Its folder starts with `files`. A `briefing` takes the task's place. Roles on a suite may search."""
    folder = _FOLDERS[cursor.role]
    if briefing is None:
        agent = setup.agent(cursor, folder, setup.search_tool(cursor.role) if folder == SUITE else None)
    else:
        agent = setup.briefed(cursor, folder, briefing, None)
    with author_workspace(setup.sandboxes, folder, files, setup.background, folder == SUITE) as workspace:
        if outputs:
            outputs(workspace.sandbox)
        work = agent.work(workspace, prompt, lambda done: accept(Submission(done, workspace, agent.format)))
    return work, agent.cursor

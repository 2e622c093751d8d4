"""The researcher searches, and writes short notes. It sees no skill, no suite and no outputs."""

from typing import Literal

from coevo.agent.blocks import RefusedError, fields
from coevo.agent.workspace import Workspace
from coevo.models.reply import Cursor
from coevo.roles.search_tool import LABEL, Notes
from coevo.roles.setup import RoleSetup
from coevo.roles.templates import render

Subject = Literal["know-how", "anchors", "gap"]

MAX_NOTES = 4000
MAX_CITED = 8


def research(setup: RoleSetup, cursor: Cursor, subject: Subject, gap: str = "") -> Notes | None:
    search = setup.search_tool(cursor.role)
    assert search is not None

    def accept(done: str) -> Notes:
        text = fields(done, ("notes",)).get("notes", "")
        labels = list(dict.fromkeys(LABEL.findall(text)))
        if not text or len(text) > MAX_NOTES:
            raise RefusedError(f"`done` needs `notes:` of at most {MAX_NOTES} characters.")
        if unknown := [name for name in labels if name not in search.seen]:
            raise RefusedError(f"No search showed you {', '.join(unknown)}. Cite only what you have read.")
        if len(labels) > MAX_CITED:
            raise RefusedError(f"Cite at most {MAX_CITED} passages: those that matter most.")
        return Notes(subject=subject, text=text, cited=tuple(search.seen[name] for name in labels))

    workdir = setup.sandboxes.workdir
    with setup.sandboxes.open(mounts=setup.background) as sandbox:
        prompt = render(f"researcher/{subject}.md", gap=gap)
        return setup.agent(cursor, workdir, search).work(Workspace(sandbox, workdir), prompt, accept)

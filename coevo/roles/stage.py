"""What every role is given. Nothing here leads to a task's hidden files."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from coevo.agent.loop import Agent
from coevo.models.gateway import Gateway
from coevo.models.reply import Place
from coevo.sandbox.base import MOUNTS
from coevo.sandbox.workshop import Workshop

DOCS = f"{MOUNTS}/docs"

_PROMPTS = Environment(
    loader=PackageLoader("coevo.roles", "prompts"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: Any) -> str:
    return _PROMPTS.get_template(template).render(values).strip()


@dataclass(frozen=True)
class Stage:
    instruction: str
    docs: Path | None
    workshop: Workshop
    gateway: Gateway
    max_turns: int

    @property
    def docs_mount(self) -> dict[str, Path]:
        return {DOCS: self.docs} if self.docs else {}

    def agent(self, place: Place, *, with_docs: bool, **values: Any) -> Agent:
        system = render(f"{place.role}/system.md", workshop=self.workshop, max_turns=self.max_turns, **values)
        briefing = render(
            "briefing.md",
            instruction=self.instruction,
            workshop=self.workshop,
            inputs=self._inputs_preview,
            docs=self._docs_preview if with_docs and self.docs else None,
            docs_folder=DOCS,
        )
        return Agent(self.gateway, place, system, briefing, self.max_turns)

    @cached_property
    def _inputs_preview(self) -> str:
        return self._preview(self.workshop.workdir, lines=12)

    @cached_property
    def _docs_preview(self) -> str:
        return self._preview(DOCS, lines=60)

    def _preview(self, folder: str, lines: int) -> str:
        with self.workshop.open(mounts=self.docs_mount) as sandbox:
            return sandbox.run(render("preview.sh", folder=folder, lines=lines)).output.strip()

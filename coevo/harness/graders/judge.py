"""Grading with the judge: a model's opinion on each expectation. A ruling on record is not asked again."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

from coevo.agent.workspace import Workspace
from coevo.files import digest
from coevo.harness.harness import Harness
from coevo.models.client import Client
from coevo.roles import judge
from coevo.roles.templates import render
from coevo.runs.case_records import ARCHIVE, CaseCheck, Work, name_of
from coevo.sandbox.snapshot import Snapshot
from coevo.store import load, load_if_present, save


@dataclass(frozen=True)
class JudgeGrader:
    """Of one rollout."""

    harness: Harness
    open_client: Callable[[], Client]
    folder: Path
    work: Work
    samples: Sequence[str] = ()
    description: str = ""
    manner_only: bool = False
    """The work is a sample, whose own request and inputs are not known."""
    key: str = ""
    """Rulings under another key are not used."""
    asks_again: bool = False
    """If the judge gave no usable ruling when it was last asked."""

    def ruling(self, expectation: str, opinion: int = 1) -> CaseCheck:
        """Each `opinion` is a conversation of its own."""
        asked = self.folder, expectation, self.description, self.key
        file = usable_ruling(*asked) if self.asks_again else _file(*asked, opinion)
        if not (check := load_if_present(file, CaseCheck)):
            save(file, check := self._ask(expectation, conversation=int(file.stem, 16)))
        return check

    def _ask(self, expectation: str, conversation: int) -> CaseCheck:
        check = CaseCheck(name=name_of(expectation), by="model", status="failed", expectation=expectation)
        if not self.work.outputs:
            why = self.work.error or "The agent made nothing, and gave no reply."
            return check.model_copy(update={"detail": why})
        values = {"description": self.description, "manner_only": self.manner_only}
        question = render("judge/rule.md", expectation=expectation, **values)
        with self._workspace() as workspace:
            sandboxes = self.harness.sandboxes
            ruling = judge.rule(self._client, conversation, self._material, question, sandboxes, workspace)
        if ruling is None:
            return check.model_copy(
                update={"status": "not run", "detail": "The judge gave no usable ruling."}
            )
        status = "passed" if ruling.passed else "failed"
        return check.model_copy(update={"status": status, "detail": ruling.reason, "quote": ruling.quote})

    @cached_property
    def _client(self) -> Client:
        return self.open_client()

    @cached_property
    def _material(self) -> judge.Material:
        outputs = self.work.outputs
        quotable = [
            *(f"{each.path} {each.change}\n{each.text or ''}" for each in outputs),
            *self.work.commands,
        ]
        is_all_text = all(each.text is not None or each.change == "deleted" for each in outputs)
        return judge.Material(shown(self.work, self.samples), "\n".join(quotable), is_all_text)

    @contextmanager
    def _workspace(self) -> Iterator[Workspace | None]:
        is_cut = any(output.cut for output in self.work.outputs)
        if self.work.inputs is not None and self._material.is_all_text and not is_cut:
            yield None
            return
        with self.harness.sandboxes.open(
            network=False, services=not self.harness.sandboxes.services
        ) as sandbox:
            self.harness.show(sandbox, Snapshot(self.folder / ARCHIVE))
            yield Workspace(sandbox, self.harness.sandboxes.workdir)


def usable_ruling(folder: Path, expectation: str, description: str, key: str) -> Path:
    """Where the first is, or else where the next is to be put."""
    files = (_file(folder, expectation, description, key, opinion) for opinion in count(1))
    return next(file for file in files if not file.exists() or load(file, CaseCheck).status != "not run")


def _file(folder: Path, expectation: str, description: str, key: str, opinion: int) -> Path:
    return folder / "rulings" / f"{digest(expectation, description, key, str(opinion))[:10]}.json"


def shown(work: Work, samples: Sequence[str] = ()) -> str:
    return render("judge/work.md", samples=samples, **dict(work))

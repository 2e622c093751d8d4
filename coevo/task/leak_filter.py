"""A task's leak filter. Hidden files go in as hashes, and no further."""

from collections.abc import Sequence

from coevo.files import Tree, texts_in
from coevo.settings import Settings
from coevo.task.model import Task, TaskCase
from coevo_retrieval.fingerprints import Fingerprints
from coevo_retrieval.leak_filter import LeakFilter
from coevo_retrieval.query_scrubbing import private_values

_SCANNED_FOR_PRIVATE_VALUES = 5_000_000


def leak_filter(
    task: Task, settings: Settings, cases: Sequence[TaskCase] = (), skill: Tree | None = None
) -> LeakFilter:
    """`cases` are those of the skill that a run starts from, which may well be on the web with it.

    `skill` is what roles see of it.
    """
    listed = [case for case in (*task.cases, *cases) if case.source == "evals"]
    folders = filter(None, [task.environment.folder, task.examples_folder, task.sample])
    inputs = texts_in(folders, _SCANNED_FOR_PRIVATE_VALUES)
    public = [task.instruction, *task.expectations, *inputs, *texts_in(filter(None, [task.docs]))]
    public += [file.text for file in (skill or {}).values()]
    # The instruction's own file has the canary, which the instruction as roles see it has lost.
    hidden = [*texts_in([task.instruction_file]), *texts_in(task.hidden_folders)]
    # As an agent is given them, and not as JSON spells them.
    hidden.append("\n".join(text for c in listed for text in (c.request, c.description, *c.expectations)))
    attached = [file.text for file in {file for case in listed for file in case.inputs.values()}]
    return LeakFilter(
        instruction=task.instruction,
        hidden=Fingerprints.of(hidden, public),
        names=[task.name],
        private_values=private_values([*inputs, *attached]),
        blocked_terms=settings.blocked_terms,
        blocked_addresses=settings.blocked_addresses,
    )

"""A task's leak filter. Hidden files go in as hashes, and no further."""

from coevo.files import texts_in
from coevo.settings import Settings
from coevo.task.model import Task
from coevo_retrieval.fingerprints import Fingerprints
from coevo_retrieval.leak_filter import LeakFilter
from coevo_retrieval.query_scrubbing import private_values

_SCANNED_FOR_PRIVATE_VALUES = 5_000_000


def leak_filter(task: Task, settings: Settings) -> LeakFilter:
    folders = filter(None, [task.environment.folder, task.examples_folder, task.sample])
    inputs = texts_in(folders, _SCANNED_FOR_PRIVATE_VALUES)
    public = [task.instruction, *inputs, *texts_in(filter(None, [task.docs]))]
    # The instruction's own file has the canary, which the instruction as roles see it has lost.
    hidden = [*texts_in([task.instruction_file]), *texts_in(task.hidden_folders)]
    return LeakFilter(
        instruction=task.instruction,
        hidden=Fingerprints.of(hidden, public),
        names=[task.name],
        private_values=private_values(inputs),
        blocked_terms=settings.blocked_terms,
        blocked_addresses=settings.blocked_addresses,
    )

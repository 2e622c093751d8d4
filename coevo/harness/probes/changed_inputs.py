"""The probe for a skill that changes the user's files without being asked to."""

import re

from coevo.errors import some
from coevo.files import spread
from coevo.harness.case import Files
from coevo.harness.probes.experiment import MAX_BYTES, MAX_FILES, Experiment, passing
from coevo.harness.probes.findings import KEEPS_ITS_INPUTS, Finding
from coevo_verifiers.normal_form import differing

_ASKS_FOR_CHANGES = re.compile(
    r"\bin[- ]place|\b(fix|repair|edit|updat|modif|overwrit|renam|mov|delet|patch|refactor|migrat"
    r"|append|fill)",
    re.IGNORECASE,
)


def keeps_its_inputs(tried: Experiment) -> Finding:
    if not (changed := _changed(tried)):
        return KEEPS_ITS_INPUTS.passed("it changed none of them")
    names, added = some(sorted(changed)), tried.harness.main_outputs(tried.outputs).keys() - changed.keys()
    if not added:
        return KEEPS_ITS_INPUTS.passed(f"its work is its changes to {names}")
    if all(map(tried.harness.is_edit, changed)):
        return KEEPS_ITS_INPUTS.passed(f"it edits {names} in a repository, where that is allowed")
    if tried.suite:  # a test that these changes alone make pass shows that they are asked for
        before, after = (tried.grader.check_example({}, files) for files in ({}, changed))
        if passing(after) - passing(before):
            return KEEPS_ITS_INPUTS.passed(f"the suite asks for its changes to {names}")
    if _ASKS_FOR_CHANGES.search(tried.harness.task.instruction):
        note = f"The skill changes its input {names}. See that you meant it to."
        return KEEPS_ITS_INPUTS.not_run("the instruction may ask for its changes, and no test does", note)
    fault = f"The skill changed or removed its input {names}, which the task does not ask for."
    return KEEPS_ITS_INPUTS.failed(f"{fault} Leave inputs as they are.")


def _changed(tried: Experiment) -> Files:
    """The inputs that say something else after the rollout, or are gone. An empty file is no input."""
    changes = tried.harness.changes_of(tried.result)
    below = f"{tried.harness.sandboxes.workdir.rstrip('/')}/"
    touched = [c for c in changes if c.kind != "added" and not c.is_folder and c.path.startswith(below)]
    if not (paths := spread([change.path for change in touched], MAX_FILES)):
        return {}
    after = tried.result.read(paths, MAX_BYTES // len(paths))
    with tried.harness.sandboxes.open_for_files() as sandbox:
        before = {path: sandbox.read_sample(path, MAX_BYTES // len(paths)) for path in paths}
    held = {path: data or b"a folder" for path, data in before.items() if data != b""}
    return {path: after.get(path) for path in differing(held, {p: after[p] for p in held if p in after})}

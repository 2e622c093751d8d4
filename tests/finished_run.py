"""One eventful run of the tiny task, made once for all the tests that only read a run."""

import re
import shutil

import pytest

import coevo
from coevo.runs import frozen
from coevo.runs.folder import RunFolder
from coevo.store import save
from tests import tiny_task as tiny
from tests.scripted_model import ScriptedModel

MARKUP = "</pre><script>document.title='run'</script><img src=x>"
LEAK = "The amounts in numbers.txt come to thirty. canary-word"


def looks_up_brackets(request):
    if labels := re.findall(r"\bS[0-9a-f]{5}\b", request.prompt):
        return tiny.done(notes=f"Brackets mean a negative amount [{labels[0]}].")
    return tiny.block("search", "amounts in brackets")


@pytest.fixture(scope="session")
def finished(tmp_path_factory, needs_bubblewrap):
    """Research, a failed draft, a lost appeal and a repair. Tests that would change it take `run`."""
    folder = tmp_path_factory.mktemp("finished")
    hidden = {"solution/solve.sh": "echo 30 > total.txt\n", "docs/notes.md": "Ask the bookkeeper."}
    task = tiny.make_task(folder / "sums", hidden)
    (docs := folder / "library").mkdir()
    (docs / "brackets.md").write_text("# Brackets\n\nAmounts in brackets are negative.")
    (docs / "answers.md").write_text(LEAK)
    body = f"{tiny.BODY}\n## Sources\nlibrary/brackets.md {MARKUP}\n"
    runner = tiny.block("scripts/run", "#!/bin/sh\n")
    with ScriptedModel() as model:
        model.script(
            researcher=[looks_up_brackets],
            generator=[
                tiny.skill(tiny.IGNORES_BRACKETS, body=body, blocks=runner),
                tiny.done(appeal="test_sum.py::test_total", argument=MARKUP),
                tiny.skill(body=body),
            ],
            tester=[tiny.STRONG_SUITE, tiny.done(cause=MARKUP, fix="subtract")],
            referee=[tiny.done(ruling="right", reason="The task says that brackets are negative.")],
            fresh_agent=[tiny.USES_THE_SKILL],
        )
        settings = coevo.Settings(
            **model.settings, sandbox="bubblewrap", docs=docs, blocked_terms="canary-word", max_mutants=3
        )
        result = coevo.evolve(task, settings, run_dir=folder / "run")
    assert result.outcome == "verified"
    return result


@pytest.fixture
def run(finished, tmp_path):
    return RunFolder(shutil.copytree(finished.run_dir, tmp_path / "run"))


def restate(run, **changes):
    """Give a copy of the run another ending."""
    result = run.result()
    manifest = frozen.load_frozen(result.skill).manifest
    summary = manifest.summary.model_copy(update=changes)
    frozen.attest(run.frozen, manifest.model_copy(update={"summary": summary}))
    save(run.result_file, result.model_copy(update=changes))
    return run

"""Reading a task: a Harbor or BenchFlow folder in which only the instruction is required, or one file."""

import os
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from coevo.errors import InputError, file_errors
from coevo.files import MAX_TREE_BYTES, MAX_TREE_FILES, MIB, Tree, read_tree, walk
from coevo.pip_requirements import parse_requirements, requirement_errors
from coevo.sandbox.environment import Environment
from coevo.store import read_text, read_toml
from coevo.task import evals
from coevo.task.benchflow import DOCUMENT, read_task_document
from coevo.task.cases import EXPECTATIONS, expectations_in
from coevo.task.compose import read_compose
from coevo.task.config import StepConfig, TaskConfig, parse_config
from coevo.task.documents import MARKDOWN, has_frontmatter, read_document
from coevo.task.environment import describe_environment
from coevo.task.instruction import NO_FILES, as_instruction, reads_as_sentence
from coevo.task.model import Example, HiddenTests, Instance, Step, Task, TaskCase, as_one_instruction
from coevo.task.repository import Repository
from coevo.task.user_files import ignored_in
from coevo.task.variables import resolve
from coevo_verifiers.oracle import SCRIPT, SEAL_FILE

INSTRUCTION = "instruction.md"
CONFIG = "task.toml"
SAMPLE = "sample"
STEPS = "steps"
STEP_INPUTS = "workdir"


def load_task(path: Path, allow_env: Collection[str] = (), as_in_format_1: bool = False) -> Task:
    """`allow_env` names the host's variables that the task's `${NAME}` may have. Format 1 read no cases."""
    if not os.path.exists(os.path.expanduser(path)):  # noqa: PTH110, PTH111 (these take any text)
        if reads_as_sentence(str(path)):
            raise InputError(
                f"{path}: no such task. To give a job as a sentence, add --inputs FOLDER. {NO_FILES}"
            )
        raise InputError(f"{path}: no such task. Name a task folder or a Markdown file, or run `coevo init`.")
    path = path.expanduser().resolve()
    if path.is_dir():
        return _load_folder(path, allow_env, not as_in_format_1)
    if path.name in (INSTRUCTION, CONFIG) or (path.name == DOCUMENT and _heads_a_folder(path)):
        return _load_folder(path.parent, allow_env, not as_in_format_1)
    if path.suffix.lower() not in MARKDOWN:
        raise InputError(f"{path}: a task is a folder or a Markdown file.")
    return Task(path, as_instruction(read_document(path), path), TaskConfig(), Environment())


def _heads_a_folder(document: Path) -> bool:
    """A lone Markdown file may be named task.md too."""
    has_parts = any(document.with_name(name).is_dir() for name in ("environment", "verifier"))
    return has_parts and has_frontmatter(document)


def _load_folder(path: Path, allow_env: Collection[str], with_cases: bool) -> Task:
    document = path / DOCUMENT
    is_benchflow = document.is_file() and (has_frontmatter(document) or not (path / INSTRUCTION).exists())
    instruction, config = _benchflow(document) if is_benchflow else _harbor(path)
    folder = _folder(path / "environment")
    compose = read_compose(folder, config)
    environment = describe_environment(folder, compose)
    tests, solution = (
        path / (own if is_benchflow and (path / own).exists() else usual)
        for own, usual in (("verifier", "tests"), ("oracle", "solution"))
    )
    if steps := tuple(_step(path, step) for step in config.steps):
        _require_tests_for_each(path, steps)
        instruction, solution = as_one_instruction(steps), path / STEPS / steps[-1].name / "solution"
    hidden_tests = steps[-1].tests if steps else _hidden_tests(tests)
    has_own_image = environment.dockerfile or environment.image
    examples = list(_examples(path / "examples", with_cases))
    instances = list(_instances(path / "instances", hidden_tests, with_cases))
    listed = _evals(path) if with_cases else evals.Evals()
    read = [DOCUMENT if is_benchflow else INSTRUCTION, CONFIG, EXPECTATIONS, "environment", "docs", SAMPLE]
    read += ["evals"] if (path / evals.FILE).is_file() else []
    read += [STEPS] if steps else []
    return Task(
        path,
        f"{config.agent.prompt_prefix}\n\n{instruction}".strip(),
        compose.config,
        environment,
        requirements=() if has_own_image else _requirements(path / "environment"),
        docs=_folder(path / "docs"),
        examples=tuple(example for example in examples if isinstance(example, Example)),
        hidden_tests=hidden_tests,
        solution=_folder(solution),
        instances=tuple(instance for instance in instances if isinstance(instance, Instance)),
        variables=resolve(
            config, compose.env, allow_env, compose.services.members if compose.services else ()
        ),
        sample=_folder(path / SAMPLE),
        ignored=ignored_in(path, (*read, tests.name, solution.name)),
        cases=tuple(case for case in (*examples, *instances, *listed.cases) if isinstance(case, TaskCase)),
        expectations=_expectations(path) if with_cases else (),
        repository=Repository.of(environment),
        other_warnings=(*listed.warnings, *compose.warnings),
        steps=steps,
    )


def _harbor(path: Path) -> tuple[str, TaskConfig]:
    # First, because a task of several steps has no instruction of its own.
    config = parse_config(read_toml(path / CONFIG) if (path / CONFIG).exists() else {}, path / CONFIG)
    return "" if config.steps else as_instruction(
        read_document(path / INSTRUCTION), path / INSTRUCTION
    ), config


def _step(task: Path, config: StepConfig) -> Step:
    folder, shared = task / STEPS / config.name, _folder(task / "tests")
    instruction = as_instruction(read_document(folder / INSTRUCTION), folder / INSTRUCTION)
    own = _folder(folder / "tests")
    if shared and own and (shared / SCRIPT).is_file():
        tests: HiddenTests | None = HiddenTests(own, requirements=())
    else:
        tests = _hidden_tests(own or task / "tests")
    if tests and own:
        tests = replace(tests, shared=shared)
    if inputs := _folder(folder / STEP_INPUTS):
        _require_small(inputs, "a step's files are")
    return Step(config, instruction, inputs, tests, _folder(folder / "solution"))


def _require_tests_for_each(task: Path, steps: Collection[Step]) -> None:
    if any(step.tests for step in steps) and (bare := next((s for s in steps if not s.tests), None)):
        raise InputError(
            f"{task / STEPS / bare.name}: has no tests/, where other steps do. Give each step some."
        )


def _benchflow(document: Path) -> tuple[str, TaskConfig]:
    instruction, table = read_task_document(document)
    if not table and (beside := document.with_name(CONFIG)).exists():
        return instruction, parse_config(read_toml(beside), beside)
    return instruction, parse_config(table, document)


def _folder(folder: Path) -> Path | None:
    """The folder, if it holds anything."""
    if not folder.exists():
        return None
    if not folder.is_dir():
        raise InputError(f"{folder}: must be a folder.")
    with file_errors(folder):
        paths = list(walk(folder))
    for path in paths:
        if path.is_symlink():
            if path.readlink().is_absolute() or not path.resolve().is_relative_to(folder.resolve()):
                raise InputError(f"{path}: a link that leaves {folder.name}/. Put the file itself there.")
        elif not (path.is_file() or path.is_dir()):
            raise InputError(f"{path}: not a file, a folder or a link. Remove it.")
    return folder if any(path.name != ".gitkeep" for path in paths) else None


def _requirements(folder: Path) -> tuple[str, ...]:
    file = folder / "requirements.txt"
    with requirement_errors():
        return parse_requirements(read_text(file), str(file)) if file.is_file() else ()


def _hidden_tests(folder: Path) -> HiddenTests | None:
    if _folder(folder) is None:
        return None
    if (folder / SCRIPT).is_file():
        return HiddenTests(folder, requirements=())
    if not [*folder.rglob("test_*.py"), *folder.rglob("*_test.py"), *folder.glob(SEAL_FILE)]:
        raise InputError(f"{folder}: has neither {SCRIPT} nor a test_*.py. Add one, or remove the folder.")
    return HiddenTests(folder, _requirements(folder))


def _request(folder: Path) -> str:
    return as_instruction(read_document(file), file) if (file := folder / INSTRUCTION).exists() else ""


def _expectations(folder: Path) -> tuple[str, ...]:
    if not (file := folder / EXPECTATIONS).exists():
        return ()
    if not (found := expectations_in(read_document(file), file)):
        raise InputError(f"{file}: empty. List what a good result does, one thing to a line, or remove it.")
    return found


def _evals(task: Path) -> evals.Evals:
    if not (task / evals.FILE).is_file():
        return evals.Evals()
    _require_small(task / "evals", "its cases are")
    files = {f"evals/{name}": file for name, file in _tree(task / "evals").items()}
    return evals.examine_evals(files, task)


def _tree(folder: Path) -> Tree:
    return read_tree(folder) if _folder(folder) else {}


def _require_small(folder: Path, what: str) -> None:
    files = [path for path in walk(folder) if path.is_file()]
    if len(files) > MAX_TREE_FILES or sum(path.stat().st_size for path in files) > MAX_TREE_BYTES:
        limit = f"{MAX_TREE_BYTES // MIB} MiB or {MAX_TREE_FILES:,} files"
        raise InputError(f"{folder}: {what} over the limit of {limit}. Use a smaller one.")


def _examples(folder: Path, with_cases: bool) -> Iterator[Example | TaskCase]:
    for example in _cases(folder):
        _require_small(example, "an example is")
        request, expectations = (_request(example), _expectations(example)) if with_cases else ("", ())
        if request or expectations:
            case = TaskCase(example.name, "example", request, expectations, inputs=_tree(example / "input"))
            result = _tree(example / "expected")
            yield replace(case, good=result) if expectations else replace(case, expected=result)
        elif expected := _folder(example / "expected"):
            yield Example(example.name, _folder(example / "input"), expected)
        else:
            needs = f"the files that its input/ gives, in expected/, or an {INSTRUCTION} or {EXPECTATIONS}"
            raise InputError(f"{example}: an example needs {needs}.")


def _instances(folder: Path, shared: HiddenTests | None, with_cases: bool) -> Iterator[Instance | TaskCase]:
    for instance in _cases(folder):
        environment, own = _folder(instance / "environment"), instance / "tests"
        request, expectations = (_request(instance), _expectations(instance)) if with_cases else ("", ())
        # The task's own tests were written for its own request.
        inherits = shared and (_folder(own) or not request)
        tests = replace(shared, overlay=_folder(own)) if shared and inherits else _hidden_tests(own)
        if request or expectations:
            case = TaskCase(instance.name, "instance", request, expectations, held_out=True)
            yield replace(case, environment=environment, hidden_tests=tests)
        elif environment and tests:
            yield Instance(instance.name, environment, tests)
        else:
            needs = f"its inputs in environment/, and tests/, or an {INSTRUCTION} or {EXPECTATIONS}"
            raise InputError(f"{instance}: an instance needs {needs}.")


def _cases(folder: Path) -> list[Path]:
    found = sorted(folder.iterdir()) if _folder(folder) else []
    cases = [path for path in found if path.is_dir() and not path.name.startswith((".", "__"))]
    if found and not cases:
        raise InputError(f"{folder}: each of these needs a folder of its own, as in {folder.name}/NAME/.")
    return cases

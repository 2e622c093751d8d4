"""Reading a task: a Harbor folder in which only the instruction is required, or one Markdown file."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from coevo.errors import InputError
from coevo.files import read_text, walk
from coevo.requirements import RequirementError, parse_requirements
from coevo.sandbox.base import MAX_TREE_BYTES, MAX_TREE_FILES, MIB, Environment
from coevo.task.config import TaskConfig, read_config
from coevo.task.model import Example, HiddenTests, Instance, Task
from coevo_verifiers.oracle import SCRIPT, SEAL_FILE

INSTRUCTION = "instruction.md"
MAX_INSTRUCTION_BYTES = 200_000

_LEADING_COMMENTS = re.compile(
    r"\A(\s*(<!--.*?-->|#[^\n]*canary (GUID|string)[^\n]*))+", re.DOTALL | re.IGNORECASE
)


def load_task(path: Path) -> Task:
    path = path.expanduser().resolve()
    if not path.exists():
        raise InputError(f"{path}: no such task. Name a task folder or a Markdown file, or run `coevo init`.")
    if path.name == INSTRUCTION:
        path = path.parent
    if not path.is_dir():
        if path.suffix.lower() not in (".md", ".markdown"):
            raise InputError(f"{path}: a task is a folder or a Markdown file.")
        return Task(path, _instruction(path), TaskConfig(), Environment())
    instruction = _instruction(path / INSTRUCTION)
    config = read_config(path / "task.toml")
    environment = Environment(_folder(path / "environment"), config.environment.build_timeout_sec)
    _refuse_compose(environment)
    hidden_tests = _hidden_tests(path / "tests")
    return Task(
        path,
        instruction,
        config,
        environment,
        requirements=() if environment.dockerfile else _requirements(path / "environment"),
        docs=_folder(path / "docs"),
        examples=tuple(_examples(path / "examples")),
        hidden_tests=hidden_tests,
        solution=_folder(path / "solution"),
        instances=tuple(_instances(path / "instances", hidden_tests)),
    )


def _instruction(file: Path) -> str:
    if not file.is_file():
        raise InputError(f"{file}: missing. Every task needs this file, which says what is to be done.")
    if file.stat().st_size > MAX_INSTRUCTION_BYTES:
        raise InputError(f"{file}: over {MAX_INSTRUCTION_BYTES:,} bytes. Move the background to docs/.")
    text = _LEADING_COMMENTS.sub("", read_text(file)).strip()
    if "\0" in text:
        raise InputError(f"{file}: not UTF-8 text (it holds NUL bytes). Save it as UTF-8.")
    if not text:
        raise InputError(f"{file}: empty. Describe the job, its inputs and the files that it must produce.")
    return text


def _folder(folder: Path) -> Path | None:
    """The folder, if it holds anything."""
    if not folder.exists():
        return None
    if not folder.is_dir():
        raise InputError(f"{folder}: must be a folder.")
    try:
        paths = list(walk(folder))
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from error
    for path in paths:
        if path.is_symlink():
            if path.readlink().is_absolute() or not path.resolve().is_relative_to(folder.resolve()):
                raise InputError(f"{path}: a link that leaves {folder.name}/. Put the file itself there.")
        elif not (path.is_file() or path.is_dir()):
            raise InputError(f"{path}: not a file, a folder or a link. Remove it.")
    return folder if any(path.name != ".gitkeep" for path in paths) else None


def _refuse_compose(environment: Environment) -> None:
    for file in environment.folder.glob("docker-compose.y*ml") if environment.folder else ():
        raise InputError(f"{file}: Docker Compose environments are not supported.")


def _requirements(folder: Path) -> tuple[str, ...]:
    file = folder / "requirements.txt"
    try:
        return parse_requirements(read_text(file), str(file)) if file.is_file() else ()
    except RequirementError as error:
        raise InputError(str(error)) from error


def _hidden_tests(folder: Path) -> HiddenTests | None:
    if _folder(folder) is None:
        return None
    if (folder / SCRIPT).is_file():
        return HiddenTests(folder, requirements=())
    if not [*folder.rglob("test_*.py"), *folder.rglob("*_test.py"), *folder.glob(SEAL_FILE)]:
        raise InputError(
            f"{folder}: has neither {SCRIPT} nor a test_*.py file. Add one, or remove the folder."
        )
    return HiddenTests(folder, _requirements(folder))


def _examples(folder: Path) -> Iterator[Example]:
    for example in _cases(folder):
        if (expected := _folder(example / "expected")) is None:
            raise InputError(
                f"{example}: an example needs the files that its input/ must give, in expected/."
            )
        files = [path for path in walk(example) if path.is_file()]
        if len(files) > MAX_TREE_FILES or sum(path.stat().st_size for path in files) > MAX_TREE_BYTES:
            limit = f"{MAX_TREE_BYTES // MIB} MiB or {MAX_TREE_FILES:,} files"
            raise InputError(f"{example}: an example is over the limit of {limit}. Use a smaller one.")
        yield Example(example.name, _folder(example / "input"), expected)


def _instances(folder: Path, shared: HiddenTests | None) -> Iterator[Instance]:
    for instance in _cases(folder):
        environment, own = _folder(instance / "environment"), _folder(instance / "tests")
        if environment is None or not (own or shared):
            raise InputError(f"{instance}: an instance needs its inputs in environment/, and tests/.")
        tests = replace(shared, overlay=own) if shared else _hidden_tests(instance / "tests")
        assert tests is not None
        yield Instance(instance.name, environment, tests)


def _cases(folder: Path) -> list[Path]:
    found = sorted(folder.iterdir()) if _folder(folder) else []
    cases = [path for path in found if path.is_dir() and not path.name.startswith((".", "__"))]
    if found and not cases:
        raise InputError(f"{folder}: each of these needs a folder of its own, as in {folder.name}/NAME/.")
    return cases

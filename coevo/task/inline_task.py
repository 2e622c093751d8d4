"""A task that is given inline, as a few words and the user's own files, with no folder prepared."""

import os
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Self

from coevo.errors import InputError, file_errors
from coevo.files import MAX_TREE_BYTES, Tree
from coevo.sandbox.masking import NO_SECRETS, Secrets
from coevo.store import write_atomically
from coevo.task.checkout import Checkout
from coevo.task.example_pairing import pair_inputs
from coevo.task.git import GitError, write_git_folder
from coevo.task.history import history_of
from coevo.task.instruction import NO_FILES, places
from coevo.task.load import INSTRUCTION, SAMPLE
from coevo.task.user_files import Gathered, gather

_EXAMPLE = "given"
_MEANING_AT_THE_TOP = ("dockerfile", "requirements.txt", "skills", "output", "docker-compose.")
_MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"
_DATED = re.compile(rf"(?<!\d)(19|20)\d\d|(?<![a-z])({_MONTHS})(?![a-z])", re.IGNORECASE)

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None
"""One, several or none."""
_TEMPLATE = """\
<!--
Below this comment, describe the job as you would to a new colleague:
- what it is for, and which files in environment/ are its inputs;
- the name and the exact format of each file that it must produce;
- any rule that cannot be seen from the data.

Name files by their paths inside environment/, which is the working folder.
List Python packages that the job needs in environment/requirements.txt.
Background goes in docs/. Hidden pytest files in tests/ are optional.
-->
"""


def as_paths(given: Paths) -> tuple[Path, ...]:
    return (Path(given),) if isinstance(given, str | os.PathLike) else tuple(map(Path, given or ()))


@dataclass(frozen=True)
class UserFiles:
    """As the user names them."""

    inputs: Path
    examples: tuple[Path, ...] = ()
    example_inputs: tuple[Path, ...] = ()
    """Those of each example, or none."""

    @classmethod
    def of(cls, *given: Paths) -> Self | None:
        """From the three flags, in the order of the fields."""
        inputs, examples, example_inputs = map(as_paths, given)
        if len(set(inputs)) > 1:
            raise InputError("--inputs is given more than once. Put the inputs in one folder, and name that.")
        if example_inputs and not examples:
            raise InputError("--example-inputs needs --example, the output that they must give.")
        if example_inputs and len(example_inputs) != len(examples):
            counts = f"There are {len(examples)} of --example and {len(example_inputs)} of --example-inputs."
            raise InputError(f"{counts} Give one of each for every example. Either may be a folder.")
        if examples and not inputs:
            raise InputError(f"--example needs --inputs. {NO_FILES} In a task folder, it goes in {SAMPLE}/.")
        return cls(inputs[0], examples, example_inputs) if inputs else None


@dataclass(frozen=True)
class InlineTask:
    instruction: str
    files: Mapping[str, Path]
    """The user's, by their paths in the task's folder."""
    left_out: tuple[str, ...]
    links: Mapping[str, Path] = field(default_factory=dict)
    history: Mapping[str, Tree] = field(default_factory=dict)
    """A git checkout's links, and the files of its fresh .git, likewise by where they go."""

    @classmethod
    def of(
        cls,
        words: str,
        own: UserFiles,
        apart: Collection[Path] = (),
        secrets: Secrets = NO_SECRETS,
        is_replay: bool = False,
        as_in_format_1: bool = False,
    ) -> Self:
        """The inputs get a folder of their own in environment/, so that none is taken for configuration."""
        others = [path.expanduser().resolve() for path in (*apart, *own.examples)]
        folder = _folder_for(own.inputs)
        history: Tree = {}
        if as_in_format_1:  # which took a checkout for a plain folder
            inputs = gather(own.inputs, "--inputs", others, secrets)
        else:
            inputs, history = _with_history(own.inputs, others, secrets)
        parts, outputs = {f"environment/{folder}": inputs}, list[str]()
        for number, (example, source) in enumerate(zip_longest(own.examples, own.example_inputs), start=1):
            wanted = gather(example, "--example", secrets=secrets)
            name = _EXAMPLE if number == 1 else f"{_EXAMPLE}-{number}"
            if source:
                given = gather(source, "--example-inputs", others, secrets)
                if not is_replay:
                    shown = {name: path for name, path in inputs.files.items() if "/." not in f"/{name}"}
                    pair_inputs(given.files, shown, words, source)
                parts |= {f"examples/{name}/input/{folder}": given, f"examples/{name}/expected": wanted}
            else:
                parts[SAMPLE if number == 1 else f"{SAMPLE}/{name}"] = wanted
            # The generator and the tester work apart, so the task must say where the result goes.
            # A later example of the same kind shows the same output again.
            kinds = {Path(output).suffix for output in outputs}
            tops = {file.partition("/")[0] for file in wanted.files}
            if not (source or as_in_format_1):
                tops = {"output/" if _names_one_result(top, own.examples) else top for top in tops}
            outputs += sorted(top for top in tops if Path(top).suffix not in kinds)
        return cls(
            secrets.mask_text(f"{words}\n\n{places(folder, outputs or ['output/'], bool(history))}"),
            {f"{at}/{name}": path for at, part in parts.items() for name, path in part.files.items()},
            tuple(f"{name} ({why})" for part in parts.values() for name, why in part.left_out.items()),
            {f"environment/{folder}/{name}": target for name, target in inputs.links.items()},
            {f"environment/{folder}/.git": history} if history else {},
        )

    @cached_property
    def is_large(self) -> bool:
        return sum(path.stat().st_size for path in self.files.values()) > MAX_TREE_BYTES

    def write(self, folder: Path) -> Path:
        """As a task's folder. The instruction comes last, so that half of one is no task."""
        for name in (INSTRUCTION, *self.files, *self.links, *self.history):
            if os.path.lexists(folder / name):
                raise InputError(f"{folder / name} exists already. Name another folder.")
        with file_errors(folder):
            for name, source in self.files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                self._take(source.resolve(), folder / name)
            for name, target in self.links.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).symlink_to(target)
            for name, files in self.history.items():
                write_git_folder(folder / name, files)
            write_atomically(folder / INSTRUCTION, f"{self.instruction}\n")
        return folder

    def _take(self, source: Path, target: Path) -> None:
        if self.is_large:
            with suppress(OSError):  # as on another file system
                target.hardlink_to(source)
                return
        shutil.copy2(source, target)


def _names_one_result(name: str, samples: Sequence[Path]) -> bool:
    """And so is no name for the next: it has a date, or another sample of its kind is named otherwise."""
    others = {path.name for path in samples if path.suffix and path.suffix == Path(name).suffix} - {name}
    return bool(others or _DATED.search(name))


def _with_history(place: Path, apart: Collection[Path], secrets: Secrets) -> tuple[Gathered, Tree]:
    """The inputs and, if git tracks them, the files of a fresh .git. What it lacks is named first."""
    checkout, history, told = None, {}, {}
    try:
        checkout = Checkout.at(place.expanduser().resolve())
    except GitError as error:
        told = {".git": f"it cannot be read, so these are plain files: {error}"}
    inputs = gather(place, "--inputs", apart, secrets, checkout.tracked_paths if checkout else ())
    if checkout:
        absent = {*inputs.left_out, *checkout.submodules, *(checkout.sparse - inputs.files.keys())}
        with file_errors(place):
            copied = history_of(checkout, inputs.private, absent, secrets)
        history, told = dict(copied.files), copied.left_out
        told |= {f"{name}/.git": "a submodule's history" for name in sorted(checkout.submodules)}
    others = {name: why for name, why in inputs.left_out.items() if name not in told and name != ".git"}
    return inputs._replace(left_out=told | others) if told else inputs, history


def _folder_for(inputs: Path) -> str:
    """The user's own name for it, by which their words may call it."""
    name = Path(os.path.abspath(inputs.expanduser())).name  # noqa: PTH100 (a link keeps its name)
    is_plain = name.isprintable() and name[:1] not in ("", ".", "-") and "`" not in name
    is_free = is_plain and not name.lower().startswith(_MEANING_AT_THE_TOP)
    return name if is_free and inputs.expanduser().is_dir() else "inputs"


def create_task(folder: Path, own: UserFiles | None = None) -> InlineTask:
    if (folder / INSTRUCTION).exists():
        raise InputError(f"{folder / INSTRUCTION} exists already. Edit it, or name another folder.")
    inline = InlineTask.of(_TEMPLATE, own, apart=[folder]) if own else InlineTask(_TEMPLATE, {}, ())
    with file_errors(folder):
        (folder / "environment").mkdir(parents=True, exist_ok=True)
    inline.write(folder)
    return inline

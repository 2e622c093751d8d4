"""A brief: a task that is given as a few words and the user's own files, with no folder prepared."""

import os
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from coevo.errors import InputError
from coevo.files import MAX_TREE_BYTES, file_errors, write_atomically
from coevo.sandbox.secrets import NO_SECRETS, Secrets
from coevo.task.documents import places
from coevo.task.gather import Gathered, gather
from coevo.task.load import INSTRUCTION, SAMPLE

_EXAMPLE = "examples/given"
_MEANING_AT_THE_TOP = ("dockerfile", "requirements.txt", "skills", "output", "docker-compose.")


@dataclass(frozen=True)
class OwnFiles:
    """As the user names them."""

    inputs: Path
    example: Path | None = None
    example_inputs: Path | None = None

    @classmethod
    def of(cls, *given: str | os.PathLike[str] | None) -> Self | None:
        """From the three flags, in the order of the fields."""
        inputs, example, example_inputs = (None if path is None else Path(path) for path in given)
        if example_inputs and not example:
            raise InputError("--example-inputs needs --example, the output that they must give.")
        if example and not inputs:
            raise InputError(f"--example needs --inputs. A task folder keeps it in {SAMPLE}/ or examples/.")
        return cls(inputs, example, example_inputs) if inputs else None


@dataclass(frozen=True)
class Brief:
    instruction: str
    files: Mapping[str, Path]
    """The user's, by their paths in the task's folder."""
    left_out: tuple[str, ...]

    @classmethod
    def of(
        cls, words: str, own: OwnFiles, apart: Collection[Path] = (), secrets: Secrets = NO_SECRETS
    ) -> Self:
        """The inputs get a folder of their own in environment/, so that none is taken for configuration."""
        others = [path.expanduser().resolve() for path in (*apart, *filter(None, [own.example]))]
        folder = _folder_for(own.inputs)
        parts = {f"environment/{folder}": gather(own.inputs, "--inputs", others, secrets)}
        wanted = gather(own.example, "--example", secrets=secrets) if own.example else Gathered()
        if own.example_inputs:
            parts[f"{_EXAMPLE}/input/{folder}"] = gather(
                own.example_inputs, "--example-inputs", others, secrets
            )
        parts[f"{_EXAMPLE}/expected" if own.example_inputs else SAMPLE] = wanted
        # The generator and the tester work apart, so the task must say where the result goes.
        outputs = sorted({name.partition("/")[0] for name in wanted.files}) or ["output/"]
        return cls(
            secrets.mask_text(f"{words}\n\n{places(folder, outputs)}"),
            {f"{at}/{name}": path for at, part in parts.items() for name, path in part.files.items()},
            tuple(f"{name} ({why})" for part in parts.values() for name, why in part.left_out.items()),
        )

    @cached_property
    def is_large(self) -> bool:
        return sum(path.stat().st_size for path in self.files.values()) > MAX_TREE_BYTES

    def write(self, folder: Path) -> Path:
        """As a task's folder. The instruction comes last, so that half of one is no task."""
        for name in (INSTRUCTION, *self.files):
            if os.path.lexists(folder / name):
                raise InputError(f"{folder / name} exists already. Name another folder.")
        with file_errors(folder):
            for name, source in self.files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                self._take(source.resolve(), folder / name)
            write_atomically(folder / INSTRUCTION, f"{self.instruction}\n")
        return folder

    def _take(self, source: Path, target: Path) -> None:
        if self.is_large:
            with suppress(OSError):  # as on another file system
                target.hardlink_to(source)
                return
        shutil.copy2(source, target)


def _folder_for(inputs: Path) -> str:
    """The user's own name for it, by which their words may call it."""
    name = Path(os.path.abspath(inputs.expanduser())).name  # noqa: PTH100 (a link keeps its name)
    is_plain = name.isprintable() and name[:1] not in ("", ".", "-") and "`" not in name
    is_free = is_plain and not name.lower().startswith(_MEANING_AT_THE_TOP)
    return name if is_free and inputs.expanduser().is_dir() else "inputs"

"""A task, as the rest of coevo sees it."""

from codecs import BOM_UTF8
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from coevo.errors import InputError
from coevo.files import File, Tree, digest, digest_folder, read_tree
from coevo.sandbox.environment import Environment
from coevo.task.config import Network, StepConfig, TaskConfig
from coevo.task.instruction import with_feedback
from coevo.task.repository import Repository
from coevo.task.variables import Variables
from coevo_verifiers.file_types import printable
from coevo_verifiers.oracle import SCRIPT
from coevo_verifiers.suite import TESTS, VERIFIER

Source = Literal["task", "example", "instance", "evals", "tester"]
NO_REQUEST = "Do whatever the request of each case asks."
"""The instruction of a task that has only cases."""


@dataclass(frozen=True)
class HiddenTests:
    folder: Path
    requirements: tuple[str, ...]
    overlay: Path | None = None
    """Files of an instance, which are laid over `folder`."""
    shared: Path | None = None
    """For a step: the task's own files, which `folder` is laid over."""

    @property
    def scripted(self) -> bool:
        return any((folder / SCRIPT).is_file() for folder in (self.folder, self.shared) if folder)

    @property
    def place(self) -> str:
        """Where its scripts expect to be in a sandbox. Those of BenchFlow may look in either place."""
        return VERIFIER if self.folder.name == "verifier" else TESTS

    def files(self) -> Tree:
        layers = map(runnable_tree, filter(None, (self.shared, self.folder, self.overlay)))
        return {name: file for layer in layers for name, file in layer.items()}


@dataclass(frozen=True)
class Step:
    """One of several requests that are made in turn, in one sandbox."""

    config: StepConfig
    instruction: str
    inputs: Path | None
    """They join the working folder as the step begins. A setup.sh among them is then run."""
    tests: HiddenTests | None
    solution: Path | None

    @property
    def name(self) -> str:
        return self.config.name


def as_one_instruction(steps: Sequence[Step]) -> str:
    """For the roles that must know the whole job."""
    parts = (f"## Step {n}: {step.name}\n\n{step.instruction}" for n, step in enumerate(steps, start=1))
    return "\n\n".join(
        ["This job is done in steps, in one working folder. Each is a request of its own.", *parts]
    )


@dataclass(frozen=True)
class Example:
    """Inputs, and files that must come of them. Every role may see these."""

    name: str
    inputs: Path | None
    expected: Path


@dataclass(frozen=True)
class Instance:
    """Hidden: other inputs of the same job, with their own tests."""

    name: str
    environment: Path
    tests: HiddenTests

    def as_case(self) -> "TaskCase":
        return TaskCase(
            self.name, "instance", held_out=True, environment=self.environment, hidden_tests=self.tests
        )


@dataclass(frozen=True)
class TaskCase:
    """A case as it was written down. An agent does it, so it may have a request of its own."""

    name: str
    source: Source
    request: str = ""
    """Empty for the task's own."""
    expectations: tuple[str, ...] = ()
    """In words, for the judge."""
    description: str = ""
    """Of a good result. It helps the judge to read the expectations."""
    inputs: Tree = field(default_factory=dict)
    """An example's take the place of the task's. Any other's are laid over them."""
    expected: Tree = field(default_factory=dict)
    """The only right result."""
    good: Tree = field(default_factory=dict)
    """One good result among many, which the judge must accept."""
    tests: Tree = field(default_factory=dict)
    """pytest files for this case alone."""
    held_out: bool = False
    environment: Path | None = None
    hidden_tests: HiddenTests | None = None
    """These two are an instance's."""

    @property
    def is_the_task(self) -> bool:
        """It has the task's own request and inputs."""
        return self.source == "task" and not (self.request or self.inputs)


@dataclass(frozen=True)
class Task:
    path: Path
    instruction: str
    config: TaskConfig
    environment: Environment
    requirements: tuple[str, ...] = ()
    docs: Path | None = None
    examples: tuple[Example, ...] = ()
    hidden_tests: HiddenTests | None = None
    solution: Path | None = None
    instances: tuple[Instance, ...] = ()
    variables: Variables = field(default_factory=Variables)
    sample: Path | None = None
    """A folder of outputs whose form is to be followed. Unlike an example's, their inputs are not known."""
    ignored: tuple[str, ...] = ()
    """The paths in its folder that nothing reads, but for usual ones such as a README."""
    cases: tuple[TaskCase, ...] = ()
    """Those with a request or expectations of their own, which are not among `examples` or `instances`."""
    expectations: tuple[str, ...] = ()
    """They hold for every case."""
    repository: Repository | None = None
    other_warnings: tuple[str, ...] = ()
    """What in its evals/ or its Compose file is not used."""
    steps: tuple[Step, ...] = ()
    """If there are any, `hidden_tests` and `solution` are those of the last."""

    @classmethod
    def blank(cls, path: Path) -> Self:
        """For work that needs a sandbox, and no inputs."""
        return cls(path, "", TaskConfig(), Environment())

    def given(self, secrets: Collection[str], feedback: Sequence[str] = ()) -> Self:
        """As a run's roles and sandboxes get it."""
        variables = self.variables.passing(secrets)
        instruction = variables.secrets.mask_text(with_feedback(self.instruction, feedback))
        return replace(self, instruction=instruction, variables=variables)

    def steps_for(self, request: str) -> list[Step]:
        """None for a case with a request of its own. What was added to the instruction is added to each."""
        before, found, after = request.partition(as_one_instruction(self.steps))
        return [replace(step, instruction=before + step.instruction + after) for step in self.steps if found]

    @property
    def name(self) -> str:
        return self.path.name if self.path.is_dir() else self.path.stem

    @property
    def has_request(self) -> bool:
        return not self.instruction.startswith(NO_REQUEST)

    @property
    def instruction_file(self) -> Path:
        names = ("instruction.md", "task.md")
        return next((self.path / name for name in names if (self.path / name).is_file()), self.path)

    @property
    def warnings(self) -> list[str]:
        names = ", ".join(map(printable, self.ignored))
        ignored = [f"These are in the task's folder, but coevo does not read them: {names}."] if names else []
        return [*ignored, *self.other_warnings]

    @property
    def network(self) -> Network:
        """For its work, as against its tests. Many a task says nothing either way."""
        return self.config.network_of(self.config.agent)

    @property
    def tests_network(self) -> Network:
        return self.config.network_of(self.config.verifier)

    @property
    def curated_skills(self) -> list[Path]:
        """These lie inside the environment's folder, but no role may see them."""
        folder, names = self.environment.folder, self.environment.left_out
        return [folder / name for name in names if (folder / name).exists()] if folder else []

    @property
    def examples_folder(self) -> Path | None:
        has_any = self.examples or any(case.source == "example" for case in self.cases)
        return self.path / "examples" if has_any else None

    @property
    def tested_instances(self) -> list[TaskCase]:
        """All that have hidden tests, with or without a request or expectations of their own."""
        cases = (*(each.as_case() for each in self.instances), *self.cases)
        return sorted((case for case in cases if case.hidden_tests), key=lambda case: case.name)

    @property
    def has_expectations(self) -> bool:
        """In words, which only the judge can check."""
        return bool(self.expectations or any(case.expectations for case in self.cases))

    @property
    def visible_folders(self) -> list[Path]:
        given = (step.inputs for step in self.steps)
        return list(
            filter(None, (self.environment.folder, self.docs, self.examples_folder, self.sample, *given))
        )

    @property
    def hidden_folders(self) -> list[Path]:
        tests = self.hidden_tests.folder if self.hidden_tests else None
        sources = {case.source for case in self.cases}
        instances = self.path / "instances" if self.instances or "instance" in sources else None
        evals = self.path / "evals" if "evals" in sources else None
        of_steps = [step.solution for step in self.steps]
        of_steps += (f for step in self.steps if step.tests for f in (step.tests.folder, step.tests.shared))
        return list(dict.fromkeys(filter(None, (tests, self.solution, instances, evals, *of_steps))))

    @property
    def folders(self) -> list[Path]:
        """Those that a run reads."""
        services = self.environment.services
        beside = [services.file.parent] if services and not self.environment.folder else []
        return [*self.visible_folders, *self.hidden_folders, *beside]

    def require_apart(self, place: Path, flag: str) -> None:
        """`place` is resolved, and is to be shown to a role."""
        for hidden in self.hidden_folders:
            if hidden.is_relative_to(place) or place.is_relative_to(hidden):
                raise InputError(f"{place}: {flag} would show a role the hidden files in {hidden}.")

    def require_outside(self, place: Path, flag: str) -> None:
        """`place` is resolved, and is to be written to."""
        if any(place.is_relative_to(folder) for folder in self.folders):
            raise InputError(f"{place} is among the task's own files. Name another folder with {flag}.")

    def digest(self) -> str:
        folders = (folder.name + digest_folder(folder) for folder in self.folders)
        return digest(self.instruction, self.config.fingerprint(), *folders, *self.expectations)


def runnable_tree(folder: Path) -> Tree:
    """Its files, with the shell scripts as bash needs them: it cannot read one that was saved on Windows."""
    tree = read_tree(folder)
    scripts = {name: file.data.removeprefix(BOM_UTF8) for name, file in tree.items() if name.endswith(".sh")}
    return {**tree, **{name: File(data.replace(b"\r\n", b"\n"), True) for name, data in scripts.items()}}

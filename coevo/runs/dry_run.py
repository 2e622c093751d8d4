"""What a run would use, and what would leave the machine. Finding out makes no call and writes nothing."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from coevo.errors import InputError, UnavailableError
from coevo.files import walk
from coevo.models.endpoint import Endpoint, chosen_models, reachable_models
from coevo.models.estimate import Estimate
from coevo.models.prices import price_warnings
from coevo.runs.estimate import estimate_run, estimate_written_cases
from coevo.runs.prepare import require_agent, resolve_settings
from coevo.runs.run_cases import given_cases
from coevo.runs.starting_skill import PriorWork
from coevo.sandbox import bubblewrap
from coevo.settings import AnyRole, SandboxKind, Settings
from coevo.store import Record
from coevo.task.evals import examine_evals
from coevo.task.example_pairing import require_paired
from coevo.task.inline_task import InlineTask
from coevo.task.model import Task, TaskCase
from coevo.task.sandbox_setup import authors_network, hosts_for, is_given_network

REPEATED_EFFECTS = (
    "With a network, the task's commands run many times, and on altered inputs too. So does whatever "
    "they send, change or pay for. Use a test account, or a key that can only read."
)
NO_GIT = (
    "The sandbox has no git, so the job can edit the repository's files but cannot read its history. "
    "Under Docker, name an image that has git, as with --base-image python:3.12. Otherwise install it."
)
_PACKAGE_NAMES = "the names of pytest, Hypothesis and declared packages"
_OF_CASES = {
    "fresh agent": "for the fresh agent, the request and inputs of any case, held out or not",
    "judge": "for the judge, the request, inputs, outputs and expectations of any case, held out or not",
}


class Files(Record):
    count: int
    bytes: int


class Outflow(Record):
    to: str
    what: str


class Cases(Record):
    count: int
    """With the task's own request, and without those that the tester will write."""
    held_out: int
    expectations: int
    rollouts: int
    """Of each candidate, on each case."""


class Forecast(Record):
    task: str
    instruction: str
    files: dict[str, Files]
    """What roles can read, by the task's folder that holds it."""
    left_out: tuple[str, ...]
    hidden_tests: bool
    mode: str
    models: dict[AnyRole, str]
    caps: dict[str, int | float]
    sandbox: SandboxKind
    network: bool
    secrets: tuple[str, ...]
    leaves: tuple[Outflow, ...]
    warnings: tuple[str, ...]
    agent: str = "coevo's own"
    """The fresh agent, with a real one's version."""
    cases: Cases | None = None
    """None unless the task or the skill brings cases or expectations."""
    estimate: Estimate = Estimate()
    estimate_of_written_cases: Estimate | None = None
    """What is added if the tester finds that the job takes judgement."""


def has_network(task: Task, settings: Settings) -> bool:
    return is_given_network(task, settings) or settings.sandbox == "none"


def git_warnings(has_repository: bool, settings: Settings) -> list[str]:
    """What is known before a sandbox has started."""
    image = settings.image_aliases.get(settings.base_image, settings.base_image)
    is_without = settings.sandbox == "docker" and image == Settings.model_fields["base_image"].default
    return [NO_GIT] if has_repository and is_without else []


def forecast(
    task: Task, settings: Settings, inline: InlineTask | None, has_attempts: bool, prior: PriorWork
) -> Forecast:
    require_paired(task)
    settings = resolve_settings(settings, task, _sandbox(task, settings))
    models = {} if settings.replay else chosen_models(settings)
    caps = {"max_tokens_total", "max_cost", "max_revisions"}
    caps |= {"max_oracle_rounds"} if settings.mode == "oracle" else set()
    warnings = [*_warnings(task, settings), *git_warnings(bool(inline and inline.history), settings)]
    given = given_cases(task, prior, settings.held_out)
    warnings += _warnings_on_skill(prior)
    if (given or task.expectations) and not settings.surrogate:
        warnings.append("With --one-pass or --no-surrogate, no case or expectation is used.")
    try:
        agent = require_agent(settings)
    except UnavailableError as error:
        agent, warnings = settings.agent, [*warnings, str(error)]
    return Forecast(
        task=task.name,
        instruction=task.given(settings.secrets).instruction,
        files=(files := _files(task, inline)),
        left_out=inline.left_out if inline else (),
        hidden_tests=task.hidden_tests is not None,
        mode=settings.mode or "open",
        models=models,
        caps=settings.model_dump(include=caps),
        sandbox=settings.sandbox,
        network=has_network(task, settings),
        secrets=settings.secrets,
        leaves=tuple(_outflows(task, settings, models, has_attempts)),
        warnings=tuple(warnings),
        agent=agent,
        estimate=estimate_run(task, settings, sum(each.bytes for each in files.values()), given),
        estimate_of_written_cases=estimate_written_cases(task, settings, given),
        cases=_cases(task, given, settings) if settings.surrogate and (given or task.expectations) else None,
    )


def _cases(task: Task, given: list[TaskCase], settings: Settings) -> Cases:
    return Cases(
        count=task.has_request + len(given) + len(task.instances),
        held_out=sum(case.held_out for case in given) + len(task.instances),
        expectations=len(task.expectations) + sum(len(case.expectations) for case in given),
        rollouts=settings.rollouts,
    )


def _warnings_on_skill(prior: PriorWork) -> Sequence[str]:
    try:
        return (
            examine_evals(prior.skill.candidate.files(), prior.skill.origin.name).warnings
            if prior.skill
            else ()
        )
    except InputError as error:
        return [f"The skill's own cases would not be used. {error}"]


def _sandbox(task: Task, settings: Settings) -> SandboxKind:
    """Docker is not probed, since that may ask a registry."""
    if settings.sandbox != "auto":
        return settings.sandbox
    try:
        bubblewrap.probe()
    except UnavailableError:
        return "docker"
    return "docker" if task.environment.needs_docker else "bubblewrap"


def _files(task: Task, inline: InlineTask | None) -> dict[str, Files]:
    found: dict[str, list[Path]] = {f.name: list(filter(Path.is_file, walk(f))) for f in task.visible_folders}
    for name, path in inline.files.items() if inline else ():
        found.setdefault(name.partition("/")[0], []).append(path)
    return {
        folder: Files(count=len(paths), bytes=sum(path.stat().st_size for path in paths))
        for folder, paths in found.items()
    }


def _outflows(
    task: Task, settings: Settings, models: dict[AnyRole, str], has_attempts: bool
) -> Iterator[Outflow]:
    what = (
        "the instruction and any feedback; the names and first lines of those files, and small ones whole; "
        "whatever the roles' commands print of them, which can be all; pictures that they look at; "
        "the skill, its tests and outputs"
    )
    what += "; passages from --docs" if settings.docs else ""
    what += "; the bank's lessons, and its skills that fit the task" if settings.bank else ""
    what += "; the earlier attempts, redacted" if has_attempts else ""
    roles: dict[str, list[str]] = {}
    for role, model in models.items():
        roles.setdefault(Endpoint(model, settings.for_role(role)).recipient, []).append(
            role.replace("_", " ")
        )
    for model in dict.fromkeys(settings.rival_models[: settings.drafts - 1] if models else ()):
        roles.setdefault(Endpoint(model, settings.for_role("generator")).recipient, []).append("rival drafts")
    for recipient, names in sorted(roles.items()):
        more = (text for role, text in _OF_CASES.items() if role in names and settings.surrogate)
        yield Outflow(to=recipient, what="; ".join([f"for the {', '.join(names)}: {what}", *more]))
    if settings.search and not settings.replay:
        yield Outflow(
            to=settings.searxng or f"search engines, through ddgs ({settings.ddgs_backend})",
            what=f"up to {settings.max_searches} model-written queries, past a filter for the task's "
            "sentences, keys, ids and e-mail addresses, but not for people's names; --no-search sends none",
        )
        yield Outflow(to="the sites that a search finds", what="requests for their pages")
    yield Outflow(to="your Python package index", what=_PACKAGE_NAMES)
    if settings.sandbox == "docker":
        yield Outflow(to="an image registry", what="the base image's name, if Docker does not have the image")
    if has_network(task, settings):
        held = f", and the values of {', '.join(settings.secrets)}" if settings.secrets else ""
        sent = f"whatever model-written commands send, which can be the inputs{held}"
        yield Outflow(to="any host", what=sent)
    if hosts := hosts_for(task, settings):
        held = f", with the values of {', '.join(settings.secrets)}" if settings.secrets else ""
        once = ", each of them once" if settings.record else ""
        yield from (
            Outflow(to=host, what=f"model-written requests that only read{once}{held}")
            for host in hosts.readable
        )
        yield from (
            Outflow(to=host, what=f"any model-written request, many times{held}") for host in hosts.writable
        )
    if task.hidden_tests and (reach := authors_network(task.tests_network, settings)):
        yield Outflow(
            to="any host" if reach is True else ", ".join(reach.hosts),
            what="whatever the task's hidden tests send",
        )


def _warnings(task: Task, settings: Settings) -> Iterator[str]:
    yield from task.warnings
    if has_network(task, settings) or settings.allow_writes:
        yield REPEATED_EFFECTS
    if (need := task.environment.needs_docker) and settings.sandbox != "docker":
        yield f"A task with {need} needs Docker. Use --sandbox docker."
    if not settings.replay:
        try:
            reachable_models(settings)
        except UnavailableError as error:
            yield str(error)
    yield from price_warnings(settings)

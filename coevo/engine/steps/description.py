"""The step that tries the frozen skill's description, since that alone decides whether agents load it."""

from dataclasses import dataclass, replace
from typing import ClassVar, TypeVar

from coevo.engine.state import State
from coevo.engine.steps.grading import Grading
from coevo.errors import DiskFullError, UnavailableError
from coevo.files import digest
from coevo.harness.agents.choose import fresh_agent
from coevo.harness.case import Case
from coevo.harness.harness import Harness
from coevo.models.budget import CapReachedError
from coevo.models.reply import Cursor
from coevo.roles import descriptions
from coevo.roles.descriptions import Skills
from coevo.roles.setup import RoleSetup
from coevo.runs.folder import RunFolder
from coevo.runs.records import DescriptionTrial, TriedRequest, Triggering
from coevo.skill.candidate import Candidate, Card, Installed
from coevo.store import load_if_present, save, temporary_folder

T = TypeVar("T")
Tried = tuple[TriedRequest, ...]


def try_description(state: State, run: RunFolder, roles: RoleSetup, grading: Grading) -> State:
    """Whatever goes wrong here, the skill stays as it was tested and the run ends as it would have."""
    number = state.attempt.number
    earlier = description_result(run, state.since.candidate) if state.since.candidate else None
    if earlier and earlier.description == run.candidate(number).card.description:
        save(run.description_trial(number), earlier)
        return state
    writer, reviser = state.tester.next_conversation(), state.generator.next_conversation()
    kind = _ModelChooser if grading.harness.settings.agent == "coevo" else _AgentChooser
    chooser = kind(roles, grading.harness, state.fresh_agent.next_conversation())
    unused = _after(chooser.cursor, 2 * chooser.conversations)  # it may be asked twice
    state = replace(state, tester=_after(writer), generator=_after(reviser), fresh_agent=unused)
    try:
        save(run.description_trial(number), _try(run, roles, run.candidate(number), writer, chooser, reviser))
    except DiskFullError:
        raise
    except (UnavailableError, CapReachedError) as error:
        return replace(state, undescribed=str(error).rstrip("."))
    return state


def description_result(run: RunFolder, number: int) -> DescriptionTrial | None:
    return load_if_present(run.description_trial(number), DescriptionTrial)


def as_frozen(run: RunFolder, number: int) -> Candidate:
    candidate, trial = run.candidate(number), description_result(run, number)
    return candidate.with_card(description=trial.description) if trial else candidate


@dataclass
class _ModelChooser:
    """The fresh agent's model is shown the descriptions, and chooses for all the requests at once."""

    roles: RoleSetup
    harness: Harness
    cursor: Cursor
    agent: str | None = None
    requests: ClassVar[int] = descriptions.REQUESTS
    calls: ClassVar[int | None] = None
    conversations: ClassVar[int] = 1

    def choose(self, candidate: Candidate, others: Skills, requests: list[str]) -> list[str | None]:
        cursor, self.cursor = self.cursor, _after(self.cursor)
        skills = {**others, candidate.card.name: candidate.card.description}
        return _answered(descriptions.choose(self.roles.client, cursor, skills, requests), "choices")


@dataclass
class _AgentChooser:
    """A real agent is given each request. That costs a rollout each, so there are few, and they are short."""

    roles: RoleSetup
    harness: Harness
    cursor: Cursor
    agent: str | None = None
    requests: ClassVar[int] = 6
    calls: ClassVar[int] = 3
    conversations: ClassVar[int] = 2 * requests

    def choose(self, candidate: Candidate, others: Skills, requests: list[str]) -> list[str | None]:
        agent = fresh_agent(
            self.harness.settings.agent, replace(self.roles, max_turns=self.calls), self.cursor, ""
        )
        chosen = []
        with temporary_folder(self.harness.scratch) as folder:
            skill = Installed.write(candidate, folder / candidate.card.name)
            agent.others = [
                Installed.write(_look_alike(*other), folder / other[0]) for other in others.items()
            ]
            for request in requests:
                with self.harness.temporary_rollout(agent, skill, Case(request)) as rollout:
                    chosen.append(candidate.card.name if rollout.trace.loaded else None)
        self.cursor, self.agent = agent.cursor, agent.label
        return chosen


_Chooser = _ModelChooser | _AgentChooser


def _look_alike(name: str, description: str) -> Candidate:
    card = Card(name=name, description=description, body="Do as the request says.", command=None)
    return Candidate(card, {})


def _try(
    run: RunFolder, roles: RoleSetup, candidate: Candidate, writer: Cursor, chooser: _Chooser, reviser: Cursor
) -> DescriptionTrial:
    """Half of the requests are held out: they are neither shown to the reviser nor used to choose."""
    name, description = candidate.card.name, candidate.card.description
    known = {other: text for other, text in run.info().look_alikes.items() if other != name}
    written = _answered(descriptions.write_requests(roles, writer, known, chooser.requests), "requests")
    others = {other: text for other, text in written.look_alikes.items() if other != name}
    tried = _choose(chooser, candidate, others, _shuffled(written))
    right_at_first = None
    if wrong := _wrong(tried, name, kept_back=False):
        mistakes = [descriptions.Mistake(request.text, request.wanted, request.chosen) for request in wrong]
        revised = descriptions.reword(roles, reviser, candidate, others, mistakes)
        if revised and revised != description:
            again = _choose(chooser, candidate.with_card(description=revised), others, tried)
            if len(_wrong(again, name, kept_back=False)) < len(wrong):
                right_at_first = sum(r.kept_back for r in tried) - len(_wrong(tried, name, kept_back=True))
                description, tried = revised, again
    wanted = [request.chosen for request in tried if request.kept_back and request.wanted]
    unwanted = [request.chosen for request in tried if request.kept_back and not request.wanted]
    rate = Triggering(
        loaded=wanted.count(name),
        wanted=len(wanted),
        misloaded=unwanted.count(name),
        unwanted=len(unwanted),
        right_at_first=right_at_first,
        agent=chooser.agent,
        calls=chooser.calls,
    )
    return DescriptionTrial(description=description, look_alikes=others, requests=tried, triggering=rate)


def _shuffled(written: descriptions.Requests) -> Tried:
    """In an order that tells nothing of their kind, and that is the same when the step is run again."""
    requests = (
        TriedRequest(text=text, wanted=wanted, kept_back=bool(index % 2), chosen=None)
        for wanted, texts in ((True, written.wanted), (False, written.unwanted))
        for index, text in enumerate(texts)
    )
    return tuple(sorted(requests, key=lambda request: digest(request.text)))


def _choose(chooser: _Chooser, candidate: Candidate, others: Skills, requests: Tried) -> Tried:
    chosen = chooser.choose(candidate, others, [request.text for request in requests])
    return tuple(r.model_copy(update={"chosen": name}) for r, name in zip(requests, chosen, strict=True))


def _wrong(requests: Tried, name: str, kept_back: bool) -> list[TriedRequest]:
    return [r for r in requests if r.kept_back == kept_back and (r.chosen == name) != r.wanted]


def _answered(answer: T | None, what: str) -> T:
    if answer is None:
        raise UnavailableError(f"the model handed in no usable {what}")
    return answer


def _after(cursor: Cursor, conversations: int = 1) -> Cursor:
    return Cursor(role=cursor.role, conversation=cursor.conversation + conversations)

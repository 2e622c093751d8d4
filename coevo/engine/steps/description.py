"""The step that tries the frozen skill's description, since that alone decides whether agents load it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from coevo.engine.state import State
from coevo.errors import DiskFullError, UnavailableError
from coevo.files import digest
from coevo.models.budget import CapReachedError
from coevo.models.reply import Cursor
from coevo.roles import descriptions
from coevo.roles.setup import RoleSetup
from coevo.runs.folder import RunFolder
from coevo.runs.records import DescriptionTrial, TriedRequest, Triggering
from coevo.skill.candidate import Candidate
from coevo.store import load_if_present, save

T = TypeVar("T")
Tried = tuple[TriedRequest, ...]


def try_description(state: State, run: RunFolder, roles: RoleSetup) -> State:
    """Whatever goes wrong here, the skill stays as it was tested and the run ends as it would have."""
    number = state.attempt.number
    earlier = description_result(run, state.since.candidate) if state.since.candidate else None
    if earlier and earlier.description == run.candidate(number).card.description:
        save(run.description_trial(number), earlier)
        return state
    writer, chooser = state.tester.next_conversation(), state.fresh_agent.next_conversation()
    reviser = state.generator.next_conversation()
    state = replace(state, tester=_after(writer), generator=_after(reviser))
    state = replace(state, fresh_agent=_after(_after(chooser)))  # it may be asked twice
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


def _try(
    run: RunFolder, roles: RoleSetup, candidate: Candidate, writer: Cursor, chooser: Cursor, reviser: Cursor
) -> DescriptionTrial:
    """Half of the requests are held out: they are neither shown to the reviser nor used to choose."""
    name, description = candidate.card.name, candidate.card.description
    known = {other: text for other, text in run.info().look_alikes.items() if other != name}
    written = _answered(descriptions.write_requests(roles, writer, known), "requests")
    others = {other: text for other, text in written.look_alikes.items() if other != name}
    tried = _choose(roles, chooser, {**others, name: description}, _shuffled(written))
    right_at_first = None
    if wrong := _wrong(tried, name, kept_back=False):
        mistakes = [descriptions.Mistake(request.text, request.wanted, request.chosen) for request in wrong]
        revised = descriptions.reword(roles, reviser, candidate, others, mistakes)
        if revised and revised != description:
            again = _choose(roles, _after(chooser), {**others, name: revised}, tried)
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


def _choose(roles: RoleSetup, cursor: Cursor, skills: Mapping[str, str], requests: Tried) -> Tried:
    chosen = _answered(descriptions.choose(roles, cursor, skills, [r.text for r in requests]), "choices")
    return tuple(r.model_copy(update={"chosen": name}) for r, name in zip(requests, chosen, strict=True))


def _wrong(requests: Tried, name: str, kept_back: bool) -> list[TriedRequest]:
    return [r for r in requests if r.kept_back == kept_back and (r.chosen == name) != r.wanted]


def _answered(answer: T | None, what: str) -> T:
    if answer is None:
        raise UnavailableError(f"the model handed in no usable {what}")
    return answer


def _after(cursor: Cursor) -> Cursor:
    return cursor.next_turn().next_conversation()

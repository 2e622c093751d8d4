"""Steps that weigh a candidate's questions, and change its readings after a rejection."""

from collections.abc import Iterator
from dataclasses import replace

from coevo.engine import routes
from coevo.engine.routes import Rules
from coevo.engine.state import Attempt, Failure, State
from coevo.engine.steps import rivals
from coevo.engine.steps.grading import Grading, fail, rejected
from coevo.engine.steps.readings import Readings
from coevo.roles.generator import Leads, failure_report
from coevo.runs import answers
from coevo.runs.folder import RunFolder
from coevo.runs.records import Weighing
from coevo.skill.questions import Question, Settler
from coevo.store import load_if_present


class AwaitingAnswerError(Exception):
    """The run stops here, and does this step again when it is resumed."""


def weigh(state: State, run: RunFolder, rules: Rules, grading: Grading) -> State:
    """The candidate has passed the suite. What the suite cannot see is looked into before more is paid."""
    better = rivals.better_values(state, grading)
    state = state.with_attempt(replace(state.attempt, outdone=bool(better)))
    if state.revisions_spent < rules.max_revisions:
        if better and (failure := Failure("outdone")) not in state.past_failures:
            return fail(state, run, failure, failure_report("outdone", values=better))
        if _has_leads(state, rules, grading):
            return fail(state, run, Failure("doubts"), failure_report("doubts"))
    Readings(grading, state.attempt).weighed(state)
    info = run.info()
    if waiting := info.feedback[len(state.feedback) :]:
        return replace(state, answered=answers.ends_a_pause(waiting[0]))
    may_pause = info.settings.ask and not (info.settings.replay or state.feedback or state.verdicts)
    if may_pause and any(not question.settled_by for question in questions_of(state, run)):
        raise AwaitingAnswerError("it waits for your answers to its questions")
    return state


def switch(state: State, run: RunFolder, rules: Rules, grading: Grading) -> State:
    """A rejection rules out a set of readings, and not the code. The generator hears of new leads first."""
    base = state.attempts[(state.attempt.switched_from or state.attempt.number) - 1]
    can_go_on = state.revisions_spent < rules.max_revisions and not _has_leads(state, rules, grading)
    if not can_go_on or (choice := Readings(grading, base).next_choice(state)) is None:
        return rejected(state, run, rules)
    candidate, number = run.candidate(base.number).following(choice), len(state.attempts) + 1
    run.save_candidate(number, candidate)
    attempt = Attempt(number, candidate.digest, scripted=True, author=base.author, switched_from=base.number)
    attempts, revisions = (*state.attempts, attempt), state.revisions + 1
    return replace(state, attempts=attempts, chosen=None, failure=None, revisions=revisions)


def leads_for(state: State, rules: Rules, grading: Grading) -> tuple[State, Leads]:
    """What the generator has yet to hear of, and the state once it has."""
    if not routes.follows_leads(state, rules):
        return state, Leads()
    made_outputs = state.attempt.outputs is not None
    leads = Leads(
        questions=state.doubts,
        differences=list(rivals.differences(state, grading)) if made_outputs else (),
        rejected=list(_rejections(state, grading)) if state.failure == Failure("rejected") else (),
    )
    return replace(
        state, doubts=(), rivals_told=len(state.rivals) if made_outputs else state.rivals_told
    ), leads


def questions_of(state: State, run: RunFolder) -> list[Question]:
    """For the result: the open ones by their doubt, and then the settled. Those that change nothing go."""
    answered = [question for each in state.feedback for question in answers.given_in(each.words)]
    if not state.attempts:
        return answered
    passed = state.passed_with(state.attempt)
    attempt = passed or state.attempt
    weighing = load_if_present(run.questions(attempt.number), Weighing)
    own = weighing.questions if weighing else run.candidate(attempt.number).card.questions
    questions = {question.id: question for question in (*(() if passed else state.doubts), *own)}
    questions = {key: _settled(q, bool(passed)) for key, q in questions.items() if not q.changes_nothing}
    questions |= {question.id: question for question in answered}
    return sorted(questions.values(), key=lambda question: (bool(question.settled_by), -question.doubt))


def _settled(question: Question, by_the_oracle: bool) -> Question:
    if question.settled_by or not by_the_oracle:
        return question
    settler: Settler = "the oracle's pick" if question.chosen else "the oracle"
    return question.model_copy(update={"settled_by": settler})


def _has_leads(state: State, rules: Rules, grading: Grading) -> bool:
    return routes.follows_leads(state, rules) and bool(
        state.doubts or any(rivals.differences(state, grading))
    )


def _rejections(state: State, grading: Grading) -> Iterator[tuple[list[str], str]]:
    readings = Readings(grading, state.attempt)
    outputs = [readings.outputs(grading.result(attempt)) for attempt in state.rejections]
    said: set[str] = set()
    for attempt, made in zip(state.rejections, outputs, strict=True):
        followed = grading.run.candidate(attempt.number).card.all_assumptions
        yield (
            [each for each in followed if each not in said],
            readings.comparer.difference(outputs[0], made),
        )
        said = said or set(followed)

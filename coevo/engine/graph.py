"""The loop, as one LangGraph state machine."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, TypedDict, get_args, get_type_hints

from langgraph.graph import END, START, StateGraph
from pydantic_core import to_jsonable_python

from coevo.engine import routes
from coevo.engine.progress import Monitor
from coevo.engine.state import State
from coevo.engine.steps import (
    cases,
    description,
    feedback,
    finish,
    hardening,
    held_out,
    judge,
    oracle,
    questions,
    research,
    rivals,
    skill,
    suite,
)

Step = Callable[..., State]
"""It takes the state and, by their types, those of the run's services that it uses."""
Route = Callable[[State, routes.Rules], str]

# Stored runs refer to these names, so none of them may change.
FLOW: dict[str, tuple[Step, Route | str | None]] = {
    "find_know_how": (research.find_know_how, "draft"),
    "find_anchors": (research.find_anchors, "write_tests"),
    "draft": (skill.draft, None),  # these two run side by side, and meet at the trial
    "write_tests": (suite.write_tests, None),
    "trial": (skill.run_skill, routes.after_trial),
    "vet": (suite.validate, routes.after_vetting),
    "check": (suite.check, routes.after_check),
    "rivals": (rivals.get_rivals, routes.after_rivals),
    "weigh": (questions.weigh, routes.after_weighing),
    "diagnose": (suite.diagnose, routes.after_diagnosis),
    "search": (research.search, "revise"),
    "revise": (skill.revise, routes.after_revision),
    "appeal": (suite.appeal, routes.after_appeal),
    "harden": (hardening.harden, routes.after_hardening),
    "rehearse": (skill.run_fresh_agent, routes.after_rehearsal),
    "cases": (cases.try_cases, routes.after_cases),
    "vet_judge": (judge.vet_judge, "cases"),
    "oracle": (oracle.consult, routes.after_oracle),
    "escalate": (oracle.escalate, routes.after_escalation),
    "reconsider": (oracle.reconsider, routes.after_reconsidering),
    "switch": (questions.switch, routes.after_switching),
    "select": (finish.select, "freeze"),
    "freeze": (finish.freeze, routes.after_freezing),
    "measure": (held_out.measure, routes.after_freezing),
    "describe": (description.try_description, "examine"),
    "examine": (finish.finish, END),
    "heed": (feedback.apply_feedback, "amend"),  # feedback starts a run that has ended again, from here
    "amend": (skill.amend, "trial"),
}
_STORED_AS = {field.name: field.name.replace("failure", "setback") for field in fields(State)}
_Stored = TypedDict("_Stored", dict.fromkeys(_STORED_AS.values(), Any))  # type: ignore[misc]


def build_graph(services: Mapping[Any, Any], monitor: Monitor) -> StateGraph[Any]:
    def node(name: str, step: Step) -> Any:
        """Steps return a whole state, which mypy can check. LangGraph gets what changed, as plain data."""

        def run(stored: Any) -> dict[str, Any]:
            with monitor.running(name, before := restored(stored)):
                after = call(step, before, services)
                monitor.ended(name, before, after)
            changed = (field for field in _STORED_AS if getattr(after, field) != getattr(before, field))
            return {_STORED_AS[field]: to_jsonable_python(getattr(after, field)) for field in changed}

        return run

    def branch(route: Callable[[State, routes.Rules], Any]) -> Any:
        return lambda stored: route(restored(stored), services[routes.Rules])

    graph = StateGraph(_Stored)
    for name, (step, onward) in FLOW.items():
        graph.add_node(name, node(name, step))
        if isinstance(onward, str):
            graph.add_edge(name, onward)
        elif onward:
            destinations = get_args(get_type_hints(onward)["return"])
            graph.add_conditional_edges(name, branch(onward), list(destinations))
    graph.add_conditional_edges(START, branch(routes.at_start))
    graph.add_edge(["draft", "write_tests"], "trial")
    return graph


def call(step: Step, state: State, services: Mapping[Any, Any]) -> State:
    wanted = {name: kind for name, kind in get_type_hints(step).items() if kind is not State}
    return step(state, **{name: services[kind] for name, kind in wanted.items()})


def restored(stored: Mapping[str, Any]) -> State:
    return State(**{field: stored[key] for field, key in _STORED_AS.items() if key in stored})

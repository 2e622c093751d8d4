"""Give it a task; get back an Agent Skill that has been tested.

The names in `__all__` are the public API. Every other module may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from coevo.api import evolve as evolve
    from coevo.api import resume as resume
    from coevo.batch.driver import evolve_all as evolve_all
    from coevo.batch.results import BatchResults as BatchResults
    from coevo.errors import CoevoError as CoevoError
    from coevo.errors import InputError as InputError
    from coevo.errors import UnavailableError as UnavailableError
    from coevo.evaluation.driver import evaluate as evaluate
    from coevo.evaluation.records import Evaluation as Evaluation
    from coevo.exports.driver import export as export
    from coevo.runs.records import Progress as Progress
    from coevo.runs.records import Result as Result
    from coevo.settings import Settings as Settings
    from coevo.solving.driver import solve as solve
    from coevo.solving.records import Solved as Solved

# Loaded on first use, because the command line imports this package before it knows what it needs.
_HOMES = {
    "BatchResults": "batch.results",
    "CoevoError": "errors",
    "InputError": "errors",
    "Progress": "runs.records",
    "Result": "runs.records",
    "Settings": "settings",
    "Solved": "solving.records",
    "UnavailableError": "errors",
    "Evaluation": "evaluation.records",
    "evaluate": "evaluation.driver",
    "evolve": "api",
    "evolve_all": "batch.driver",
    "export": "exports.driver",
    "resume": "api",
    "solve": "solving.driver",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'coevo' has no attribute {name!r}")
    return getattr(import_module(f"coevo.{_HOMES[name]}"), name)

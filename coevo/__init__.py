"""Give it a task; get back an Agent Skill that has been tested.

The names in `__all__` are the public API. Every other module may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from coevo.api import evolve, resume
    from coevo.errors import CoevoError, InputError, UnavailableError
    from coevo.exports.driver import export
    from coevo.runs.progress import Progress
    from coevo.runs.records import Result
    from coevo.settings import Settings
    from coevo.solving.driver import solve
    from coevo.solving.records import Solved

__all__ = [
    "CoevoError",
    "InputError",
    "Progress",
    "Result",
    "Settings",
    "Solved",
    "UnavailableError",
    "evolve",
    "export",
    "resume",
    "solve",
]

# Loaded on first use, because the command line imports this package before it knows what it needs.
_HOMES = {
    "CoevoError": "errors",
    "InputError": "errors",
    "Progress": "runs.progress",
    "Result": "runs.records",
    "Settings": "settings",
    "Solved": "solving.records",
    "UnavailableError": "errors",
    "evolve": "api",
    "export": "exports.driver",
    "resume": "api",
    "solve": "solving.driver",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'coevo' has no attribute {name!r}")
    return getattr(import_module(f"coevo.{_HOMES[name]}"), name)

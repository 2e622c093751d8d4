"""A task's variables. A sandbox gets one of the host's only if the user names it, and never gives it out."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from coevo.errors import InputError
from coevo.sandbox.environment import Service
from coevo.sandbox.masking import MIN_LENGTH, Secrets, maskable
from coevo.task.config import TaskConfig

_WHOLE = re.compile(r"\$\{(?P<name>[^}:]+)(?::-(?P<default>.*))?\}", re.DOTALL)
_EMBEDDED = re.compile(
    r"\$(?:\$|(?P<bare>[A-Za-z_]\w*)|\{(?P<name>\w+)(?::?-(?P<default>[^}]*)|:?\?[^}]*)?\})", re.ASCII
)
_FROM_HARBOR = {
    "TEST_DIR": "/tests",
    "ENV_VERIFIER_LOGS_PATH": "/logs/verifier",
    "ENV_AGENT_LOGS_PATH": "/logs/agent",
}


@dataclass(frozen=True)
class Variables:
    """These may hold the user's keys. They are for sandboxes, and must never be stored or shown."""

    everywhere: Mapping[str, str] = field(default_factory=dict, repr=False)
    verifier: Mapping[str, str] = field(default_factory=dict, repr=False)
    solution: Mapping[str, str] = field(default_factory=dict, repr=False)
    from_host: frozenset[str] = field(default=frozenset(), repr=False)
    """The values among those that came from the host."""
    withheld: tuple[str, ...] = ()
    """Names that the task asks of the host and did not get: not allowed, or not set."""
    services: Mapping[str, Mapping[str, str]] = field(default_factory=dict, repr=False)
    steps: Mapping[str, Mapping[str, str]] = field(default_factory=dict, repr=False)
    """For the tests of each, beyond those of `verifier`."""

    @property
    def secrets(self) -> Secrets:
        return Secrets(self.from_host)

    def passing(self, names: Collection[str]) -> Self:
        """With these variables of the host in every sandbox, whether or not the task asks for them."""
        passed = {name: _secret(name) for name in names}
        everywhere = {**self.everywhere, **passed}
        return replace(self, everywhere=everywhere, from_host=self.from_host | set(passed.values()))


def _secret(name: str) -> str:
    if not (value := os.environ.get(name)):
        raise InputError(f"--secret {name}: no such variable is set. Run `export {name}=...` first.")
    if not maskable(value):
        problem = f"its value has under {MIN_LENGTH} characters, so it cannot be masked"
        raise InputError(f"--secret {name}: {problem}. If it is no secret, state it in the task.")
    return value


def resolve(
    config: TaskConfig, compose: Mapping[str, str], allowed: Collection[str], services: Iterable[Service] = ()
) -> Variables:
    host = HostVariables(allowed)

    def filled(env: Mapping[str, str], before: Mapping[str, str | None]) -> dict[str, str]:
        variables = {**before, **{name: host.whole(text) for name, text in env.items()}}
        return {name: value for name, value in variables.items() if value is not None}

    everywhere = filled(config.environment.env, {name: host.embedded(text) for name, text in compose.items()})
    verifier, solution = filled(config.verifier.env, {}), filled(config.solution.env, {})
    beside = {
        each.name: filled({}, {n: host.embedded(text) for n, text in each.env.items()}) for each in services
    }
    steps = {step.name: filled(step.verifier.env, {}) for step in config.steps}
    withheld = tuple(sorted(host.withheld))
    return Variables(everywhere, verifier, solution, frozenset(host.given), withheld, beside, steps)


class HostVariables:
    """Fills in templates. One that is a single name, with no value and no default, gives None."""

    def __init__(self, allowed: Collection[str] = ()) -> None:
        self._allowed = frozenset(allowed)
        self.given: set[str] = set()
        self.withheld: set[str] = set()

    def whole(self, text: str) -> str | None:
        """As in task.toml, where only a whole value is a template."""
        found = _WHOLE.fullmatch(text)
        return self._value(found["name"], found["default"]) if found else text

    def embedded(self, text: str) -> str | None:
        """As in a Compose file."""
        found = _EMBEDDED.fullmatch(text)
        return self._fill(found) if found else _EMBEDDED.sub(lambda part: self._fill(part) or "", text)

    def _fill(self, found: re.Match[str]) -> str | None:
        name = found["bare"] or found["name"]
        return (_FROM_HARBOR.get(name) or self._value(name, found["default"])) if name else "$"

    def _value(self, name: str, default: str | None) -> str | None:
        if name in self._allowed and (value := os.environ.get(name)):
            self.given.add(value)
            return value
        self.withheld.add(name)
        return default

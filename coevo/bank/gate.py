"""The gate. To be published, a skill must pass its own tests and those of the version that it replaces."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from coevo.bank import folders
from coevo.bank.bank import Bank
from coevo.bank.change import Change
from coevo.bank.records import CANDIDATES, now
from coevo.bank.version import Version
from coevo.bank.view import laid_out
from coevo.files import Tree
from coevo.harness.recheck import failures, try_case
from coevo.runs.records import Admission
from coevo.runs.regressions import Regression
from coevo.settings import Settings

_FAILURES_TOLD = 3


@dataclass(frozen=True)
class Offer:
    version: Version
    passed: Collection[str] = ()
    """The digests of the cases that these very bytes have passed already."""
    proof: str = ""
    """What else they have passed."""
    notes: Sequence[str] = ()
    """For its memory."""
    exact: bool = False
    """It was compared with its parent, and so may replace no other version."""
    named_only: bool = False
    """Nothing but its name says which skill it is a version of."""
    doubt: str = ""
    """Why it must wait for approval, even if it passes."""
    approved: bool = False
    forced: bool = False


@dataclass(frozen=True)
class _Ruling:
    offer: Offer
    current: Version | None
    version: Version
    failures: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Of each case that it fails."""

    @property
    def objection(self) -> str:
        offer, current = self.offer, self.current
        if offer.named_only and current and current.is_intact and not offer.version.is_edit_of(current):
            return (
                f'Its name is already taken by what seems another skill: "{current.entry.description[:100]}" '
                "To keep both, rename this one. To replace that one, run `coevo bank approve`."
            )
        if found := [line for lines in self.failures.values() for line in lines]:
            more = f"; and {len(found) - _FAILURES_TOLD} more" if len(found) > _FAILURES_TOLD else ""
            return f"It fails {'; '.join(found[:_FAILURES_TOLD])}{more}."
        parents = [parent.digest for parent in offer.version.entry.parents]
        if offer.exact and current and current.entry.digest not in parents:
            return f"It was not made from version {current.entry.version}, and would undo it."
        return offer.doubt

    @property
    def support(self) -> str:
        titles = dict.fromkeys([*(case.title for case in self.version.cases.values()), self.offer.proof])
        if passed := ", ".join(filter(None, titles)):
            return f"It passed {passed}."
        if self.version.evidence:
            return "Untested: it passed no suite that runs without an agent, or its task is missing (--task)."
        return "Untested: it has no evidence that holds, and no tests/."


def examine(skill: Tree, cases: Iterable[Regression], settings: Settings) -> Iterator[str]:
    """Each way in which it fails them."""
    for case in cases:
        yield from (f"{case.title}: {line[:600]}" for line in failures(try_case(case, skill, settings)))


def admit(bank: Bank, offers: Sequence[Offer], settings: Settings) -> list[Admission]:
    """Tests run outside the lock. If another version is published meanwhile, its tests are run as well."""
    settled: dict[int, Admission] = {}
    while waiting := {n: offer for n, offer in enumerate(offers) if n not in settled}:
        view = bank.now()
        known = view.entries(offer.version.name for offer in waiting.values())
        # Offers of one name take turns, so that each is held to the one before it.
        firsts = {offer.version.name: n for n, offer in reversed(waiting.items())}
        rulings = {
            n: _rule(waiting[n], view.version(name) if name in known else None, settings)
            for name, n in firsts.items()
        }
        with bank.changing(_message(list(firsts))) as change:
            latest = change.view.entries(firsts)
            for name, n in firsts.items():
                if latest.get(name) == known.get(name):
                    settled[n] = _carry_out(rulings[n], change)
    return [settled[n] for n in range(len(offers))]


def _rule(offer: Offer, current: Version | None, settings: Settings) -> _Ruling:
    version = offer.version.heir_to(current) if current else offer.version
    if _is_unchanged(version, current):
        return _Ruling(offer, current, version)
    untried = {key: case for key, case in version.cases.items() if case.digest not in offer.passed}
    found = {key: list(examine(version.files, [case], settings)) for key, case in untried.items()}
    return _Ruling(offer, current, version, {key: lines for key, lines in found.items() if lines})


def _is_unchanged(version: Version, current: Version | None) -> bool:
    if current is None or current.files != version.files or not current.is_intact:
        return False
    known = current.cases
    return all(key in known and known[key].suite == case.suite for key, case in version.cases.items())


def _carry_out(ruling: _Ruling, change: Change) -> Admission:
    offer, version, current, name = ruling.offer, ruling.version, ruling.current, ruling.version.name
    if current and _is_unchanged(version, current):
        change.note(name, offer.notes)
        if offer.approved:
            change.write(f"{CANDIDATES}/{version.key}", None)
        entry = current.entry
        reason = entry.gate + (" It stays archived." if change.view.is_archived(name) else "")
        return Admission(
            name=name, status="unchanged", reason=reason, version=entry.version, tested=entry.tested
        )
    objection = "" if offer.forced else ruling.objection
    if objection and current is None and not offer.exact:
        return Admission(name=name, status="refused", reason=objection)
    if objection := objection or next(folders.edits(change.view, laid_out(version), laid_out(version)), ""):
        key = change.set_aside(version.having(gate=objection))
        return Admission(name=name, status="candidate", reason=objection, candidate=key)
    return _publish(ruling, change)


def _publish(ruling: _Ruling, change: Change) -> Admission:
    """One that is forced through gives up the earlier cases that it fails, or none could ever follow it."""
    offer, current, name = ruling.offer, ruling.current, ruling.version.name
    earlier = {key: case for key, case in ruling.version.earlier.items() if key not in ruling.failures}
    version = replace(ruling.version, earlier=earlier)
    reason = (ruling.objection or ruling.support) + (" It was approved." if offer.approved else "")
    number = current.entry.version + 1 if current else 1
    tested = bool(version.cases or offer.proof) and not ruling.failures
    change.put(version.having(version=number, tested=tested, gate=reason, made=now()), offer.notes)
    change.write(f"{CANDIDATES}/{version.key}", None)
    change.archive(name, None)
    for parent in version.entry.parents:
        if version.entry.how == "merged" and parent.name != name:
            change.note(name, change.view.memory(parent.name))
            change.archive(parent.name, f"It was merged into {name}.")
    return Admission(name=name, status="published", reason=reason, version=number, tested=tested)


def _message(names: Sequence[str]) -> str:
    return f"Offer {names[0]}" + (f" and {len(names) - 1} more" if len(names) > 1 else "")

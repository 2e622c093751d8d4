"""The gate. To be published, a skill must pass its own tests and those of the version that it replaces."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from coevo.bank.bank import Bank, Change
from coevo.bank.case_trial import CaseTrials, CaseVerdict, without_a_trial
from coevo.bank.checkout import hand_edits
from coevo.bank.records import Entry, now
from coevo.bank.version import Version
from coevo.bank.view import stored_files
from coevo.errors import some
from coevo.files import Tree
from coevo.harness.graders.regressions import failures, run_regression
from coevo.runs.records import Admission
from coevo.runs.regressions import Regression
from coevo.settings import Settings

_FAILURES_TOLD = 3


@dataclass(frozen=True)
class Offer:
    version: Version
    passed: Collection[str] = ()
    """The digests of the regressions that these very bytes have passed already."""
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
class _Review:
    offer: Offer
    current: Version | None
    version: Version
    failures: Mapping[str, Sequence[str]]
    """Of each regression that it fails."""
    cases: CaseVerdict = CaseVerdict()  # noqa: RUF009 (it is frozen)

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
        return " ".join(filter(None, [self.cases.objection, offer.doubt]))

    @property
    def support(self) -> str:
        titles = [*(each.title for each in self.version.regressions.values()), self.offer.proof]
        if passed := ", ".join(filter(None, dict.fromkeys(titles))):
            return f"It passed {passed}."
        if self.cases.figures:
            return ""
        if self.version.evidence:
            return "Untested: it passed no suite that runs without an agent, or its task is missing (--task)."
        return "Untested: it has no evidence that holds, and no tests/."

    def reason(self, verdict: str) -> str:
        figures = self.cases.figures.in_words if self.cases.figures else ""
        return " ".join(filter(None, [verdict, figures, self.cases.remark]))


def failed_tests(skill: Tree, regressions: Iterable[Regression], settings: Settings) -> Iterator[str]:
    for each in regressions:
        yield from (f"{each.title}: {line[:600]}" for line in failures(run_regression(each, skill, settings)))


def admit(
    bank: Bank, offers: Sequence[Offer], settings: Settings, trials: CaseTrials | None = None
) -> list[Admission]:
    """Tests run outside the lock. If another version is published meanwhile, its tests are run as well.

    No model is called without `trials`.
    """
    decided: dict[int, Admission] = {}
    while waiting := {n: offer for n, offer in enumerate(offers) if n not in decided}:
        view = bank.now()
        known = view.entries(offer.version.name for offer in waiting.values())
        # Offers of one name take turns, so that each is held to the one before it.
        firsts = {offer.version.name: n for n, offer in reversed(waiting.items())}
        current = {name: view.version(name) for name in firsts if name in known}
        reviews = {n: _review(waiting[n], current.get(name), settings, trials) for name, n in firsts.items()}
        with bank.changing(f"Offer {some(list(firsts), most=1)}") as change:
            latest = change.view.entries(firsts)
            for name, n in firsts.items():
                if latest.get(name) == known.get(name):
                    decided[n] = _decide(reviews[n], change)
    return [decided[n] for n in range(len(offers))]


def _review(offer: Offer, current: Version | None, settings: Settings, trials: CaseTrials | None) -> _Review:
    version = offer.version.derived_from(current) if current else offer.version
    is_known = _is_unchanged(version, current) and current is not None and (current.figures or not trials)
    due = {} if is_known else version.regressions
    untried = {key: each for key, each in due.items() if each.digest not in offer.passed}
    found = {key: list(failed_tests(version.files, [each], settings)) for key, each in untried.items()}
    review = _Review(offer, current, version, {key: lines for key, lines in found.items() if lines})
    is_held_back = replace(review, offer=replace(offer, doubt="")).objection and not offer.forced
    if trials and not (is_known or is_held_back):
        cases = trials.verdict(version, current)
    else:
        cases = without_a_trial(version, current)
        cases = replace(cases, objection="") if offer.approved else cases
    return replace(review, version=version.with_entry(cases=cases.figures), cases=cases)


def _is_unchanged(version: Version, current: Version | None) -> bool:
    if current is None or current.files != version.files or not current.is_intact:
        return False
    known = current.regressions
    return all(key in known and known[key].suite == each.suite for key, each in version.regressions.items())


def _decide(review: _Review, change: Change) -> Admission:
    offer, version, current = review.offer, review.version, review.current
    admission = partial(Admission, name=version.name)
    if review.cases.unfinished:
        return admission(status="refused", reason=review.cases.unfinished)
    # The same files are a new version once they have been tried on their cases.
    if current and _is_unchanged(version, current) and (current.figures or not version.figures):
        change.add_notes(version.name, offer.notes)
        if offer.approved:
            change.drop_pending(version)
        entry = current.entry
        reason = entry.gate + (" It stays archived." if change.view.is_archived(version.name) else "")
        return admission(status="unchanged", reason=reason, version=entry.version, tested=entry.tested)
    objection = "" if offer.forced else review.objection
    if objection and current is None and not offer.exact:
        return admission(status="refused", reason=review.reason(objection))
    if objection := objection or next(hand_edits(change.view, stored_files(version)), ""):
        change.put_pending(version, reason := review.reason(objection))
        return admission(status="candidate", reason=reason, candidate=version.key)
    entry = _publish(review, change)
    return admission(status="published", reason=entry.gate, version=entry.version, tested=entry.tested)


def _publish(review: _Review, change: Change) -> Entry:
    """One that is forced through gives up the regressions that it fails, or none could ever follow it."""
    offer, current, name = review.offer, review.current, review.version.name
    kept = {key: each for key, each in review.version.inherited.items() if key not in review.failures}
    version = replace(review.version, inherited=kept)
    reason = review.reason(review.objection or review.support) + (
        " It was approved." if offer.approved else ""
    )
    number = current.entry.version + 1 if current else 1
    tested = (
        bool(version.regressions or offer.proof or (version.figures and version.figures.score))
        and not review.failures
    )
    version = version.with_entry(version=number, tested=tested, gate=reason, made=now())
    change.put(version, offer.notes)
    change.drop_pending(version)
    change.archive(name, None)
    for parent in version.entry.parents:
        if version.entry.how == "merged" and parent.name != name:
            change.add_notes(name, change.view.memory(parent.name))
            change.archive(parent.name, f"It was merged into {name}.")
    return version.entry

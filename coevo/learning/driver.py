"""A night's learning: for each group of logs, a proposal, the gate, and a decision on record."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from coevo.bank import records
from coevo.bank.bank import Bank
from coevo.bank.gate import Offer, admit, failed_tests
from coevo.bank.records import Comparison, Decision
from coevo.bank.version import Version
from coevo.bank.view import View
from coevo.errors import InputError
from coevo.files import Tree, digest, subtree
from coevo.learning import comparison, rebuilt_cases
from coevo.learning.comparison import compare
from coevo.learning.groups import Group, groups
from coevo.learning.proposal import propose
from coevo.logs import episodes
from coevo.logs.episodes import Episode
from coevo.logs.forks import Summary
from coevo.models.budget import CapReachedError
from coevo.models.work_folder import WorkFolder, work_folder
from coevo.settings import Settings
from coevo.skill.diff import diff

WORK = "learning"
"""In a bank's private folder."""
_EARLIER_CASES = 4
_LONGEST_REASON = 2000


@dataclass(frozen=True)
class Options:
    min_failures: int = 3
    min_users: int = 2
    trials: int = 1
    """For each version on each case."""
    dry_run: bool = False


def learn(bank: Bank, settings: Settings, options: Options) -> Iterator[Decision]:
    """A group that has been decided is passed over until it has a new failure, or its skill a new version."""
    with work_folder(bank.private / WORK, settings) as work:
        for review in _reviews(bank, work, options):
            try:
                yield review.decide()
            except CapReachedError as error:
                yield review.decision(status="unfinished", reason=error.sentence)
                return


def _reviews(bank: Bank, work: WorkFolder, options: Options) -> Iterator["_Review"]:
    view = bank.now()
    past = sorted(view.documents(records.DECISIONS, Decision), key=lambda decision: decision.made)
    adopted = [decision for decision in past if _was_adopted(view, decision)]
    answered = {
        (None if decision.action == "create" else decision.skill, log)
        for decision in adopted
        for log in decision.failures
    }
    decided = {decision.key for decision in past}
    for group in groups(map(Summary.of, view.documents(episodes.FOLDER, Episode)), answered):
        old = bank.now().version(group.skill) if group.skill else None
        version = old.entry.digest if old else ""
        key = f"{group.subject}-{digest(version, *(log.digest for log in group.failures))[:12]}"
        if key not in decided:
            tried = (each for d in adopted if d.skill == group.skill for each in d.comparisons)
            earlier = list(dict.fromkeys(each.log for each in tried if each.new))[-_EARLIER_CASES:]
            own = work.part(key, recorded_as=group.subject)
            yield _Review(bank, own, options, key, group, old, earlier)


def _was_adopted(view: View, decision: Decision) -> bool:
    """At once, or by a later approval."""
    if decision.status != "candidate" or decision.skill is None:
        return decision.status == "published"
    return any(entry.digest == decision.digest for _, entry in view.history(decision.skill))


@dataclass(frozen=True)
class _Review:
    """What to do about one group."""

    bank: Bank
    work: WorkFolder
    options: Options
    key: str
    group: Group
    old: Version | None
    earlier: Sequence[str]
    """The logs whose cases the skill passed on other nights."""

    def decide(self) -> Decision:
        if reason := self._reason_to_skip():
            return self.decision(reason=reason)  # it cost nothing, so it is weighed again each night
        view = self.bank.now()
        memory = view.memory(self.old.name) if self.old else []
        shown = [self._log(log.id) for log in self.group.sample()[0]]
        proposal = propose(self._isolated("proposal"), self.old, memory, shown, view.names())
        if proposal is None:
            shutil.rmtree(self.work.path, ignore_errors=True)  # or the next try would replay this one
            return self.decision(status="unfinished", reason="The model gave no usable reply.")
        fields: dict[str, object] = {"reason": proposal.reason[:_LONGEST_REASON], "cited": proposal.cited}
        if new := proposal.version:
            fields |= {
                "skill": new.name,
                "action": "refine" if self.old else "create",
                "digest": new.entry.digest,
                "diff": diff(self.old.files if self.old else {}, new.files),
            }
            fields |= {"status": "proposed"} if self.options.dry_run else self._gate(new)
        decision = self.decision(**fields)
        if not self.options.dry_run:
            with self.bank.changing(f"Decide on {self.group.subject}") as change:
                change.save(decision.path, decision)
        return decision

    def _reason_to_skip(self) -> str | None:
        if self.group.skill and self.old is None:
            return "The bank does not hold this skill. Bring it in with `coevo bank add`."
        if self.old and self.bank.now().is_archived(self.old.name):
            return "It is archived."
        unusable = self.old.unusable if self.old else None
        return unusable or self.group.lack_of_evidence(self.options.min_failures, self.options.min_users)

    def _gate(self, new: Version) -> dict[str, object]:
        """Gives the fields of the decision. The skill's own tests come first, as they cost no model call."""
        regressions, comparisons = list(new.regressions.values()), list[Comparison]()
        if failure := next(failed_tests(new.files, regressions, self.work.settings), None):
            doubt = f"It fails {failure}."
        else:
            comparisons = list(self._comparisons(new))
            doubt = comparison.doubt(comparisons)
        proof = "" if doubt else comparison.proof(comparisons)
        offer = Offer(new, [each.digest for each in regressions], proof, exact=True, doubt=doubt)
        (admission,) = admit(self.bank, [offer], self.work.settings)
        return {
            "status": "published" if admission.ok else "candidate",
            "gate": admission.reason,
            "comparisons": tuple(comparisons),
            "candidate": admission.candidate,
        }

    def _comparisons(self, new: Version) -> Iterator[Comparison]:
        """They stop at the first case that goes worse."""
        shown, held_out = ([log.id for log in logs] for logs in self.group.sample())
        for log in dict.fromkeys([*reversed(shown + held_out), *self.earlier]):
            work = self._isolated(log)
            if files := self._case(work, log):
                try:
                    found = compare(work, log, files, log in held_out, self.old, new, self.options.trials)
                except InputError:  # it was rebuilt on a machine where it could run
                    continue
                yield found
                if found.new < found.old:
                    return

    def _isolated(self, name: str) -> WorkFolder:
        """For what comes of logs: its sandboxes get no network and no secret, whatever the settings say."""
        return self.work.part(name).with_settings(network="none", secrets=())

    def _case(self, work: WorkFolder, log: str) -> Tree:
        """It is rebuilt once, and shared."""
        episode = self._log(log)
        path = f"{rebuilt_cases.FOLDER}/{log}-{episode.digest[:8]}"
        if stored := subtree(self.bank.now().files(path), f"{path}/"):
            return stored
        files = rebuilt_cases.rebuild(work.part("case"), episode)
        with self.bank.changing(f"Rebuild a case from {log}") as change:
            change.writes |= {f"{path}/{name}": file for name, file in files.items()}
        return files

    def _log(self, log: str) -> Episode:
        """Empty if someone has taken it out of the bank."""
        path = f"{episodes.FOLDER}/{log}.json"
        return self.bank.now().document(path, Episode) or Episode(id=log, agent="", user="")

    def decision(self, **fields: object) -> Decision:
        failures = self.group.failures
        about = {"key": self.key, "skill": self.group.skill, "request": failures[0].request[:200]}
        return Decision.model_validate({"failures": [log.id for log in failures], **about, **fields})

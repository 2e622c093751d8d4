"""Learning: for each group of logs, a proposal, the gate, and a decision on record."""

import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from coevo.bank import records
from coevo.bank.bank import Bank
from coevo.bank.gate import Offer, admit, failed_tests
from coevo.bank.records import Comparison, Decision
from coevo.bank.version import Version
from coevo.bank.view import View
from coevo.errors import InputError
from coevo.files import Tree, digest, subtree
from coevo.harness.harness import setup_without_task
from coevo.learning.comparison import REBUILT, compare, doubt_of, proof_of, rebuild
from coevo.learning.groups import Group, groups
from coevo.logs import episodes
from coevo.logs.episodes import Episode, Outcome, Summary
from coevo.models.budget import CapReachedError
from coevo.models.work_folder import WorkFolder, work_folder
from coevo.roles.editor import Edit, edit_skill
from coevo.roles.templates import render
from coevo.runs.prepare import require_agent
from coevo.settings import Settings
from coevo.skill.diff import diff

WORK = "learning"
"""In a bank's private folder."""
_EARLIER_CASES = 4
_LONGEST_REASON = 2000
_SHOWN_CHARACTERS = 80_000
_LABEL = re.compile(r"\bL\d+\b")


@dataclass(frozen=True)
class Options:
    min_failures: int = 3
    min_users: int = 2
    trials: int = 1
    """For each version on each case."""
    dry_run: bool = False


def learn(bank: Bank, settings: Settings, options: Options) -> Iterator[Decision]:
    """A group that has been decided is passed over until it has a new failure, or its skill a new version."""
    require_agent(settings)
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
    answered = {(None if d.action == "create" else d.skill, log) for d in adopted for log in d.failures}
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
    """The logs whose cases the skill passed in earlier decisions."""

    def decide(self) -> Decision:
        if reason := self._reason_to_skip():
            return self.decision(reason=reason)  # it cost nothing, so it is weighed again next time
        shown = [self._log(log.id) for log in self.group.sample()[0]]
        proposal = _propose(self._isolated("proposal"), self.old, shown, self.bank.now())
        if proposal is None:
            shutil.rmtree(self.work.path, ignore_errors=True)  # or the next try would replay this one
            return self.decision(status="unfinished", reason="The model gave no usable reply.")
        fields: dict[str, object] = {"reason": proposal.reason[:_LONGEST_REASON], "cited": proposal.cited}
        if new := proposal.version:
            action, before = ("refine", self.old.files) if self.old else ("create", {})
            fields.update(skill=new.name, action=action, digest=new.entry.digest)
            fields["diff"] = diff(before, new.files)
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
            doubt = doubt_of(comparisons)
        proof = "" if doubt else proof_of(comparisons)
        offer = Offer(new, [each.digest for each in regressions], proof, exact=True, doubt=doubt)
        (admission,) = admit(self.bank, [offer], self.work.settings)
        status, pending = "published" if admission.ok else "candidate", admission.candidate
        return {"status": status, "gate": admission.reason, "comparisons": comparisons, "candidate": pending}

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
        path = f"{REBUILT}/{log}-{episode.digest[:8]}"
        if stored := subtree(self.bank.now().files(path), f"{path}/"):
            return stored
        files = rebuild(work.part("case"), episode)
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


@dataclass(frozen=True)
class _Proposal:
    version: Version | None
    """None if nothing should be done."""
    reason: str
    cited: tuple[str, ...]


def _propose(work: WorkFolder, old: Version | None, shown: Sequence[Episode], view: View) -> _Proposal | None:
    """None if the model gave no usable reply."""
    labelled = {f"L{number}": episode for number, episode in enumerate(shown, start=1)}

    def cited(edit: Edit) -> list[Episode]:
        labels = dict.fromkeys(_LABEL.findall(edit.evidence))
        return [labelled[label] for label in labels if label in labelled]

    def objection(edit: Edit) -> str | None:
        if edit.skill and not any(episode.outcome == "failure" for episode in cited(edit)):
            return "A change needs `evidence:` with the label of a failure that it mends, such as L1."
        if edit.skill and not old and edit.skill.card.name in view.names():
            return f"The team has a skill named {edit.skill.card.name}. Choose another name, or skip."
        return None

    quoted = {"successes": _quoted(labelled, "success"), "failures": _quoted(labelled, "failure")}
    memory = view.memory(old.name) if old else []
    prompt = render("editor/learn.md", **quoted, memory=memory, refining=old is not None)
    setup = setup_without_task(work, "editor")
    edit = edit_skill(setup, old.candidate() if old else None, prompt, {}, objection)
    if edit is None:
        return None
    logs = tuple(episode.id for episode in cited(edit))
    ids = {label: episode.id for label, episode in labelled.items()}
    reason = _LABEL.sub(lambda found: ids.get(found[0], found[0]), edit.reason)
    version = Version.of(edit.skill.files(), "learnt", logs=logs) if edit.skill else None
    return _Proposal(version.derived_from(old) if version and old else version, reason, logs)


def _quoted(labelled: Mapping[str, Episode], outcome: Outcome) -> list[tuple[str, int, str]]:
    """Of each log with this outcome: its label, a number for its user, and its text."""
    share = _SHOWN_CHARACTERS // len(labelled)
    users = list(dict.fromkeys(episode.user for episode in labelled.values()))
    chosen = {label: episode for label, episode in labelled.items() if episode.outcome == outcome}
    return [(label, users.index(each.user) + 1, each.as_text(share)) for label, each in chosen.items()]

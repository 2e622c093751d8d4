"""A run's folder: where each thing is, and who may write there."""

import secrets
import shutil
from datetime import datetime
from pathlib import Path

from coevo.errors import InputError
from coevo.files import Tree, read_tree
from coevo.models.journal import JOURNAL_FILE, ROLLOUTS
from coevo.runs.case_records import CaseList, JudgeTrial
from coevo.runs.records import Result, RunInfo
from coevo.sandbox.hosts.policy import LOG, RESPONSES
from coevo.skill.candidate import Candidate, Card
from coevo.store import load, load_if_present, replace_folder, save

SEARCHES = "searches"
TRAJECTORY = "trajectory.json"
TRIAL = "trial.json"
"""In the folder of one of an evaluation's rollouts."""
START = 0
"""The number under which the skill that a run starts from is stored, as if it were a candidate."""
BEFORE_FEEDBACK = "before-feedback"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.info_file = self.path / "run.json"
        self.result_file = self.path / "result.json"
        self.checkpoint = self.path / "checkpoint.sqlite"
        self.journal = self.path / JOURNAL_FILE
        self.transcripts = self.path / "transcripts"
        self.trajectories = self.path / "trajectories"
        self.research = self.path / "research"
        self.searches = self.path / SEARCHES
        self.search_cache = self.path / "search-cache"
        self.responses = self.path / RESPONSES
        self.hosts_log = self.path / LOG
        self.inherited = self.path / "inherited"
        self.oracle = self.path / "oracle"
        self.frozen = self.path / "frozen"
        self.outputs = self.path / "outputs"
        self.patch = self.path / "outputs.patch"
        self.changes = self.path / "changes.diff"
        self.mutant_limit = self.path / "mutant-limit.json"
        self.readings = self.path / "readings"
        self.asked = self.path / "questions.json"
        self.own_task = self.path / "task"
        self.written_cases = self.path / "cases" / "written"
        self.case_summary = self.path / "cases" / "summary.json"

    def clear(self, keep_folder: bool) -> None:
        """Undo the start of a run. The folder was empty then, so all that it holds is the run's."""
        for path in self.path.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        if not keep_folder:
            self.path.rmdir()

    def info(self) -> RunInfo:
        if not self.info_file.is_file():
            raise InputError(f"{self.path} is not a run folder: it has no {self.info_file.name}.")
        info = load(self.info_file, RunInfo)
        return info.model_copy(update={"task_path": self.path / info.task_path})

    def save_info(self, info: RunInfo) -> None:
        """A task that lies in the run is named from there, so that the two can be moved together."""
        if info.task_path.is_relative_to(self.path):
            info = info.model_copy(update={"task_path": info.task_path.relative_to(self.path)})
        save(self.info_file, info)

    def result(self) -> Result | None:
        """None until the run has ended. Paths are given from where the folder is now."""
        if not (result := load_if_present(self.result_file, Result)):
            return None
        skill = result.skill and self.frozen / result.skill.name
        outputs = result.outputs and self.path / result.outputs.relative_to(result.run_dir)
        places = {"skill": skill, "outputs": outputs, "patch": result.patch and self.patch}
        return result.model_copy(update={"run_dir": self.path, **places})

    def before_feedback(self, number: int) -> Path:
        """Holds the skill that was frozen when this piece of feedback was taken up, with its evidence."""
        return self.path / BEFORE_FEEDBACK / str(number)

    def feedback_begun(self) -> int:
        return sum(folder.name.isdecimal() for folder in self.path.glob(f"{BEFORE_FEEDBACK}/*"))

    def begin_feedback(self, number: int) -> None:
        """The one rename both keeps the frozen skill and begins the work, so a kill cannot part the two."""
        if not (kept := self.before_feedback(number)).exists():
            replace_folder(partial := kept.with_suffix(".partial"), {})
            if self.frozen.exists():
                shutil.copytree(self.frozen, partial, dirs_exist_ok=True)
            partial.rename(kept)

    def skill(self) -> Path:
        """The frozen one."""
        if (result := self.result()) is None:
            so_far = (
                f" Its skill so far, without its last checks, is in {self.frozen}." * self.frozen.exists()
            )
            raise InputError(f"{self.path} has not ended. Finish it with `coevo resume`.{so_far}")
        if result.skill is None:
            raise InputError(f"{self.path} has no skill: {result.reason}.")
        return result.skill

    def candidate_dir(self, number: int) -> Path:
        return self.path / "candidates" / str(number)

    def skill_dir(self, number: int) -> Path:
        return self.candidate_dir(number) / "skill"

    def trial(self, number: int) -> Path:
        return self.candidate_dir(number) / "trial.tar"

    def rehearsal(self, number: int) -> Path:
        return self.candidate_dir(number) / "rehearsal.tar"

    def check(self, number: int, suite: int) -> Path:
        return self.candidate_dir(number) / f"suite-{suite}.json"

    def probes(self, number: int) -> Path:
        return self.candidate_dir(number) / "probes.json"

    def checks(self, number: int) -> Path:
        return self.candidate_dir(number) / "checks.json"

    def mutants(self, number: int) -> Path:
        return self.candidate_dir(number) / "mutants.json"

    def questions(self, number: int) -> Path:
        return self.candidate_dir(number) / "questions.json"

    def rival(self, name: str) -> Path:
        return self.path / ROLLOUTS / "rivals" / name / "1"

    def description_trial(self, number: int) -> Path:
        return self.candidate_dir(number) / "description.json"

    def appeal(self, number: int) -> Path:
        return self.path / "appeals" / f"{number}.json"

    def diagnosis(self, number: int) -> Path:
        return self.path / "diagnoses" / f"{number}.md"

    def suite_dir(self, number: int) -> Path:
        return self.path / "suites" / str(number)

    def save_candidate(self, number: int, candidate: Candidate) -> None:
        replace_folder(self.skill_dir(number), candidate.files())
        save(self.candidate_dir(number) / "card.json", candidate.card)

    def candidate(self, number: int) -> Candidate:
        card = load(self.candidate_dir(number) / "card.json", Card)
        return Candidate.read(card, read_tree(self.skill_dir(number)))

    def save_cases(self, number: int, cases: CaseList) -> None:
        save(self.path / "cases" / f"{number}.json", cases)

    def cases(self, number: int | None = None) -> CaseList:
        """By default, the latest. A run that has no cases has the empty list, numbered 0."""
        if number is None:
            number = sum(file.stem.isdecimal() for file in self.path.glob("cases/*.json"))
        return load(self.path / "cases" / f"{number}.json", CaseList) if number else CaseList()

    def save_judge_trial(self, number: int, trial: JudgeTrial) -> None:
        save(self.path / "cases" / "judge" / f"{number}.json", trial)

    def judge_trial(self, number: int | None = None) -> JudgeTrial:
        """By default, the latest. Each holds what still stands of those before."""
        number = len(list(self.path.glob("cases/judge/*.json"))) if number is None else number
        return load(self.path / "cases" / "judge" / f"{number}.json", JudgeTrial) if number else JudgeTrial()

    def save_suite(self, number: int, suite: Tree) -> None:
        replace_folder(self.suite_dir(number), suite)

    def suite(self, number: int) -> Tree:
        """A run that has no suite yet has the empty one, numbered 0."""
        return read_tree(self.suite_dir(number)) if number else {}


def new_folder(name: str) -> Path:
    """For a run that is given no --run-dir."""
    return Path("coevo-runs", f"{name}-{datetime.now().astimezone():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}")


def best_run(repeats: Path) -> RunFolder | None:
    """Of the runs in a folder, the one with the best skill. The first wins a tie."""

    def merit(run: RunFolder) -> tuple[bool, bool, int]:
        result = run.result()
        return (result.passed, bool(result.skill), result.instances_passed) if result else (False, False, -1)

    folders = sorted(repeats.glob("*/"), key=lambda path: (len(path.name), path.name))
    return max(map(RunFolder, folders), key=merit, default=None)


def task_at(path: Path) -> Path:
    """Where a user names a task, a run stands for its own."""
    return run.info().task_path if (run := RunFolder(path)).info_file.is_file() else path

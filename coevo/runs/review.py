"""A person's marks and comments on outputs, as the report saves them, and the feedback that they become."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import ConfigDict, ValidationError

from coevo.errors import InputError, explain, file_errors
from coevo.files import MIB, digest
from coevo.runs.case_records import NO_SKILL, WORK, CaseResult, Work, results_in, within
from coevo.runs.folder import RunFolder
from coevo.runs.records import RunInfo
from coevo.store import FORMAT, Record, load, read_text
from coevo.task.instruction import REVIEW, without_quotes

MAX_BYTES = 10 * MIB
LONGEST_COMMENT = 20_000
_ROUND_CHARACTERS = 40_000
_ROUND_OUTPUTS = 20
"""These two are how much the tester takes up at a time."""
_REQUEST_CHARACTERS = 1000
_OUTPUT_CHARACTERS = 2000


class ReviewedOutput(Record):
    model_config = ConfigDict(extra="forbid")

    place: str
    """Its rollout's folder, from the run's."""
    mark: Literal["good", "bad", ""] = ""
    comment: str = ""

    @property
    def asks_for_change(self) -> bool:
        return self.mark == "bad" or bool(self.comment.strip())


class _AnyFormat(Record):
    format: int = FORMAT


class Review(_AnyFormat):
    model_config = ConfigDict(extra="forbid")

    run: str
    """It stays the same when the run is moved or resumed."""
    outputs: tuple[ReviewedOutput, ...]

    @classmethod
    def blank(cls, info: RunInfo) -> "Review":
        return cls(
            run=f"{info.task.name}-{digest(info.started.isoformat(), info.task.digest)[:8]}", outputs=()
        )


class _Entry(NamedTuple):
    said: str
    """By the person. It has no empty line."""
    quoted: str
    asks_for_change: bool

    def __str__(self) -> str:
        return f"{self.said}\n{self.quoted}"


def feedback_in(file: Path, run: RunFolder, info: RunInfo, mask: Callable[[str], str]) -> list[str]:
    """A piece for each round that it takes. What the run has been told already is left out."""
    review, results = _read(file), {each.place.as_posix(): each for each in results_in(run.path)}
    if review.run != (own := Review.blank(info).run):
        advice = f"Save one from the page that `coevo report {run.path}` writes."
        raise InputError(f"{file} is a review of another run, {review.run}. This one is {own}. {advice}")
    told = {said for words in info.feedback for said in without_quotes(words).split("\n\n")}
    entries = {}
    for number, output in enumerate(review.outputs, start=1):
        if output.place not in results:
            raise InputError(f"{file}, output {number}: the run has no output at {output.place!r}.")
        if len(output.comment) > LONGEST_COMMENT:
            raise InputError(f"{file}, output {number}: the comment is over {LONGEST_COMMENT:,} characters.")
        said = mask(_said(output, results[output.place]))
        if (output.mark or output.asks_for_change) and said not in told:
            work = load(run.path / output.place / WORK, Work)
            entries[said] = _Entry(said, mask("\n".join(_quoted(work))), output.asks_for_change)
    if not any(output.asks_for_change for output in review.outputs):
        raise InputError(
            f"{file} asks for no change. Mark an output as bad or comment on one, and save it again."
        )
    return _pieces(list(entries.values()))


def _read(file: Path) -> Review:
    with file_errors(file := file.expanduser()):
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{file} is over {MAX_BYTES // MIB} MiB, and so is not a review.")
    try:
        if (number := _AnyFormat.model_validate_json(text := read_text(file)).format) > FORMAT:
            raise InputError(f"{file}: written by a newer coevo, in format {number}. Upgrade coevo.")
        return Review.model_validate_json(text)
    except ValidationError as error:
        advice = "Give the file that the report's button `Save the review` saves."
        raise InputError(f"{file} is not a review ({explain(error)[:300]}). {advice}") from error


def _said(output: ReviewedOutput, result: CaseResult) -> str:
    """The words `case "NAME"` are what makes a held-out case visible."""
    maker = "no skill" if result.arm == NO_SKILL else f"the skill's {result.arm.replace('-', ' ')}"
    about = f'On the case "{result.case}", try {result.repeat} with {maker}'
    lines = [f"{about} is {output.mark}." if output.mark else f"{about}."]
    if comment := output.comment.strip():
        lines.append("The comment: " + "\n  ".join(comment.splitlines()))
    return "\n".join(lines)


def _quoted(work: Work) -> Iterator[str]:
    def lines(title: str, text: str, is_cut: bool) -> Iterator[str]:
        yield f"> {' '.join(title.split())}{', in part' * is_cut}:"
        yield from (f"> > {line}".rstrip() for line in text.splitlines())

    request = work.request[:_REQUEST_CHARACTERS]
    found = list(lines("The request", request, request != work.request))
    for output in within(work.outputs, _OUTPUT_CHARACTERS):
        title = "The reply" if output.change == "reply" else f"The file {output.path}, {output.change}"
        found += lines(title, output.text or "(no text)", output.cut)
    found += [] if work.outputs else lines("Nothing was made", work.error, False)
    # Only the person may reveal a case.
    return (line.replace('case "', "case '") for line in found)


def _pieces(entries: Sequence[_Entry]) -> list[str]:
    """A bare good mark is worth no round of its own. It joins one, with its quotes if there is room."""
    rounds: list[list[str]] = []

    def size(texts: list[str]) -> int:
        return sum(map(len, texts))

    for text in (str(entry) for entry in entries if entry.asks_for_change):
        if not rounds or len(rounds[-1]) == _ROUND_OUTPUTS or size([*rounds[-1], text]) > _ROUND_CHARACTERS:
            rounds.append([])
        rounds[-1].append(text)
    for entry in (entry for entry in entries if rounds and not entry.asks_for_change):
        texts = min(rounds, key=size)
        texts.append(str(entry) if size([*texts, str(entry)]) <= _ROUND_CHARACTERS else entry.said)
    return ["\n\n".join([REVIEW, *texts]) for texts in rounds]

"""An evaluation in a terminal: a line for each trial, and a table for each model."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

from rich.console import Console

from coevo.cli.output import say, show
from coevo.cli.terminal import GO_ON, interruptible, line, table
from coevo.evaluation import wording
from coevo.evaluation.folder import EvaluationFolder
from coevo.evaluation.records import Evaluation, Trial


@contextmanager
def watching(planned: int) -> Iterator[Callable[[Trial], None]]:
    ended = count(1)

    def on_trial(trial: Trial) -> None:
        what = f"{trial.case}, {trial.arm}, {trial.model}" + (f": {trial.reason}" if trial.reason else "")
        say(f"{next(ended):>{len(str(planned))}}/{planned} {trial.outcome:<6} {line(what)}")

    with interruptible(lambda: GO_ON):
        yield on_trial


def summarise(folder: EvaluationFolder, results: Evaluation) -> None:
    for model in results.design.models:
        scores = [score for score in results.scores if score.model == model]
        show(f"\nAgent: {results.design.agent}. Model: {model}.")
        rows = table("arm", numbers=wording.COLUMNS)
        for score in scores:
            rows.add_row(score.arm, *wording.figures(score))
        Console(width=200).print(rows)
        for score in scores:
            if comparison := wording.comparison(score):
                show(f"{score.arm}: {comparison}")
        for score in scores:
            if score.modes:
                show(f"{score.arm}, {results.labels}: {wording.labels(score)}")
    show("\n".join(["", *wording.notes(results), f"More: coevo report {shlex.quote(str(folder.path))}"]))

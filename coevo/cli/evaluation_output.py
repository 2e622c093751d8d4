"""An evaluation in a terminal: a line for each rollout, and a table for each model."""

import shlex
from itertools import count
from pathlib import Path

from rich.console import Console

from coevo.cli.output import say, show
from coevo.cli.terminal import line, table
from coevo.evaluation import summary_text
from coevo.evaluation.records import Evaluation, RolloutResult


class Watcher:
    def start(self, folder: Path, planned: int) -> None:
        self._folder, self._planned, self._ended = folder, planned, count(1)
        say(f"evaluation: {folder}\nrollouts: {planned}")

    def add(self, rollout: RolloutResult) -> None:
        what = f"{rollout.case}, {rollout.arm}, {rollout.model}" + (rollout.reason and f": {rollout.reason}")
        number = f"{next(self._ended):>{len(str(self._planned))}}/{self._planned}"
        say(f"{number} {rollout.outcome:<6} {line(what)}")

    def summarise(self, results: Evaluation) -> None:
        for model in results.design.models:
            scores = [score for score in results.scores if score.model == model]
            show(f"\nAgent: {results.design.agent}. Model: {model}.")
            rows = table("arm", numbers=summary_text.COLUMNS)
            for score in scores:
                rows.add_row(score.arm, *summary_text.figures(score))
            Console(width=200).print(rows)
            for score in scores:
                if comparison := summary_text.comparison(score):
                    show(f"{score.arm}: {comparison}")
            for score in scores:
                if score.modes:
                    show(f"{score.arm}, {results.labels}: {summary_text.labels(score)}")
        show(
            "\n".join(
                ["", *summary_text.notes(results), f"More: coevo report {shlex.quote(str(self._folder))}"]
            )
        )

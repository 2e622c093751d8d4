"""The results as Markdown, for a job's summary or a pull request. Others' text is only ever in a fence."""

import re
from collections.abc import Iterable

from coevo.testing import summary_text
from coevo.testing.records import SkillTestResults, outcome_of, total

_LONGEST_DETAILS = 50_000
"""GitHub takes 65,536 characters in a comment."""
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def as_markdown(results: SkillTestResults) -> str:
    columns = ["Skill", *(name.capitalize() for name in summary_text.COUNTED), "By code", "By a model"]
    rows = [columns, ["---", *["--:"] * (len(columns) - 1)]]
    for skill in results.skills:
        counts, parts = summary_text.counted(skill.tests), skill.parts
        rates = total(part.by_code for part in parts), total(part.by_model for part in parts)
        figures = [str(counts[name]) for name in summary_text.COUNTED]
        rows.append([f"`{skill.name}`", *figures, *(str(rate) if rate.of else "" for rate in rates)])
    # Those that did not pass come first, where they are not cut off.
    ordered = sorted(results.skills, key=lambda skill: outcome_of(skill.tests) == "passed")
    details = ["\n".join(summary_text.skill_lines(skill)) for skill in ordered]
    sections = [
        f"## coevo test: {'nothing was tested' if summary_text.ran_nothing(results) else results.outcome}",
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        _fenced(["\n".join(summary_text.closing_lines(results)), *details]),
    ]
    return "\n\n".join(sections) + "\n"


def _fenced(paragraphs: Iterable[str]) -> str:
    text = _CONTROLS.sub("?", "\n\n".join(paragraphs))
    if len(text) > _LONGEST_DETAILS:
        text = f"{text[:_LONGEST_DETAILS]}\n[The rest is in results.json.]"
    fence = "~" * max([3, *(len(run) + 1 for run in re.findall("~+", text))])
    return f"{fence}text\n{text}\n{fence}"

"""What the page about `coevo test` shows: the latest command, and nothing else that is in its cache."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from coevo.report.cases import case_views
from coevo.runs.case_records import CaseResult
from coevo.testing import summary_text
from coevo.testing.records import CacheFolder, SkillResult, outcome_of

_EARLIER, _NOW = "earlier", "now"


def skill_tests_page(cache: CacheFolder) -> dict[str, Any]:
    results = cache.results()
    rollouts = list(_rollouts(results.skills))
    is_compared = any(each.arm == _EARLIER for each in rollouts)
    arms = {_EARLIER: "Earlier version", _NOW: "This version"} if is_compared else {_NOW: "With the skill"}
    skills = [(skill, outcome_of(skill.tests)) for skill in results.skills]
    return {
        "results": results,
        "skills": sorted(skills, key=lambda pair: pair[1] == "passed"),
        "views": case_views(cache.path, arms, rollouts),
        "summary": summary_text,
    }


def _rollouts(skills: Sequence[SkillResult]) -> Iterator[CaseResult]:
    """As if all were of one skill, so that they share the page's room."""
    names = Counter(skill.name for skill in skills)
    for skill in skills:
        whose = f"{skill.name if names[skill.name] == 1 else skill.path}: " if len(skills) > 1 else ""
        for part in skill.parts:
            for arm, some in ((_EARLIER, part.earlier_rollouts), (_NOW, part.rollouts)):
                yield from (each.model_copy(update={"arm": arm, "case": whose + each.case}) for each in some)

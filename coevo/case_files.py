"""Which files of a skill or a task hold its cases. Whoever reads them and whoever hides them must agree."""

import re

from coevo.files import Tree

EVALS = "evals/"
CASES_FILE = f"{EVALS}evals.json"
EVALUATIONS = "evaluations/"


def case_files(files: Tree) -> list[str]:
    """A skill may keep other data in evaluations/, so there a file must speak of what is expected."""
    single = (name for name in files if re.fullmatch(rf"{EVALUATIONS}[^/]+\.json", name))
    found = sorted(name for name in single if b'"expected_behavior"' in files[name].data)
    return [CASES_FILE, *found] if CASES_FILE in files else found


def case_folders(files: Tree) -> tuple[str, ...]:
    """Each ends in a slash. What lies beside the cases may give their answers away too."""
    return tuple(dict.fromkeys(f"{name.partition('/')[0]}/" for name in case_files(files)))

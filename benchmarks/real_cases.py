"""How many real files of cases coevo reads.

python -m benchmarks.real_cases FOLDER...

Each distinct file is read by itself. Of its skill's other files, only the names matter.
"""

import argparse
from collections import Counter
from pathlib import Path

from coevo.case_files import CASES_FILE, EVALUATIONS
from coevo.errors import InputError
from coevo.files import File, walk
from coevo.task.evals import read_evals


def survey(root: Path, seen: set[bytes]) -> None:
    counts = Counter[str]()
    for file in sorted([*root.rglob(CASES_FILE), *root.rglob(f"{EVALUATIONS}*.json")]):
        if (data := file.read_bytes()) in seen:
            continue
        seen.add(data)
        skill = file.parents[1]
        files = {path.relative_to(skill).as_posix(): File(b"") for path in walk(skill) if path.is_file()}
        counts["files"] += 1
        try:
            cases = read_evals({**files, file.relative_to(skill).as_posix(): File(data)}, skill)
        except InputError as error:
            print(f"  {error}")
        else:
            bare = sum(not case.expectations for case in cases)
            counts.update({"load": 1, "cases": len(cases), "of those with no expectation": bare})
    print(f"{root.name}: " + ", ".join(f"{count} {name}" for name, count in counts.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    seen: set[bytes] = set()
    for root in parser.parse_args().folders:
        survey(root, seen)


if __name__ == "__main__":
    main()

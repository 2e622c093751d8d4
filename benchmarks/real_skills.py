"""How coevo reads real skills, against the specification's reference loader, and how soon it refuses.

python -m benchmarks.real_skills FOLDER...

Each skill below a FOLDER is read, as it is and as a zip. Its name and description are compared with the
reference loader's. It is then written as a run would write it, and the reference validator judges that.
"""

import argparse
import os
import tempfile
import time
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import skills_ref

from coevo.errors import InputError
from coevo.files import MIB
from coevo.runs.starting_skill import as_candidate
from coevo.skill.files import zipped
from coevo.skill.load import load_skill
from coevo.store import write_tree


def trials(folder: Path, scratch: Path) -> Iterator[tuple[str, bool]]:
    skill, reference = load_skill(folder), skills_ref.read_properties(folder)
    yield "same values", (skill.name, skill.description) == (reference.name, reference.description)
    (archive := scratch / "a.skill").write_bytes(zipped(folder.name, skill.files))
    yield "same from a zip", load_skill(archive).digest == skill.digest
    write_tree(scratch / skill.slug, as_candidate(skill).rewritten().files())
    yield "valid as rewritten", not skills_ref.validate(scratch / skill.slug)


def survey(root: Path) -> None:
    folders, counts = sorted(file.parent for file in root.rglob("SKILL.md")), Counter[str]()
    for folder in folders:
        with tempfile.TemporaryDirectory() as scratch:
            for trial, passed in trials(folder, Path(scratch)):
                counts[trial] += passed
                if not passed:
                    print(f"  {folder.name}: not {trial}")
    print(f"{root.name}: {len(folders)} skills; " + ", ".join(f"{n} {name}" for name, n in counts.items()))


def refusals(scratch: Path) -> None:
    with zipfile.ZipFile(scratch / "bomb.skill", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("bomb/SKILL.md", bytes(256 * MIB))
    write_tree(scratch / "huge", {})
    (scratch / "huge/SKILL.md").touch()
    os.truncate(scratch / "huge/SKILL.md", 1 << 40)
    for name, what in (("bomb.skill", "a zip of 256 MiB"), ("huge", "a folder of 1 TiB")):
        began = time.perf_counter()
        try:
            load_skill(scratch / name)
        except InputError:
            print(f"{what} is refused in {1000 * (time.perf_counter() - began):.1f} ms")
        else:
            print(f"{what} is ACCEPTED")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    for root in parser.parse_args().folders:
        survey(root)
    with tempfile.TemporaryDirectory() as scratch:
        refusals(Path(scratch))


if __name__ == "__main__":
    main()

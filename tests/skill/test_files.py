import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coevo.files import File, digest_tree
from coevo.runs.frozen import attest, examine, file_hashes, freeze, load_frozen
from coevo.skill.files import without_ignored
from coevo.skill.load import load_skill
from coevo.store import write_tree
from tests.bank.skills import git, write_skill

PATHS = ["a.log", "out/a.log", "out/keep.py", "out/deep/b.py", "src/out/c.py", "src/d.log", "src/e.py"]
PATTERNS = ["*.log", "out/", "/out", "out/*", "out/**", "!keep.py", "!out/", "!*.log", "**/deep", "e.py", "!"]


def tree(texts):
    return {name: File(text.encode()) for name, text in texts.items()}


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(*[st.lists(st.sampled_from(PATTERNS), max_size=3).map("\n".join)] * 2)
def test_a_skill_has_the_files_that_git_would_add(top, nested):
    files = {".gitignore": top, "src/.gitignore": nested, **dict.fromkeys(PATHS, "")}
    with tempfile.TemporaryDirectory() as scratch:
        folder = write_skill(scratch, "maps", files=files)
        found = load_skill(folder).files
        git(folder, "init", "-q")
        added = git(folder, "ls-files", "--others", "--exclude-per-directory=.gitignore").split()
    assert sorted(found) == sorted(added) == sorted(without_ignored(tree({**files, "SKILL.md": ""})))


@pytest.mark.parametrize("pattern", ["*", "*.md", "SKILL.md"])
def test_a_pattern_that_hides_the_skill_itself_is_passed_over(pattern):
    files = {".gitignore": f"\ufeff{pattern}\r\ncache/\r\n", "references/a.md": "", "cache/b": ""}
    found = load_skill(write_skill(".", "maps", files=files)).files
    assert sorted(found) == [".gitignore", "SKILL.md", "references/a.md"]


def test_installed_packages_are_not_read_even_with_no_rule_of_the_skill():
    folder = write_skill(".", "maps", files={"scripts/node_modules/a.js": "", "env/.gitignore": "*"})
    (folder / "env/python").symlink_to("/usr/bin/python3")
    assert list(load_skill(folder).files) == ["SKILL.md"]


def test_what_git_tracks_stays():
    folder = write_skill(".", "maps", files={".gitignore": "data/", "data/a.csv": "", "data/b.csv": ""})
    git(".", "init", "-q")
    git(".", "add", "-f", "maps/data/a.csv")
    assert sorted(load_skill(folder).files) == [".gitignore", "SKILL.md", "data/a.csv"]


def test_a_skill_that_was_frozen_with_ignored_files_opens_whole(evolve):
    frozen = load_frozen(evolve(one_pass=True).skill)
    files = {**frozen.files, **tree({".gitignore": "data/", "data/rates.csv": "1"})}
    changes = {"files": file_hashes(files), "digest": digest_tree(files), "receipt": None}
    freeze(Path("old"), frozen.manifest.name, files, frozen.suite)
    skill = attest(Path("old"), frozen.manifest.model_copy(update=changes))
    write_tree(skill, tree({"data/cache.bin": ""}))
    assert examine(skill)[1] == []
    assert load_skill(skill).files == files


def test_litter_does_not_belong_but_what_a_skill_began_with_does():
    files = tree({".gitignore": "*.csv", "a.csv": "", "b.csv": "", "lib/.git/HEAD": "", ".memory.md": ""})
    assert sorted(without_ignored(files, kept=["a.csv"])) == [".gitignore", "a.csv"]

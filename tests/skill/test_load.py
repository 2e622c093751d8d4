import io
import os
import stat
import zipfile

import pytest

from coevo.errors import InputError
from coevo.files import MAX_TREE_BYTES, MAX_TREE_FILES, File
from coevo.skill.files import zipped
from coevo.skill.load import lint, load_skill
from coevo.store import write_tree
from tests.bank.skills import write_skill

CLEAN = "---\nname: sums\ndescription: Adds up amounts.\n---\n\n# Sums\n\n---\nThe end.\n"


@pytest.fixture
def saved(tmp_path):
    def save(text=CLEAN, file="SKILL.md"):
        write_tree(tmp_path / "sums", {file: File(text if isinstance(text, bytes) else text.encode())})
        return tmp_path / "sums"

    return save


def with_header(lines):
    return f"---\nname: sums\n{lines}\n---\nBody\n"


def make_zip(path, entries):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    return path


@pytest.mark.parametrize(
    ("text", "file", "warning"),
    [
        (CLEAN, "SKILL.md", None),
        (CLEAN.replace("\n", "\r\n"), "SKILL.md", None),
        (CLEAN.replace("---\n", "--- \n", 2), "SKILL.md", None),
        ("\ufeff" + CLEAN, "SKILL.md", "byte order mark"),
        ("\n" + CLEAN, "SKILL.md", "very start"),
        (CLEAN, "skill.md", "capitals"),
        (CLEAN.replace("name: sums\n", ""), "SKILL.md", "no `name`"),
    ],
)
def test_however_it_was_saved_it_reads_the_same(saved, text, file, warning):
    skill = load_skill(saved(text, file))
    assert (skill.name, skill.description, skill.body) == (
        "sums",
        "Adds up amounts.",
        "# Sums\n\n---\nThe end.",
    )
    assert skill.files == {"SKILL.md": File(text.encode())}
    assert [warning in found for found in skill.warnings] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("written", "meant", "warning"),
    [
        ("Use when: totals are asked for", None, "line 3: other loaders refuse"),
        ("Fixes bug #12 and others", None, "line 3: other loaders misread or cut short"),
        ("Sums --- and more", None, "line 3: some loaders end the frontmatter"),
        ("[beta] Adds up", None, "refuse"),
        ("[beta]", None, "misread"),
        ("*Always* use it", None, "refuse"),
        ("`add` sums", None, "refuse"),
        ('"Total" requests', None, "refuse"),
        ("no", None, None),
        ("Knows C# and 10:30", None, None),
        ("Adds\n  up\n\n  amounts", "Adds up\namounts", None),
        ("\n  Adds: up\n  amounts", "Adds: up amounts", "refuse"),
        (
            "Adds up, as in\nhttps://example.org and\n#12",
            "Adds up, as in https://example.org and #12",
            "refuse",
        ),
        ("Adds: up\n# a comment", "Adds: up", "refuse"),
        (">-\n  Adds: up\n  #12", "Adds: up #12", None),
        ("|\n  One\n  ---\n  Two", "One\n---\nTwo", "line 5: some loaders end"),
        ("'It''s: \"so\"' # a comment", 'It\'s: "so"', None),
        ('"Adds\n  up \\u00e9"', "Adds up é", None),
    ],
)
def test_a_description_reads_as_its_author_meant_it(saved, written, meant, warning):
    skill = load_skill(saved(with_header(f"description: {written}\nlicense: MIT # see LICENSE")))
    assert (skill.description, skill.extras) == (meant or written, {"license": "MIT"})
    assert [warning in found for found in skill.warnings] == ([True] if warning else [])


def test_extra_keys_and_nested_metadata_are_kept_and_named(saved):
    extras = (
        "version: 1.10\nargument-hint: [a] [b]\nallowed-tools: [Read, Bash]\nmetadata:\n  by:\n    team: x"
    )
    skill = load_skill(saved(with_header(f"description: Adds.\n{extras}")))
    assert "argument-hint, version" in "".join(skill.warnings)
    assert "`metadata`" in "".join(skill.warnings)
    assert skill.extras["argument-hint"] == "[a] [b]"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# Sums\n", "line 1: no frontmatter"),
        ("---\nname: sums\ndescription: Adds.\n", "line 1: the frontmatter has no closing"),
        (with_header("description:"), "has no `description`"),
        (with_header("description: a\ndescription: b"), "line 4: `description` is given twice"),
        (with_header('description: "A" or "B"'), "line 3: "),
        (with_header("description: Adds.\nmetadata:\n\tby: me"), "line 5: "),
        (with_header("description: Adds.\nx:\n  - &a b\n  - *a"), "line 6: a value starts with"),
        (with_header("description: Adds.\nx:\n  " + "[" * 600), "nested too deeply"),
        (with_header("description: " + "a" * 30_000), "over 20,000 characters"),
        (with_header("description: café").encode("cp1252"), "line 3: not UTF-8"),
    ],
    ids=lambda value: repr(value[-20:]),
)
def test_what_cannot_be_read_gets_its_file_line_and_cause(saved, text, message):
    with pytest.raises(InputError, match=rf"sums/SKILL\.md.*{message}"):
        load_skill(saved(text))


def test_a_zip_gives_what_its_folder_gives(saved, tmp_path):
    write_tree(folder := saved(), {"scripts/é b": File(b"\0", executable=True), ".git/HEAD": File(b"")})
    skill = load_skill(folder)
    (tmp_path / "x.skill").write_bytes(zipped("sums", skill.files))
    assert sorted(skill.files) == ["SKILL.md", "scripts/é b"]
    assert load_skill("x.skill") == load_skill(folder / "SKILL.md") == skill


@pytest.mark.parametrize("top", ["", "./", "sums/", "sums\\"])
def test_zips_of_other_tools_are_read(tmp_path, top):
    entries = {f"{top}SKILL.md": CLEAN, f"{top}a/": "", f"{top}a/b": "", "__MACOSX/sums/._SKILL.md": ""}
    assert sorted(load_skill(make_zip(tmp_path / "sums.zip", entries)).files) == ["SKILL.md", "a/b"]


def link(name):
    entry = zipfile.ZipInfo(name)
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return entry


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"sums/../../out": ""}, "leads out"),
        ({"sums\\..\\..\\out": ""}, "leads out"),
        ({"/out": ""}, "leads out"),
        ({link("sums/out"): "../out"}, "is a link"),
        ({"sums/a": "", "sums/a/b": ""}, "as a file and as a folder"),
        ({"sums/./SKILL.md": ""}, "twice"),
        ({"other/SKILL.md": CLEAN}, "holds 2"),
        ({"sums/big": bytes(MAX_TREE_BYTES)}, "over 20 MiB"),
        ({f"sums/{n}": "" for n in range(MAX_TREE_FILES)}, "over 1,000 files"),
    ],
)
def test_a_bad_zip_is_refused_with_nothing_written(tmp_path, entries, message):
    archive = make_zip(tmp_path / "sums.skill", {"sums/SKILL.md": CLEAN, **entries})
    with pytest.raises(InputError, match=message):
        load_skill(archive)
    assert list(tmp_path.iterdir()) == [archive]


def test_a_zip_that_is_damaged_anywhere_is_read_or_refused_but_never_crashes(tmp_path):
    whole, refused = make_zip(io.BytesIO(), {"sums/SKILL.md": CLEAN}).getvalue(), 0
    for position in range(len(whole)):
        (tmp_path / "sums.skill").write_bytes(whole[:position] + b"\xff" + whole[position + 1 :])
        try:
            assert load_skill("sums.skill").description == "Adds up amounts."
        except InputError:
            refused += 1
    assert refused > len(whole) / 2


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.symlink_to(path.parents[1]), "leads out of the skill"),
        (lambda path: path.symlink_to("nowhere"), "or nowhere"),
        (lambda path: path.symlink_to("."), "a folder that holds it"),
        (os.mkfifo, "not a regular file"),
        (lambda path: (path.touch(), os.truncate(path, 1 << 40)), "over 20 MiB"),
    ],
)
def test_a_bad_folder_is_refused(saved, make, message):
    make(saved() / "extra")
    with pytest.raises(InputError, match=message):
        load_skill("sums")


def test_a_link_within_the_skill_is_read_as_its_target(saved):
    (saved() / "README.md").symlink_to("SKILL.md")
    assert load_skill("sums").files["README.md"].text == CLEAN


FILES = {"scripts/run.py": "", "my notes.md": "", ".gitignore": "*.csv", "assets/rates.csv": ""}


def warnings(body):
    folder = write_skill(".", "maps", body, files=FILES)
    return list(lint(load_skill(folder), folder))


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("See [the forms](forms.md#tax).", "forms.md, which does not exist"),
        ("See [its peer](../peer/SKILL.md).", "../peer/SKILL.md, which does not exist"),
        ("Read references/api.md.", "references/api.md, which does not exist"),
        ('```sh\npython "${CLAUDE_SKILL_DIR}/scripts/gone.py"\n```', "scripts/gone.py, which does not exist"),
        ("Load `assets/rates.csv`.", "assets/rates.csv, which is ignored"),
        ("Branch: !`git branch`", "when it loads the skill: git branch"),
        ("```!\ndate\n```", "when it loads the skill: date"),
    ],
)
def test_a_dead_reference_or_a_command_that_runs_at_load_is_told(body, told):
    (warning,) = warnings(body)
    assert told in warning


@pytest.mark.parametrize(
    "body",
    [
        "Run `./scripts/run.py`, and read [these](my%20notes.md), [this](#top) and [that](https://a.example/b.md).",
        "Fix each `#REF!` and `#NUM!` in `src/scripts/app.js` or `scripts/<name>.py`.",
        "```md\n[a template](other.md)\n```",
        "**Example**: `scripts/rotate.py` turns pages.",
    ],
)
def test_what_only_looks_like_one_is_not(body):
    assert warnings(body) == []

"""Work in a repository: git in the sandbox, what counts as an output, and the patch."""

import io
import json
import re
import shlex
import shutil
import subprocess
import tarfile
from contextlib import closing
from dataclasses import dataclass

import pytest

import coevo
from coevo.harness.harness import Harness
from coevo.harness.patch import write_patch
from coevo.harness.rollout import Trace
from coevo.runs.dry_run import NO_GIT
from coevo.sandbox.docker.engine import connect
from coevo.task.inline_task import InlineTask, UserFiles
from coevo.task.load import load_task
from tests import tiny_task as tiny
from tests.checkouts import commit, fill, git, state

FILES = {
    ".github/ci.yml": "on: push\n",
    ".gitignore": "build/\n!\n",
    ".gitattributes": "*.bat text eol=crlf\n",
    "run.bat": "one\r\ntwo\r\n",
    "no end.txt": "one\ntwo",
    "latin.txt": b"caf\xe9\n",
    "logo.png": b"\x89PNG\0\1",
    "conftest.py": "",
    "old/a/b.txt": "gone\n",
    "was-a-folder/x": "x\n",
    "was-a-file": "y\n",
    "moved.txt": "the same text\n",
    "tool.sh": "true\n",
    "dirty.txt": "committed\n",
}
EDITS = r"""
echo 'jobs:' >> .github/ci.yml; mkdir .circleci; echo new > .circleci/né; printf 'three\r\n' >> run.bat
printf s >> 'no end.txt'; printf '\xe8\n' >> latin.txt; printf '\0\2' >> logo.png; printf '\0' > new.bin
echo '# shared' > conftest.py; rm -r old was-a-folder was-a-file; echo z > was-a-folder
mkdir was-a-file; touch was-a-file/empty; mv moved.txt here.txt; ln here.txt twin.txt; ln -s here.txt link
chmod +x tool.sh; echo more >> dirty.txt
"""
LITTER = "mkdir build .mypy_cache; touch build/app .mypy_cache/x"


@dataclass
class Shell:
    command: str

    def needs(self, skill):
        return {}

    def run(self, case, sandbox, skill):
        return Trace(sandbox.run(f"set -e; cd shop\n{self.command}"))


@pytest.fixture(scope="module")
def image_with_git(base_image):
    """The host's git, with its own libraries, so that no package need be fetched."""
    program = shutil.which("git")
    libraries = re.findall(r"/\S+", subprocess.check_output(["ldd", program], text=True))
    loader = next(path for path in libraries if "/ld-" in path).rpartition("/")[2]
    start = f'#!/bin/sh\\nexec /opt/git/{loader} --library-path /opt/git /opt/git/git "$@"\\n'
    recipe = f"FROM {base_image}\nCOPY git /opt/git\nRUN printf '{start}' > /bin/git && chmod +x /bin/git\n"
    with tarfile.open(fileobj=(context := io.BytesIO()), mode="w", dereference=True) as tar:
        for path in (program, *libraries):
            tar.add(path, f"git/{path.rpartition('/')[2]}")
        (info := tarfile.TarInfo("Dockerfile")).size = len(recipe)
        tar.addfile(info, io.BytesIO(recipe.encode()))
    context.seek(0)
    with closing(connect()) as client:
        client.images.build(fileobj=context, custom_context=True, tag="coevo-test-git:1", forcerm=True)
    return "coevo-test-git:1"


def harness_on(inputs, tmp_path, **settings):
    task = load_task(InlineTask.of("Tidy up .gitignore.", UserFiles(inputs)).write(tmp_path / "task"))
    return Harness(task, coevo.Settings(**{"sandbox": "bubblewrap", **settings}), tmp_path / "scratch")


@pytest.mark.parametrize(
    ("sandbox", "place"),
    [
        ("bubblewrap", "shop"),
        ("bubblewrap", "all/apps/shop"),
        pytest.param("docker", "shop", marks=pytest.mark.thorough),
    ],
)
def test_git_applies_the_patch_to_the_users_checkout(request, needs_bubblewrap, tmp_path, sandbox, place):
    shop = fill(tmp_path / place, FILES)
    commit(tmp_path / place.partition("/")[0], "Begin")
    fill(shop, {"dirty.txt": "not committed\n"})
    image = {"base_image": request.getfixturevalue("image_with_git")} if sandbox == "docker" else {}
    harness = harness_on(shop, tmp_path, sandbox=sandbox, **image)
    work = Shell(f"{EDITS}\n{LITTER}\ngit commit -qam Tidy; git log --format='%an: %s'")
    rollout = harness.roll_out(work, None, tmp_path / "result.tar")

    assert (rollout.trace.ended.output, harness.lacks_git) == ("coevo: Tidy\nOwner: Begin\n", False)
    outputs = {path.removeprefix("/app/shop/") for path in harness.outputs_of(rollout.snapshot)}
    assert {path for path in outputs if path.startswith(".")} == {".github/ci.yml", ".circleci/né"}
    with harness.grading(rollout.snapshot) as grading:
        assert grading.run("git -C shop log -1 --format=%s").output == "Tidy\n"
    rollout.snapshot.copy_files(tmp_path / "outputs")
    assert [path.name for path in (tmp_path / "outputs/app/shop").glob(".git*")] == [".github"]

    assert write_patch(tmp_path / "patch", rollout.snapshot, harness) == []
    expected = shutil.copytree(shop, tmp_path / "expected")
    subprocess.run(["bash", "-ec", EDITS], cwd=expected, check=True)
    git(shop, "apply", tmp_path / "patch")
    assert state(shop) == state(expected)


def test_work_that_edits_nothing_gives_no_patch(needs_bubblewrap, tmp_path):
    harness = harness_on(commit(tmp_path / "shop", "Begin", FILES), tmp_path)
    work = Shell(f"{LITTER}; touch tool.sh ../answer.txt; git tag v1")
    rollout = harness.roll_out(work, None, tmp_path / "result.tar")
    assert rollout.error is None
    assert write_patch(fill(tmp_path, {"patch": "stale"}) / "patch", rollout.snapshot, harness) == []
    assert not (tmp_path / "patch").exists()


@pytest.mark.thorough
def test_an_image_with_no_git_is_noticed(base_image, tmp_path):
    shop = commit(tmp_path / "shop", "Begin", FILES)
    assert harness_on(shop, tmp_path, sandbox="docker", base_image=base_image).lacks_git


def test_a_dry_run_names_the_history_and_warns_of_the_default_image(cli, tmp_path):
    shop = commit(tmp_path / "shop", "Begin", FILES)
    said = cli("evolve", "Tidy it all up.", "--inputs", shop, "--dry-run", "--sandbox", "docker").stdout
    for words in ("1 commit of main, which the roles can read", "changes to its files in place", NO_GIT):
        assert words in said


@pytest.mark.thorough
def test_a_run_that_edits_a_dot_folder_is_not_accused_and_names_its_patch(
    cli, model, needs_bubblewrap, tmp_path
):
    def placed(reply):
        reply = tiny.in_books(reply).replace("books/", "books/.ledger/")
        return reply.replace("total.txt", "books/.ledger/total.txt")

    books = commit(
        tmp_path / "books", "Begin", {".ledger/numbers.txt": tiny.NUMBERS, ".ledger/total.txt": "0\n"}
    )
    skill = tiny.skill(then='open("log", "w").write("added")')
    replies = {"generator": skill, "tester": tiny.STRONG_SUITE, "fresh_agent": tiny.USES_THE_SKILL}
    model.script(**{role: [placed(reply)] for role, reply in replies.items()})
    words = "Add up the amounts in numbers.txt into total.txt."
    ran = cli("evolve", words, "--inputs", books, "--run-dir", "run", "--max-mutants", 1, "--bank", "bank")

    assert ran.exit_code == 0, ran.output
    result = json.loads((tmp_path / "run/result.json").read_text())
    checks = {check["name"]: check["status"] for check in result["checks"]}
    assert [checks[name] for name in ("keeps its inputs", "uses its inputs", "works elsewhere")] == [
        "passed"
    ] * 3
    assert (result["mutants_caught"], result["banked"]["tested"]) == (1, True)
    git(books, *shlex.split(re.search(r"in your checkout: git (.*)", ran.stdout)[1]))
    assert (books / ".ledger/total.txt").read_text() == "30\n"

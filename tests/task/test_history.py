"""--inputs on a git checkout."""

import os
import random

import pytest

from coevo.errors import InputError
from coevo.files import digest_folder
from coevo.sandbox.masking import Secrets
from coevo.task import history
from coevo.task.inline_task import InlineTask, UserFiles, create_task
from coevo.task.load import load_task
from tests.checkouts import commit, fill, git, state

SECRET = "planted-value-0123"
KEY = "ghp_" + "".join(random.Random(0).choices("abcdefghijkLMNOPQRSTUVW0123456789", k=36))


@pytest.fixture
def shop(tmp_path):
    commit(tmp_path / "shop", "Begin", {"app.py": "1", ".github/ci.yml": "on: push", ".gitignore": "*.csv"})
    git(tmp_path / "shop", "tag", "-a", "v1", "-m", "The first")
    return commit(tmp_path / "shop", "Add a guide", {"docs/a güide.md": "Read", "docs/.lint": "x"})


@pytest.fixture
def taken(tmp_path):
    """The task's repository, which git finds sound, and what was left out of it."""

    def take(folder, *examples, **more):
        inline = InlineTask.of("Edit it.", UserFiles(folder, examples), **more)
        copy = load_task(inline.write(tmp_path / "task")).repository.folder
        git(copy, "fsck", "--strict")
        return copy, dict(entry[:-1].split(" (", 1) for entry in inline.left_out)

    return take


def messages(folder):
    return git(folder, "log", "--format=%s").splitlines()


def everything_in(folder):
    return git(folder, "cat-file", "--batch-all-objects", "--batch")


def test_the_files_are_as_on_disk_and_the_history_is_the_same(shop, taken):
    fill(shop, {"app.py": "2", "docs/.lint": None, "new.py": "", "data.csv": "ignored"})
    kept, status = state(shop), git(shop, "status", "--short")
    fill(shop, {".env": "x", ".github/local.yml": "x"})
    before = digest_folder(shop)
    copy, left_out = taken(shop)

    assert (state(copy), git(copy, "status", "--short"), digest_folder(shop)) == (kept, status, before)
    for question in ("log", "--stat", "--decorate"), ("describe",):
        assert git(copy, *question) == git(shop, *question)
    assert left_out == {
        ".git": "but for 2 commits of main, which the roles can read",
        ".env": "hidden",
        ".github/local.yml": "hidden",
    }


def test_nothing_else_of_the_repository_is_kept_and_none_of_its_programs_runs(shop, taken, monkeypatch):
    git(shop, "switch", "-c", "plans")
    git(commit(shop, "PRIVATE plans", {"plans": "PRIVATE"}), "switch", "main")
    git(fill(shop, {"app.py": "PRIVATE"}), "stash")
    git(shop, "remote", "add", "origin", "https://me:PRIVATE@example.org/shop")
    program = fill(shop / ".git", {"hooks/all": f"#!/bin/sh\ntouch {shop}/ran # PRIVATE\n"}) / "hooks/all"
    program.chmod(0o755)
    for hook in ("post-index-change", "reference-transaction", "post-checkout"):
        program.with_name(hook).symlink_to(program)
    fill(shop, {".git/info/attributes": "* filter=own diff=own"})
    for key in ("core.fsmonitor", "core.pager", "filter.own.clean", "diff.own.textconv", "gpg.program"):
        git(shop, "config", key, str(program))
    monkeypatch.setenv("GIT_DIR", "elsewhere")  # as in a hook
    copy, left_out = taken(shop)

    assert not (shop / "ran").exists()
    assert "PRIVATE" not in everything_in(copy) + str(state(copy / ".git"))
    assert str(shop) not in str(state(copy / ".git"))
    assert git(copy, "for-each-ref", "--format=%(refname)").split() == ["refs/heads/main", "refs/tags/v1"]
    assert (git(copy, "remote"), git(copy, "reflog")) == ("", "")
    assert "the branches and tags plans" in left_out
    git(shop, "ls-files")
    assert (shop / "ran").exists()


def test_keys_and_the_example_are_taken_out_of_every_commit(shop, taken):
    commit(shop, f"Use {SECRET}", {"app.py": SECRET, "old/id_rsa": "PRIVATE", "want.md": "PRIVATE answer"})
    commit(shop, "Mend", {"app.py": "3", "old/id_rsa": None, ".env": "PRIVATE", ".mcp.json": KEY})
    copy, left_out = taken(shop, shop / "want.md", secrets=Secrets([SECRET]))

    assert not any(text in everything_in(copy) + str(state(copy)) for text in (SECRET, KEY, "PRIVATE"))
    assert messages(copy) == ["Mend", "Use [hidden]", "Add a guide", "Begin"]
    assert (git(copy, "status", "--short"), git(copy, "show", "v1:app.py")) == ("", "1")
    assert left_out.keys() == {
        *(".git", ".env", ".mcp.json", "want.md", "the commits' own ids"),
        ".env, .mcp.json, app.py, old/id_rsa, want.md in the history",
        "a secret's value in a commit message",
    }


def test_a_folder_in_a_checkout_gets_its_own_history_and_no_other_file(shop, taken):
    commit(shop, "Change the app", {"app.py": "PRIVATE"})
    git(shop, "tag", "-a", "v2", "-m", "The second")
    git(shop, "tag", "light", "v1^{}")
    git(shop, "switch", "-c", "side")
    git(commit(shop, "Lint less", {"docs/.lint": None, 'docs/"odd"\n': ""}), "switch", "main")
    git(commit(shop, "Say more", {"docs/a güide.md": "Read on"}), "merge", "side", "-m", "Merge")
    copy, _ = taken(shop / "docs")

    assert (state(copy), git(copy, "status", "--short")) == (state(shop / "docs"), "")
    assert sorted(messages(copy)) == ["Add a guide", "Lint less", "Merge", "Say more"]
    assert git(copy, "show", "v2:a güide.md") == "Read"
    assert "PRIVATE" not in everything_in(copy)


@pytest.mark.parametrize(
    ("making", "commits"),
    [
        (["worktree", "add", "--detach"], 3),
        (["clone", "--depth=2", "URL"], 2),
        (["clone", "--shared", "."], 3),
        (["clone", "--filter=blob:none", "URL"], 1),
    ],
    ids=["worktree", "shallow", "shared", "partial"],
)
def test_other_kinds_of_checkout_give_a_repository_that_stands_alone(shop, taken, tmp_path, making, commits):
    git(commit(shop, "Go on", {"app.py": "2"}), "config", "uploadpack.allowFilter", "true")
    git(shop, *(word.replace("URL", shop.as_uri()) for word in making), other := tmp_path / "other")
    before, expected = digest_folder(other), git(shop, "log", "--format=%H", f"-{commits}")
    copy, left_out = taken(other)
    shop.rename(tmp_path / "gone")

    assert (git(copy, "log", "--format=%H"), git(copy, "status", "--short")) == (expected, "")
    assert (state(copy), digest_folder(other)) == (state(other), before)
    assert ("older commits" in left_out) == (commits == 1)


def test_a_repository_with_longer_hashes_is_kept(taken, tmp_path):
    git(tmp_path, "init", "--object-format=sha256", "new")
    copy, _ = taken(commit(tmp_path / "new", "Begin", {"a": "1"}))
    assert git(copy, "log") == git(tmp_path / "new", "log")


def test_links_submodules_and_sparse_files_leave_the_status_clean(shop, taken, tmp_path):
    git(shop, "submodule", "add", commit(tmp_path / "lib", "PRIVATE", {"lib.py": "1"}), "lib")
    for name, target in {"guides": "docs", "far": "../lib", "back": "../shop/docs", "loop": "loop"}.items():
        (shop / name).symlink_to(target)
    commit(shop, "Link", {"big/data": "1", ".DS_Store": ""})
    git(shop, "sparse-checkout", "set", "docs", ".github")
    copy, left_out = taken(shop)

    assert (str((copy / "guides").readlink()), (copy / "lib/lib.py").read_text()) == ("docs", "1")
    assert left_out.keys() == {".git", "lib/.git", "far", "back", "loop", ".DS_Store"}
    assert (git(copy, "status", "--short"), git(copy, "log")) == ("", git(shop, "log"))


@pytest.mark.parametrize(("last", "kept"), [(None, ["Drop it"]), ("", [])])
def test_a_history_that_is_too_large_is_cut(shop, taken, monkeypatch, last, kept):
    monkeypatch.setattr(history, "MAX_BYTES", 5000)
    commit(shop, "Add a film", {"film": random.Random(0).randbytes(6000)})
    copy, left_out = taken(commit(shop, "Drop it", {"film": None} if last is None else {}))
    assert git(copy, "log", "--all", "--format=%s").splitlines() == kept
    assert left_out["older commits" if kept else "all of .git"].startswith("the limit is")
    assert state(copy) == state(shop)


def test_a_repository_with_no_commit_is_one_too(taken, tmp_path):
    git(fill(tmp_path / "new", {"a": "1"}), "init")
    copy, left_out = taken(tmp_path / "new")
    assert (git(copy, "status", "--short"), left_out) == ("?? a", {"all of .git": "there is no commit yet"})


def test_where_git_tracks_nothing_or_cannot_be_asked_the_folder_is_a_plain_one(shop, monkeypatch):
    untracked = InlineTask.of("Add up.", UserFiles(fill(shop / "data", {"a.csv": "1"})))
    assert (untracked.history, untracked.left_out, "git" in untracked.instruction) == ({}, (), False)
    old = InlineTask.of("Add up.", UserFiles(shop), as_in_format_1=True)
    monkeypatch.setenv("PATH", os.devnull + "-none")
    inline = InlineTask.of("Add up.", UserFiles(shop))
    assert (inline.files, inline.instruction, inline.history) == (old.files, old.instruction, {})
    assert inline.left_out[0] == ".git (it cannot be read, so these are plain files: git is not installed)"


def test_init_keeps_the_repository_and_still_waits_for_a_job(shop):
    create_task(shop / "job", UserFiles(shop))
    assert messages(shop / "job/environment/shop") == ["Add a guide", "Begin"]
    with pytest.raises(InputError, match="empty"):
        load_task(shop / "job")

"""Fetching from a bank's remote, and pushing to it."""

import os
from dataclasses import replace

from coevo.bank.bank import Bank
from coevo.bank.git import BRANCH, Git, GitError
from coevo.bank.records import INFO, RECORDS, BankInfo
from coevo.bank.sync.merge import Synced, pull, skills_at
from coevo.bank.view import View
from coevo.errors import CoevoError, InputError
from coevo.secret_detection import find_key

REMOTE = "origin"
_TRIES = 6
_FROM_A_HOST = ("README", "LICENSE", ".git")
"""What a hosting service may put in a new repository."""


def sync(bank: Bank, remote: str | None = None) -> Synced:
    """`remote` is remembered. If someone pushes meanwhile, their work is merged too."""
    address, synced = _address(bank.now().git, remote), Synced()
    try:
        _exchange(bank, address, synced)
    except CoevoError as error:
        for line in synced.warnings:  # the pull stands, and the next sync will not find them again
            error.add_note(line)
        raise
    with bank.locked() as mine:
        mine.git.run("gc", "--auto", "--quiet")
    return synced


def _exchange(bank: Bank, address: str, synced: Synced) -> None:
    git = bank.now().git
    for tries_left in reversed(range(_TRIES)):
        theirs = _fetch(bank.now(), address)
        with bank.locked() as mine:
            pull(bank, mine, theirs, synced)
            mine.git.run("config", f"remote.{REMOTE}.url", address)
        if (merged := bank.now()).commit == theirs.commit:
            return
        _refuse_keys(merged, theirs)
        try:
            git.run("push", "--quiet", "--", address, f"{merged.commit}:refs/heads/{BRANCH}")
        except GitError:
            if not tries_left or _fetch(merged, address).commit == theirs.commit:  # it lost no race
                raise
        else:
            synced.sent = skills_at(git.changed(theirs.commit, merged.commit, RECORDS))
            return


def _refuse_keys(mine: View, theirs: View) -> None:
    """A push sends the history too, with what was committed by hand or by an earlier release."""
    advice = f"Take it out of the folder, and fill a new bank from this one: coevo bank add {mine.git.folder}"
    for path, file in mine.git.written(theirs.commit, str(mine.commit)):
        if problem := find_key({path: file}):
            raise InputError(f"Nothing was sent. In the bank's history, {problem}. {advice} --bank NEW")


def _address(git: Git, remote: str | None) -> str:
    if remote and os.path.exists(folder := os.path.expanduser(remote)):  # noqa: PTH110, PTH111 (these take any text)
        return os.path.realpath(folder)
    if address := remote or git.ask("config", "--get", f"remote.{REMOTE}.url"):
        return address
    raise InputError(f"{git.folder} has no remote yet. Name one: coevo bank sync URL")


def _fetch(mine: View, address: str) -> View:
    fetched = f"refs/remotes/{REMOTE}"
    mine.git.run("fetch", "--quiet", "--prune", "--no-auto-gc", "--", address, f"+refs/heads/*:{fetched}/*")
    theirs = replace(mine, commit=mine.git.tip(f"{fetched}/{BRANCH}"), is_remote=True)
    is_bank = theirs.document(INFO, BankInfo)
    if not is_bank and not all(path.startswith(_FROM_A_HOST) for path in theirs.paths(".")):
        raise InputError(f"{address} holds something other than a bank. Name an empty repository.")
    return theirs

"""Real git checkouts, as users have them."""

import os
import subprocess

_IDENTITY = (
    "-c",
    "user.name=Owner",
    "-c",
    "user.email=owner@example.org",
    "-c",
    "protocol.file.allow=always",
)


def git(folder, *arguments):
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-C", folder, *_IDENTITY, "-c", "init.defaultBranch=main", *arguments]
    ran = subprocess.run(command, capture_output=True, env=env, check=False)
    assert ran.returncode == 0, ran.stderr
    return os.fsdecode(ran.stdout).removesuffix("\n")


def fill(folder, files):
    """None deletes a file."""
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def commit(folder, message, files=()):
    if not (fill(folder, dict(files)) / ".git").exists():
        git(folder, "init")
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "-m", message)
    return folder


def state(folder):
    """Its files, links and run bits, but for git's own."""
    paths = (path for path in folder.rglob("*") if ".git" not in path.relative_to(folder).parts)
    return {
        str(path.relative_to(folder)): (
            path.readlink() if path.is_symlink() else (path.read_bytes(), bool(path.stat().st_mode & 0o100))
        )
        for path in paths
        if path.is_symlink() or path.is_file()
    }

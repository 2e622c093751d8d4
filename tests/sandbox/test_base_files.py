"""Conformance: folders going in and out, and snapshots."""

import pytest

from coevo.files import MAX_TREE_BYTES, MAX_TREE_FILES, MIB, File
from coevo.sandbox.snapshot import TransferError

WORK = """set -e
echo changed >> input.txt; rm obsolete.txt; rm -r goes
rm becomes-folder; mkdir becomes-folder; echo new > becomes-folder/new.txt
rm -r becomes-file; echo file > becomes-file
rm -r becomes-link; ln -s data becomes-link
echo added > data/added.txt; chmod 750 data
mkdir -p /output/empty /opt/tool /output/locked
printf '\\0\\377' > '/output/a b\u00e9.bin'; ln '/output/a b\u00e9.bin' /output/hard
echo x > /output/locked/x; chmod 555 /output/locked
ln -s /nowhere /output/dangling; ln -s ../app/input.txt /output/relative
echo 'echo ran' > /opt/tool/run; chmod +x /opt/tool/run
echo home > /root/.note; echo temporary > /tmp/note
python3 -m venv --without-pip /opt/venv
echo 'print("from the venv")' > "$(echo /opt/venv/lib/*/site-packages)/own.py"
"""
LISTING = """
find /app /output /opt /root /tmp -printf '%p %y %m %l\\n' | sort
find /app /output /opt /root /tmp -type f -exec md5sum {} + | sort
"""


def test_nested_folders_binaries_and_run_bits_survive_the_way_in_and_out(sandbox):
    tree = {
        "SKILL.md": File(b"text\r\n"),
        "scripts/deep/run.sh": File(b"#!/bin/bash\necho ran", executable=True),
        f"assets/{'long' * 40} \u00e9.bin": File(bytes(range(256)) * 2000),
        "-empty": File(b""),
    }
    sandbox.write("/skill", tree)
    assert sandbox.run("/skill/scripts/deep/run.sh").output == "ran\n"
    assert sandbox.read("/skill") == sandbox.read("/skill/") == tree
    sandbox.write("/skill", {"scripts/deep/run.sh": File(b"new")})
    assert sandbox.read("/skill/scripts") == {"deep/run.sh": File(b"new")}


def test_reading_leaves_out_litter_and_takes_hard_links_as_files(sandbox):
    assert sandbox.read("/skill") == {}
    sandbox.run("mkdir -p /skill/__pycache__; cd /skill; touch __pycache__/x; echo a > a; ln a b; mkfifo c")
    assert sandbox.read("/skill") == {"a": File(b"a\n"), "b": File(b"a\n")}


def test_reading_follows_no_link_to_the_host(sandbox, tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "secret").write_text("secret")
    sandbox.run(f"mkdir /skill; ln -s {tmp_path}/inner/secret /skill/link; ln -s {tmp_path} /linked")
    for folder in ("/skill", "/linked"):
        with pytest.raises(TransferError, match="link"):
            sandbox.read(folder)
    assert sandbox.read("/linked/inner") == {}


def test_a_file_that_cannot_be_written_is_an_error_that_destroys_nothing(sandbox):
    for name in ("data", "input.txt/below", "nul\0", "x" * 300):
        with pytest.raises(TransferError):
            sandbox.write("/app", {name: File(b"new")})
    assert sandbox.run("cat data/kept.txt input.txt").output == "kept\ngiven\n"


@pytest.mark.parametrize("fill", [f"truncate -s {MAX_TREE_BYTES + 1} big", f"touch {{0..{MAX_TREE_FILES}}}"])
def test_a_folder_over_a_cap_is_refused_and_can_be_mended(sandbox, fill):
    sandbox.run(f"mkdir /skill; cd /skill; {fill}")
    with pytest.raises(TransferError, match="/skill is over the limit"):
        sandbox.read("/skill")
    sandbox.run("rm /skill/*; echo a > /skill/a")
    assert sandbox.read("/skill") == {"a": File(b"a\n")}


def test_a_snapshot_brings_a_fresh_sandbox_to_the_same_state(start, tmp_path):
    (lent := tmp_path / "lent").mkdir()
    worked, fresh = start(mounts={"/coevo/skills/one": lent}, output_bytes=MIB), start(output_bytes=MIB)
    assert worked.run(WORK).output == ""
    snapshot = worked.snapshot(tmp_path / "result.tar")
    fresh.restore(snapshot)

    assert fresh.run(LISTING).output == worked.run(LISTING).output
    assert fresh.run("/opt/tool/run; /opt/venv/bin/python -m own").output == "ran\nfrom the venv\n"
    changes = snapshot.changes()
    assert [(c.path, c.kind) for c in changes if c.path.startswith(("/app", "/coevo"))] == [
        ("/app/becomes-file", "modified"),
        ("/app/becomes-folder", "deleted"),
        ("/app/becomes-folder", "added"),
        ("/app/becomes-folder/new.txt", "added"),
        ("/app/becomes-link", "modified"),
        ("/app/data", "modified"),
        ("/app/data/added.txt", "added"),
        ("/app/goes", "deleted"),
        ("/app/input.txt", "modified"),
        ("/app/obsolete.txt", "deleted"),
    ]

    snapshot.copy_files(copy := tmp_path / "copy")
    assert (copy / "output/hard").read_bytes() == (copy / "output/a b\u00e9.bin").read_bytes() == b"\0\xff"
    assert not any(path.is_symlink() for path in copy.rglob("*"))

    partly = start()
    partly.restore(snapshot, without={"/app/input.txt", "/app/obsolete.txt", "/tmp/note"})
    seen = partly.run("cat input.txt obsolete.txt data/added.txt /tmp/note 2>/dev/null")
    assert seen.output == "given\nold\nadded\n"


@pytest.mark.parametrize(
    ("limit", "fill"),
    [({"snapshot_bytes": MIB}, "truncate -s 50M big"), ({"snapshot_files": 5}, "touch {1..9}")],
)
def test_a_result_over_a_cap_is_refused_and_leaves_no_archive(start, tmp_path, limit, fill):
    sandbox = start(**limit)
    sandbox.run(fill)
    with pytest.raises(TransferError, match="the result is over the limit"):
        sandbox.snapshot(tmp_path / "result.tar")
    assert list(tmp_path.iterdir()) == []
    assert sandbox.run("true").ok

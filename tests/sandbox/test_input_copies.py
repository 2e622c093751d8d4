"""Input files pass from one sandbox to the next, and nothing else does."""

import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coevo.files import File, digest_folder
from coevo.sandbox.base import Spec
from coevo.sandbox.bubblewrap import BubblewrapImage
from coevo.sandbox.environment import Environment
from coevo.store import write_tree
from tests.copies import noting_copies

pytestmark = pytest.mark.usefixtures("needs_bubblewrap")

FILES = {name: File(f"{name} as given".encode()) for name in ("a", "b", "in/c", "in/deep/d")}
MAPS = "import mmap; f = open('a', 'r+b'); m = mmap.mmap(f.fileno(), 0); m[0] += 1"
MISCHIEF = [
    "cat a in/c",
    "echo more >> a",
    "cp -p b /tmp/b; printf B | dd of=b conv=notrunc; touch -r /tmp/b b",
    f'python3 -c "{MAPS}"',
    """python3 -c "import os; [os.setxattr(p, 'user.note', b'x') for p in ('b', 'in', '.')]" """,
    "touch -a -d 2001-01-01 in/c in",
    "chmod 0 in/deep",
    "chmod 600 a",
    "ln b /tmp/link",
    "mv a x; mv b a; mv x b",
    "mv in /tmp/in; ln -s /tmp/in in",
    "rm a; mkdir a; echo left > a/left",
    "echo left | tee /tmp/left ~/left /dev/shm/left in/left",
    "rm -rf /app",
]
LOOK = """find /app /tmp /root /dev/shm -mindepth 1 -printf '%p %y %m %n %s %T@ %l\\n' | sort
find . -type f -printf '%p %A@\\n' | sort; cat a b in/c in/deep/d
python3 -c "import os; print([os.listxattr(p) for p in ('b', 'in', '.')])" """


def image_in(folder):
    write_tree(folder / "inputs", FILES)
    (folder / "inputs/link").symlink_to("in/c")
    return BubblewrapImage(Environment(folder / "inputs"), folder / "scratch")


def output_of(image, command):
    with image.open(Spec()) as sandbox:
        return sandbox.run(command).output


@pytest.fixture
def copies():
    with noting_copies() as sources:
        yield sources


@pytest.fixture(scope="module")
def untouched(tmp_path_factory):
    image = image_in(folder := tmp_path_factory.mktemp("reuse"))
    return image, output_of(image, LOOK), folder / "inputs", digest_folder(folder / "inputs")


@pytest.mark.parametrize("command", MISCHIEF)
def test_nothing_that_a_sandbox_does_shows_in_the_next_or_in_the_users_files(untouched, command):
    image, fresh, inputs, digest = untouched
    output_of(image, command)
    assert output_of(image, LOOK) == fresh
    assert "in/deep/d as given" in fresh
    assert digest_folder(inputs) == digest


@pytest.mark.thorough
@settings(max_examples=10)
@given(st.lists(st.sampled_from(MISCHIEF), min_size=2, max_size=5))
def test_nor_does_any_series_of_such_things(untouched, commands):
    image, fresh, *_ = untouched
    output_of(image, "\n".join(commands))
    assert output_of(image, LOOK) == fresh


@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="needs a tmpfs")
def test_a_file_system_that_does_not_record_every_change_gets_new_copies():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        image = image_in(Path(folder))
        assert output_of(image, f'python3 -c "{MAPS}"; cat a') == "b as given"
        assert output_of(image, "cat a") == "a as given"


def test_only_what_was_changed_is_copied_again(tmp_path, copies):
    image = image_in(tmp_path)
    for command in ("cat a b", "echo new > in/new", "echo changed > in/c", "rm b", "true"):
        output_of(image, command)
    assert [path.name for path in copies] == ["a", "b", "c", "d", "c", "b"]


def test_inputs_that_make_way_for_an_examples_are_not_copied_again(tmp_path, copies):
    image = image_in(tmp_path)
    with image.open(Spec()) as sandbox:
        sandbox.remove(["/app/a", "/app/in"])
        assert sandbox.run("ls").output.split() == ["b", "link"]
    assert output_of(image, "cat a link") == "a as givenin/c as given"
    assert len(copies) == len(FILES)


def test_sandboxes_that_are_open_together_share_no_file(tmp_path):
    image = image_in(tmp_path)
    output_of(image, "true")
    with image.open(Spec()) as first, image.open(Spec()) as second:
        assert first.run("echo changed > a").ok
        assert second.run("cat a").output == "a as given"

import json
import subprocess

import pytest

from coevo.sandbox.docker.dockerfile import images_in, read_steps, recipe, with_aliases


@pytest.fixture
def last_line(tmp_path):
    def translate(text, emptied=()):
        (file := tmp_path / "Dockerfile").write_text(f"FROM base\n{text}\n")
        return recipe(read_steps(file), emptied).splitlines()[-1]

    return translate


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        (
            "RUN echo a && \\\n  # why\n  cat <<'END'\n# kept $HOME\n\nfrom b \\\nEND",
            "a\n# kept $HOME\n\nfrom b \\\n",
        ),
        ("RUN cat <<A && cat <<-B\none\nA\n\ttwo\n\tB", "one\ntwo\n"),
        ("RUN cat <<END-PY >/dev/stdout\nEND\nEND-PY", "END\n"),
        ("RUN cat <<'THE END.' && cat <<\\2\n$a\nTHE END.\n$b\n2", "$a\n$b\n"),
        ("RUN <<END\necho a\necho b\nEND", "a\nb\n"),
        ("RUN <<END\n#!/bin/cat\nb\nEND", "#!/bin/cat\nb\n"),
        ('SHELL ["bash", "-c"]\nRUN <<END\necho {a,b}\nEND', "a b\n"),
    ],
)
def test_a_here_document_becomes_a_command_that_does_the_same(last_line, text, printed):
    command = json.loads(last_line(text).removeprefix("RUN "))
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == printed


@pytest.mark.parametrize(
    "line", ["RUN echo $((a << b))", "RUN echo '<<END'", "COPY --from=a skills /s", "COPY skills.csv /s"]
)
def test_look_alikes_are_left_alone(last_line, line):
    assert last_line(line, ["skills"]) == line


@pytest.mark.parametrize(
    "sources", ["skills", "./skills/", "skills/*", "skills/a/b.py skills/c", '["skills/a b",']
)
def test_any_copy_of_curated_skills_takes_the_emptied_folder(last_line, sources):
    target = '"/to/"]' if sources.startswith("[") else "/to/"
    assert last_line(f"copy --chown=a {sources} {target}", ["skills"]) == 'COPY --chown=a ["skills", "/to/"]'


def test_flags_that_only_make_buildkit_faster_are_dropped(last_line):
    assert last_line("RUN --mount=type=cache,target=/c make") == "RUN make"


def test_aliases_replace_whole_names_of_images_only():
    text = "from --platform=linux/amd64 {0} AS a\nFROM old:12\nRUN echo FROM old:1\nCOPY --from={0} a b\n"
    assert with_aliases(text.format("old:1"), {"old:1": "new"}) == text.format("new")


def test_a_stage_is_not_taken_for_an_image():
    text = (
        "FROM one:1 as Built\nFROM scratch\nCOPY --from=built a b\nCOPY --from=0 a b\nCOPY --from=two a b\n"
    )
    assert images_in(text) == ["one:1", "two"]

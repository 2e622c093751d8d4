import pytest
from hypothesis import given
from hypothesis import strategies as st

from coevo.skill.added_sections import variables_in, without_additions
from coevo.skill.candidate import Command, without_frontmatter
from tests.skill.candidates import FILES, candidate
from tests.tiny_task import BODY


@pytest.mark.parametrize(
    ("workdir", "given", "shown"),
    [
        ("/app", "/app/in.csv --to=/app/out/ /app /app/-x", "in.csv --to=out/ . ./-x"),
        ("/app", "/apple/x sub/app/y /data/z", "/apple/x sub/app/y /data/z"),
        ("/", "/data/z", "/data/z"),
    ],
)
def test_the_example_has_no_path_of_the_sandbox(workdir, given, shown):
    command = Command.parse(f"scripts/a.py {given}", FILES).model_copy(update={"workdir": workdir})
    assert f"\npython3 scripts/a.py {shown}\n" in candidate(command=command).files()["SKILL.md"].text


@given(
    st.sampled_from(["", "See scripts/a.py.\n", 'Run "$SKILL_DIR/a.py".\n', "```bash\nls\n```\n"]),
    st.sampled_from(["", '# /// script\n# dependencies = ["a>=1", "b"]\n# ///\n']),
    st.sampled_from([(), ("TOKEN", "HOST")]),
    st.sampled_from([None, (), ("`x`: the input.", "`y`: the output.")]),
)
def test_what_is_added_comes_off_again(more, script, variables, explanation):
    command = None
    if explanation is not None:
        command = Command(interpreter=None, script="run", arguments=("x", "y"), explanation=explanation)
    skill = candidate(script, body=BODY + more, variables=variables, command=command)
    written = without_frontmatter(skill.files()["SKILL.md"].text)
    assert (without_additions(written), variables_in(written)) == (BODY + more, variables)
    assert ("export `$SKILL_DIR`" in written) == ("SKILL_DIR" in more)

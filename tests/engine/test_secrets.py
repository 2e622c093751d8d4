import base64

import pytest

from coevo.runs.starting_skill import as_candidate, inherit
from coevo.skill.load import load_skill
from tests.tiny_task import BODY, RIGHT, STRONG_SUITE, USES_THE_SKILL, bash, make_task, skill

NAME, VALUE = "LEDGER_PASS", 'pl4nted/"s3cret"+0123456789'
PRINTS = bash(
    f"env; printf %s \"${NAME}\" | base64; python3 -c 'import os, json; print(json.dumps({{**os.environ}}))'"
)
NEEDS_IT = f"import os\nassert len(os.environ['{NAME}']) == {len(VALUE)}\nprint(os.environ['{NAME}'])\n"


@pytest.mark.thorough
@pytest.mark.usefixtures("needs_bubblewrap")
def test_a_secret_that_the_model_prints_is_in_no_request_run_file_report_or_export(
    cli, model, tmp_path, monkeypatch
):
    monkeypatch.setenv(NAME, VALUE)
    task = make_task(tmp_path / "task", {"environment/note.txt": "The pass is not here."})
    stores_it = f"{NEEDS_IT}open('kept.txt', 'w').write(os.environ['{NAME}'])"
    model.script(
        generator=[
            PRINTS,
            skill(then=stores_it),
            skill(RIGHT, NEEDS_IT, BODY, bash(f'echo "${NAME}" > /skill/notes.txt')),
        ],
        tester=[PRINTS, STRONG_SUITE],
        fresh_agent=[PRINTS, USES_THE_SKILL],
    )
    ran = cli("evolve", task, "--run-dir", "run", "--secret", NAME, "--max-mutants", 1, "--network", "task")
    assert ran.exit_code == 0
    assert ran.stderr.index("commands run many times") < ran.stderr.index("writing the skill")
    assert all(f"{NAME}=[hidden]" in model.seen_by(role) for role in ("generator", "tester", "fresh_agent"))
    assert "never stored" in model.seen_by("generator")
    assert cli("report", "run").exit_code == 0
    assert cli("export", "run", "--to", "out", "--with-inputs").exit_code == 0
    assert cli("check", "--run", "out/add-amounts", "--secret", NAME).exit_code == 0
    needs = (tmp_path / "out/add-amounts/SKILL.md").read_text().partition("## Environment variables")[2]
    assert f"- `{NAME}`" in needs
    start = as_candidate(load_skill(tmp_path / "out/add-amounts"))
    assert inherit(start, start.with_card(variables=())).card.variables == (NAME,)

    files = [path for folder in ("run", "out") for path in (tmp_path / folder).rglob("*") if path.is_file()]
    assert {".sqlite", ".tar", ".html", ".jsonl", ".log"} <= {path.suffix for path in files}
    everything = b"".join(
        [repr(model.requests).encode(), ran.output.encode(), *(p.read_bytes() for p in files)]
    )
    for form in (b"pl4nted", b"s3cret", base64.b64encode(VALUE.encode())[:16]):
        assert form not in everything


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("UNSET", "no such variable is set"),
        ("SHORT", "cannot be masked"),
        ("A=pl4nted", "only a variable's name"),
    ],
)
def test_a_secret_that_cannot_be_kept_is_refused_before_anything_begins(
    cli, model, task, tmp_path, monkeypatch, flag, cause
):
    monkeypatch.setenv("SHORT", "pl4nted")
    ran = cli("evolve", task, "--secret", flag)
    assert (ran.exit_code, cause in ran.stderr, "pl4nted" in ran.output) == (2, True, False)
    assert (model.requests, (tmp_path / "coevo-runs").exists()) == ([], False)

import json
from itertools import pairwise

import pytest

from tests.scripted_model import TOKENS_PER_REPLY, CutOff, Refusal
from tests.tiny_task import NUMBERS, RIGHT, STRONG_SUITE, bash, block, make_task, skill


@pytest.mark.thorough
def test_an_overloaded_cut_off_and_formatless_reply_are_each_survived(evolve, model):
    overloaded = Refusal(529, headers={"Retry-After": "0"})
    model.script(generator=[overloaded, CutOff(skill()), "Here is my plan.", "", skill()])
    assert evolve().outcome == "verified"
    prompts = [request.prompt for request in model.asked("generator")]
    assert "cut off" in prompts[2]
    assert "no `bash` block" in prompts[3]


@pytest.mark.thorough
def test_a_full_context_starts_a_new_conversation(evolve, model):
    model.script(
        generator=[bash("ls"), Refusal(400, "This model's maximum context length is 9 tokens."), skill()]
    )
    assert evolve().outcome == "verified"
    assert len(model.asked("generator")[2].messages) == 2


def test_done_is_set_aside_when_a_command_beside_it_fails(evolve, model):
    model.script(generator=[skill(blocks=bash("echo oops; exit 3")), skill()])
    assert evolve(one_pass=True).revisions == 0
    assert len(model.asked("generator")) == 2
    assert model.asked("generator")[1].prompt.count("[exit status 3]\noops\n") == 1


@pytest.mark.thorough
def test_the_tester_can_import_pytest_and_hypothesis_outside_a_test_run(evolve, model):
    model.script(tester=[bash("python3 -c 'import pytest, hypothesis'"), STRONG_SUITE])
    evolve(max_tokens_total=3 * TOKENS_PER_REPLY, max_mutants=0)
    assert model.asked("tester")[1].prompt == "[exit status 0]"


def test_the_first_prompt_shows_small_inputs_whole_and_the_start_of_others(evolve, model, tmp_path):
    files = {"environment/long.txt": "long\n" * 1000, "environment/short.txt": "short\n" * 400}
    evolve(make_task(tmp_path / "three", files), one_pass=True)
    prompt = model.asked("generator")[0].prompt
    assert f"--- numbers.txt (13 bytes, 4 lines)\n{NUMBERS}\n[the file ends]" in prompt
    assert "short\n" * 400 + "\n[the file ends]" in prompt
    assert "1000 lines)\n" + "long\n" * 12 + "\n[the file goes on]" in prompt


@pytest.mark.thorough
def test_packages_that_a_task_a_skill_or_a_suite_declares_can_be_imported(evolve, model, tmp_path):
    def declaring(package):
        return f'# /// script\n# dependencies = ["{package}"]\n# ///\nimport {package}\n'

    model.script(
        generator=[skill(RIGHT, declaring("idna") + "import six", blocks=bash("python3 -c 'import idna'"))],
        tester=[block("conftest.py", declaring("tomli")) + STRONG_SUITE],
    )
    result = evolve(make_task(tmp_path / "packages", {"environment/requirements.txt": "six\n"}))
    assert (result.outcome, len(model.requests)) == ("verified", 3)
    assert "- `idna`" in (result.skill / "SKILL.md").read_text()


@pytest.mark.thorough
def test_a_conversation_of_200_turns_stays_within_a_window_of_8000_tokens(evolve, model, tmp_path):
    model.window = 8000
    commands = [bash(f"echo turn {n}; seq {3000 if n % 50 == 0 else 40}") for n in range(1, 200)]
    model.script(generator=[*commands, skill()], summary=["It counted, again and again. " * 30])
    result = evolve(context_tokens=8000, max_turns=200)
    assert (result.outcome, result.revisions, model.too_long) == ("verified", 0, [])
    assert result.tokens == len(model.requests) * TOKENS_PER_REPLY

    turns = [request for request in model.asked("generator") if not request.is_for_a_summary]
    breaks = sum(after.messages[:-2] != before.messages for before, after in pairwise(turns))
    assert len(turns) == 200
    assert 0 < breaks <= 12
    assert turns[-1].texts[1].startswith(turns[0].prompt)

    transcript = (result.run_dir / "transcripts/generator-1.md").read_text()
    assert all(f"]\nturn {n}\n1\n" in transcript for n in range(1, 200))
    steps = json.loads((result.run_dir / "trajectories/generator-1.json").read_text())["steps"]
    said = [step for step in steps if step["source"] == "agent"]
    assert all(f"turn {n}\n" in said[n - 1]["observation"]["results"][0]["content"] for n in range(1, 200))
    assert sum("summary of" in step["message"] for step in steps) == len(model.asked("generator")) - 200


def test_done_is_set_aside_when_a_block_beside_it_was_ignored(evolve, model):
    model.script(generator=[skill(blocks=block("yaml", "rate: 2")), skill()])
    evolve(one_pass=True)
    assert "set aside" in (told := model.asked("generator")[1].prompt)
    assert "`yaml`" in told

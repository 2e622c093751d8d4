from tests.scripted_model import CutOff, Refusal
from tests.tiny_task import RIGHT, STRONG_SUITE, bash, block, make_task, skill


def test_an_overloaded_cut_off_and_formatless_reply_are_each_survived(evolve, model):
    overloaded = Refusal(529, headers={"Retry-After": "0"})
    model.script(generator=[overloaded, CutOff(skill()), "Here is my plan.", "", skill()])
    assert evolve().outcome == "verified"
    prompts = [request.prompt for request in model.asked("generator")]
    assert "cut off" in prompts[2]
    assert "no `bash` block" in prompts[3]


def test_a_full_context_starts_a_new_conversation(evolve, model):
    model.script(
        generator=[bash("ls"), Refusal(400, "This model's maximum context length is 9 tokens."), skill()]
    )
    assert evolve().outcome == "verified"
    assert len(model.asked("generator")[2].messages) == 2


def test_done_is_set_aside_when_a_command_beside_it_fails(evolve, model):
    model.script(generator=[skill(blocks=bash("echo oops; exit 3")), skill()])
    assert evolve().revisions == 0
    assert model.asked("generator")[1].prompt.count("[exit status 3]\noops\n") == 1


def test_the_first_prompt_previews_the_inputs(evolve, model):
    evolve()
    assert "--- numbers.txt (13 bytes, 4 lines)\n10\n~7" in model.asked("tester")[0].prompt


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

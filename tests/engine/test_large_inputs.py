"""A large input folder neither floods the prompt nor is copied for each trial."""

from collections import Counter

import docker
import pytest

from coevo.files import digest_folder
from tests.copies import noting_copies
from tests.tiny_task import CRASHES, make_task, skill

FILES = 2_000
EXAMPLE = {"examples/one/input/numbers.txt": "1\n2\n", "examples/one/expected/total.txt": "3\n"}


@pytest.fixture
def large_task(tmp_path):
    scans = {f"environment/scans/{number}.csv": f"scan,{number}\n" * 50 for number in range(FILES)}
    return make_task(tmp_path / "large", {**scans, **EXAMPLE, "environment/one-line.log": "x" * 20_000_000})


@pytest.mark.thorough
def test_a_run_copies_its_inputs_only_for_sandboxes_that_are_open_together(evolve, model, large_task):
    model.script(generator=[skill(CRASHES), skill()])
    before = digest_folder(large_task)
    with noting_copies() as copies:
        result = evolve(large_task)
    assert (result.outcome, result.revisions) == ("verified", 1)
    counts = Counter(path for path in copies if path.is_relative_to(large_task))
    assert len(counts) == FILES + 2
    del counts[large_task / "environment/numbers.txt"]  # a probe alters this one
    assert max(counts.values()) <= 4  # the generator's, the tester's, and a preview or a check for each
    assert digest_folder(large_task) == before
    for role in ("generator", "tester", "fresh_agent"):
        briefing = model.asked(role)[0].messages[1]["content"]
        assert len(briefing) < 8_000
        assert f"{FILES - 38} scans/*.csv" in briefing


@pytest.mark.thorough
def test_docker_is_sent_the_inputs_once(evolve, large_task, base_image, monkeypatch):
    sent, send = [], docker.APIClient.send

    def counting(api, request, **options):
        sent.append(int(request.headers.get("Content-Length", 0)))
        return send(api, request, **options)

    monkeypatch.setattr(docker.APIClient, "send", counting)
    assert evolve(large_task, sandbox="docker", base_image=base_image).outcome == "verified"
    *others, build = sorted(sent)
    assert 0 < sum(others) < 1_000_000
    assert build < 30_000_000

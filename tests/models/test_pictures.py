"""Images on their way to a model."""

import random
import shutil

import pytest

from coevo import UnavailableError
from coevo.models.pictures import Picture
from coevo.models.reply import Cursor
from tests.scripted_model import Refusal


def picture(number):
    return Picture(f"scan{number}.png", random.Random(number).randbytes(50_000), "png", pixels=1_000_000)


def show(client, turn, *numbers):
    return client.ask(Cursor(role="tester", turn=turn), "system", "here", [picture(n) for n in numbers])


@pytest.fixture(autouse=True)
def _scripted(model):
    model.script(tester=["seen"])


def test_an_image_survives_a_resume_and_is_stored_once_outside_the_journal(client, model, tmp_path):
    show(client(vision=True), 1, 7)
    show(client(vision=True), 2, 7)
    assert model.requests[1].images == [picture(7).data] * 2
    (file,) = (tmp_path / "run/images").iterdir()
    assert f"[image scan7.png: images/{file.name}]" in (tmp_path / "run/tester-1.md").read_text()
    assert (tmp_path / "run/journal.jsonl").stat().st_size < 2000


def test_a_model_without_vision_is_told_so_and_so_is_the_user_even_after_a_resume(client, model):
    show(client(), 1, 7)
    assert (model.requests[0].images, "cannot see images" in model.requests[0].prompt) == ([], True)
    (note,) = client().notes()
    assert all(words in note for words in ("The tester", "openai/tester", "vision = true"))


@pytest.mark.parametrize(
    "refusal",
    [
        Refusal(400, "content must be a string"),
        Refusal(404, "no image input"),
        Refusal(500, "no image input"),
    ],
)
def test_a_refused_image_is_left_out_and_those_before_it_are_kept(client, model, refusal):
    model.script(tester=[lambda request: refusal if picture(2).data in request.images else "seen"])
    opened = client(vision=True)
    assert [show(opened, turn, turn).text for turn in (1, 2, 3)] == ["seen"] * 3
    assert model.requests[-1].images == [picture(1).data, picture(3).data]
    assert (len(model.requests), "provider refused" in model.requests[2].prompt) == (4, True)
    assert ["refused" in note for note in opened.notes()] == [True]


def test_a_refusal_for_another_reason_is_not_blamed_on_the_image(client, model):
    model.script(tester=[Refusal(400, "against the rules")])
    with pytest.raises(UnavailableError, match="against the rules"):
        show(client(vision=True), 1, 7)
    assert client().notes() == []


@pytest.mark.parametrize("change", ["blind", "refuses", "deleted"])
def test_a_resume_goes_on_without_earlier_images_that_cannot_be_shown(client, model, tmp_path, change):
    show(client(vision=True), 1, 7)
    model.script(tester=[lambda request: Refusal(400) if request.images else "went on"])
    if change == "deleted":
        shutil.rmtree(tmp_path / "run/images")
    assert show(client(vision=change != "blind"), 2).text == "went on"
    assert "scan7.png: not shown" in model.requests[-1].texts[1]


def test_images_count_in_the_window(client, model):
    model.window = 8000
    opened = client(vision=True, context_tokens=8000)
    for turn in range(1, 13):
        show(opened, turn, turn)
        assert model.requests[-1].images[-1] == picture(turn).data
    show(opened, 13, 21, 22, 23, 24)
    assert model.requests[-1].images[-1] == picture(21).data
    assert "scan24.png: not shown, for lack of room" in model.requests[-1].prompt
    assert not model.too_long

"""Real files, in real sandboxes."""

import io
import json
import random
from contextlib import contextmanager

import pytest
from PIL import Image
from pypdf import PdfWriter

from coevo import Settings
from coevo.agent.actions import Look
from coevo.agent.workspace import Workspace
from coevo.files import File
from coevo.sandbox.base import Spec
from coevo.sandbox.choose import prepare
from coevo.sandbox.environment import Environment
from tests.tiny_task import block, make_task, skill

RED, BLUE = (255, 0, 0), (0, 0, 255)


def saved(image, kind="png", **options):
    image.save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


def plain(colour=RED, size=(60, 40), mode="RGB"):
    return Image.new(mode, size, colour)


def pages(kind="pdf"):
    return saved(plain(RED), kind, save_all=True, append_images=[plain(BLUE)])


def locked():
    writer = PdfWriter(clone_from=io.BytesIO(pages()))
    writer.encrypt("open sesame")
    writer.write(stream := io.BytesIO())
    return stream.getvalue()


def colour_of(data):
    image = Image.open(io.BytesIO(data))
    return pytest.approx(image.getpixel((image.width // 2, image.height // 2)), abs=6)


@contextmanager
def opened_workspace(settings, tmp_path, **spec):
    (scratch := tmp_path / "scratch").mkdir()
    with prepare(settings, Environment(), scratch, private=()).open(Spec(**spec)) as sandbox:
        yield Workspace(sandbox, "/app")


@pytest.fixture
def look(tmp_path, needs_bubblewrap):
    def at(data, page=1):
        workspace.sandbox.write("/app", {"a file": File(data)})
        return workspace.act(Look("a file", page))

    with opened_workspace(Settings(sandbox="bubblewrap"), tmp_path) as workspace:
        yield at


@pytest.mark.parametrize(
    ("data", "page", "colour"),
    [
        (pages(), 2, BLUE),
        (pages("tiff"), 2, BLUE),
        (saved(plain((0, 255, 255, 0), mode="CMYK"), "jpeg"), 1, RED),
        (saved(plain((0, 0, 0, 0), mode="RGBA")), 1, (255, 255, 255)),
        (saved(plain(32768, mode="I;16")), 1, (128, 128, 128)),
    ],
    ids=["pdf", "tiff", "cmyk", "transparent", "16-bit"],
)
def test_a_page_is_shown_as_a_viewer_would_show_it(look, data, page, colour):
    assert colour == colour_of(look(data, page).picture.data)


def test_a_photograph_is_turned_upright_and_made_small(look):
    exif = Image.Exif()
    exif[0x0112] = 6
    noise = Image.frombytes("RGB", (2000, 1000), random.Random(0).randbytes(6_000_000))
    picture = look(saved(noise, "jpeg", exif=exif)).picture
    shown = Image.open(io.BytesIO(picture.data))
    assert (shown.size, picture.kind, dict(shown.getexif())) == ((758, 1516), "jpeg", {})
    assert len(picture.data) < 1_000_000


@pytest.mark.parametrize(
    ("make", "page", "cause"),
    [
        (pages, 3, "no page 3; the last is page 2"),
        (pages, 0, "no page 0"),
        (locked, 1, "locked with a password"),
        (lambda: pages()[:200], 1, "PDF is damaged"),
        (lambda: saved(plain())[:60], 1, "damaged"),
        (lambda: b"", 1, "is none of PDF, PNG"),
        (lambda: saved(plain(0, (9000, 9000), "1")), 1, "over 64 million pixels"),
        (lambda: bytes(21 << 20), 1, "over 20 MiB"),
    ],
)
def test_a_file_that_cannot_be_shown_is_explained(look, make, page, cause):
    seen = look(make(), page)
    assert (seen.ok, seen.picture) == (False, None)
    assert seen.text.startswith("[failed] a file cannot be shown: ")
    assert cause in seen.text


@pytest.mark.usefixtures("needs_bubblewrap")
@pytest.mark.parametrize("kind", ["bubblewrap", pytest.param("docker", marks=pytest.mark.thorough), "none"])
def test_a_role_sees_what_its_commands_can_and_looking_leaves_no_trace(kind, tmp_path, request):
    base = {"base_image": request.getfixturevalue("base_image")} if kind == "docker" else {}
    (docs := tmp_path / "docs").mkdir()
    (docs / "l'été $(x).png").write_bytes(saved(plain()))
    with opened_workspace(
        Settings(sandbox=kind, **base), tmp_path, mounts={"/coevo/docs": docs}
    ) as workspace:
        workspace.sandbox.run("ln -s /coevo/docs/*.png ./-link; mkfifo pipe")
        for path in ("/coevo/docs/l'été $(x).png", "-link"):
            assert colour_of(workspace.act(Look(path)).picture.data) == RED
        assert "not a file" in workspace.act(Look("pipe")).text
        assert "no such file" in workspace.act(Look("missing.png")).text
        if kind != "none":
            assert "no such file" in workspace.act(Look(str(next(docs.iterdir())))).text
        assert workspace.sandbox.run("ls -A").output.split() == ["-link", "pipe"]


@pytest.mark.thorough
@pytest.mark.parametrize("vision", [True, False])
def test_a_role_looks_at_a_page_and_the_run_replays(evolve, model, tmp_path, vision):
    task = make_task(tmp_path / "scans", {"environment/scan.pdf": pages()})
    model.script(
        generator=[block("look", "scan.pdf page 2\n" * 5), block("look", "scan.pdf page 2"), skill()]
    )
    run = evolve(task, vision=vision).run_dir
    _, second, third = model.asked("generator")
    assert ("You cannot see images" in second.texts[0]) != vision
    assert "no more than 4 images" in second.prompt
    assert "[looking at scan.pdf, page 2 of 2" in third.prompt
    assert [colour_of(image) for image in third.images] == [BLUE] * vision
    step = json.loads((run / "trajectories/generator-1.json").read_text())["steps"][3]
    assert step["tool_calls"][0]["arguments"] == {"path": "scan.pdf", "page": 2}
    assert next((run / "images").iterdir()).name in step["observation"]["results"][0]["content"]
    again = evolve(task, tmp_path / "again", replay=run, vision=vision)
    assert again.outcome == "verified"
    transcript = "transcripts/generator-1.md"
    assert (again.run_dir / transcript).read_text() == (run / transcript).read_text()

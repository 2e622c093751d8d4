"""A program that draws one page of the file `source` as `picture`, and says how it went in `said.json`."""

import json
import math
import sys
from pathlib import Path
from typing import Any

import pypdfium2  # type: ignore[import-untyped, unused-ignore]
from PIL import Image, ImageOps, UnidentifiedImageError

FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
MAX_SOURCE_PIXELS = 64_000_000
# Providers shrink what is larger than this, so it would only be more to send.
MAX_SIDE, MAX_PIXELS = 1568, 1_150_000
_MAX_PNG_BYTES = 500_000


class _UnfitError(Exception):
    pass


def draw(source: Path, page: int, picture: Path) -> dict[str, Any]:
    try:
        with source.open("rb") as stream:
            is_pdf = b"%PDF-" in stream.read(1024)
        image, pages = _pdf_page(source, page) if is_pdf else _image(source, page)
    except _UnfitError as error:
        return {"problem": str(error)}
    except pypdfium2.PdfiumError as error:
        locked = "password" in str(error).lower()
        return {"problem": "the PDF is locked with a password" if locked else "the PDF is damaged"}
    except UnidentifiedImageError:
        return {"problem": f"it is damaged, or is none of PDF, {', '.join(FORMATS)}"}
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        return {"problem": f"the image is damaged ({error})"}
    image.save(picture, kind := "png")
    if picture.stat().st_size > _MAX_PNG_BYTES:
        image.save(picture, kind := "jpeg", quality=85)
    return {"kind": kind, "size": image.size, "pages": pages}


def _pdf_page(source: Path, number: int) -> tuple[Image.Image, int]:
    document = pypdfium2.PdfDocument(source)
    document.init_forms()  # or what was filled in would be missing
    _require_page(number, len(document))
    page = document[number - 1]
    return _plain(page.render(scale=_scale(*page.get_size())).to_pil()), len(document)


def _image(source: Path, number: int) -> tuple[Image.Image, int | None]:
    Image.MAX_IMAGE_PIXELS = None  # its own limit only warns at first
    image = Image.open(source, formats=FORMATS)
    _require_page(number, pages := getattr(image, "n_frames", 1))
    image.seek(number - 1)
    if image.width * image.height > MAX_SOURCE_PIXELS:
        limit = f"{MAX_SOURCE_PIXELS // 10**6} million pixels"
        raise _UnfitError(f"{image.width} x {image.height} is over {limit}. Look at a smaller copy")
    ImageOps.exif_transpose(image, in_place=True)
    return _plain(image), pages if pages > 1 else None


def _require_page(number: int, pages: int) -> None:
    if not 1 <= number <= pages:
        raise _UnfitError(f"it has no page {number}; the last is page {pages}")


def _scale(width: float, height: float) -> float:
    return min(MAX_SIDE / max(width, height), math.sqrt(MAX_PIXELS / (width * height)))


def _plain(image: Image.Image) -> Image.Image:
    """Small enough, in RGB, on white, and with none of the file's metadata."""
    if image.mode.startswith("I;16"):  # converting would turn all but the darkest greys white
        image = image.convert("I").point(lambda grey: grey / 256)
    scale = min(_scale(*image.size), 1)
    size = (max(int(image.width * scale), 1), max(int(image.height * scale), 1))
    image = image.convert("RGBA").resize(size, Image.Resampling.LANCZOS)
    paper = Image.new("RGB", size, "white")
    paper.paste(image, mask=image)
    return paper


if __name__ == "__main__":
    Path("said.json").write_text(json.dumps(draw(Path("source"), int(sys.argv[1]), Path("picture"))))

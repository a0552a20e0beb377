"""A caller's image files to pictures that every provider accepts."""

import asyncio
import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

lazy from PIL import Image as Pillow
lazy from PIL import ImageOps, UnidentifiedImageError

from secondtake import InvalidRequest
from secondtake.v1.inputs_pb2 import Image

_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "BMP", "TIFF")
_MAX_PIXELS = 64_000_000
# Base64 adds a third: these stay under Claude's 5 MB an image and 32 MB a request.
_MAX_BYTES_EACH = 3_700_000
_MAX_BYTES_IN_ALL = 20_000_000
_MAX_PIXELS_IN_ALL = 500_000_000


@dataclass(frozen=True)
class Picture:
    media_type: str
    base64: str


async def prepare_images(images: Sequence[Image], longest_side: int) -> tuple[Picture, ...]:
    """Upright, small enough, and without metadata such as where a photo was taken."""
    if not images:
        return ()
    files = {f"images[{index}]": image.data for index, image in enumerate(images)}
    await asyncio.to_thread(_check_sizes, files, longest_side)
    max_bytes = min(_MAX_BYTES_EACH, _MAX_BYTES_IN_ALL // len(images))
    return tuple(
        [await asyncio.to_thread(_prepare, field, data, longest_side, max_bytes) for field, data in files.items()]
    )


def _check_sizes(files: dict[str, bytes], longest_side: int) -> None:
    """From their headers, so that a refusal does not wait for the images before it."""
    total = 0
    for field, data in files.items():
        with _opened(field, data, longest_side) as opened:
            total += opened.width * opened.height
    if total > _MAX_PIXELS_IN_ALL:
        raise InvalidRequest("images", f"have more than {_MAX_PIXELS_IN_ALL:,} pixels in all", "IMAGE_TOO_LARGE")


@cache
def _set_pillows_limit() -> None:
    """Pillow counts the pixels in the file, and refuses twice its limit before it sets any memory aside for them.

    Our own limit counts those decoded, so that a 200-megapixel JPEG passes.
    """
    Pillow.MAX_IMAGE_PIXELS = 2 * _MAX_PIXELS
    warnings.simplefilter("ignore", Pillow.DecompressionBombWarning)


@contextmanager
def _opened(field: str, data: bytes, longest_side: int) -> Iterator[Pillow.Image]:
    _set_pillows_limit()
    try:
        with Pillow.open(io.BytesIO(data), formats=_FORMATS) as opened:
            # A progressive JPEG is held whole, however small it is decoded.
            whole, scale = (
                opened.width * opened.height * bool(opened.info.get("progressive")),
                min(1.0, longest_side / max(opened.size)),
            )
            opened.draft(None, (max(1, int(opened.width * scale)), max(1, int(opened.height * scale))))
            if max(whole, opened.width * opened.height) > _MAX_PIXELS:
                raise Pillow.DecompressionBombError
            yield opened
    except Pillow.DecompressionBombError, MemoryError:
        raise InvalidRequest(field, f"has more than {_MAX_PIXELS:,} pixels", "IMAGE_TOO_LARGE") from None
    except UnidentifiedImageError:
        raise InvalidRequest(field, f"is not an image; send one of {', '.join(_FORMATS)}", "NOT_AN_IMAGE") from None
    except OSError, ValueError, SyntaxError, EOFError:
        raise InvalidRequest(field, "is a damaged or incomplete image", "NOT_AN_IMAGE") from None


def _prepare(field: str, data: bytes, longest_side: int, max_bytes: int) -> Picture:
    with _opened(field, data, longest_side) as opened:
        lossless = opened.format in ("PNG", "GIF", "BMP", "TIFF")
        ImageOps.exif_transpose(opened, in_place=True)
        picture = _as_rgb(opened)
    picture.thumbnail((longest_side, longest_side))
    # Screenshots and scans stay lossless while they fit, since JPEG smears small print.
    kind = "png" if lossless else "jpeg"
    while len(encoded := _encoded(picture, kind)) > max_bytes:
        if kind == "jpeg":
            picture.thumbnail((max(picture.size) * 3 // 4,) * 2)
        kind = "jpeg"
    return Picture(f"image/{kind}", base64.b64encode(encoded).decode())


def _as_rgb(picture: Pillow.Image) -> Pillow.Image:
    if picture.mode == "RGB" and not picture.has_transparency_data:
        upright = picture.copy()
        # Pillow would write comments out again.
        upright.info.clear()
        return upright
    if picture.mode.startswith("I;16"):
        # Converting would clip all but the darkest greys to white.
        picture = picture.point(lambda value: value / 256)
    # On white, or black text on a clear ground would come out all black.
    flat = Pillow.new("RGB", picture.size, "white")
    clear = picture.convert("RGBA") if picture.has_transparency_data else None
    flat.paste(clear or picture, mask=clear)
    return flat


def _encoded(picture: Pillow.Image, kind: str) -> bytes:
    out = io.BytesIO()
    picture.save(out, kind, quality=85, compress_level=1)
    return out.getvalue()

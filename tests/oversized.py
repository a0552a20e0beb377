"""Requests past each stated limit, with a word of the refusal that each must get."""

import io
import struct
import zlib

from PIL import Image

from harness import image_bytes


def png_of_zeros(side):
    """A real one: it unpacks to side × side × 4 bytes."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    packer, rows = zlib.compressobj(), bytes(1 + 4 * side) * 100
    # After a full flush, the packed form of the same rows is the same.
    first, more = (packer.compress(rows) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 6, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", first + more * (side // 100 - 1)) + chunk(b"IEND", b"")


def jpeg_claiming(side, **options):
    data = image_bytes(**options)
    at = data.index(b"\xff\xc2" if options else b"\xff\xc0") + 5
    return data[:at] + struct.pack(">HH", side, side) + data[at + 4 :]


def gif_claiming(side):
    out = io.BytesIO()
    Image.new("P", (8, 8)).save(out, "GIF", disposal=2)
    return out.getvalue().replace(struct.pack("<HH", 8, 8), struct.pack("<HH", side, side))


def nested(depth):
    value = {}
    for _ in range(depth):
        value = {"a": value}
    return value


def requests():
    yield "a request of 65 MB", {"images": [bytes(65 * 2**20)]}, "64 MB"
    yield "a long question", {"question": "가" * 10_000_000}, "100,000"
    yield "long documents", {"documents": ["word " * 2_000_000]}, "1,000,000"
    yield "many documents", {"documents": ["a"] * 5000}, "1,000"
    yield "many turns", {"history": [{"role": "user", "text": "a"}] * 10_001}, "10,000"
    yield "long variables", {"variables": {"a": "b" * 10_000_000}}, "200,000"
    yield "deep variables", {"variables": nested(200)}, "64 levels"
    yield "a long system message", {"overrides": {"system": "a" * 10_000_000}}, "100,000"
    yield "many images", {"images": [image_bytes()] * 101}, "100"
    yield "a PNG of 3.6 GB", {"images": [png_of_zeros(30_000)]}, "pixels"
    yield "a PNG of 65 megapixels", {"images": [png_of_zeros(8100)]}, "pixels"
    yield "ten PNGs of 60 megapixels", {"images": [png_of_zeros(7700)] * 10}, "pixels in all"
    yield "a JPEG of 3,600 megapixels", {"images": [jpeg_claiming(60_000)]}, "pixels"
    yield "a progressive JPEG of 225 megapixels", {"images": [jpeg_claiming(15_000, progressive=True)]}, "pixels"
    yield "a GIF of 3,600 megapixels", {"images": [gif_claiming(60_000)]}, "pixels"


def bodies():
    """For the HTTP front, each with its status too."""
    yield "a body of 65 MB", io.BytesIO(bytes(65 * 2**20)), 413, "64 MB"
    yield "a deep body", io.BytesIO(b"[" * 10_000 + b"]" * 10_000), 400, "64 levels"
    yield "a body of 20 million lists", io.BytesIO(b"[" + b"[]," * 20_000_000), 400, "500,000"

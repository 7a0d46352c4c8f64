"""Blank a photo's place, device and other tags in its own file. The pixels and their orientation are not touched."""

import mmap
import re
import struct
import zlib
from contextlib import suppress
from typing import IO

# Of the tags in a TIFF directory, those that say how to decode and turn the picture.
PICTURE_TAGS = {254, 256, 257, 258, 259, 262, 266, 273, 274, 277, 278, 279, 282, 283, 284, 296, 317, 320}
PICTURE_TAGS |= {322, 323, 324, 325, 332, 338, 339, 347, 529, 530, 531, 532, 34675}
DIRECTORY_TAGS = {34665, 34853, 40965}
TYPE_BYTES = {3: 2, 4: 4, 5: 8, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4}
MOST_DIRECTORIES = 64
TIFF_START = rb"II\*\0|MM\0\*"
JPEG_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
JPEG_KEPT = (b"JFIF\0", b"Adobe", b"ICC_PROFILE\0")


def strip_tags(file: IO[bytes]) -> None:
    """For a file on disk that is open to read and write. A damaged photo is blanked as far as it can be followed."""
    file.flush()
    if not (end := file.seek(0, 2)):
        return
    with mmap.mmap(file.fileno(), 0) as data, suppress(struct.error, IndexError):
        if data[:2] == b"\xff\xd8":
            end = _strip_jpeg(data)
        elif data[:4] == b"\x89PNG":
            _strip_png(data)
        else:
            _strip_containers(data)
    file.truncate(end)
    file.seek(0)


def _strip_jpeg(data: mmap.mmap) -> int:
    """Returns where the picture ends. Phones put further pictures and video, with tags of their own, after that."""
    at = 2
    while found := JPEG_MARKER.search(data, at):
        marker, start = data[found.end() - 1], found.end() + 2
        if marker == 0xD9:
            return found.end()
        at = min(found.end() + struct.unpack_from(">H", data, found.end())[0], len(data))
        if marker == 0xE1 and data[start : start + 6] == b"Exif\0\0":
            _strip_tiff(data, start + 6, at)
        elif marker >= 0xE0 and not data[start : start + 12].startswith(JPEG_KEPT):
            _blank(data, start, at)
    return len(data)


def _strip_png(data: mmap.mmap) -> None:
    at = 8
    while at + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        end = at + 8 + length
        if kind in (b"eXIf", b"tEXt", b"zTXt", b"iTXt") and end + 4 <= len(data):
            if kind == b"eXIf":
                _strip_tiff(data, at + 8, end)
            else:
                data[at + 4 : at + 8] = b"blNk"  # a private chunk, which readers skip
                _blank(data, at + 8, end)
            struct.pack_into(">I", data, end, zlib.crc32(data[at + 4 : end]))
        at = end + 4


def _strip_containers(data: mmap.mmap) -> None:
    """TIFF, HEIC and WebP."""
    starts = [found.start(1) for found in re.finditer(rb"(?:\A|Exif\0\0|EXIF[\s\S]{4})(" + TIFF_START + rb")", data)]
    for start in starts[:MOST_DIRECTORIES]:
        _strip_tiff(data, start, len(data))
    end = 0
    while (start := data.find(b"<x:xmpmeta", end)) >= 0 and (end := data.find(b"</x:xmpmeta>", start)) >= 0:
        _blank(data, start + len(b"<x:xmpmeta"), end, b" ")
        data[end - 1] = ord(">")


def _strip_tiff(data: mmap.mmap, base: int, end: int) -> None:
    order = "<" if data[base : base + 2] == b"II" else ">"
    waiting = [(struct.unpack_from(order + "I", data, base + 4)[0], True)]
    for _ in range(MOST_DIRECTORIES):
        if not waiting:
            return
        offset, is_picture = waiting.pop()
        if not 8 <= offset < end - base - 2:
            continue
        first = base + offset + 2
        last = min(first + 12 * struct.unpack_from(order + "H", data, first - 2)[0], end - 4)
        for entry in range(first, last - 11, 12):
            tag, kind, count, value = struct.unpack_from(order + "HHII", data, entry)
            if tag in DIRECTORY_TAGS:
                waiting.append((value, False))
            elif not (is_picture and tag in PICTURE_TAGS):
                size = count * TYPE_BYTES.get(kind, 1)
                start = base + value if size > 4 else entry + 8
                if start + size <= end:
                    _blank(data, start, start + size)
        if is_picture:
            waiting.append((struct.unpack_from(order + "I", data, last)[0], True))


def _blank(data: mmap.mmap, start: int, end: int, filler: bytes = b"\0") -> None:
    for at in range(start, end, mmap.PAGESIZE):
        size = min(mmap.PAGESIZE, end - at)
        data[at : at + size] = filler * size

"""Streamed answers."""

import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any
from urllib.parse import quote

from fastapi.responses import StreamingResponse

from prepgrade.report.summary import csv_lines

from ..common.store import CHUNK_BYTES

SHOWN_IN_PLACE = {"report.html": "text/html", "cavity_mask.png": "image/png", "thumbnail.jpg": "image/jpeg"}


def download(
    chunks: Iterator[bytes], file_name: str, media_type: str = "application/octet-stream", in_place: bool = False
) -> StreamingResponse:
    """The first chunk is fetched now, while a failure can still be answered as one."""
    disposition = "inline" if in_place else "attachment"
    headers = {
        "Content-Disposition": f"{disposition}; filename*=UTF-8''{quote(file_name, safe='')}",
        # A report's script runs, but as a stranger to this site.
        "Content-Security-Policy": "sandbox allow-scripts; frame-ancestors 'self'",
    }
    return StreamingResponse(chain([next(chunks, b"")], chunks), media_type=media_type, headers=headers)


def zipped(entries: Iterable[tuple[str, Iterator[bytes]]]) -> Iterator[bytes]:
    """Built on disk, since it may be larger than memory."""
    with tempfile.TemporaryFile() as file:
        with zipfile.ZipFile(file, "w") as archive:
            for name, chunks in entries:
                with archive.open(name, "w") as entry:
                    entry.writelines(chunks)
        file.seek(0)
        yield from iter(lambda: file.read(CHUNK_BYTES), b"")


def csv_download(columns: Sequence[str], rows: Iterable[Mapping[str, Any]], file_name: str) -> StreamingResponse:
    return download(csv_lines(columns, rows), file_name, "text/csv")


def documented_as(media_type: str) -> dict[str, Any]:
    return {"response_class": StreamingResponse, "responses": {200: {"content": {media_type: {}}}}}

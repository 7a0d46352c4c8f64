"""Where files are kept: a folder, or any S3 store. Keys are made of ids, never of users' text."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Protocol

from .settings import Settings
from .tables import new_id

CHUNK_BYTES = 1 << 18


class Store(Protocol):
    """A missing key raises FileNotFoundError, and a store that cannot be reached raises ConnectionError."""

    def put(self, key: str, file: IO[bytes]) -> None:
        """Returns once the whole file, from its start, is durable."""

    def chunks(self, key: str) -> Iterator[bytes]: ...

    def keys(self, prefix: str) -> Iterator[str]: ...

    def delete(self, prefix: str) -> None:
        """One file, or everything under a prefix that ends in a slash."""

    def check(self) -> None: ...


def open_store(settings: Settings) -> Store:
    if settings.data:
        return FolderStore(settings.files)
    from .s3_store import S3Store

    return S3Store(settings)


def put_bytes(store: Store, key: str, data: bytes) -> str:
    store.put(key, io.BytesIO(data))
    return key


def copy(key: str, source: Store, target: Store) -> None:
    with tempfile.SpooledTemporaryFile(16 * CHUNK_BYTES) as file:
        for chunk in source.chunks(key):
            file.write(chunk)
        target.put(key, file)


def get_bytes(store: Store, key: str) -> bytes:
    return b"".join(store.chunks(key))


class FolderStore:
    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        self._root.mkdir(0o700, parents=True, exist_ok=True)

    def put(self, key: str, file: IO[bytes]) -> None:
        path = self._root / key
        changed = [path.parent, *(folder.parent for folder in path.parents if not folder.exists())]
        path.parent.mkdir(parents=True, exist_ok=True)
        file.seek(0)
        with (partial := path.with_name(f".{new_id()}")).open("wb") as stored:
            shutil.copyfileobj(file, stored, CHUNK_BYTES)
            stored.flush()
            os.fsync(stored.fileno())
        partial.replace(path)
        for folder in changed if os.name == "posix" else []:
            os.fsync(descriptor := os.open(folder, os.O_RDONLY))
            os.close(descriptor)

    def chunks(self, key: str) -> Iterator[bytes]:
        with (self._root / key).open("rb") as file:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")

    def keys(self, prefix: str) -> Iterator[str]:
        files = (self._root / prefix).rglob("[!.]*")
        return (file.relative_to(self._root).as_posix() for file in files if file.is_file())

    def delete(self, prefix: str) -> None:
        if (self._root / prefix).is_dir():
            shutil.rmtree(self._root / prefix)
        else:
            (self._root / prefix).unlink(missing_ok=True)

    def check(self) -> None:
        if not os.access(self._root, os.W_OK) or shutil.disk_usage(self._root).free < 100 * CHUNK_BYTES:
            raise ConnectionError("The data folder is full or cannot be written to.")

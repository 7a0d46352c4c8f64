"""MinIO or any other S3 store, through plain S3 calls."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, BinaryIO, cast
from urllib.parse import urlsplit

import urllib3
from minio import Minio
from minio.error import MinioException, S3Error

from .settings import Settings
from .store import CHUNK_BYTES

PART_BYTES = 8 << 20


class S3Store:
    def __init__(self, settings: Settings) -> None:
        url = urlsplit(settings.required("s3_url"))
        pool = urllib3.PoolManager(maxsize=16, timeout=urllib3.Timeout(connect=3, read=30), retries=urllib3.Retry(1))
        self._bucket, self._has_bucket = settings.s3_bucket, False
        self._client = Minio(
            endpoint=url.netloc,
            access_key=settings.required("s3_access_key"),
            secret_key=settings.required("s3_secret_key"),
            secure=url.scheme != "http",
            region=settings.s3_region,
            http_client=pool,
        )

    def put(self, key: str, file: IO[bytes]) -> None:
        if not self._has_bucket:
            self.check()
        size = file.seek(0, 2)
        file.seek(0)
        with _reaching():
            self._client.put_object(
                self._bucket, key, cast(BinaryIO, file), size, part_size=PART_BYTES, num_parallel_uploads=1
            )

    def chunks(self, key: str) -> Iterator[bytes]:
        with _reaching(), self._client.get_object(self._bucket, key) as response:
            yield from response.stream(CHUNK_BYTES)

    def keys(self, prefix: str) -> Iterator[str]:
        with _reaching():
            yield from (
                str(entry.object_name) for entry in self._client.list_objects(self._bucket, prefix, recursive=True)
            )

    def delete(self, prefix: str) -> None:
        for key in list(self.keys(prefix)) if prefix.endswith("/") else [prefix]:
            with _reaching():
                self._client.remove_object(self._bucket, key)

    def check(self) -> None:
        with _reaching():
            if not self._client.bucket_exists(self._bucket):
                self._client.make_bucket(self._bucket)
        self._has_bucket = True


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except (MinioException, urllib3.exceptions.HTTPError) as fault:
        if isinstance(fault, S3Error) and fault.code == "NoSuchKey":
            raise FileNotFoundError(fault.object_name) from None
        raise ConnectionError(f"The object store: {fault}") from None

"""Calls to the service that outlast a lost network."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import httpx

from prepgrade.domain.reasons import SetupError

LONGEST_WAIT_S = 10


class Rejected(Exception):
    """The service will not take this, however often it is sent."""


class Client:
    def __init__(self, server: str, key: str) -> None:
        if not server.startswith(("http://", "https://")) or not key.isascii():
            raise SetupError("--server must start with http:// or https://, and --key must be a key.")
        self._http = httpx.Client(
            base_url=server, headers={"Authorization": f"Bearer {key.strip()}"}, timeout=httpx.Timeout(300, connect=10)
        )
        self.on_wait: Callable[[str], None] = lambda _: None

    def call(self, method: str, route: str, files: Mapping[str, Path] | None = None, **request: Any) -> Any:
        """Files are streamed from disk. It returns only with an answer."""
        wait_s = 0.5
        while True:
            try:
                with ExitStack() as stack:
                    streams = {
                        field: (file.name, stack.enter_context(file.open("rb")))
                        for field, file in (files or {}).items()
                    }
                    answer = self._http.request(method, route, files=streams or None, **request)
                if answer.status_code not in (408, 429) and answer.status_code < 500:
                    return _body(answer)
                self.on_wait(f"The service is busy ({answer.status_code})")
            except httpx.TransportError as fault:
                self.on_wait(f"The service cannot be reached ({fault})")
            time.sleep(wait_s)
            wait_s = min(2 * wait_s, LONGEST_WAIT_S)


def _body(answer: httpx.Response) -> Any:
    is_json = "json" in answer.headers.get("content-type", "")
    if answer.status_code == 401 or (not is_json and answer.status_code != 413):
        raise SetupError(
            f"{answer.request.url.host} did not take the key, or is not a prepgrade service ({answer.status_code})."
        )
    if answer.is_success:
        return answer.json()
    raise Rejected(answer.json()["detail"] if is_json else "It is too large.")
